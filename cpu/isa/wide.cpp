// A convolution is taken tap by tap, as a matrix product over the pairs of pixels that the tap
// links, so padding and strides cost nothing. Products with spikes, and all those of the forward
// pass, skip the zeros. The others are dense.
#include "cpu/isa/wide.hpp"

#include <cstring>

#include "cpu/isa/masks.hpp"
#include "cpu/isa/products.hpp"
#include "cpu/isa/runs.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

/// A sparse product reads a panel of side x side numbers, which stays in the first-level cache.
constexpr Index side = mask_bits;
constexpr Index batch_pixels = 512;  // Output pixels that are taken together.
constexpr Index gemm_channels = 256;

struct Range {
  Index first, count;

  [[nodiscard]] Index end() const { return first + count; }
  /// One of `parts` parts of about equal length.
  [[nodiscard]] Range part(Index index, Index parts) const {
    const Index begin = count * index / parts;
    return {first + begin, count * (index + 1) / parts - begin};
  }
};

/// Slice `index` of some channels, which has `width` of them unless it is the last.
Range slice_of(Index channels, Index index, Index width) {
  return {index * width, min(width, channels - index * width)};
}

/// The width of even slices for dense products.
Index gemm_width(Index channels) {
  return ceil_div(channels, 16 * ceil_div(channels, gemm_channels)) * 16;
}

/// Where the channels of two linked pixels start, in elements of their tensors.
struct Link {
  Index input, output;
  Index pixel;  ///< The output's position in its batch.
};

/// Output pixels are counted through all rows.
class Links {
 public:
  Links(const ConvDescriptor& w, const Tensor& input, const Tensor& output)
      : w_(w), sources_(source_table(w)), in_pitch_(input.pitch()), out_pitch_(output.pitch()) {}

  /// Calls body(links, count) with those of one tap, for each batch of the pixels.
  template <class Body>
  SNN_INLINE void for_each_batch(Index tap, Range pixels, const Body& body) const {
    Link links[batch_pixels];
    const Index batches = ceil_div(pixels.count, batch_pixels);
    for (Index batch = 0; batch < batches; ++batch) {
      if (const Index count = list(tap, pixels.part(batch, batches), links); count > 0)
        body(links, count);
    }
  }

  [[nodiscard]] Index output_of(Index pixel) const {
    return pixel / w_.out_pixels() * out_pitch_ + pixel % w_.out_pixels() * w_.out_channels;
  }

 private:
  Index list(Index tap, Range pixels, Link* links) const {
    Index row = pixels.first / w_.out_pixels();
    Index pixel = pixels.first % w_.out_pixels();
    Index count = 0;
    for (Index i = 0; i < pixels.count; ++i) {
      if (const Index source = sources_[pixel * w_.taps() + tap]; source >= 0) {
        links[count++] = {row * in_pitch_ + source * w_.in_channels,
                          row * out_pitch_ + pixel * w_.out_channels, i};
      }
      if (++pixel < w_.out_pixels()) continue;
      pixel = 0;
      ++row;
    }
    return count;
  }

  ConvDescriptor w_;
  const int* sources_;
  Index in_pitch_, out_pitch_;
};

/// Swaps bit j of masks[i] with bit i of masks[j], by blocks of halving size.
template <int Size = side / 2>
SNN_INLINE void transpose(Mask* masks) {
  constexpr Mask low = ~Mask{0} / ((Mask{1} << Size) + 1);
  for (int first = 0; first < side; first += 2 * Size) {
    for (int i = first; i < first + Size; ++i) {
      const Mask moved = ((masks[i] >> Size) ^ masks[i + Size]) & low;
      masks[i] ^= moved << Size;
      masks[i + Size] ^= moved;
    }
  }
  if constexpr (Size > 1) transpose<Size / 2>(masks);
}

struct Panel {
  const float* rows;
  Index pitch, width;

  /// Adds the rows that the mask names to `totals`, in order, each times its factor if there are
  /// any.
  template <class... Factors>
  SNN_INLINE void add_to(float* totals, Mask mask, const Factors*... factors) const {
    if (mask == 0) return;
    for_each_run<8>(width, [&]<class R>(Index n, R) __attribute__((always_inline)) {
      R total = R::at(totals + n);
      for (Mask rest = mask; rest != 0; rest &= rest - 1) {
        const Index i = __builtin_ctzll(rest);
        if constexpr (sizeof...(factors) == 0) {
          total.add(rows + i * pitch + n);
        } else {
          total.add_scaled(factors[i]..., R::at(rows + i * pitch + n));
        }
      }
      total.store(totals + n);
    });
  }
};

SNN_INLINE void copy(float* to, const float* from, Index count) {
  for_each_run<8>(count, [&]<class R>(Index n, R)
                             __attribute__((always_inline)) { R::at(from + n).store(to + n); });
}

/// Copies some channels of one side of each link into the rows of a matrix.
void gather_rows(const Link* links, Index count, Index Link::* side_of, const Tensor& from,
                 Range channels, float* to, Index pitch) {
  const float* first = from.row<float>(0) + channels.first;
  for (Index i = 0; i < count; ++i) copy(to + i * pitch, first + links[i].*side_of, channels.count);
}

