// Event-driven synapses, forward: each output sums the weights of its spikes, in the inputs' order.
#include <type_traits>

#include "cuda/synapses.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda::events {
namespace {

constexpr int threads = 128;

template <DType Type>
__device__ __forceinline__ void add(Eight& total, DType /*type*/, const Packed<Type>& weights) {
  total += weights.unpack();
}

template <class Element>
__device__ __forceinline__ void add(Eight& total, DType type, const Element& weight) {
  total.v[0] += load_real(&weight, type, 0);
}

constexpr int lane_words = 4;
constexpr int list_capacity = 256;

/// The warp lists the set bits of its lanes' words, in order, and calls use(count) whenever the
/// list is full and at the end.
template <class Use>
__device__ __forceinline__ void list_bits(const Word (&own)[lane_words], std::uint16_t* list,
                                          const Use& use) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  int count = 0;
#pragma unroll
  for (const Word bits : own) count += __popc(bits);
  int through = count;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const int before = __shfl_up_sync(all_lanes, through, distance);
    through += lane >= distance ? before : 0;
  }
  const int total = __shfl_sync(all_lanes, through, 31);
#pragma unroll 1
  for (int listed = 0; listed < total; listed += list_capacity) {
    auto place = static_cast<unsigned>(through - count - listed);
#pragma unroll
    for (int k = 0; k < lane_words; ++k) {
#pragma unroll 1
      for (Word bits = own[k]; bits != 0; bits &= bits - 1, ++place) {
        if (place < list_capacity)
          list[place] = (lane * lane_words + k) * word_bits + __ffs(static_cast<int>(bits)) - 1;
      }
    }
    __syncwarp();
    use(min(total - listed, +list_capacity));
    __syncwarp();
  }
}

/// Adds the rows of `terms` that a list names, with several loads under way at once.
template <DType Type, int Width, class Element>
__device__ __forceinline__ void add_listed(Eight& total, const Element* terms, const RowSums& job,
                                           const std::uint16_t* list, int count) {
  constexpr int in_flight = Type == DType::f32 && Width == 8 ? 4 : 8;
  using Run = std::conditional_t<Width == 1, Element, Packed<Type>>;
#pragma unroll 1
  for (int i = 0; i < count; i += in_flight) {
    Run loaded[in_flight]{};
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (i + k < count)
        loaded[k] = *reinterpret_cast<const Run*>(terms + Index{list[i + k]} * job.terms.pitch);
    }
#pragma unroll
    for (const Run& one : loaded) add(total, Type, one);
  }
}

/// A warp makes 32 * Width sums of one row, Width (8 or 1) in each lane.
template <DType Type, int Width>
__global__ void __launch_bounds__(threads, Type == DType::f32 ? 7 : 9)
    sum_chosen(unsigned first_y, const RowSums job) {
  using Element = typename Packed<Type>::Element;
  __shared__ std::uint16_t lists[threads / 32][list_capacity];
  std::uint16_t* list = lists[threadIdx.x / 32];
  const int lane = static_cast<int>(threadIdx.x % 32);
  const Index row = Index{blockIdx.x} * (threads / 32) + threadIdx.x / 32;
  if (row >= job.choices.rows()) return;
  const int n = (static_cast<int>(first_y + blockIdx.y) * 32 + lane) * Width;
  const Element* terms = static_cast<const Element*>(job.terms.data) + (n < job.columns ? n : 0);
  const int words = job.choices.words();

  Eight total{};
#pragma unroll 1
  for (int first = 0; first < words; first += 32 * lane_words) {
    Word own[lane_words];
#pragma unroll
    for (int k = 0; k < lane_words; ++k) {
      const int w = first + lane * lane_words + k;
      own[k] = w < words ? job.choices.row<Word>(row)[w] : 0;
    }
    list_bits(own, list,
              [&](int count) { add_listed<Type, Width>(total, terms, job, list, count); });
    terms += Index{32 * lane_words * word_bits} * job.terms.pitch;
  }
  if (n >= job.columns) return;
  store_eight(job.sums.data, job.sums.type, row * job.sums.pitch + n, min(job.columns - n, Width),
              Width == 8 && job.sums.pitch % 8 == 0, total * job.choices.gain);
}

template <DType Type>
void sum_as(const Stream& stream, const RowSums& job) {
  const bool wide = job.terms.pitch % 8 == 0 && job.columns > 32;
  const dim3 blocks(ceil_div<Index>(job.choices.rows(), threads / 32),
                    ceil_div(job.columns, wide ? 256 : 32));
  launch_in_slabs(stream, wide ? sum_chosen<Type, 8> : sum_chosen<Type, 1>, blocks, threads, job);
}

