// The CPU's convolutions on numbers that do round: the order of the forward sums, which stored
// results depend on, and the accuracy of the backward kernels. synapse_test.cpp has small integers.
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "cpu/backend.hpp"
#include "tests/engine/harness.hpp"

namespace snn::test::convolution_test {
namespace {

using Floats = std::vector<float>;

/// Rows of numbers or spikes. The padding of numbers is not a number.
class Rows {
 public:
  Rows(DType type, int rows, int features, const Floats& values = {})
      : layout_{.type = type, .steps = rows, .batch = 1, .features = features, .gain = gain},
        memory_(layout_.bytes() / 4, type == DType::bits ? 0 : NAN) {
    layout_.data = memory_.data();
    for (Index i = 0; i < std::ssize(values); ++i) {
      const auto f = static_cast<int>(i % features);
      if (type == DType::f32) {
        layout_.set(i / features, f, values[i]);
      } else if (values[i] != 0) {
        layout_.row<Word>(i / features)[f / word_bits] |= 1U << (f % word_bits);
      }
    }
  }

  [[nodiscard]] const Tensor& tensor() const { return layout_; }
  [[nodiscard]] Floats values() const {
    Floats all;
    for (Index row = 0; row < layout_.rows(); ++row)
      all.insert(all.end(), layout_.row<float>(row), layout_.row<float>(row) + layout_.features);
    return all;
  }

  static constexpr float gain = 0.75F;

 private:
  Tensor layout_;
  Floats memory_;
};

struct Results {
  Floats current, d_input, d_weights;
};

struct Case {
  ConvDescriptor w;
  int rows;
  double density;
  DType type = DType::bits;
  Floats input{}, weights{}, d_current{};

  [[nodiscard]] int inputs() const { return w.in_pixels() * w.in_channels; }
  [[nodiscard]] int outputs() const { return w.out_pixels() * w.out_channels; }

  void draw(Dice& dice) {
    const auto numbers = [&](Index count, double share) {
      Floats values(count);
      for (float& x : values) x = dice.chance(share) ? dice.real(-1, 1) : 0;
      return values;
    };
    input = numbers(Index{rows} * inputs(), density);
    weights = numbers(w.weights(), 1);
    d_current = numbers(Index{rows} * outputs(), 1);
    if (type == DType::f32) return;
    for (float& x : input) x = x != 0 ? 1 : 0;
  }

  /// Adds what one tap brings from an input pixel to an output pixel. Both count through all rows.
  void connect(Index from, Index to, Index tap, bool fused, Results& r) const {
    for (Index n = 0; n < w.out_channels; ++n) {
      const Index out = to * w.out_channels + n;
      float spikes = 0;  // A pixel's spikes are summed first, and numbers are added one by one.
      float& sum = type == DType::bits ? spikes : r.current[out];
      for (Index c = 0; c < w.in_channels; ++c) {
        const Index in = from * w.in_channels + c;
        const Index weight = (tap * w.in_channels + c) * w.out_channels + n;
        const volatile float product = input[in] * weights[weight];  // It must be rounded.
        sum = fused ? std::fma(input[in], weights[weight], sum) : sum + product;
        r.d_input[in] += d_current[out] * weights[weight];
        r.d_weights[weight] += input[in] * d_current[out];
      }
      r.current[out] += spikes;
    }
  }

  /// `fused` says whether the forward pass has a fused multiply-add.
  [[nodiscard]] Results by_plain_loops(bool fused) const {
    Results r{Floats(d_current.size()), Floats(input.size()), Floats(weights.size())};
    // Spikes come in the order of their pixels, which for a transposed kernel is from its last tap.
    const bool backwards = w.y.transposed && type == DType::bits;
    for (Index to = 0; to < Index{rows} * w.out_pixels(); ++to) {
      for (int k = 0; k < w.taps(); ++k) {
        const int tap = backwards ? w.taps() - 1 - k : k;
        const int from = w.source(static_cast<int>(to % w.out_pixels()), tap);
        if (from >= 0) connect(to / w.out_pixels() * w.in_pixels() + from, to, tap, fused, r);
      }
    }
    if (type == DType::f32) return r;
    for (Floats* values : {&r.current, &r.d_weights}) {
      for (float& x : *values) x *= Rows::gain;
    }
    return r;
  }