/// Adds what the links of one tap bring to their outputs' `totals`. Input is Word or float, and
/// `weights` starts at the first of these outputs.
template <class Input>
void add_tap(const Link* links, Index count, const Input* input, Index channels, Panel weights,
             float* totals) {
  constexpr Index ahead = 4;
  alignas(64) float packed[side * side];
  for (Index c = 0; c < channels; c += side) {
    const Index depth = min(side, channels - c);
    Panel panel{weights.rows + c * weights.pitch, weights.pitch, weights.width};
    if (count >= side / 4) {  // Rows that are a power of two apart would evict each other.
      for (Index i = 0; i < depth; ++i)
        copy(packed + i * side, panel.rows + i * panel.pitch, panel.width);
      panel = {packed, side, panel.width};
    }
    for (Index i = 0; i < count; ++i) {
      const Mask mask = mask_of(input, links[i].input + c, depth);
      float* own = totals + links[i].pixel * side;
      if constexpr (std::is_same_v<Input, Word>) {
        panel.add_to(own, mask);
      } else {
        const float* soon = input + links[min(i + ahead, count - 1)].input + c;
        for (Index line = 0; line < depth; line += 16) __builtin_prefetch(soon + line);
        panel.add_to(own, mask, input + links[i].input + c);
      }
    }
  }
}

/// Adds to the gradient of one tap's weights to some outputs, which is [in channel, side].
void add_spike_gradient(const ops::SynapseGradient& op, const Link* links, Index count,
                        Range outputs, float* totals) {
  const Index channels = op.descriptor.in_channels;
  alignas(64) float packed[side * side];
  const Panel panel{packed, side, outputs.count};
  for (Index first = 0; first < count; first += side) {
    const Index depth = min(side, count - first);
    gather_rows(links + first, depth, &Link::output, op.d_current, outputs, packed, side);
    for (Index c = 0; c < channels; c += side) {
      const Index width = min(side, channels - c);
      alignas(64) Mask masks[side]{};
      for (Index i = 0; i < depth; ++i)
        masks[i] = mask_of(op.input.row<Word>(0), links[first + i].input + c, width);
      transpose(masks);
      for (Index k = 0; k < width; ++k) panel.add_to(totals + (c + k) * side, masks[k]);
    }
  }
}

Range all_pixels(const ConvDescriptor& w, const Tensor& t) {
  return {0, t.rows() * w.out_pixels()};
}

void spike_gradient(const ops::SynapseGradient& op, float* sums) {
  const ConvDescriptor& w = op.descriptor;
  const Links links(w, op.input, op.d_current);
  const Range pixels = all_pixels(w, op.input);
  const Index parts = gradient_parts(w);
  const auto slices = ceil_div<Index>(w.out_channels, side);
  parallel_for(parts * slices * w.taps(), pixels.count * w.weights(), [&](Index task) {
    thread_local Scratch<float> scratch;
    const Index tap = task % w.taps();
    const Range outputs = slice_of(w.out_channels, task / w.taps() % slices, side);
    const Index part = task / w.taps() / slices;
    float* totals = scratch.reserve(w.in_channels * side);
    std::memset(totals, 0, w.in_channels * side * sizeof(float));
    links.for_each_batch(tap, pixels.part(part, parts), [&](const Link* batch, Index count) {
      add_spike_gradient(op, batch, count, outputs, totals);
    });
    scale(totals, w.in_channels * side, op.input.gain);
    float* to = sums + part * w.weights() + tap * w.in_channels * w.out_channels + outputs.first;
    for (Index c = 0; c < w.in_channels; ++c)
      copy(to + c * w.out_channels, totals + c * side, outputs.count);
  });
}

/// Room for the two matrices of a dense product that a thread fills, with a row for each link.
struct Operands {
  Index in_pitch, out_pitch;
  float* inputs;
  float* outputs;

  // The rows are longer than they must be, so that they are not a power of two apart.
  Operands(Index in_channels, Index out_channels)
      : in_pitch(in_channels + 16), out_pitch(out_channels + 16) {
    thread_local Scratch<float> scratch;
    inputs = scratch.reserve(batch_pixels * (in_pitch + out_pitch));
    outputs = inputs + batch_pixels * in_pitch;
  }
};

