// How convolutions on tensor cores see their input. A block copies the input of up to 256 output
// pixels into shared memory once, as bf16 with a border of zeros. A patch matrix is then only a set
// of addresses: that of a pixel's corner, plus that of a tap's run of eight channels.
//
// A transposed convolution is a plain one with mirrored taps, on an input spread out by zeros.
// Spikes of few channels would leave most of a run empty, so there a kernel's whole row is folded
// into the channels of one pixel, which leaves the order of the weights as it is.
#pragma once

#include <cuda_pipeline.h>

#include <optional>

#include "core/conv_descriptor.hpp"
#include "cuda/synapses.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda::conv {

inline constexpr int threads = 128;
inline constexpr int tile_pixels = 256;

__device__ __forceinline__ int thread() { return static_cast<int>(threadIdx.x); }

/// Rows of an odd number of 16-byte runs fall in different banks.
SNN_INLINE constexpr int odd(int runs) { return runs | 1; }

/// {quotient, remainder} of numbers within a tile, for which a rough reciprocal is exact enough.
__device__ __forceinline__ int2 divide(int n, int by) {
  const auto quotient =
      static_cast<int>(__fdividef(static_cast<float>(n) + 0.5F, static_cast<float>(by)));
  return {quotient, n - quotient * by};
}

/// A tile along one axis.
struct Span {
  Axis axis;
  int outputs;

  [[nodiscard]] SNN_INLINE int step() const { return axis.transposed ? 1 : axis.stride; }
  [[nodiscard]] SNN_INLINE int reach() const { return (axis.kernel - 1) * axis.dilation; }
  [[nodiscard]] SNN_INLINE int inputs() const { return (outputs - 1) * step() + reach() + 1; }
  [[nodiscard]] SNN_INLINE int tiles() const { return ceil_div(axis.out, outputs); }
  [[nodiscard]] SNN_INLINE int tap(int k) const {
    return axis.transposed ? reach() - k * axis.dilation : k * axis.dilation;
  }
  /// The input at position i of the tile that starts with output `first`, or -1.
  [[nodiscard]] SNN_INLINE int source(int first, int i) const {
    if (axis.transposed) return axis.source(first + i - reach(), 0);
    const int input = first * axis.stride - axis.padding + i;
    return input >= 0 && input < axis.in ? input : -1;
  }
};

/// A pixel of a tile.
struct Place {
  int frame, y, x;

  __device__ static Place of(int pixel, int height, int width) {
    const auto [line, x] = divide(pixel, width);
    const auto [frame, y] = divide(line, height);
    return {frame, y, x};
  }
};

/// The offset, in features from a tile's first row, of what the tensor lacks.
inline constexpr unsigned nowhere = 0x7fffffffU;

/// Where a pixel of the image comes from.
struct alignas(8) Source {
  unsigned offset;
  std::uint16_t count;    ///< Its channels that the input has,
  std::uint16_t skipped;  ///< and the zeros before them.
};

inline ConvDescriptor folded(ConvDescriptor w, DType input) {
  if (input != DType::bits || w.in_channels >= 8 || w.x.kernel == 1 || w.x.transposed ||
      w.x.dilation != 1 || w.in_channels * w.x.kernel > word_bits)
    return w;
  w.in_channels *= w.x.kernel;
  w.x = {w.x.out, w.x.out};
  return w;
}

struct Tiling {
  ConvDescriptor descriptor;  ///< Folded.
  /// Pixel x of `descriptor` begins at feature x * pixel_stride - margin of a line of the input.
  int pixel_stride, margin, line;
  Span y, x;
  int frames;  ///< Rows of the tensor in one tile.
  int rows;
  int runs;  ///< Of eight channels, in a pixel.
  Divisor by_runs;

