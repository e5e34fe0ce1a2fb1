// The input's gradient of a 3 x 3 convolution, by Winograd's minimal filtering (Lavin and Gray,
// 2016). A tile of 2 x 2 pixels takes 16 products of channels in place of 36, and one of 4 x 4
// takes 36 in place of 144. The transforms have whole factors, so they are exact on small integers.
#include <array>
#include <cstring>

#include "cpu/isa/runs.hpp"
#include "cpu/isa/winograd.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

constexpr int block_tiles = lanes == 16 ? 8 : 6;    // What the registers hold,
constexpr Index block_channels = Index{2} * lanes;  // for so many input channels.

constexpr int max_channels = 1024;  // A batch holds all channels of its tiles.

alignas(64) constexpr float no_gradient[max_channels]{};

Index padded_inputs(const ConvDescriptor& w) {
  return ceil_div<Index>(w.in_channels, block_channels) * block_channels;
}

/// a + factor * b
template <class R>
SNN_INLINE R plus(R a, float factor, const R& b) {
  a.add_scaled(factor, b);
  return a;
}

/// Along one axis, `side` results are results(values(d) * weights(g)) / scale.
struct SmallTile {
  static constexpr int side = 2;
  static constexpr float scale = 2;
  static constexpr int batch = 24;  ///< The tiles that are taken together.

  static std::array<float, 4> weights(float a, float b, float c) {
    return {2 * a, a + c + b, a + c - b, 2 * c};
  }
  template <class R>
  SNN_INLINE static std::array<R, 4> values(const std::array<R, 4>& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  }
  template <class R>
  SNN_INLINE static std::array<R, 2> results(const std::array<R, 4>& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
  }
};

struct LargeTile {
  static constexpr int side = 4;
  static constexpr float scale = 24;
  static constexpr int batch = 2 * block_tiles;

  static std::array<float, 6> weights(float a, float b, float c) {
    return {6 * a, -4 * (a + c + b), -4 * (a + c - b), a + 4 * c + 2 * b, a + 4 * c - 2 * b,
            24 * c};
  }
  template <class R>
  SNN_INLINE static std::array<R, 6> values(const std::array<R, 6>& d) {
    const R even = plus(d[4], -4, d[2]);
    const R odd = plus(d[3], -4, d[1]);
    const R even_step = d[4] - d[2];
    const R odd_step = d[3] - d[1];
    return {plus(even_step, 4, d[0] - d[2]),
            even + odd,
            even - odd,
            plus(even_step, 2, odd_step),
            plus(even_step, -2, odd_step),
            plus(d[5] - d[3], -4, odd_step)};
  }
  template <class R>
  SNN_INLINE static std::array<R, 4> results(const std::array<R, 6>& m) {
    const R near_sum = m[1] + m[2];
    const R near_gap = m[1] - m[2];
    const R far_sum = m[3] + m[4];
    const R far_gap = m[3] - m[4];
    return {m[0] + near_sum + far_sum, plus(near_gap, 2, far_gap), plus(near_sum, 4, far_sum),
            plus(near_gap + m[5], 8, far_gap)};
  }
};

template <class Form>
constexpr int span = Form::side + 2;
template <class Form>
constexpr int terms = span<Form> * span<Form>;

/// {of(0), of(1), ...}
template <int Count, class Of>
SNN_INLINE auto gathered(const Of& of) {
  std::array<decltype(of(0)), Count> all;
#pragma GCC unroll 6
  for (int i = 0; i < Count; ++i) all[i] = of(i);
  return all;
}

/// Returns [term, block of in channels, out channel, channel in the block], of the flipped kernel.
/// Valid until the thread's next call.
template <class Form>
const float* transform_weights(const ConvDescriptor& w, const float* weights) {
  thread_local Scratch<float> scratch;
  const Index outputs = w.out_channels;
  const Index term_pitch = padded_inputs(w) * outputs;
  const Index tap_pitch = w.in_channels * outputs;
  float* result = scratch.reserve(terms<Form> * term_pitch);
  std::memset(result, 0, terms<Form> * term_pitch * sizeof(float));
  for (Index c = 0; c < w.in_channels; ++c) {
    float* to = result + c / block_channels * block_channels * outputs + c % block_channels;
    for (Index n = 0; n < outputs; ++n) {
      const auto flipped = [&](int tap) {
        return weights[(8 - tap) * tap_pitch + c * outputs + n];
      };
      const auto half = gathered<3>(
          [&](int x) { return Form::weights(flipped(x), flipped(3 + x), flipped(6 + x)); });
      float* term = to + n * block_channels;
      for (int y = 0; y < span<Form>; ++y) {
        for (const float g : Form::weights(half[0][y], half[1][y], half[2][y])) {
          *term = g;
          term += term_pitch;
        }
      }
    }
  }
  return result;
}