  /// The forward pass takes `chunk` rows at a time.
  [[nodiscard]] Results on(Backend& backend, int chunk) const {
    const Rows in(type, rows, inputs(), input);
    const Rows d_out(DType::f32, rows, outputs(), d_current);
    const Rows out(DType::f32, rows, outputs());
    const Rows d_in(DType::f32, rows, inputs());
    Floats d_weights(weights.size(), NAN);
    for (int first = 0; first < rows; first += chunk) {
      backend.run(ops::SynapseForward{w,
                                      {weights.data()},
                                      in.tensor().window(first, chunk),
                                      out.tensor().window(first, chunk),
                                      0});
    }
    backend.run(ops::SynapseBackward{w, {weights.data()}, d_out.tensor(), d_in.tensor()});
    ops::SynapseGradient gradient{w, in.tensor(), d_out.tensor(), d_weights.data(), 0};
    Floats workspace(backend.workspace_bytes(gradient) / sizeof(float), NAN);
    gradient.workspace = workspace.data();
    backend.run(gradient);
    return {out.values(), d_in.values(), d_weights};
  }
};

Axis axis(int in, int kernel, int padding, int stride = 1, int dilation = 1) {
  const int out = (in + 2 * padding - dilation * (kernel - 1) - 1) / stride + 1;
  return {in, out, kernel, stride, padding, dilation};
}

void check(Case one) {
  const ConvDescriptor& w = one.w;
  SCOPED_TRACE(testing::Message() << w.in_channels << " to " << w.out_channels << " channels");
  Dice dice(w.weights());
  one.draw(dice);
  const int usual = omp_get_max_threads();
  for (const std::string_view name : cpu::instruction_sets()) {
    SCOPED_TRACE(name);
    const Results expected = one.by_plain_loops(name != "baseline");
    const auto backend = cpu::open(name);
    omp_set_num_threads(1);
    const Results whole = one.on(*backend, one.rows);
    omp_set_num_threads(3);
    const Results stepwise = one.on(*backend, 1);
    omp_set_num_threads(usual);

    const bool wide = min(w.in_channels, w.out_channels) >= 48;  // Those sum in another order.
    EXPECT_TRUE(close(whole.current, expected.current, wide ? 1e-5 : 0));
    EXPECT_TRUE(close(whole.d_input, expected.d_input, 1e-5));
    EXPECT_TRUE(close(whole.d_weights, expected.d_weights, 1e-5));
    EXPECT_TRUE(stepwise.current == whole.current);
    EXPECT_TRUE(stepwise.d_input == whole.d_input);
    EXPECT_TRUE(stepwise.d_weights == whole.d_weights);
  }
}

// These end in partial tiles, and have channels on either side of whole registers.
TEST(CpuConvolutions, OfThreeByThreeEqualPlainLoops) {
  for (const DType type : {DType::bits, DType::f32}) {
    check({{axis(7, 3, 1), axis(5, 3, 1), 12, 20}, 19, 0.2, type});
    check({{axis(4, 3, 0), axis(6, 3, 2), 33, 7}, 21, 0.3, type});
    check({{axis(2, 3, 3), axis(3, 3, 1), 1, 67}, 5, 0.5, type});
    check({{axis(8, 3, 1), axis(15, 3, 2), 19, 33}, 7, 0.2, type});  // Large tiles.
    check({{axis(19, 3, 1), axis(18, 3, 1), 5, 48}, 2, 0.1, type});  // Several bands of pixels.
  }
}

TEST(CpuConvolutions, OfOtherKernelsEqualPlainLoops) {
  for (const DType type : {DType::bits, DType::f32}) {
    for (const double density : {0.003, 0.3}) {  // Each has its own kernel for the gradient.
      check({{axis(9, 5, 1), axis(11, 5, 2), 2, 16}, 6, density, type});
      check({{{}, axis(41, 7, 1, 2), 3, 24}, 9, density, type});
      check({{axis(6, 2, 0, 2), axis(17, 5, 3, 3, 2), 4, 3}, 11, density, type});
      check({{axis(8, 4, 1, 2).reversed(), axis(9, 3, 0).reversed(), 6, 10}, 4, density, type});
      check({{{}, {}, 45, 203}, 7, density, type});
    }
  }
}

// With this many tiles, a wide layer takes Winograd's kernel too.
TEST(CpuConvolutions, OfManyWideTilesEqualPlainLoops) {
  check({{axis(7, 3, 0), axis(7, 3, 0), 49, 50}, 65, 0.04});
}

}  // namespace
}  // namespace snn::test::convolution_test