  Tiling(const ConvDescriptor& w, const Tensor& input, int tile_frames, int height, int width)
      : descriptor(folded(w, input.type)),
        pixel_stride(w.in_channels * (descriptor.x.kernel < w.x.kernel ? w.x.stride : 1)),
        margin(descriptor.x.kernel < w.x.kernel ? w.in_channels * w.x.padding : 0),
        line(w.x.in * w.in_channels),
        y{descriptor.y, height},
        x{descriptor.x, width},
        frames(tile_frames),
        rows(static_cast<int>(input.rows())),
        runs(ceil_div(descriptor.in_channels, 8)),
        by_runs(runs) {}

  /// The cheapest one whose image takes at most `max_runs` of shared memory.
  static std::optional<Tiling> choose(const ConvDescriptor& descriptor, const Tensor& input,
                                      int max_runs);

  [[nodiscard]] SNN_INLINE int row_groups() const { return ceil_div(rows, frames); }
  [[nodiscard]] SNN_INLINE int tiles() const { return row_groups() * y.tiles() * x.tiles(); }
  [[nodiscard]] SNN_INLINE int pixels() const { return frames * y.outputs * x.outputs; }
  [[nodiscard]] SNN_INLINE int image_pixels() const { return frames * y.inputs() * x.inputs(); }
  [[nodiscard]] SNN_INLINE int image_runs() const { return image_pixels() * odd(runs); }
  /// The shared memory of the image and, behind it, its sources.
  [[nodiscard]] SNN_INLINE int shared_runs() const {
    return image_runs() + ceil_div(image_pixels(), 2);
  }
  /// The columns of the patch matrix, in runs; tensor cores take two at a time.
  [[nodiscard]] SNN_INLINE int patch_runs() const { return descriptor.taps() * runs; }
  [[nodiscard]] SNN_INLINE int patch_pairs() const { return ceil_div(patch_runs(), 2); }

  /// The offset in the image of a pixel's first tap.
  [[nodiscard]] __device__ int corner(int pixel) const {
    if (pixel >= pixels()) return 0;
    const Place p = Place::of(pixel, y.outputs, x.outputs);
    return ((p.frame * y.inputs() + p.y * y.step()) * x.inputs() + p.x * x.step()) * odd(runs);
  }

  /// The offset from a corner of a run of the patch matrix.
  [[nodiscard]] __device__ int patch_offset(int run) const {
    if (run >= patch_runs()) return 0;
    const auto [tap, within] = by_runs.split(run);
    const auto [down, across] = divide(tap, x.axis.kernel);
    return (y.tap(down) * x.inputs() + x.tap(across)) * odd(runs) + within;
  }

  /// Where a pixel of the tile that begins at output `first` is, in rows of `pitch` features.
  [[nodiscard]] __device__ unsigned target(const Place& first, int pixel, int pitch) const {
    const Place p = Place::of(pixel, y.outputs, x.outputs);
    const int down = first.y + p.y;
    const int across = first.x + p.x;
    if (p.frame >= frames || down >= y.axis.out || across >= x.axis.out) return nowhere;
    return p.frame * pitch + (down * x.axis.out + across) * descriptor.out_channels;
  }

  /// The same for a pixel of its image.
  [[nodiscard]] __device__ Source source(const Place& first, int pixel, int pitch) const {
    const Place p = Place::of(pixel, y.inputs(), x.inputs());
    const int down = y.source(first.y, p.y);
    const int across = x.source(first.x, p.x);
    const int start = across * pixel_stride - margin;
    const int skipped = max(-start, 0);
    const int count = min(descriptor.in_channels, line - start) - skipped;
    if (down < 0 || across < 0 || count <= 0) return {nowhere, 0, 0};
    return {static_cast<unsigned>(p.frame * pitch + down * line + start + skipped),
            static_cast<std::uint16_t>(count), static_cast<std::uint16_t>(skipped)};
  }
};

/// A tile's rows of a tensor.
template <class T>
struct Rows {
  T* data;
  unsigned features;  ///< Offsets from here on lie outside.