/// The first pixel of a tile of the input.
struct Tile {
  Index row;
  int y, x;
};

/// One thread's batch of tiles.
template <class Form>
class Tiles {
 public:
  // The terms are further apart than they must be, so that they are not a power of two apart.
  explicit Tiles(const ops::SynapseBackward& op)
      : op_(op),
        inputs_(op.descriptor.in_channels),
        outputs_(op.descriptor.out_channels),
        sum_pitch_(padded_inputs(op.descriptor)),
        factor_terms_(ceil_div<Index>(Form::batch * outputs_, 32) * 32 + 16),
        sum_terms_(Form::batch * sum_pitch_ + 16) {
    thread_local Scratch<float> scratch;
    factors_ = scratch.reserve(terms<Form> * (factor_terms_ + sum_terms_) + inputs_);
    sums_ = factors_ + terms<Form> * factor_terms_;
    unused_ = sums_ + terms<Form> * sum_terms_;
  }

  /// Transforms the pixels of d_current that reach a tile.
  void read(Tile tile, Index slot) const {
    const ConvDescriptor& w = op_.descriptor;
    const float* image = op_.d_current.row<float>(tile.row);
    const float* from[span<Form>][span<Form>];
    for (int i = 0; i < span<Form>; ++i) {
      const Index y = tile.y + w.y.padding - 2 + i;
      for (int j = 0; j < span<Form>; ++j) {
        const Index x = tile.x + w.x.padding - 2 + j;
        const bool inside = y >= 0 && y < w.y.out && x >= 0 && x < w.x.out;
        from[i][j] = inside ? image + (y * w.x.out + x) * outputs_ : no_gradient;
      }
    }
    const Index pitch = factor_terms_;
    float* to = factors_ + slot * outputs_;
    for_each_run<1>(outputs_, [&]<class R>(Index n, R) {
      R half[span<Form>][span<Form>];
      for (int i = 0; i < span<Form>; ++i) {
        const auto line =
            Form::values(gathered<span<Form>>([&](int j) { return R::at(from[i][j] + n); }));
#pragma GCC unroll 6
        for (int j = 0; j < span<Form>; ++j) half[j][i] = line[j];
      }
      for (int j = 0; j < span<Form>; ++j) {
        const auto line = Form::values(gathered<span<Form>>([&](int i) { return half[j][i]; }));
#pragma GCC unroll 6
        for (int i = 0; i < span<Form>; ++i) line[i].store(to + (span<Form> * i + j) * pitch + n);
      }
    });
  }

  /// Sums over the output channels, for each term of the first `count` tiles.
  void multiply(const float* weights, Index count) const {
    const Index blocked = ceil_div<Index>(count, block_tiles) * block_tiles;
    for (Index term = 0; term < terms<Form>; ++term) {
      float* factors = factors_ + term * factor_terms_;
      if (count < blocked)
        std::memset(factors + count * outputs_, 0, (blocked - count) * outputs_ * sizeof(float));
      for (Index c = 0; c < inputs_; c += block_channels) {
        const float* panel = weights + (term * sum_pitch_ + c) * outputs_;
        for (Index slot = 0; slot < count; slot += block_tiles) {
          float* sums = sums_ + term * sum_terms_ + slot * sum_pitch_ + c;
          inputs_ - c > lanes ? multiply_block<2>(factors + slot * outputs_, panel, sums)
                              : multiply_block<1>(factors + slot * outputs_, panel, sums);
        }
      }
    }
  }

