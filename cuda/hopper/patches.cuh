// The spikes of a convolution or a dense layer as a matrix that is never stored. Its rows are the
// output pixels of all steps and samples, and its columns are the weights' rows.
#pragma once

#include <type_traits>

#include "cuda/hopper/pipeline.cuh"
#include "cuda/hopper/wgmma.cuh"

namespace snn::cuda::hopper {

/// A block's tile has 32 rows in each multiplying warp, as two halves of 16.
inline constexpr int tile_rows = 32 * multiplying_warps;

/// It is read in units of 16 or 32 bits, which lie within one input pixel.
class Patches {
 public:
  /// A place in the input, or the way from one to another.
  struct Offset {
    unsigned units;
    int y, x;
  };

  Patches(const ConvDescriptor& w, const Tensor& input, int unit_bits)
      : pixels(static_cast<int>(input.rows()) * w.out_pixels()),
        units(ceil_div(w.fan_in(), unit_bits)),
        spikes_(input.data),
        row_units_(input.pitch() / unit_bits),
        pixel_units_(ceil_div(w.in_channels, unit_bits)),
        y_(w.y),
        x_(w.x),
        by_pixels_(w.out_pixels()),
        by_width_(w.x.out),
        by_pixel_units_(ceil_div(w.in_channels, unit_bits)),
        by_kernel_width_(w.x.kernel) {}

  /// Where the patch of an output pixel starts.
  [[nodiscard]] __device__ __forceinline__ Offset corner(int pixel) const {
    const int2 row = by_pixels_.split(pixel);
    const int2 place = by_width_.split(row.y);
    const int y = place.x * y_.stride - y_.padding;
    const int x = place.y * x_.stride - x_.padding;
    return {row.x * row_units_ + distance(y, x), pixel < pixels ? y : outside, x};
  }

  /// From there to one of its units.
  [[nodiscard]] __device__ __forceinline__ Offset way_to(int unit) const {
    const int2 tap = by_pixel_units_.split(unit);
    const int2 place = by_kernel_width_.split(tap.x);
    const int y = place.x * y_.dilation;
    const int x = place.y * x_.dilation;
    return {distance(y, x) + tap.y, unit < units ? y : outside, x};
  }

  template <class Unit>
  [[nodiscard]] __device__ __forceinline__ unsigned load(const Offset& from,
                                                         const Offset& way) const {
    const auto within = [](unsigned place, unsigned size) { return place < size; };
    const bool there = within(from.y + way.y, y_.in) && within(from.x + way.x, x_.in);
    return there ? __ldg(static_cast<const Unit*>(spikes_) + (from.units + way.units)) : 0;
  }

  int pixels, units;

 private:
  static constexpr int outside = -(1 << 29);

  [[nodiscard]] __device__ __forceinline__ unsigned distance(unsigned y, unsigned x) const {
    return (y * x_.in + x) * pixel_units_;
  }

  const void* spikes_;
  unsigned row_units_, pixel_units_;
  Axis y_, x_;
  Divisor by_pixels_, by_width_, by_pixel_units_, by_kernel_width_;
};

/// From one pixel of the currents to the next. Those of a convolution must have no padding.
inline int pixel_pitch(const ConvDescriptor& w, const Tensor& currents) {
  return w.out_pixels() == 1 ? currents.pitch() : w.out_channels;
}

inline bool has_patches(const ConvDescriptor& w, const Tensor& input) {
  const bool regular =
      w.out_pixels() == 1 ||
      (w.out_channels % 8 == 0 && Index{w.out_pixels()} * w.out_channels % word_bits == 0);
  return input.type == DType::bits && w.groups == 1 && !w.y.transposed && !w.x.transposed &&
         (w.dense() || w.in_channels % 16 == 0) && regular && w.weights() < (1 << 30) &&
         w.out_channels >= 32 && input.rows() * w.out_pixels() <= (1 << 30);
}

/// The widths of a tile, widest first.
inline constexpr int widths[]{128, 96, 64, 48};

/// Calls visit(std::integral_constant<int, width>).
template <int I = 0, class Visit>
void with_width(int width, const Visit& visit) {
  if constexpr (I < std::size(widths)) {
    width == widths[I] ? visit(std::integral_constant<int, widths[I]>{})
                       : with_width<I + 1>(width, visit);
  }
}

/// Adds a stage to a warp's sums. spikes(step, half) gives 16 terms of one half of its rows. Each
/// batch of products runs while the next one's spikes are unpacked, so the last is still running
/// afterwards, and `released` is called once those of the stage before are done.
template <int Width, class Spikes, class Released>
__device__ __forceinline__ void add_stage(Sums<Width> (&c)[2], const Factor<Width>& factor,
                                          const Spikes& spikes, const Released& released) {
#pragma unroll
  for (int first = 0; first < stage_terms / 16; first += 2) {
    uint4 a[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      a[i] = spikes(first + i / 2, i % 2);
      asm volatile("" : "+r"(a[i].x), "+r"(a[i].y), "+r"(a[i].z), "+r"(a[i].w));
    }
    begin_products();
#pragma unroll
    for (int i = 0; i < 4; ++i) multiply(c[i % 2], a[i], factor.from(16 * (first + i / 2)));
    end_products<1>();
    if (first == 0) released();
  }
}

}  // namespace snn::cuda::hopper
