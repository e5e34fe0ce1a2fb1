// The input's gradient of a 3 x 3 convolution, by Winograd's minimal filtering F(2 x 2, 3 x 3). A
// tile of 2 x 2 pixels takes 16 products of channels in place of 36. Along one axis, with four
// values d and three weights g,
//   m = (d0 - d2, d1 + d2, d2 - d1, d1 - d3) * (g0, (g0 + g1 + g2) / 2, (g0 - g1 + g2) / 2, g2),
//   y = (m0 + m1 + m2, m1 - m2 - m3).
// The transforms only add and halve, so they are exact on small integers.
#include <cstring>

#include "cpu/isa/runs.hpp"
#include "cpu/isa/winograd.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

constexpr int terms = 16;                           // Of a transformed tile.
constexpr int batch_tiles = 24;                     // Tiles that are taken together.
constexpr int block_tiles = lanes == 16 ? 8 : 6;    // What the registers hold,
constexpr Index block_channels = Index{2} * lanes;  // for so many input channels.

constexpr int max_channels = 1024;  // A batch holds all channels of its tiles.

alignas(64) constexpr float no_gradient[max_channels]{};

Index padded_inputs(const ConvDescriptor& w) {
  return ceil_div<Index>(w.in_channels, block_channels) * block_channels;
}

void transform_three(const float (&g)[3], float* to, Index pitch) {
  to[0] = g[0];
  to[pitch] = 0.5F * (g[0] + g[2] + g[1]);
  to[2 * pitch] = 0.5F * (g[0] + g[2] - g[1]);
  to[3 * pitch] = g[2];
}