  __device__ Rows(const Tensor& tensor, int first, int count)
      : data(tensor.row<T>(first)), features(count * tensor.pitch()) {}
};

/// Starts to copy a run of bf16 from `offset`: `count` numbers, or the first eight.
__device__ __forceinline__ void copy_run(const Rows<const std::uint16_t>& from, unsigned offset,
                                         int count, bool aligned, uint4* to) {
  const bool there = offset < from.features && count > 0;
  if (!aligned) {
    *to = load_eight<DType::bf16>(from.data, offset, there ? count : 0, false).pairs;
    return;
  }
  copy_or_clear(to, reinterpret_cast<const uint4*>(from.data + (there ? offset : 0)), there);
}

/// A pixel's spikes in 32 channels from `channel`. It has no branch, so that several can load at
/// once.
__device__ __forceinline__ Word load_spikes(const Rows<const Word>& from, Source source,
                                            int channel) {
  const bool there = source.offset < from.features;
  const unsigned count = there ? min(source.count - channel, +word_bits) : 1;
  const unsigned first = there ? source.offset + channel : 0;
  const Word bits = __funnelshift_r(from.data[first / word_bits],
                                    from.data[(first + count - 1) / word_bits], first);
  return (bits & (there ? ~0U >> (word_bits - count) : 0)) << source.skipped;
}

__device__ __forceinline__ void spread_image(const Tiling& t, const Rows<const Word>& from,
                                             const Source* sources, uint4* image) {
  constexpr int in_flight = 4;
  const int pixels = t.image_pixels();
  for (int run = 0; run < t.runs; run += 4) {
    for (int first = thread(); first < pixels; first += in_flight * threads) {
      Word spikes[in_flight];
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        spikes[k] = load_spikes(from, sources[min(first + k * threads, pixels - 1)], 8 * run);
      }
#pragma unroll 1
      for (int r = 0; r < min(t.runs - run, 4); ++r) {
#pragma unroll
        for (int k = 0; k < in_flight; ++k) {
          const int pixel = first + k * threads;
          if (pixel < pixels)
            image[pixel * odd(t.runs) + run + r] = spread_spikes((spikes[k] >> 8 * r) & 0xffU);
        }
      }
    }
  }
}

__device__ __forceinline__ void copy_image(const Tiling& t, const Rows<const std::uint16_t>& from,
                                           const Source* sources, uint4* image) {
  const int channels = t.descriptor.in_channels;
  if (channels % 8 == 0 && t.runs <= threads) {  // Each thread keeps to one run of the pixels.
    const int at_once = t.by_runs.quotient(threads);
    const auto [first, run] = t.by_runs.split(thread());
    const int end = first < at_once ? t.image_pixels() : 0;
    const auto* own = reinterpret_cast<const uint4*>(from.data) + run;
    uint4* to = image + first * odd(t.runs) + run;
    constexpr int in_flight = 4;
#pragma unroll 1
    for (int pixel = first; pixel < end;) {
      unsigned offsets[in_flight];
#pragma unroll
      for (int k = 0; k < in_flight; ++k)
        offsets[k] = sources[min(pixel + k * at_once, end - 1)].offset;
#pragma unroll
      for (int k = 0; k < in_flight; ++k, pixel += at_once, to += at_once * odd(t.runs)) {
        if (pixel < end)
          copy_or_clear(to, bytes_on(own, offsets[k], 2), offsets[k] < from.features);
      }
    }
    return;
  }
#pragma unroll 1
  for (int i = thread(); i < t.image_pixels() * t.runs; i += threads) {
    const auto [pixel, run] = t.by_runs.split(i);
    copy_run(from, sources[pixel].offset + 8 * run, channels - 8 * run, channels % 8 == 0,
             image + pixel * odd(t.runs) + run);
  }
}

/// A block's tiles, counted row group by row group within each position.
struct TileRange {
  int first, end, stride;

