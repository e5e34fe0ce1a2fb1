// The synapse kernels on random convolution descriptors, against plain loops. All numbers are small
// integers, which every type holds and sums exactly, so the results must be equal.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "tests/engine/harness.hpp"

namespace snn::test::synapse_test {
namespace {

/// A signal on the host, [row, feature], and its copy on a device.
class Signal {
 public:
  Signal(Backend& backend, DType type, int rows, int features)
      : layout_{.type = type, .steps = rows, .batch = 1, .features = features},
        memory_(backend, layout_.rows() * layout_.row_bytes()) {
    layout_.data = memory_.data();
    // Not a number, where the type has numbers: kernels must not rely on padding or old contents.
    if (type != DType::bits) memory_.upload(std::vector<std::uint8_t>(memory_.size(), 0xff));
  }

  [[nodiscard]] const Tensor& tensor() const { return layout_; }

  void write(const std::vector<float>& values) {
    std::vector<std::uint8_t> bytes = memory_.download();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t at = place(i);
      const auto raw =
          std::bit_cast<std::uint32_t>(values[i]) >> (layout_.type == DType::bf16 ? 16U : 0U);
      if (layout_.type == DType::bits) {
        bytes[at / 8] |= static_cast<unsigned>(values[i] != 0) << (at % 8);
      } else {
        std::memcpy(&bytes[at * width()], &raw, width());
      }
    }
    memory_.upload(bytes);
  }

  [[nodiscard]] std::vector<float> read() const {
    const std::vector<std::uint8_t> bytes = memory_.download();
    std::vector<float> values(layout_.rows() * layout_.features);
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::uint32_t raw = 0;
      std::memcpy(&raw, &bytes[place(i) * width()], width());
      if (layout_.type == DType::f16) {
        values[i] =
            std::bit_cast<float>((raw & 0x8000U) << 16U | (raw & 0x7fffU) << 13U) * 0x1p112F;
        continue;
      }
      values[i] = layout_.type == DType::i16
                      ? static_cast<float>(static_cast<std::int16_t>(raw))
                      : std::bit_cast<float>(raw << (layout_.type == DType::bf16 ? 16U : 0U));
    }
    return values;
  }

 private:
  [[nodiscard]] std::size_t width() const { return bits_of(layout_.type) / 8; }
  [[nodiscard]] std::size_t place(std::size_t i) const {
    return i / layout_.features * layout_.pitch() + i % layout_.features;
  }

  Tensor layout_;
  Buffer<std::uint8_t> memory_;
};

struct Problem {
  ConvDescriptor descriptor;
  int rows;
  bool spikes;
  std::vector<float> input, weights, d_current;
  std::vector<float> current, d_input, d_weights;
};

Axis random_axis(Dice& dice, bool transposed) {
  Axis a{dice.between(1, 9), 0,         dice.between(1, 4), dice.between(1, 3), dice.between(0, 2),
         dice.between(1, 2), transposed};
  if (dice.chance(0.5)) a.stride = a.dilation = 1;
  const int span = a.dilation * (a.kernel - 1) + 1;
  if (!transposed) a.in = max(a.in, span);
  a.out = transposed ? (a.in - 1) * a.stride - 2 * a.padding + span
                     : (a.in + 2 * a.padding - span) / a.stride + 1;
  return a.out > 0 ? a : Axis{};
}

/// Whether tap k joins input position i and output position o, by the definition of a convolution.
bool joined(const Axis& a, int i, int o, int k) {
  return (a.transposed ? i : o) * a.stride - a.padding + k * a.dilation == (a.transposed ? o : i);
}

void add_multiple(float* to, float factor, const float* from, int count) {
  for (int n = 0; factor != 0 && n < count; ++n) to[n] += factor * from[n];
}

void add_connection(Problem& p, Index from, Index to, Index tap) {
  const ConvDescriptor& w = p.descriptor;
  for (Index row = 0; row < p.rows; ++row) {
    for (Index c = 0; c < w.in_channels; ++c) {
      const Index in = (row * w.in_pixels() + from) * w.in_channels + c;
      const Index out = (row * w.out_pixels() + to) * w.out_channels;
      const Index weight = (tap * w.in_channels + c) * w.out_channels;
      add_multiple(&p.current[out], p.input[in], &p.weights[weight], w.out_channels);
      add_multiple(&p.d_weights[weight], p.input[in], &p.d_current[out], w.out_channels);
      const float* d_current = &p.d_current[out];
      p.d_input[in] +=
          std::inner_product(d_current, d_current + w.out_channels, &p.weights[weight], 0.0F);
    }
  }
}

