// Faster kernels for common cases of some portable operations.
#include "core/ops/optimizer.hpp"
#include "core/ops/signals.hpp"
#include "cuda/kernels.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda {
namespace {

constexpr int threads = 256;
constexpr int in_flight = 12;

template <int Width>
struct alignas(Width * sizeof(float)) Floats {
  float v[Width];

  __device__ __forceinline__ void operator+=(const Floats& other) {
#pragma unroll
    for (int k = 0; k < Width; ++k) v[k] += other.v[k];
  }
};
using Four = Floats<4>;

/// SumRows. A block takes `Width` times as many columns as it is wide, and its height shares out
/// the rows.
template <int Width>
__global__ void __launch_bounds__(threads) sum_rows(const ops::SumRows op) {
  using Run = Floats<Width>;
  __shared__ Run partials[threads];
  const Index run = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  const Index runs = op.columns / Width;
  const auto height = static_cast<int>(blockDim.y);
  Run total{};
  for (auto first = static_cast<int>(threadIdx.y); first < op.rows; first += in_flight * height) {
    Run terms[in_flight]{};
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      const int row = first + k * height;
      if (row < op.rows && run < runs)
        terms[k] = reinterpret_cast<const Run*>(op.in)[row * runs + run];
    }
#pragma unroll
    for (const Run& term : terms) total += term;
  }
  partials[threadIdx.y * blockDim.x + threadIdx.x] = total;
  __syncthreads();
  if (threadIdx.y != 0 || run >= runs) return;
  for (int i = 1; i < height; ++i) total += partials[i * blockDim.x + threadIdx.x];
  reinterpret_cast<Run*>(op.out)[run] = total;
}

void add_up_rows(const Stream& stream, const ops::SumRows& op) {
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(op.in) | reinterpret_cast<std::uintptr_t>(op.out);
  const bool by_fours = op.columns >= 4096 && op.columns % 4 == 0 && addresses % 16 == 0;
  int height = 1;
  while (height < 32 && in_flight * height < op.rows) height *= 2;
  launch_overlapping(stream, by_fours ? sum_rows<4> : sum_rows<1>,
                     ceil_div<Index>(op.columns, (by_fours ? 4 : 1) * threads / height),
                     dim3(threads / height, height), op);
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

__device__ __forceinline__ Eight eight_values(const Tensor& t, Index i) {
  if (t.data == nullptr) return {};
  if (t.type == DType::f32) return static_cast<const Packed<DType::f32>*>(t.data)[i].unpack();
  if (t.type == DType::bf16) return static_cast<const Packed<DType::bf16>*>(t.data)[i].unpack();
  return Packed<DType::bf16>{spread_spikes(static_cast<const std::uint8_t*>(t.data)[i])}.unpack() *
         t.gain;
}

/// The same for terms of bits, bf16 or f32, such as those of a residual sum.
__global__ void __launch_bounds__(threads) sum_unlike(const ops::Sum op, Index eights) {
  const Index i = Index{blockIdx.x} * threads + threadIdx.x;
  if (i >= eights) return;
  Eight total = eight_values(op.first, i);
  total += eight_values(op.second, i);
  store_eight(op.output.data, op.output.type, 8 * i, 8, true, total);
}

/// Eight features in each thread.
__global__ void __launch_bounds__(threads)
    convert_runs(const Tensor from, int first, const Tensor to, const Divisor runs) {
  const int2 place = runs.split(static_cast<int>(blockIdx.x * threads + threadIdx.x));
  if (place.x >= to.rows()) return;
  if (from.type == DType::bits) {
    to.row<uint4>(place.x)[place.y] =
        spread_spikes(from.row<std::uint8_t>(place.x)[first / 8 + place.y]);
    return;
  }
  const void* row = from.row<void>(place.x);
  const int feature = first + 8 * place.y;
  const int left = from.features - feature;
  const Eight x = from.type == DType::f32
                      ? load_eight<DType::f32>(row, feature, left, left >= 8).unpack()
                      : load_eight<DType::bf16>(row, feature, left, left >= 8).unpack();
  to.row<uint4>(place.x)[place.y] = pack_halves(to.type, x);
}

__global__ void __launch_bounds__(threads) clear_runs(uint4* data, Index count) {
  for (Index i = Index{blockIdx.x} * threads + threadIdx.x; i < count;
       i += Index{gridDim.x} * threads)
    data[i] = {};
}

bool has_common_types(const ops::Sum& op) {
  const auto common = [](const Tensor& t) { return t.type != DType::f16 && t.type != DType::i16; };
  return op.offset == 0 && common(op.first) && common(op.second);
}

bool only_spreads(const ops::Sum& op) {
  return op.first.data != nullptr && op.first.type == DType::bits && op.first.gain == 1 &&
         op.second.data == nullptr && op.offset == 0 && op.output.type == DType::bf16;
}

bool is_plain(const ops::Sum& op) {
  const auto alike = [&](const Tensor& t) { return t.data != nullptr && t.type == op.output.type; };
  return alike(op.first) && alike(op.second);
}

/// Adam and its kin, four elements in a thread. The graph aligns and pads the arrays.
template <bool Amsgrad>
__global__ void __launch_bounds__(threads)
    update_fours(const __grid_constant__ ops::Updates updates) {
  static_assert(4 * threads == ops::task_elements);
  Index task = blockIdx.x;
  const ops::Update& op = updates.find(task);
  const Index i = task * threads + threadIdx.x;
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
  if (op.skips()) return;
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

}  // namespace

void clear(const Stream& stream, uint4* data, Index count) {
  const Index blocks = min(ceil_div<Index>(count, threads), Index{8} * stream.multiprocessors);
  launch_overlapping(stream, clear_runs, blocks, threads, data, count);
}

void convert(const Stream& stream, const Tensor& from, int first, const Tensor& to) {
  const int runs = ceil_div(to.features, 8);
  launch_overlapping(stream, convert_runs, ceil_div<Index>(to.rows() * runs, threads), threads,
                     from, first, to, Divisor(runs));
}

bool run_shortcut(const Stream& stream, const ops::Portable& op) {
  if (const auto* sum = op.as<ops::SumRows>(); sum != nullptr && sum->columns > 0) {
    add_up_rows(stream, *sum);
    return true;
  }
  if (const auto* sum = op.as<ops::Sum>(); sum != nullptr && only_spreads(*sum)) {
    convert(stream, sum->first, 0, sum->output);
    return true;
  }
  if (const auto* sum = op.as<ops::Sum>(); sum != nullptr && has_common_types(*sum)) {
    const Index eights = sum->output.rows() * sum->output.pitch() / 8;
    const auto plain =
        sum->output.type == DType::f32 ? sum_eights<DType::f32> : sum_eights<DType::bf16>;
    launch_overlapping(stream, is_plain(*sum) ? plain : sum_unlike,
                       ceil_div<Index>(eights, threads), threads, *sum, eights);
    return true;
  }
  if (const auto* all = op.as<ops::Updates>(); all != nullptr && all->of[0].second != nullptr) {
    launch_overlapping(stream,
                       all->of[0].largest != nullptr ? update_fours<true> : update_fours<false>,
                       all->tasks(), threads, *all);
    return true;
  }
  return run_binning(stream, op) || run_batch_norm(stream, op) || run_max_pool(stream, op) ||
         run_attention(stream, op);
}

}  // namespace snn::cuda
