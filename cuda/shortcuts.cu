// Faster kernels for common cases of some portable operations.
#include <variant>

#include "cuda/kernels.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda {
namespace {

constexpr int threads = 256;

/// SumRows for many rows: a block takes eight columns, and its threads share out the rows.
__global__ void __launch_bounds__(threads) sum_many_rows(const ops::SumRows op) {
  __shared__ float partials[threads];
  const Index column = Index{blockIdx.x} * 8 + threadIdx.x % 8;
  float total = 0;
#pragma unroll 8
  for (int r = static_cast<int>(threadIdx.x / 8); r < op.rows; r += threads / 8) {
    total += column < op.columns ? op.in[r * op.columns + column] : 0;
  }
  partials[threadIdx.x] = total;
  __syncthreads();
  if (threadIdx.x >= 8 || column >= op.columns) return;
  for (int i = 8; i < threads; i += 8) total += partials[threadIdx.x + i];
  op.out[column] = total;
}

/// NumSpikes over the whole sample, where only the counts matter. A block takes one word of
/// outputs.
__global__ void __launch_bounds__(threads)
    count_loss(const __grid_constant__ ops::FilteredLoss op) {
  __shared__ int counts[threads];
  __shared__ Packed<DType::f32> misses[4];
  const ops::LossSignals& io = op.io;
  const int own = static_cast<int>(threadIdx.x);
  const int steps = io.output.steps;
  const int b = static_cast<int>(blockIdx.x) / io.output.words();
  const int word = static_cast<int>(blockIdx.x) % io.output.words();
  const int n = word * word_bits + own % 32;
  const int sample = io.batch.sample(b);
  const bool real = sample >= 0 && n < io.output.features;
  const ops::CountGoal goal = real ? op.goal_of(sample, n) : op.false_goal;

  int count = 0;
#pragma unroll 4
  for (int first = 0; first < steps; first += threads) {
    const int t = first + own;
    count += __popc(transpose_bits(t < steps ? io.output.row<Word>(io.row(t, b))[word] : 0));
  }
  counts[own] = count;
  __syncthreads();
  if (own < 32) {
    for (int i = 32; i < threads; i += 32) count += counts[own + i];
    const float total = io.output.gain * static_cast<float>(count);
    const float miss = real ? (total - goal.count) / static_cast<float>(steps) : 0;
    reinterpret_cast<float*>(misses)[own] = miss;
    if (real)
      op.report(Index{b} * io.output.features + n, static_cast<float>(steps) * miss * miss, total);
  }
  if (io.d_output.data == nullptr) return;
  __syncthreads();
  const Eight miss = misses[own % 4].unpack();
  for (int t = own / 4; t < steps; t += threads / 4) {
    store_eight(io.d_output.row<void>(io.row(t, b)), io.d_output.type,
                word * word_bits + own % 4 * 8, 8, true, miss * (op.factor * op.reach(goal, t)));
  }
}

/// Sum of two tensors of numbers in one type, padding included, eight at a time.
template <DType Type>
__global__ void __launch_bounds__(threads) sum_eights(const ops::Sum op, Index eights) {
  const Index i = Index{blockIdx.x} * threads + threadIdx.x;
  if (i >= eights) return;
  Eight total = static_cast<const Packed<Type>*>(op.first.data)[i].unpack();
  total += static_cast<const Packed<Type>*>(op.second.data)[i].unpack();
  static_cast<Packed<Type>*>(op.output.data)[i] = Packed<Type>::pack(total);
}

bool is_plain(const ops::Sum& op) {
  const auto alike = [&](const Tensor& t) { return t.data != nullptr && t.type == op.output.type; };
  return op.offset == 0 && alike(op.first) && alike(op.second);
}

struct alignas(16) Four {
  float v[4];
};

/// Adam and its kin, four elements in a thread. Plan aligns and pads the arrays.
template <bool Amsgrad>
__global__ void __launch_bounds__(threads) update_fours(const ops::Update op) {
  const Index i = Index{blockIdx.x} * threads + threadIdx.x;
  if (4 * i >= op.count) return;
  const auto at = [&](float* array) -> Four& { return reinterpret_cast<Four*>(array)[i]; };
  const Four gradient = reinterpret_cast<const Four*>(op.gradients)[i];
  Four value = at(op.values);
  Four first = at(op.first);
  Four second = at(op.second);
  Four largest = Amsgrad ? at(op.largest) : Four{};
  const ops::Update::Factors factors = op.factors();
  float zero = 0;
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    if (4 * i + k >= op.count) continue;
    op.apply<true, Amsgrad>(factors, k, gradient.v[k], value.v, first.v, second.v, largest.v);
    zero += 0 * gradient.v[k];
  }
  op.watch(zero);
  at(op.values) = value;
  at(op.first) = first;
  at(op.second) = second;
  if (Amsgrad) at(op.largest) = largest;

  const ops::LowPrecisionCopy& weight_copy = op.weight_copy;
  if (weight_copy.type == DType::bf16 && weight_copy.data != nullptr &&
      weight_copy.pitch == weight_copy.outputs) {
    const auto w = [&](int k) { return weight_copy.quantizer(value.v[k]); };
    static_cast<uint2*>(weight_copy.data)[i] = {pack_pair(DType::bf16, w(0), w(1)),
                                                pack_pair(DType::bf16, w(2), w(3))};
    return;
  }
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    if (weight_copy.data != nullptr && 4 * i + k < op.count)
      weight_copy.store(4 * i + k, value.v[k]);
  }
}

bool only_counts(const ops::FilteredLoss& op) {
  return op.io.output.type == DType::bits && op.target.data == nullptr && op.goals == nullptr &&
         op.false_goal.stop - op.false_goal.start == op.io.output.steps;
}

}  // namespace

bool run_shortcut(const Stream& stream, const ops::Portable& op) {
  if (const auto* sum = std::get_if<ops::SumRows>(&op); sum != nullptr && sum->rows > 16) {
    launch_overlapping(stream, sum_many_rows, ceil_div<Index>(sum->columns, 8), threads, *sum);
    return true;
  }
  if (const auto* sum = std::get_if<ops::Sum>(&op); sum != nullptr && is_plain(*sum)) {
    const Index eights = sum->output.rows() * sum->output.pitch() / 8;
    launch_overlapping(
        stream, sum->output.type == DType::f32 ? sum_eights<DType::f32> : sum_eights<DType::bf16>,
        ceil_div<Index>(eights, threads), threads, *sum, eights);
    return true;
  }
  if (const auto* loss = std::get_if<ops::FilteredLoss>(&op);
      loss != nullptr && only_counts(*loss)) {
    launch_overlapping(stream, count_loss, loss->io.output.batch * loss->io.output.words(), threads,
                       *loss);
    return true;
  }
  if (const auto* update = std::get_if<ops::Update>(&op);
      update != nullptr && update->second != nullptr) {
    launch_overlapping(stream,
                       update->largest != nullptr ? update_fours<true> : update_fours<false>,
                       ceil_div(update->count, Index{4} * threads), threads, *update);
    return true;
  }
  return false;
}

}  // namespace snn::cuda