void solve(Problem& p) {
  const ConvDescriptor& w = p.descriptor;
  for (int from = 0; from < w.in_pixels(); ++from) {
    for (int to = 0; to < w.out_pixels(); ++to) {
      for (int tap = 0; tap < w.taps(); ++tap) {
        if (joined(w.y, from / w.x.in, to / w.x.out, tap / w.x.kernel) &&
            joined(w.x, from % w.x.in, to % w.x.out, tap % w.x.kernel)) {
          add_connection(p, from, to, tap);
        }
      }
    }
  }
}

Problem filled(const ConvDescriptor& w, int rows, bool spikes, Dice& dice) {
  Problem p{};
  p.descriptor = w;
  p.rows = rows;
  p.spikes = spikes;
  const auto draw = [&](Index count, int low, double density) {
    std::vector<float> values(count);
    for (float& x : values) x = dice.chance(density) ? static_cast<float>(dice.between(low, 1)) : 0;
    return values;
  };
  p.input =
      draw(Index{p.rows} * w.in_pixels() * w.in_channels, p.spikes ? 1 : -2, dice.real(0.01, 0.5));
  p.weights = draw(w.weights(), -1, 1);
  p.d_current = draw(Index{p.rows} * w.out_pixels() * w.out_channels, -1, 1);
  p.current.resize(p.d_current.size());
  p.d_input.resize(p.input.size());
  p.d_weights.resize(p.weights.size());
  solve(p);
  return p;
}

Problem random_problem(int seed) {
  Dice dice(seed);
  const bool spikes = seed % 5 != 4;
  const auto channels = [&](int largest) {
    return dice.chance(0.5) ? 8 * dice.between(1, largest / 8) : dice.between(1, largest);
  };
  if (seed % 12 == 0) return filled({{}, {}, 9, channels(24)}, 9000, spikes, dice);
  const bool transposed = dice.chance(0.3);
  ConvDescriptor w;
  if (seed % 3 == 0) {
    w = {{}, {}, channels(1200), channels(seed % 2 == 0 ? 32 : 300)};
  } else if (seed % 10 == 1) {
    w = {{37, 37, 3, 1, 1, 1, transposed},
         {21, 21, 3, 1, 1, 1, transposed},
         channels(8),
         channels(16)};
  } else {
    w = {random_axis(dice, transposed), random_axis(dice, transposed), channels(48), channels(72)};
  }
  return filled(w, dice.between(1, w.dense() ? 150 : 20), spikes, dice);
}

/// One row, on a kernel of 1 x 1. Every sum is still exact in fp32, and fits an i16.
Problem huge_problem(int side, int in_channels, int out_channels) {
  const Axis axis{side, side};
  Problem p{};
  p.descriptor = {axis, axis, in_channels, out_channels};
  p.rows = 1;
  p.spikes = true;
  const Index pixels = p.descriptor.in_pixels();
  Dice dice(1);
  p.input.resize(pixels * in_channels);
  p.weights.resize(p.descriptor.weights());
  p.d_current.resize(pixels * out_channels);
  for (float& x : p.input) x = dice.chance(0.1) ? 1 : 0;
  p.input.back() = 1;
  for (std::vector<float>* values : {&p.weights, &p.d_current}) {
    for (float& x : *values) x = static_cast<float>(dice.between(-1, 1));
    values->back() = 1;
  }
  p.current.resize(p.d_current.size());
  p.d_input.resize(p.input.size());
  p.d_weights.resize(p.weights.size());
  for (Index pixel = 0; pixel < pixels; ++pixel) add_connection(p, pixel, pixel, 0);
  return p;
}