  /// Where each position can have many blocks, they go through the rows side by side. They then
  /// find in the cache the rows that a backward scan has just left there.
  __device__ explicit TileRange(const Tiling& t) {
    const auto block = static_cast<int>(blockIdx.x);
    const int at_position = static_cast<int>(gridDim.x) / (t.y.tiles() * t.x.tiles());
    if (at_position >= 16) {
      const int position = block / at_position;
      first = position * t.row_groups() + block % at_position;
      end = min((position + 1) * t.row_groups(), t.tiles());
      stride = at_position;
    } else {
      first = static_cast<int>(Index{t.tiles()} * block / gridDim.x);
      end = static_cast<int>(Index{t.tiles()} * (block + 1) / gridDim.x);
      stride = 1;
    }
  }
};

/// Goes through this block's tiles. For each it calls begin(first row, rows), which may start
/// copies of its own, fills the image from bits or bf16, and calls work(first row, rows).
/// Consecutive tiles cover the same pixels of later rows, so `targets` and the sources seldom have
/// to be worked out.
template <class Begin, class Work>
__device__ __forceinline__ void for_each_tile(const Tiling& t, const Tensor& input,
                                              int output_pitch, uint4* image, unsigned* targets,
                                              const Begin& begin, const Work& work) {
  auto* sources = reinterpret_cast<Source*>(image + t.image_runs());
  const int groups = t.row_groups();
  const TileRange range(t);
  for (int tile = range.first; tile < range.end;) {
    const int position = tile / groups;
    const Place first{0, position / t.x.tiles() * t.y.outputs,
                      position % t.x.tiles() * t.x.outputs};
#pragma unroll 1
    for (int i = thread(); i < tile_pixels; i += threads)
      targets[i] = t.target(first, i, output_pitch);
#pragma unroll 1
    for (int i = thread(); i < t.image_pixels(); i += threads)
      sources[i] = t.source(first, i, input.pitch());
    __syncthreads();
    for (int row = tile % groups * t.frames; row < t.rows && tile < range.end;
         row += range.stride * t.frames, tile += range.stride) {
      const int rows = min(t.frames, t.rows - row);
      begin(row, rows);
      if (input.type == DType::bits) {
        spread_image(t, {input, row, rows}, sources, image);
      } else {
        copy_image(t, {input, row, rows}, sources, image);
      }
      __pipeline_commit();
      __pipeline_wait_prior(0);
      __syncthreads();
      work(row, rows);
      __syncthreads();
    }
  }
}

/// The most dynamic shared memory that a block asks for, in runs.
inline int max_shared_runs(const Stream& stream) {
  return min(stream.shared_bytes - static_shared_bytes, 108 * 1024) / 16;
}

inline std::optional<Tiling> Tiling::choose(const ConvDescriptor& descriptor, const Tensor& input,
                                            int max_runs) {
  const ConvDescriptor w = folded(descriptor, input.type);
  const int widest = max(input.pitch(), w.out_pixels() * w.out_channels + word_bits);
  std::optional<Tiling> best;
  double lowest = 0;
  for (int budget = tile_pixels; budget >= tile_pixels / 4 && !best; budget /= 2) {
    for (int width = min(w.x.out, budget); width > 0; --width) {
      const int height = ceil_div(w.y.out, ceil_div(w.y.out, budget / width));
      const int frames = min(budget / (width * height), (1 << 30) / widest);
      const double image =
          static_cast<double>(frames) * Span{w.y, height}.inputs() * Span{w.x, width}.inputs();
      if (image * (odd(ceil_div(w.in_channels, 8)) + 0.5) + 1 > max_runs) continue;
      const Tiling t(descriptor, input, frames, height, width);
      // Copying a run costs about as much as multiplying it eight times.
      const double cost = (budget * w.taps() + 8 * image) * t.y.tiles() * t.x.tiles() / frames;
      if (best && cost >= lowest) continue;
      best = t;
      lowest = cost;
    }
  }
  return best;
}

}  // namespace snn::cuda::conv
