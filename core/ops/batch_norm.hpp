// Batch norm: for each channel, over steps, samples and pixels together. Padding and the empty
// slots of a batch take no part in it.
#pragma once

#include <cmath>

#include "core/ops/batch.hpp"

namespace snn::ops {

/// What one pass knows about each channel of a norm.
struct NormTable {
  enum Row : std::uint8_t {
    mean,
    inverse_deviation,
    scale,  ///< output = scale * input + shift
    shift,
    d_slope,  ///< d_input = scale * d_output + d_slope * input + d_offset
    d_offset,
    own_mean,  ///< Of this rank's samples.
    own_count,
    count,  ///< The last three rows are added up over the ranks.
    first_sum,
    second_sum,
    rows,
  };

  float* data = nullptr;
  int channels = 0;

  [[nodiscard]] SNN_INLINE float* operator[](Row row) const { return data + Index{row} * channels; }
};

/// Two sums for each channel, in `count` parts: [part, 2, channels].
struct NormParts {
  /// A team works on at most this many channels.
  static constexpr int block = 256;

  float* data = nullptr;
  int count = 0;
  int channels = 0;

  [[nodiscard]] SNN_INLINE int blocks() const { return ceil_div(channels, block); }
  [[nodiscard]] SNN_INLINE float* of(Index part, int sum) const {
    return data + (2 * part + sum) * channels;
  }

  /// A member of a team adds up four parts, whose loads are then in flight together.
  [[nodiscard]] SNN_INLINE int fours() const { return ceil_div(count, 4); }

  struct Sums {
    float first, second;
  };
  template <class Team>
  [[nodiscard]] SNN_INLINE Sums totals(Team& team, Index channel) const {
    const auto total = [&](int sum) {
      const auto at = [&](int part) { return part < count ? of(part, sum)[channel] : 0; };
      return team.sum(fours(), [&](int i) {
        return (at(4 * i) + at(4 * i + 1)) + (at(4 * i + 2) + at(4 * i + 3));
      });
    };
    return {total(0), total(1)};
  }
};

/// Going forward, the sums of u and of u * u, where u is the input less its channel's first value.
/// That keeps the variance accurate however large the mean is. Going backward, the sums of d_output
/// and of d_output * (input - mean).
struct NormSums {
  Batch batch;
  Tensor input;
  Tensor d_output;     ///< Absent going forward,
  const float* means;  ///< as are these.
  NormParts parts;

  [[nodiscard]] SNN_INLINE Index tasks() const { return Index{parts.count} * parts.blocks(); }
  [[nodiscard]] SNN_INLINE int width() const { return min(parts.channels, +NormParts::block); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index part = task / parts.blocks();
    const int first = static_cast<int>(task % parts.blocks()) * NormParts::block;
    const int count = min(+NormParts::block, parts.channels - first);
    const int pixels = input.features / parts.channels;
    const Index positions = input.rows() * pixels;
    float* sums = parts.of(part, 0) + first;
    float* products = parts.of(part, 1) + first;
    team.each(count, [&](int c) { sums[c] = products[c] = 0; });
    for (Index i = positions * part / parts.count; i < positions * (part + 1) / parts.count; ++i) {
      const Index row = i / pixels;
      const int feature = static_cast<int>(i % pixels) * parts.channels + first;
      if (!batch.counts(row, input)) continue;
      const auto add = [&](int c, float u, float v) {
        sums[c] += v;
        products[c] += v * u;
      };
      if (means == nullptr) {
        team.each(count, [&](int c) {
          const float u = input.real(row, feature + c) - input.real(0, first + c);
          add(c, u, u);
        });
      } else {
        team.each(count, [&](int c) {
          add(c, input.real(row, feature + c) - means[first + c], d_output.real(row, feature + c));
        });
      }
    }
  }
};

/// The stages of an operation that one call runs. Ranks add up their sums between the stages.
struct Stages {
  int first, last;

  [[nodiscard]] SNN_INLINE bool has(int stage) const { return first <= stage && stage <= last; }
};

/// Turns the forward NormSums, or else the running statistics, into a scale and a shift.
struct FinishNorm {
  enum Stage : std::uint8_t { sum, spread, coefficients };
  static constexpr float epsilon = 1e-5F;
  static constexpr float momentum = 0.1F;

  Stages stages;
  Batch batch;
  Tensor input;
  NormParts parts;  ///< Absent for the running statistics.
  NormTable table;
  const float* scales;
  const float* shifts;
  const float* biases;  ///< Optional: these count as added to the input.
  float* running_means;
  float* running_variances;
  bool updates_running;
  /// Whether the sums are of the input itself. In bf16, its own rounding hides what that loses.
  bool uncentred = false;