void check(Backend& backend, const Problem& p, DType type, float density,
           double d_input_tolerance = 0) {
  const ConvDescriptor& w = p.descriptor;
  const int inputs = w.in_pixels() * w.in_channels;
  const int outputs = w.out_pixels() * w.out_channels;
  const auto count = static_cast<int>(w.weights());
  Signal input(backend, p.spikes ? DType::bits : DType::f32, p.rows, inputs);
  const int pitch = ops::Weights::pitch(type, w.out_channels);
  std::vector<float> padded(ops::Weights::count(type, w));
  for (int i = 0; i < count; ++i)
    padded[i / w.out_channels * pitch + i % w.out_channels] = p.weights[i];
  Signal weights(backend, type, 1, static_cast<int>(padded.size()));
  Signal d_current(backend, type, p.rows, outputs);
  input.write(p.input);
  weights.write(padded);
  d_current.write(p.d_current);
  const Signal current(backend, type == DType::bf16 && p.spikes ? DType::i16 : DType::f32, p.rows,
                       outputs);
  const Signal d_input(backend, type, p.rows, inputs);
  const Signal d_weights(backend, DType::f32, 1, count);

  const ops::Weights view{weights.tensor().data, type};
  const auto run = [&]<class Op>(Op op) {
    const Buffer<std::byte> workspace(backend, backend.workspace_bytes(op));
    op.workspace = workspace.data();
    if constexpr (std::is_same_v<Op, ops::SynapseGradient>) backend.run(ops::PrepareGradient{op});
    backend.run(op);
    backend.synchronize();
  };
  run(ops::SynapseForward{w, view, input.tensor(), current.tensor(), density});
  run(ops::SynapseBackward{w, view, d_current.tensor(), d_input.tensor()});
  run(ops::SynapseGradient{w, input.tensor(), d_current.tensor(), d_weights.tensor().row<float>(0),
                           density});

  EXPECT_TRUE(close(current.read(), p.current, 0));
  if (!p.d_input.empty()) {
    EXPECT_TRUE(close(d_input.read(), p.d_input, d_input_tolerance));
  }
  // cuDNN gives a convolution's gradient in bf16, which holds whole numbers up to 256.
  const bool rounds = type == DType::bf16 && !w.dense() &&
                      std::ranges::any_of(p.d_weights, [](float d) { return std::abs(d) > 256; });
  EXPECT_TRUE(close(d_weights.read(), p.d_weights, rounds ? 1.0 / 256 : 0));
  if (type != DType::bf16 || w.dense()) return;
  run(ops::SynapseBackward{w, view, d_current.tensor(), d_input.tensor(), nullptr, true});
  std::vector<float> twice = p.d_input;
  for (float& x : twice) x *= 2;
  EXPECT_TRUE(close(d_input.read(), twice, 1.0 / 64));
}

using SynapseKernels = OnEachBackend;

TEST_P(SynapseKernels, EqualPlainLoops) {
  for (int seed = 0; seed < 60; ++seed) {
    const Problem problem = random_problem(seed);
    for (const DType type : {DType::f32, DType::bf16}) {
      if (type == DType::bf16 && !backend->has_mixed_precision()) continue;
      for (const float density : {0.001F, 1.0F}) {
        SCOPED_TRACE(testing::Message()
                     << "seed " << seed << ", " << bits_of(type) << " bits, density " << density);
        check(*backend, problem, type, density);
      }
    }
  }
}

// Here a block has several tiles, or enough rows to keep its weights in the cache.
TEST_P(SynapseKernels, EqualPlainLoopsOnManyRows) {
  const DType type = backend->has_mixed_precision() ? DType::bf16 : DType::f32;
  for (int seed = 0; seed < 2; ++seed) {
    Dice dice(seed);
    check(*backend, filled({{}, {}, seed == 0 ? 20 : 200, 136}, 17001, true, dice), type, 0.02F);
  }
  Dice dice(2);
  for (const bool spikes : {false, true}) {  // Odd sizes for cuBLASLt.
    check(*backend, filled({{}, {}, 301, 203}, 2201, spikes, dice), type, 1);
  }
  const ConvDescriptor conv{{37, 37, 3, 1, 1, 1}, {21, 21, 3, 1, 1, 1}, 2, 8};
  check(*backend, filled(conv, 701, true, dice), type, 1);
}

