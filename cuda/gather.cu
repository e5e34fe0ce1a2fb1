// Fixed connections: pooling, averaging and reordering. A thread makes one run of outputs in
// several rows, so that it reads each entry of the table once for all of them.
#include "cuda/kernels.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda {
namespace {

constexpr int threads = 128;

template <int Run, DType Type>
__device__ __forceinline__ Eight load_run(const Tensor& input, Index row, int source) {
  if constexpr (Type == DType::bits) {
    const Word bits = input.row<Word>(row)[source * Run / word_bits] >> (source * Run % word_bits);
    Eight x{};
#pragma unroll
    for (int i = 0; i < Run; ++i) x.v[i] = (bits & (1U << i)) != 0 ? 1.0F : 0.0F;
    return x;
  } else {
    return load_eight<Type>(input.row<void>(row), Index{source} * Run, Run, Run == 8).unpack();
  }
}

template <int Run, DType Type, int Rows>
__global__ void __launch_bounds__(threads) gather_runs(const ops::Gather op, const Divisor runs) {
  const int count = op.output.features / Run;
  const int2 place = runs.split(static_cast<int>(blockIdx.x * threads + threadIdx.x));
  const Index first = Index{place.x} * Rows;
  const Index rows = op.output.rows();
  if (first >= rows) return;
  Eight totals[Rows]{};
  constexpr int unrolled = 8 / Rows;
#pragma unroll unrolled
  for (int k = 0; k < op.sources.fan; ++k) {
    const int source = op.sources.table[Index{k} * count + place.y];
    if (source < 0) continue;
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      totals[r] += load_run<Run, Type>(op.input, min(first + r, rows - 1), source);
    }
  }
  const float weight = op.weight * op.input.scale();
#pragma unroll
  for (int r = 0; r < Rows; ++r) {
    if (first + r >= rows) break;
    store_eight(op.output.row<void>(first + r), op.output.type, Index{place.y} * Run, Run, Run == 8,
                totals[r] * weight);
  }
}

constexpr int window_lanes = 8;

/// For few outputs with large windows, which eight lanes share out.
template <DType Type>
__global__ void __launch_bounds__(threads)
    gather_windows(const ops::Gather op, const Divisor runs) {
  const int count = op.output.features / 8;
  const int2 place =
      runs.split(static_cast<int>((blockIdx.x * threads + threadIdx.x) / window_lanes));
  const bool real = place.x < op.output.rows();
  Eight total{};
#pragma unroll 4
  for (auto k = static_cast<int>(threadIdx.x % window_lanes); real && k < op.sources.fan;
       k += window_lanes) {
    const int source = op.sources.table[Index{k} * count + place.y];
    const Eight x = load_run<8, Type>(op.input, place.x, max(source, 0));
    total += source >= 0 ? x : Eight{};
  }
#pragma unroll
  for (float& x : total.v) {
    for (int half = window_lanes / 2; half > 0; half /= 2) x += __shfl_xor_sync(all_lanes, x, half);
  }
  if (!real || threadIdx.x % window_lanes != 0) return;
  store_eight(op.output.row<void>(place.x), op.output.type, Index{8} * place.y, 8, true,
              total * (op.weight * op.input.scale()));
}

constexpr int counted_rows = 4;
constexpr int max_counted = 16;

/// The same for runs of eight spikes, whose counts are the bytes of two words.
__global__ void __launch_bounds__(threads) count_runs(const ops::Gather op, const Divisor runs) {
  const int count = op.output.features / 8;
  const int2 place = runs.split(static_cast<int>(blockIdx.x * threads + threadIdx.x));
  const Index first = Index{place.x} * counted_rows;
  const auto rows = static_cast<int>(min<Index>(op.output.rows() - first, counted_rows));
  if (rows <= 0) return;
  const std::uint8_t* input = op.input.row<std::uint8_t>(first);
  const int row_bytes = 4 * op.input.words();
  uint2 counts[counted_rows]{};
  const auto bytes_of = [](unsigned nibble) { return nibble * 0x204081U & 0x01010101U; };
#pragma unroll 4
  for (int k = 0; k < op.sources.fan; ++k) {
    const int source = op.sources.table[k * count + place.y];
#pragma unroll
    for (int r = 0; r < counted_rows; ++r) {
      const unsigned byte = source >= 0 && r < rows ? input[r * row_bytes + source] : 0;
      counts[r] = {counts[r].x + bytes_of(byte & 15U), counts[r].y + bytes_of(byte >> 4U)};
    }
  }
  const float weight = op.weight * op.input.gain;
  const Index output_bytes = op.output.row_bytes();
  char* output = op.output.row<char>(first);
#pragma unroll
  for (int r = 0; r < counted_rows; ++r, output += output_bytes) {
    Eight x;
#pragma unroll
    for (int i = 0; i < 8; ++i) {  // A byte under the exponent of 2^23 is that number plus itself.
      const unsigned sum =
          __byte_perm(i < 4 ? counts[r].x : counts[r].y, 0x4b000000U, 0x7440 + i % 4);
      x.v[i] = (__uint_as_float(sum) - 0x1p23F) * weight;
    }
    if (r < rows) store_eight(output, op.output.type, 8 * place.y, 8, true, x);
  }
}