/// Returns [term, block of in channels, out channel, channel in the block], of the flipped kernel.
/// Valid until the thread's next call.
const float* transform_weights(const ConvDescriptor& w, const float* weights) {
  thread_local Scratch<float> scratch;
  const Index outputs = w.out_channels;
  const Index term_pitch = padded_inputs(w) * outputs;
  const Index tap_pitch = w.in_channels * outputs;
  float* result = scratch.reserve(terms * term_pitch);
  std::memset(result, 0, terms * term_pitch * sizeof(float));
  for (Index c = 0; c < w.in_channels; ++c) {
    float* to = result + c / block_channels * block_channels * outputs + c % block_channels;
    for (Index n = 0; n < outputs; ++n) {
      const auto flipped = [&](int tap) {
        return weights[(8 - tap) * tap_pitch + c * outputs + n];
      };
      float half[4 * 3];
      for (int x = 0; x < 3; ++x)
        transform_three({flipped(x), flipped(3 + x), flipped(6 + x)}, half + x, 3);
      for (Index y = 0; y < 4; ++y) {
        transform_three({half[3 * y], half[3 * y + 1], half[3 * y + 2]},
                        to + 4 * y * term_pitch + n * block_channels, term_pitch);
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
class Tiles {
 public:
  // The terms are further apart than they must be, so that they are not a power of two apart.
  explicit Tiles(const ops::SynapseBackward& op)
      : op_(op),
        inputs_(op.descriptor.in_channels),
        outputs_(op.descriptor.out_channels),
        sum_pitch_(padded_inputs(op.descriptor)),
        factor_terms_(ceil_div<Index>(batch_tiles * outputs_, 32) * 32 + 16),
        sum_terms_(batch_tiles * sum_pitch_ + 16) {
    thread_local Scratch<float> scratch;
    factors_ = scratch.reserve(terms * (factor_terms_ + sum_terms_) + inputs_);
    sums_ = factors_ + terms * factor_terms_;
    unused_ = sums_ + terms * sum_terms_;
  }

  /// Transforms the 4 x 4 pixels of d_current that reach a tile.
  void read(Tile tile, Index slot) const {
    const ConvDescriptor& w = op_.descriptor;
    const float* image = op_.d_current.row<float>(tile.row);
    const float* from[4][4];
    for (int i = 0; i < 4; ++i) {
      const Index y = tile.y + w.y.padding - 2 + i;
      for (int j = 0; j < 4; ++j) {
        const Index x = tile.x + w.x.padding - 2 + j;
        const bool inside = y >= 0 && y < w.y.out && x >= 0 && x < w.x.out;
        from[i][j] = inside ? image + (y * w.x.out + x) * outputs_ : no_gradient;
      }
    }
    const Index pitch = factor_terms_;
    float* to = factors_ + slot * outputs_;
    for_each_run<1>(outputs_, [&]<class R>(Index n, R) {
      const auto along_x = [&](int i, int a, int b, bool adds) {
        const R first = R::at(from[i][a] + n);
        const R second = R::at(from[i][b] + n);
        return adds ? first + second : first - second;
      };
      const auto column = [&](int j, int a, int b) {
        const R d[4]{along_x(0, a, b, j == 1), along_x(1, a, b, j == 1), along_x(2, a, b, j == 1),
                     along_x(3, a, b, j == 1)};
        (d[0] - d[2]).store(to + j * pitch + n);
        (d[1] + d[2]).store(to + (4 + j) * pitch + n);
        (d[2] - d[1]).store(to + (8 + j) * pitch + n);
        (d[1] - d[3]).store(to + (12 + j) * pitch + n);
      };
      column(0, 0, 2);
      column(1, 1, 2);
      column(2, 2, 1);
      column(3, 1, 3);
    });
  }

  /// Sums over the output channels, for each term of the first `count` tiles.
  void multiply(const float* weights, Index count) const {
    const Index blocked = ceil_div<Index>(count, block_tiles) * block_tiles;
    for (Index term = 0; term < terms; ++term) {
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
    float* const to[2][2]{{pixel(tile.y, tile.x), pixel(tile.y, tile.x + 1)},
                          {pixel(tile.y + 1, tile.x), pixel(tile.y + 1, tile.x + 1)}};
    const Index pitch = sum_terms_;
    const float* from = sums_ + slot * sum_pitch_;
    for_each_run<1>(inputs_, [&]<class R>(Index c, R) {
      R half[2][4];
#pragma GCC unroll 4
      for (int j = 0; j < 4; ++j) {
        const auto m = [&](int i) { return R::at(from + (4 * i + j) * pitch + c); };
        half[0][j] = m(0) + m(1) + m(2);
        half[1][j] = m(1) - m(2) - m(3);
      }
#pragma GCC unroll 2
      for (int i = 0; i < 2; ++i) {
        (half[i][0] + half[i][1] + half[i][2]).store(to[i][0] + c);
        (half[i][1] - half[i][2] - half[i][3]).store(to[i][1] + c);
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

void winograd_backward(const ops::SynapseBackward& op) {
  const ConvDescriptor& w = op.descriptor;
  const float* weights = transform_weights(w, static_cast<const float*>(op.weights.data));
  const int across = ceil_div(w.x.in, 2);
  const int in_row = ceil_div(w.y.in, 2) * across;
  const Index all = op.d_input.rows() * in_row;
  parallel_for(ceil_div<Index>(all, batch_tiles), all * w.weights(), [&](Index task) {
    const Tiles batch(op);
    const Index first = task * batch_tiles;
    const auto count = min<Index>(batch_tiles, all - first);
    Tile tiles[batch_tiles];
    Index image = first / in_row;
    const auto within = static_cast<int>(first % in_row);
    Tile next{row_by_sample(op.d_input, image), within / across * 2, within % across * 2};
    for (Index slot = 0; slot < count; ++slot) {
      tiles[slot] = next;
      batch.read(next, slot);
      next.x += 2;
      if (next.x >= w.x.in) next = {next.row, next.y + 2, 0};
      if (next.y >= w.y.in) next = {row_by_sample(op.d_input, ++image), 0, 0};
    }
    batch.multiply(weights, count);
    for (Index slot = 0; slot < count; ++slot) batch.write(tiles[slot], slot);
  });
}

}  // namespace snn::cpu::SNN_ISA