// A GPU splits the sums of such an input's gradient among its blocks.
TEST_P(SynapseKernels, EqualPlainLoopsOnLongSums) {
  Dice dice(4);
  check(*backend, filled({{}, {}, 37, 70'001}, 5, false, dice), DType::f32, 1);
  const Problem several_tiles = filled({{}, {3, 2, 2}, 3, 33'001}, 45, true, dice);
  check(*backend, several_tiles, DType::f32, 1);
  if (backend->has_mixed_precision()) check(*backend, several_tiles, DType::bf16, 1, 1.0 / 128);
}

// The CPU cuts these into blocks of 64 or up to 256 channels, and of up to 512 pixels.
TEST_P(SynapseKernels, EqualPlainLoopsOnWideConvolutions) {
  Dice dice(3);
  const Axis same{5, 5, 3, 1, 1, 1};
  const Axis strided{7, 4, 3, 2, 1, 1};
  for (const bool spikes : {false, true}) {
    for (const auto& [w, rows] : {std::pair{ConvDescriptor{same, same, 49, 67}, 22},
                                  {{strided, same, 64, 128}, 3},
                                  {{strided.reversed(), {6, 2, 3, 1, 0, 2}, 70, 48}, 2},
                                  {{{2, 2}, {3, 3}, 300, 277}, 4},
                                  {{{1, 1, 3, 1, 1, 1}, {2, 2, 3, 1, 1, 1}, 384, 320}, 1},
                                  {{{}, {}, 130, 100}, 530}}) {
      SCOPED_TRACE(testing::Message() << w.in_channels << " channels, spikes " << spikes);
      check(*backend, filled(w, rows, spikes, dice), DType::f32, 0.2F);
    }
  }
}

SNN_ON_EACH_BACKEND(SynapseKernels);

using MixedSynapses = OnEachBackend;

Axis plain_axis(Dice& dice) {
  const Axis drawn = random_axis(dice, false);
  return dice.chance(0.5) ? drawn : Axis{8, 8, 3, 1, 1, 1};
}

TEST_P(MixedSynapses, EqualPlainLoopsOnWideLayersOfSpikes) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "the GPU has no bf16";
  for (int seed = 0; seed < 36; ++seed) {
    Dice dice(seed);
    const ConvDescriptor w{plain_axis(dice), plain_axis(dice),
                           seed % 6 == 0   ? 128
                           : seed % 3 == 0 ? dice.between(1, 9)
                                           : 16 * dice.between(1, 6),
                           8 * dice.between(4, 34)};
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    check(*backend, filled(w, dice.between(1, 7), true, dice), DType::bf16, 0.2F, 1.0 / 128);
  }
  Dice dice(24);
  for (const int rows : {101, 20'001, 40'001})  // A block has one, two or three warpgroups.
    check(*backend, filled({{}, {}, 150, 41}, rows, true, dice), DType::bf16, 0.2F);
  for (const int outputs : {48, 64, 96, 128}) {  // Each block has several tiles.
    const ConvDescriptor w{{}, {16, 16, 2, 1, 1, 2}, 48, outputs};
    check(*backend, filled(w, outputs > 64 ? 2150 : 3200, true, dice), DType::bf16, 0.2F);
  }
}

// With three lines to a kernel and a multiple of four to a tile, a warp shares lines of the input.
TEST_P(MixedSynapses, EqualPlainLoopsOnStackedTiles) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "the GPU has no bf16";
  for (int seed = 0; seed < 24; ++seed) {
    Dice dice(seed);
    const int lines = 4 * dice.between(1, 5);
    const int padding = dice.between(0, 1);
    const Axis y{lines + 2 - 2 * padding, lines, 3, 1, padding, 1};
    const ConvDescriptor w{seed % 4 == 0 ? y.reversed() : y, random_axis(dice, seed % 4 == 0),
                           dice.between(1, 40), dice.between(1, 70)};
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    check(*backend, filled(w, dice.between(1, 30), seed % 2 == 1, dice), DType::bf16, 1);
  }
}

/// Most inputs seldom fire. A few neighbours, and a few rows, have every pattern of four spikes.
void check_few_spikes(Backend& backend, int inputs, int outputs, int rows, float density) {
  SCOPED_TRACE(testing::Message() << inputs << "-" << outputs << ", " << rows << " rows");
  Dice dice(1);
  Problem p = filled({{}, {}, inputs, outputs}, 0, true, dice);
  p.rows = rows;
  p.input.resize(Index{p.rows} * inputs);
  p.d_current.resize(Index{p.rows} * outputs);
  p.current.resize(p.d_current.size());
  for (float& x : p.d_current) x = static_cast<float>(dice.between(-1, 1));
  for (Index i = 0; i < std::ssize(p.input); ++i) {
    const Index row = i / inputs;
    const Index input = i % inputs;
    if (!dice.chance(row % 500 < 6 || input % 500 < 6 ? 0.5 : density)) continue;
    p.input[i] = 1;
    add_multiple(&p.current[row * outputs], 1, &p.weights[input * outputs], outputs);
    add_multiple(&p.d_weights[input * outputs], 1, &p.d_current[row * outputs], outputs);
  }
  check(backend, p, DType::bf16, density);
}

TEST_P(MixedSynapses, EqualPlainLoopsOnLargeLayersOfFewSpikes) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "the GPU has no bf16";
  check_few_spikes(*backend, 1159, 8650, 1171, 0.03F);
}

// Code for compute capability 9.0 lists the spikes, and shares the rows out among many blocks, two,
// or none.
TEST_P(MixedSynapses, EqualPlainLoopsOnManyRowsOfFewSpikes) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "the GPU has no bf16";
  check_few_spikes(*backend, 700, 203, 24001, 0.015F);
  check_few_spikes(*backend, 2312, 520, 8320, 0.006F);
  check_few_spikes(*backend, 1030, 1500, 8193, 0.006F);
}

// The sums lie between 512 and 2,048, so f16 holds them and bf16 does not.
TEST_P(MixedSynapses, KeepCurrentsInF16WhicheverKernelTheDensityChooses) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "the GPU has no bf16";
  constexpr int rows = 300;
  constexpr int outputs = 448;
  for (const int inputs : {2000, 4099}) {
    Dice dice(inputs);
    std::vector<float> spikes(Index{rows} * inputs);
    for (float& x : spikes) x = dice.chance(0.3) ? 1 : 0;
    std::vector<float> sums;
    for (auto row = spikes.begin(); row != spikes.end(); row += inputs)
      sums.insert(sums.end(), outputs, std::accumulate(row, row + inputs, 0.0F));
    Signal input(*backend, DType::bits, rows, inputs);
    Signal weights(*backend, DType::bf16, 1, inputs * outputs);
    input.write(spikes);
    weights.write(std::vector<float>(Index{inputs} * outputs, 1));
    for (const float density : {0.001F, 0.03F, 1.0F}) {
      const Signal current(*backend, DType::f16, rows, outputs);
      ops::SynapseForward op{{{}, {}, inputs, outputs},
                             {weights.tensor().data, DType::bf16},
                             input.tensor(),
                             current.tensor(),
                             density};
      const Buffer<std::byte> workspace(*backend, backend->workspace_bytes(op));
      op.workspace = workspace.data();
      backend->run(op);
      EXPECT_TRUE(close(current.read(), sums, 0)) << inputs << " inputs, density " << density;
    }
  }
}