/// Calls visit(i) for each set bit begin + i of [begin, end).
template <class Visit>
__device__ __forceinline__ void for_each_spike(const Word* words, int begin, int end, Visit visit) {
  for (int w = begin / word_bits; w * word_bits < end; ++w) {
    Word bits = words[w];
    if (bits == 0) continue;
    const int offset = w * word_bits - begin;
    if (offset < 0) bits &= ~0U << -offset;
    if (end - w * word_bits < word_bits) bits &= (1U << (end - w * word_bits)) - 1;
    for (; bits != 0; bits &= bits - 1) visit(offset + __ffs(static_cast<int>(bits)) - 1);
  }
}

constexpr int thread_channels = 16;

/// A thread makes 16 channels of one output pixel.
template <DType Type, bool Aligned>
__global__ void __launch_bounds__(threads)
    conv_forward(unsigned first_y, const ops::SynapseForward op, const Divisor groups,
                 const Divisor width) {
  const ConvDescriptor& w = op.descriptor;
  const auto [pixel, group] =
      groups.split(static_cast<int>((first_y + blockIdx.y) * threads + threadIdx.x));
  if (pixel >= w.out_pixels()) return;
  const auto [y, x] = width.split(pixel);
  const int n = group * thread_channels;
  const int channels = w.in_channels;
  const Word* spikes = op.input.row<Word>(blockIdx.x);

  Eight totals[2]{};
  const auto add_taps = [&](int first_tap, int first_pixel, int taps) {
    for_each_spike(spikes, first_pixel * channels, (first_pixel + taps) * channels, [&](int i) {
      const Index at =
          Index{first_tap * channels + i} * ops::Weights::pitch(Type, w.out_channels) + n;
#pragma unroll
      for (int k = 0; k < 2; ++k) {
        const int left = w.out_channels - n - 8 * k;
        if (left > 0)
          totals[k] += load_eight<Type>(op.weights.data, at + 8 * k, left, Aligned).unpack();
      }
    });
  };
  // Without dilation, the taps of a kernel row see consecutive bits.
  const bool consecutive = !w.x.transposed && w.x.dilation == 1;
  const int left_edge = x * w.x.stride - w.x.padding;
  const int first = max(-left_edge, 0);
  const int taps = min(w.x.kernel, w.x.in - left_edge) - first;
  for (int ky = 0; ky < w.y.kernel; ++ky) {
    const int row = w.y.source(y, ky);
    if (row < 0) continue;
    if (consecutive) {
      if (taps > 0) add_taps(ky * w.x.kernel + first, row * w.x.in + left_edge + first, taps);
      continue;
    }
    for (int kx = 0; kx < w.x.kernel; ++kx) {
      const int column = w.x.source(x, kx);
      if (column >= 0) add_taps(ky * w.x.kernel + kx, row * w.x.in + column, 1);
    }
  }
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    const int left = w.out_channels - n - 8 * k;
    if (left <= 0) break;
    store_eight(op.current.row<void>(blockIdx.x), op.current.type,
                Index{pixel} * w.out_channels + n + 8 * k, left, Aligned,
                totals[k] * op.input.gain);
  }
}

template <DType Type>
void forward_as(const Stream& stream, const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  const bool aligned = w.out_channels % 8 == 0;
  if (w.dense()) {
    sum_as<Type>(stream, {op.input,
                          {op.weights.data, Type, ops::Weights::pitch(Type, w.out_channels)},
                          {op.current.data, op.current.type, op.current.pitch()},
                          w.out_channels});
    return;
  }
  const int groups = ceil_div(w.out_channels, thread_channels);
  const dim3 blocks(op.input.rows(), ceil_div(w.out_pixels() * groups, threads));
  launch_in_slabs(stream, aligned ? conv_forward<Type, true> : conv_forward<Type, false>, blocks,
                  threads, op, Divisor(groups), Divisor(w.x.out));
}

}  // namespace

void sum_rows(const Stream& stream, const RowSums& job) {
  job.terms.type == DType::f32 ? sum_as<DType::f32>(stream, job) : sum_as<DType::bf16>(stream, job);
}

void forward(const Stream& stream, const ops::SynapseForward& op) {
  if (op.weights.type == DType::f32) {
    forward_as<DType::f32>(stream, op);
  } else {
    forward_as<DType::bf16>(stream, op);
  }
}

}  // namespace snn::cuda::events