  /// Transforms a tile's sums into its part of d_input.
  void write(Tile tile, Index slot) const {
    const ConvDescriptor& w = op_.descriptor;
    auto* image = op_.d_input.row<float>(tile.row);
    const auto pixel = [&](Index y, Index x) {
      return y < w.y.in && x < w.x.in ? image + (y * w.x.in + x) * inputs_ : unused_;
    };
    float* to[Form::side][Form::side];
    for (int i = 0; i < Form::side; ++i) {
      for (int j = 0; j < Form::side; ++j) to[i][j] = pixel(tile.y + i, tile.x + j);
    }
    const Index pitch = sum_terms_;
    const float* from = sums_ + slot * sum_pitch_;
    for_each_run<1>(inputs_, [&]<class R>(Index c, R) {
      R half[Form::side][span<Form>];
      for (int j = 0; j < span<Form>; ++j) {
        const auto line = Form::results(gathered<span<Form>>(
            [&](int i) { return R::at(from + (span<Form> * i + j) * pitch + c); }));
#pragma GCC unroll 4
        for (int i = 0; i < Form::side; ++i) half[i][j] = line[i];
      }
      for (int i = 0; i < Form::side; ++i) {
        const auto line = Form::results(gathered<span<Form>>([&](int j) { return half[i][j]; }));
#pragma GCC unroll 4
        for (int j = 0; j < Form::side; ++j)
          (line[j] / (Form::scale * Form::scale)).store(to[i][j] + c);
      }
    });
  }

 private:
  template <int Vectors>
  SNN_INLINE void multiply_block(const float* factors, const float* panel, float* sums) const {
    using R = Run<Simd::Real, Vectors>;
    const Index outputs = outputs_;
    const Index pitch = sum_pitch_;
    R totals[block_tiles]{};
    for (Index n = 0; n < outputs; ++n) {
      const R weights = R::at(panel + n * block_channels);
#pragma GCC unroll 8
      for (int i = 0; i < block_tiles; ++i) totals[i].add_scaled(factors[i * outputs + n], weights);
    }
#pragma GCC unroll 8
    for (int i = 0; i < block_tiles; ++i) totals[i].store(sums + i * pitch);
  }

  const ops::SynapseBackward& op_;
  Index inputs_, outputs_, sum_pitch_;
  Index factor_terms_, sum_terms_;  ///< The distances between terms.
  float* factors_;                  ///< [term, tile, out channel].
  float* sums_;                     ///< [term, tile, in channel].
  float* unused_;                   ///< Takes the pixels of a tile that are beyond the input.
};

template <class Form>
void backward_by(const ops::SynapseBackward& op) {
  const ConvDescriptor& w = op.descriptor;
  const float* weights = transform_weights<Form>(w, static_cast<const float*>(op.weights.data));
  const int across = ceil_div(w.x.in, Form::side);
  const int in_row = ceil_div(w.y.in, Form::side) * across;
  const Index all = op.d_input.rows() * in_row;
  parallel_for(ceil_div<Index>(all, Form::batch), all * w.weights(), [&](Index task) {
    const Tiles<Form> batch(op);
    const Index first = task * Form::batch;
    const auto count = min<Index>(Form::batch, all - first);
    Tile tiles[Form::batch];
    Index image = first / in_row;
    const auto within = static_cast<int>(first % in_row);
    Tile next{row_by_sample(op.d_input, image), within / across * Form::side,
              within % across * Form::side};
    for (Index slot = 0; slot < count; ++slot) {
      tiles[slot] = next;
      batch.read(next, slot);
      next.x += Form::side;
      if (next.x >= w.x.in) next = {next.row, next.y + Form::side, 0};
      if (next.y >= w.y.in) next = {row_by_sample(op.d_input, ++image), 0, 0};
    }
    batch.multiply(weights, count);
    for (Index slot = 0; slot < count; ++slot) batch.write(tiles[slot], slot);
  });
}

}  // namespace

bool suits_winograd(const ConvDescriptor& w, Index rows) {
  const auto suits = [](const Axis& a) {
    return a.kernel == 3 && a.stride == 1 && a.dilation == 1 && !a.transposed && a.in > 1;
  };
  if (!suits(w.y) || !suits(w.x) || max(w.in_channels, w.out_channels) > max_channels) return false;
  // wide_backward() spends nothing on padding or on the weights, so it wins on few or small images.
  const Index tiles = Index{ceil_div(w.y.in, 2)} * ceil_div(w.x.in, 2);
  return !is_wide(w) || (min(w.y.in, w.x.in) >= 6 && rows * tiles >= 1024);
}

// Large tiles round a few times worse, and their weights outgrow the cache sooner.
void winograd_backward(const ops::SynapseBackward& op) {
  const ConvDescriptor& w = op.descriptor;
  const auto products = [&]<class Form>(Form) {
    return terms<Form> * ceil_div(w.y.in, Form::side) * ceil_div(w.x.in, Form::side);
  };
  const bool large = !is_wide(w) && 4 * products(LargeTile{}) < 3 * products(SmallTile{});
  large ? backward_by<LargeTile>(op) : backward_by<SmallTile>(op);
}

}  // namespace snn::cpu::SNN_ISA