  [[nodiscard]] SNN_INLINE Index tasks() const { return table.channels; }
  [[nodiscard]] SNN_INLINE int width() const { return parts.fours(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index c) const {
    using enum NormTable::Row;
    // A GPU waits for each load that follows a store, so all the loads come first.
    const float bias = biases != nullptr ? biases[c] : 0;
    const float learned_scale = scales[c];
    const float learned_shift = shifts[c];
    const float running_mean = running_means[c];
    const float running_variance = running_variances[c];
    Moments m = stages.has(sum) ? add_up(team, c)
                : parts.data != nullptr
                    ? Moments{table[own_mean][c], table[own_count][c], table[count][c],
                              table[first_sum][c], table[second_sum][c]}
                    : Moments{0, 0, 1, running_mean - bias, running_variance};
    team.once([&] {
      const float n = max(m.count, 1.0F);
      const float centre = m.sum / n;
      if (stages.has(spread))
        m.squares += m.own_count * (m.own_mean - centre) * (m.own_mean - centre);
      table[own_mean][c] = m.own_mean;
      table[own_count][c] = m.own_count;
      table[count][c] = m.count;
      table[first_sum][c] = m.sum;
      table[second_sum][c] = m.squares;
      if (!stages.has(coefficients)) return;
      const float inverse = 1 / sqrtf(m.squares / n + epsilon);
      table[mean][c] = centre;
      table[inverse_deviation][c] = inverse;
      table[scale][c] = learned_scale * inverse;
      table[shift][c] = learned_shift - centre * learned_scale * inverse;
      table[d_slope][c] = table[d_offset][c] = 0;
      if (!updates_running || n < 2) return;
      running_means[c] = running_mean + momentum * (centre + bias - running_mean);
      running_variances[c] = running_variance + momentum * (m.squares / (n - 1) - running_variance);
    });
  }

  /// As in the table. The squares are about the mean.
  struct Moments {
    float own_mean, own_count, count, sum, squares;
  };

  template <class Team>
  SNN_INLINE Moments add_up(Team& team, Index c) const {
    const float first = uncentred ? 0 : input.real(0, static_cast<int>(c));
    const auto [total, squares] = parts.totals(team, c);
    const float rows = team.sum(
        input.batch, [&](int b) { return static_cast<float>(batch.length(b, input.steps)); });
    const int pixels = input.features / table.channels;
    const float n = rows * static_cast<float>(pixels);
    const float offset = total / max(n, 1.0F);
    return {first + offset, n, n, n * (first + offset), max(squares - total * offset, 0.0F)};
  }
};

/// Turns the backward NormSums into the gradients of the parameters, and the terms of the input's.
struct FinishNormGradient {
  enum Stage : std::uint8_t { sum, coefficients };

  Stages stages;
  NormParts parts;
  NormTable table;
  bool measured;    ///< Whether the statistics were the batch's, which cancel a bias.
  float* d_scales;  ///< All three are optional.
  float* d_shifts;
  float* d_biases;

  [[nodiscard]] SNN_INLINE Index tasks() const { return table.channels; }
  [[nodiscard]] SNN_INLINE int width() const { return parts.fours(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index c) const {
    using enum NormTable::Row;
    const float centre = table[mean][c];
    const float inverse = table[inverse_deviation][c];
    const float factor = table[scale][c];
    const float share = factor / max(table[count][c], 1.0F);
    const NormParts::Sums sums = stages.has(sum)
                                     ? parts.totals(team, c)
                                     : NormParts::Sums{table[first_sum][c], table[second_sum][c]};
    team.once([&] {
      if (stages.has(sum)) {
        table[first_sum][c] = sums.first;
        table[second_sum][c] = sums.second;
        if (d_scales != nullptr) d_scales[c] = sums.second * inverse;
        if (d_shifts != nullptr) d_shifts[c] = sums.first;
        if (d_biases != nullptr) d_biases[c] = measured ? 0 : sums.first * factor;
      }
      if (!stages.has(coefficients) || !measured) return;
      const float slope = -share * sums.second * inverse * inverse;
      table[d_slope][c] = slope;
      table[d_offset][c] = -share * sums.first - slope * centre;
    });
  }
};

/// Writes a norm's output or, given d_output, the gradient of its input. Padding and empty slots
/// get zeros.
struct ApplyNorm {
  Batch batch;
  NormTable table;
  Tensor input;
  Tensor d_output;
  Tensor result;

  [[nodiscard]] SNN_INLINE int pixels() const { return input.features / table.channels; }
  [[nodiscard]] SNN_INLINE int slices() const {
    return min(pixels(), ceil_div(input.features, 8192));
  }
  [[nodiscard]] SNN_INLINE Index tasks() const { return input.rows() * slices(); }
  [[nodiscard]] SNN_INLINE int width() const { return table.channels; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    using enum NormTable::Row;
    const Index row = task / slices();
    const Index slice = task % slices();
    const bool empty = !batch.counts(row, input);
    for (Index p = pixels() * slice / slices(); p < pixels() * (slice + 1) / slices(); ++p) {
      const int first = static_cast<int>(p) * table.channels;
      const auto write = [&](const auto& value) {
        team.each(table.channels, [&](int c) { result.set(row, first + c, value(c)); });
      };
      if (empty) {
        write([](int) { return 0.0F; });
      } else if (d_output.data == nullptr) {
        write(
            [&](int c) { return table[scale][c] * input.real(row, first + c) + table[shift][c]; });
      } else {
        write([&](int c) {
          return table[scale][c] * d_output.real(row, first + c) +
                 (table[d_slope][c] * input.real(row, first + c) + table[d_offset][c]);
        });
      }
    }
  }
};

}  // namespace snn::ops
