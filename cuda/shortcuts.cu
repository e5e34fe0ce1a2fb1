// Faster kernels for common cases of some portable operations.
#include "core/ops/optimizer.hpp"
#include "core/ops/signals.hpp"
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

/// Adam and its kin, four elements in a thread. The graph aligns and pads the arrays.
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

}  // namespace

bool run_shortcut(const Stream& stream, const ops::Portable& op) {
  if (const auto* sum = op.as<ops::SumRows>(); sum != nullptr && sum->rows > 16) {
    launch_overlapping(stream, sum_many_rows, ceil_div<Index>(sum->columns, 8), threads, *sum);
    return true;
  }
  if (const auto* sum = op.as<ops::Sum>(); sum != nullptr && is_plain(*sum)) {
    const Index eights = sum->output.rows() * sum->output.pitch() / 8;
    launch_overlapping(
        stream, sum->output.type == DType::f32 ? sum_eights<DType::f32> : sum_eights<DType::bf16>,
        ceil_div<Index>(eights, threads), threads, *sum, eights);
    return true;
  }
  if (const auto* update = op.as<ops::Update>(); update != nullptr && update->second != nullptr) {
    launch_overlapping(stream,
                       update->largest != nullptr ? update_fours<true> : update_fours<false>,
                       ceil_div(update->count, Index{4} * threads), threads, *update);
    return true;
  }
  return false;
}

}  // namespace snn::cuda