void dense_gradient(const ops::SynapseGradient& op, float* sums) {
  const ConvDescriptor& w = op.descriptor;
  const OneDnn* library = OneDnn::find();
  const Links links(w, op.input, op.d_current);
  const Range pixels = all_pixels(w, op.input);
  const Index parts = gradient_parts(w);
  const Index in_width = gemm_width(w.in_channels);
  const Index out_width = gemm_width(w.out_channels);
  const auto out_slices = ceil_div<Index>(w.out_channels, out_width);
  const Index blocks = ceil_div<Index>(w.in_channels, in_width) * out_slices;
  parallel_for(parts * blocks * w.taps(), pixels.count * w.weights(), [&](Index task) {
    const Index tap = task % w.taps();
    const Index block = task / w.taps() % blocks;
    const Index part = task / w.taps() / blocks;
    const Range in = slice_of(w.in_channels, block / out_slices, in_width);
    const Range out = slice_of(w.out_channels, block % out_slices, out_width);
    const Operands room(in.count, out.count);
    float* to =
        sums + part * w.weights() + (tap * w.in_channels + in.first) * w.out_channels + out.first;
    for (Index c = 0; c < in.count; ++c)
      std::memset(to + c * w.out_channels, 0, out.count * sizeof(float));
    links.for_each_batch(tap, pixels.part(part, parts), [&](const Link* batch, Index count) {
      gather_rows(batch, count, &Link::input, op.input, in, room.inputs, room.in_pitch);
      gather_rows(batch, count, &Link::output, op.d_current, out, room.outputs, room.out_pitch);
      multiply({in.count, out.count, count, true, room.inputs, room.in_pitch, room.outputs,
                room.out_pitch, to, w.out_channels, true},
               library);
    });
  });
}

}  // namespace

void wide_forward(const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  const Links links(w, op.input, op.current);
  const Range all = all_pixels(w, op.input);
  const Index batches = ceil_div(all.count, batch_pixels);
  const auto slices = ceil_div<Index>(w.out_channels, side);
  parallel_for(batches * slices, all.count * w.weights(), [&](Index task) {
    thread_local Scratch<float> scratch;
    const Range pixels = all.part(task / slices, batches);
    const Range outputs = slice_of(w.out_channels, task % slices, side);
    float* totals = scratch.reserve(batch_pixels * side);
    std::memset(totals, 0, pixels.count * side * sizeof(float));
    for (Index tap = 0; tap < w.taps(); ++tap) {
      const Panel weights{static_cast<const float*>(op.weights.data) +
                              tap * w.in_channels * w.out_channels + outputs.first,
                          w.out_channels, outputs.count};
      links.for_each_batch(tap, pixels, [&](const Link* batch, Index count) {
        if (op.input.type == DType::bits) {
          add_tap(batch, count, op.input.row<Word>(0), w.in_channels, weights, totals);
        } else {
          add_tap(batch, count, op.input.row<float>(0), w.in_channels, weights, totals);
        }
      });
    }
    scale(totals, pixels.count * side, op.input.scale());
    float* to = op.current.row<float>(0) + outputs.first;
    for (Index i = 0; i < pixels.count; ++i)
      copy(to + links.output_of(pixels.first + i), totals + i * side, outputs.count);
  });
}

// A task has whole rows, because the windows of neighbouring pixels overlap.
void wide_backward(const ops::SynapseBackward& op) {
  const ConvDescriptor& w = op.descriptor;
  const OneDnn* library = OneDnn::find();
  const Links links(w, op.d_input, op.d_current);
  const Range all{0, op.d_input.rows()};
  const Index groups = min(all.count, ceil_div(all.count * w.out_pixels(), batch_pixels));
  const Index width = gemm_width(w.in_channels);
  const auto slices = ceil_div<Index>(w.in_channels, width);
  const Range outputs{0, w.out_channels};
  parallel_for(groups * slices, all.count * w.weights(), [&](Index task) {
    const Range rows = all.part(task / slices, groups);
    const Range in = slice_of(w.in_channels, task % slices, width);
    const Operands room(in.count, outputs.count);
    for (Index row = rows.first; row < rows.end(); ++row) {
      float* image = op.d_input.row<float>(row) + in.first;
      for (Index pixel = 0; pixel < w.in_pixels(); ++pixel)
        std::memset(image + pixel * w.in_channels, 0, in.count * sizeof(float));
    }
    const Range pixels{rows.first * w.out_pixels(), rows.count * w.out_pixels()};
    const Index batches = ceil_div(pixels.count, batch_pixels);
    float* d_input = op.d_input.row<float>(0) + in.first;
    for (Index i = 0; i < batches * w.taps(); ++i) {
      const Index tap = i % w.taps();
      const float* weights = static_cast<const float*>(op.weights.data) +
                             (tap * w.in_channels + in.first) * outputs.count;
      const auto send_back = [&](const Link* batch, Index count) {
        gather_rows(batch, count, &Link::output, op.d_current, outputs, room.outputs,
                    room.out_pitch);
        multiply({count, in.count, outputs.count, false, room.outputs, room.out_pitch, weights,
                  outputs.count, room.inputs, room.in_pitch, false},
                 library);
        for (Index k = 0; k < count; ++k)
          add(d_input + batch[k].input, room.inputs + k * room.in_pitch, in.count);
      };
      links.for_each_batch(tap, pixels.part(i / w.taps(), batches), send_back);
    }
  });
}

void wide_gradient(const ops::SynapseGradient& op, float* sums) {
  (op.input.type == DType::bits ? spike_gradient : dense_gradient)(op, sums);
}

}  // namespace snn::cpu::SNN_ISA