constexpr int max_counts = 8192;

/// With short runs of spikes it is cheaper to go by the spikes: a block counts those of one row.
__global__ void __launch_bounds__(threads) count_spikes(const ops::Gather op) {
  extern __shared__ __align__(16) int counts[];
  const int own = static_cast<int>(threadIdx.x);
  for (int i = own; i < op.output.pitch(); i += threads) counts[i] = 0;
  __syncthreads();
  const Index runs = op.input.features / op.run;
  const int shift = op.run - 1;  // The run is 1 or 2.
  const Word* words = op.input.row<Word>(blockIdx.x);
#pragma unroll 4
  for (int w = own; w < op.input.words(); w += threads) {
    for (Word bits = words[w]; bits != 0; bits &= bits - 1) {
      const int feature = w * word_bits + __ffs(static_cast<int>(bits)) - 1;
      for (int k = 0; k < op.targets.fan; ++k) {
        const int target = op.targets.table[k * runs + (feature >> shift)];
        if (target >= 0) atomicAdd(counts + (target << shift) + (feature & shift), 1);
      }
    }
  }
  __syncthreads();
  for (int i = 8 * own; i < op.output.features; i += 8 * threads) {
    Eight x;
#pragma unroll
    for (int k = 0; k < 8; ++k) x.v[k] = static_cast<float>(counts[i + k]);
    store_eight(op.output.row<void>(blockIdx.x), op.output.type, i, 8, true,
                x * (op.weight * op.input.gain));
  }
}

template <int Run, int Rows = 4>
void launch_runs(const Stream& stream, const ops::Gather& op) {
  const int runs = op.output.features / Run;
  const Index work = ceil_div<Index>(op.output.rows(), Rows) * runs;
  const auto kernel = op.input.type == DType::bits  ? gather_runs<Run, DType::bits, Rows>
                      : op.input.type == DType::f32 ? gather_runs<Run, DType::f32, Rows>
                                                    : gather_runs<Run, DType::bf16, Rows>;
  launch(stream, kernel, ceil_div<Index>(work, threads), threads, op, Divisor(runs));
}

}  // namespace

void gather(const Stream& stream, const ops::Gather& op) {
  if (op.run == 8 && op.sources.fan > max_counted) {  // Large windows have few outputs.
    const int runs = op.output.features / 8;
    const auto kernel = op.input.type == DType::bits  ? gather_windows<DType::bits>
                        : op.input.type == DType::f32 ? gather_windows<DType::f32>
                                                      : gather_windows<DType::bf16>;
    launch(stream, kernel, ceil_div<Index>(op.output.rows() * runs, threads / window_lanes),
           threads, op, Divisor(runs));
  } else if (op.run == 8 && op.input.type == DType::bits) {
    const int runs = op.output.features / 8;
    const Index work = ceil_div<Index>(op.output.rows(), counted_rows) * runs;
    launch_overlapping(stream, count_runs, ceil_div<Index>(work, threads), threads, op,
                       Divisor(runs));
  } else if (op.run == 8) {
    launch_runs<8>(stream, op);
  } else if (op.input.type == DType::bits && op.output.features <= max_counts) {
    launch_shared(stream, count_spikes, op.output.rows(), threads, op.output.pitch() * 4, op);
  } else if (op.run == 2) {
    launch_runs<2>(stream, op);
  } else {
    launch_runs<1>(stream, op);
  }
}

}  // namespace snn::cuda
