// The spikes of a convolution or a dense layer as a matrix that is seldom stored. Its rows are the
// output pixels of all steps and samples, and its columns are the weights' rows.
#pragma once

#include <type_traits>

#include "cuda/hopper/pipeline.cuh"
#include "cuda/hopper/wgmma.cuh"

namespace snn::cuda::hopper {

/// It is read in units of 16 bits or more, which lie within one input pixel.
class Patches {
 public:
  /// The most pixels from the first tap of a kernel to its last, along each axis.
  static constexpr int max_reach = 14;

  /// A place in the input, or the way from one to another. Bit y of `marks` stands for the row y
  /// pixels down from a patch's corner, and bit 16 + x for a column. A corner marks those that lie
  /// outside the input, and a way marks where it ends.
  struct alignas(8) Offset {
    unsigned units, marks;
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
    const unsigned within = inside(y, y_.in) | inside(x, x_.in) << 16U;
    return {row.x * row_units_ + distance(y, x), pixel < pixels ? ~within : ~0U};
  }

  /// From there to one of its units.
  [[nodiscard]] __device__ __forceinline__ Offset way_to(int unit) const {
    const int2 tap = by_pixel_units_.split(unit);
    const int2 place = by_kernel_width_.split(tap.x);
    const int y = place.x * y_.dilation;
    const int x = place.y * x_.dilation;
    return {distance(y, x) + tap.y, unit < units ? 1U << y | 0x10000U << x : ~0U};
  }

  /// A unit of 16 bits. Unlike load(), it stays where it is written, and nothing waits for it
  /// there.
  [[nodiscard]] __device__ __forceinline__ unsigned load_ahead(const Offset& from,
                                                               const Offset& way) const {
    unsigned bits = 0;
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; @p ld.global.nc.u16 %0, [%2]; }"
                 : "+r"(bits)
                 : "r"(from.marks & way.marks),
                   "l"(static_cast<const std::uint16_t*>(spikes_) + (from.units + way.units)));
    return bits;
  }

  template <class Unit>
  [[nodiscard]] __device__ __forceinline__ Unit load(const Offset& from, const Offset& way) const {
    const Unit* unit = static_cast<const Unit*>(spikes_) + (from.units + way.units);
    return (from.marks & way.marks) == 0 ? __ldg(unit) : Unit{};
  }

  int pixels, units;

 private:
  /// Bit k says that position first + k lies within the size.
  __device__ __forceinline__ static unsigned inside(int first, int size) {
    const auto below = [](int end) { return (1U << clamped(end, 0, max_reach + 1)) - 1; };
    return below(size - first) & ~below(-first);
  }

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

inline constexpr int max_gathered = 480;
inline constexpr int max_patch = 16384;  ///< The most inputs of a kernel that has several taps.

/// The pixels of such a layer are not whole units, so its short patches are gathered beforehand,
/// and are then the input of a dense layer.
inline bool is_gathered(const ConvDescriptor& w) { return !w.dense() && w.in_channels % 16 != 0; }

inline std::size_t gathered_bytes(const ConvDescriptor& w, const Tensor& input) {
  const Index words = input.rows() * w.out_pixels() * synapse_scans::patch_words(w);
  return is_gathered(w) ? ceil_div<Index>(words, 4) * sizeof(uint4) : 0;
}

struct Source {
  ConvDescriptor descriptor;
  Tensor spikes;
};

/// It may fill gathered_bytes() of the workspace.
inline Source source_of(const Stream& stream, const ConvDescriptor& w, const Tensor& input,
                        void* workspace) {
  if (!is_gathered(w)) return {w, input};
  synapse_scans::write_patch_rows(stream, w, input, workspace);
  return {{{}, {}, w.fan_in(), w.out_channels},
          {workspace, DType::bits, static_cast<int>(input.rows()) * w.out_pixels(), 1,
           synapse_scans::patch_words(w) * word_bits}};
}

inline bool has_patches(const ConvDescriptor& w, const Tensor& input) {
  const bool regular =
      w.out_pixels() == 1 ||
      (w.out_channels % 8 == 0 && Index{w.out_pixels()} * w.out_channels % word_bits == 0);
  const auto near = [](const Axis& a) {
    return !a.transposed && (a.kernel - 1) * a.dilation <= Patches::max_reach;
  };
  const bool short_enough =
      is_gathered(w) ? w.fan_in() <= max_gathered : w.taps() == 1 || w.fan_in() <= max_patch;
  return input.type == DType::bits && w.groups == 1 && near(w.y) && near(w.x) && short_enough &&
         regular && w.weights() < (1 << 30) && w.out_channels >= 32;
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

/// Starts the products of 32 terms of a stage, from `first` on. spikes(step, half) gives 16 terms
/// of one half of a warp's rows. Two such batches may run at once, each from registers of its own.
template <int Width, class Spikes>
__device__ __forceinline__ void start_batch(Sums<Width> (&c)[2], const Factor<Width>& factor,
                                            const Spikes& spikes, int first) {
  uint4 a[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    a[i] = spikes(first / 16 + i / 2, i % 2);
    asm volatile("" : "+r"(a[i].x), "+r"(a[i].y), "+r"(a[i].z), "+r"(a[i].w));
  }
  begin_products();
#pragma unroll
  for (int i = 0; i < 4; ++i) multiply(c[i % 2], a[i], factor.from(first + i / 2 * 16));
  end_products();
}

}  // namespace snn::cuda::hopper