// A warp has one turn or several, and a block of the gradient one chunk of rows or several.
TEST_P(MixedSynapses, EqualPlainLoopsOnManyRowsOfFewOutputs) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "the GPU has no bf16";
  check_few_spikes(*backend, 512, 10, 9001, 0.2F);
  check_few_spikes(*backend, 1000, 21, 20003, 0.1F);
  check_few_spikes(*backend, 77, 32, 90007, 0.1F);
}

INSTANTIATE_TEST_SUITE_P(, MixedSynapses, testing::Values("cuda"), parameter_name);

class HugeSynapses : public OnEachBackend {
 protected:
  static constexpr int rows = 66'000;  ///< A CUDA grid has at most 65,535.

  void check_layer(int side, int in_channels, int out_channels) {
    const Problem problem = huge_problem(side, in_channels, out_channels);
    for (const DType type : {DType::f32, DType::bf16}) {
      if (type == DType::bf16 && !backend->has_mixed_precision()) continue;
      for (const float density : {0.001F, 1.0F}) {
        SCOPED_TRACE(testing::Message() << bits_of(type) << " bits, density " << density);
        check(*backend, problem, type, density, type == DType::bf16 ? 1.0 / 128 : 0);
      }
    }
  }
};

// A row of the grid covers 256 inputs of transposed spikes and 512 of the narrow gradient, up to
// 512 outputs of products and event-driven kernels, 128 pixels of an event-driven convolution, and
// up to 64 channels of one on tensor cores.
TEST_P(HugeSynapses, EqualPlainLoopsBeyondOneGridOfInputs) { check_layer(1, 512 * rows, 1); }
TEST_P(HugeSynapses, EqualPlainLoopsBeyondOneGridOfOutputs) { check_layer(1, 1, 512 * rows); }
TEST_P(HugeSynapses, EqualPlainLoopsBeyondOneGridOfPixels) { check_layer(2910, 1, 1); }
TEST_P(HugeSynapses, EqualPlainLoopsBeyondOneGridOfChannels) { check_layer(2, 1, 64 * rows); }

INSTANTIATE_TEST_SUITE_P(, HugeSynapses, testing::Values("cuda"), parameter_name);

}  // namespace
}  // namespace snn::test::synapse_test
