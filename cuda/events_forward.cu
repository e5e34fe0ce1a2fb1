// Event-driven synapses, forward: each output sums the weights of its spikes, in the inputs' order.
#include <type_traits>

#include "cuda/synapses.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda::events {
namespace {

constexpr int threads = 128;

/// The set bits of 32 words, one in each lane, in order. The whole warp takes them together.
class WarpSpikes {
 public:
  __device__ explicit WarpSpikes(Word own)
      : own_(own), holders_(__ballot_sync(all_lanes, static_cast<int>(own != 0))) {}

  [[nodiscard]] __device__ bool empty() const { return (holders_ | bits_) == 0; }

  __device__ int take() {
    if (bits_ == 0) {
      const int holder = __ffs(static_cast<int>(holders_)) - 1;
      holders_ &= holders_ - 1;
      bits_ = __shfl_sync(all_lanes, own_, holder);
      base_ = holder * word_bits;
    }
    const int bit = __ffs(static_cast<int>(bits_)) - 1;
    bits_ &= bits_ - 1;
    return base_ + bit;
  }

 private:
  Word own_;
  unsigned holders_;
  Word bits_ = 0;
  int base_ = 0;
};

template <DType Type>
__device__ __forceinline__ void add(Eight& total, DType /*type*/, const Packed<Type>& weights) {
  total += weights.unpack();
}

template <class Element>
__device__ __forceinline__ void add(Eight& total, DType type, const Element& weight) {
  total.v[0] += load_real(&weight, type, 0);
}

/// A warp makes 32 * Width outputs of one row, Width (8 or 1) in each lane.
template <DType Type, int Width>
__global__ void __launch_bounds__(threads)
    dense_forward(unsigned first_y, const ops::SynapseForward op) {
  constexpr int in_flight = 4;
  using Element = typename Packed<Type>::Element;
  const int lane = static_cast<int>(threadIdx.x % 32);
  const Index row = Index{blockIdx.x} * (threads / 32) + threadIdx.x / 32;
  if (row >= op.input.rows()) return;
  const int outputs = op.descriptor.out_channels;
  const int pitch = ops::Weights::pitch(Type, outputs);
  const int n = (static_cast<int>(first_y + blockIdx.y) * 32 + lane) * Width;
  const Element* weights = static_cast<const Element*>(op.weights.data) + (n < outputs ? n : 0);
  const int words = op.input.words();
  const auto word_at = [&](int w) { return w < words ? op.input.row<Word>(row)[w] : 0; };

  Eight total{};
  Word next = word_at(lane);
  for (int first = 0; first < words; first += 32, weights += Index{32 * word_bits} * pitch) {
    WarpSpikes spikes(next);
    next = word_at(first + 32 + lane);
    while (!spikes.empty()) {
      std::conditional_t<Width == 1, Element, Packed<Type>> loaded[in_flight]{};
#pragma unroll
      for (auto& one : loaded) {
        if (spikes.empty()) break;
        one = *reinterpret_cast<const std::remove_reference_t<decltype(one)>*>(
            weights + Index{spikes.take()} * pitch);
      }
#pragma unroll
      for (const auto& one : loaded) add(total, Type, one);
    }
  }
  if (n >= outputs) return;
  store_eight(op.current.row<void>(row), op.current.type, n, Width, Width == 8,
              total * op.input.gain);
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
    const bool wide = ops::Weights::pitch(Type, w.out_channels) % 8 == 0 && w.out_channels > 32;
    const dim3 blocks(ceil_div<Index>(op.input.rows(), threads / 32),
                      ceil_div(w.out_channels, wide ? 256 : 32));
    launch_in_slabs(stream, wide ? dense_forward<Type, 8> : dense_forward<Type, 1>, blocks, threads,
                    op);
    return;
  }
  const int groups = ceil_div(w.out_channels, thread_channels);
  const dim3 blocks(op.input.rows(), ceil_div(w.out_pixels() * groups, threads));
  launch_in_slabs(stream, aligned ? conv_forward<Type, true> : conv_forward<Type, false>, blocks,
                  threads, op, Divisor(groups), Divisor(w.x.out));
}

}  // namespace

void forward(const Stream& stream, const ops::SynapseForward& op) {
  if (op.weights.type == DType::f32) {
    forward_as<DType::f32>(stream, op);
  } else {
    forward_as<DType::bf16>(stream, op);
  }
}

}  // namespace snn::cuda::events
