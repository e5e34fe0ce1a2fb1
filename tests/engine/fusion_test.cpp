// Deep networks with all passes in mixed precision, against the plain graph on the CPU. Inputs are
// spikes and weights are sparse multiples of 1/4, so that bf16 holds every current and the same
// neurons fire. Only the gradients are rounded.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "graph/nodes/fused_cells.hpp"
#include "graph/nodes/fused_responses.hpp"
#include "graph/nodes/recurrent.hpp"
#include "tests/engine/rig.hpp"

namespace snn::test::fusion_test {
namespace {

using enum LayerType;

LayerSpec convolution(int channels, int kernel, const std::string& name = {}, int stride = 1) {
  return {.type = conv,
          .name = name,
          .size = channels,
          .kernel = {kernel, kernel},
          .stride = Extent{stride, stride},
          .padding = {kernel / 2, kernel / 2},
          .norm = Norm::batch};
}

LayerSpec with(LayerSpec layer, const std::function<void(LayerSpec&)>& change) {
  change(layer);
  return layer;
}

Parameters coarse_parameters(Rig& rig, Dice& dice, float unit) {
  Parameters all = rig.parameters();
  for (auto& [name, array] : all) {
    const double fan_in =
        static_cast<double>(array.values.size()) / static_cast<double>(array.shape[0]);
    for (float& x : array.values) {
      if (name.ends_with("weight"))
        x = dice.chance(24 / fan_in) ? static_cast<float>(dice.between(-3, 4)) * unit : 0;
      if (name.ends_with("norm_scale")) x = dice.real(1, 2.5);
      if (name.ends_with("norm_shift")) x = dice.real(0, 1);
    }
  }
  return all;
}

void expect_close(const Parameters& actual, const Parameters& expected, double tolerance) {
  for (const auto& [name, array] : expected) {
    const double slack = array.values.size() == 1 ? 5 : 1;  // Such a sum nearly cancels.
    EXPECT_TRUE(close(actual.at(name).values, array.values, slack * tolerance)) << name;
  }
}

/// After a forward pass whose last node is response neurons. Older cards have no kernel for them
/// and their dense layer.
void expect_currents_on_chip(Rig& plain, Rig& fused) {
  const auto currents = [](Rig& rig) {
    const ValueId id = rig.network().graph().nodes.back()->input();
    return rig.read(rig.network().context(Mode::training).value(id), id).values;
  };
  const auto* neurons = fused.network().graph().find<Responses>();
  if (!neurons->fuses_dense()) GTEST_SKIP() << "the GPU has no kernel for this layer";
  EXPECT_FALSE(close(currents(fused), currents(plain), 0.1)) << "the currents went through memory";
}

class Fusion : public OnEachBackend {
 protected:
  /// The last batch slot is empty if the steps are odd.
  void check(const NeuronSpec& neuron, const std::vector<LayerSpec>& layers, int steps,
             Shape shape = {3, 7, 6}, int chunk = 0) {
    SCOPED_TRACE(testing::Message() << neuron.model << ", " << steps << " steps");
    const NetworkSpec spec{{.shape = shape, .steps = steps}, neuron, layers};
    GraphOptions options{.batch = batch, .rate_penalty = {100}, .optimize = false};
    Rig plain(spec, options, open_backend(backend_names().front()));
    options.mixed = options.rounded_input = backend->has_mixed_precision();
    options.optimize = true;
    options.chunk = chunk;
    options.whole_input = chunk > 0;
    Rig fused(spec, options, backend);
    if (options.mixed && steps <= 16) {
      EXPECT_NE(fused.network().graph().find<FusedCells>(), nullptr);
    }

    const auto* responses = fused.network().graph().find<FusedResponses>();
    fused_a_pool = responses != nullptr && responses->fuses_pool();
    const auto* recurrence = fused.network().graph().find<Recurrent>();
    kept_spikes = recurrence != nullptr && recurrence->can_keep_spikes();

    Dice dice(steps);
    const Parameters parameters = coarse_parameters(plain, dice, weight_unit);
    Array x = random_array(dice, {batch, shape.size(), steps}, 0, 1);
    for (Index i = 0; i < std::ssize(x.values); ++i) {
      const double share =
          density(static_cast<int>(i / steps / shape.size()), static_cast<int>(i % steps));
      x.values[i] = x.values[i] > 1 - share ? 1 : 0;
    }
    const int samples = batch - steps % 2;
    const auto filled = [&](Array array) {
      const auto own = static_cast<Index>(array.values.size()) / batch * samples;
      std::fill(array.values.begin() + own, array.values.end(), 0);
      return array;
    };
    std::vector<int> order(batch, -1);
    std::iota(order.begin(), order.begin() + samples, 0);
    for (Rig* rig : {&plain, &fused}) {
      rig->load(parameters);
      rig->network().set_order(order);
      rig->network().set_padded(samples < batch);
    }
    const Array y = filled(plain.forward(x));
    ASSERT_GT(std::ranges::max(y.values), 0);
    if (also_infers) {
      EXPECT_TRUE(close(filled(fused.forward(x, Mode::inference)).values, y.values, 1e-2));
    }
    ASSERT_TRUE(close(filled(fused.forward(x)).values, y.values, 1e-2));
    if (inspects_currents && chunk == 0) expect_currents_on_chip(plain, fused);
    EXPECT_EQ(fused.network().spike_counts().download(), plain.network().spike_counts().download());
    const Array d = filled(random_array(dice, y.shape, -0.5, 1));
    const double tolerance = options.mixed ? 0.04 : 1e-3;
    EXPECT_TRUE(close(fused.backward(d).values, plain.backward(d).values, tolerance));
    expect_close(fused.gradients(), plain.gradients(), tolerance);
    expect_close(fused.parameters(), plain.parameters(), 1e-4);
  }

  int batch = 3;
  /// Of the input, by sample and step.
  std::function<double(int, int)> density = [](int, int) { return 0.375; };
  bool also_infers = false;
  bool inspects_currents = false;
  float weight_unit = 0.25F;
  bool fused_a_pool = false;  ///< In the last check(), as is the next.
  bool kept_spikes = false;
  const NeuronSpec usual{"sj_lif", {}, {{"surrogate", "arctan"}, {"detach_reset", "true"}}};
};

TEST_P(Fusion, OfEachNeuron) {
  for (const NeuronSpec& neuron :
       {usual, NeuronSpec{"sj_lif", {{"tau", 3}, {"v_reset", 0.25}}, usual.options},
        NeuronSpec{"plif", {{"v_reset", -0.25}}},
        NeuronSpec{"sj_if", {}, {{"reset", "soft"}, {"learn_threshold", "true"}}},
        NeuronSpec{"sj_if", {}, usual.options},
        NeuronSpec{"cuba_lif", {}, {{"learn_decays", "true"}}}}) {
    for (const int steps : {1, 4, 7, 11, 13, 16})
      check(neuron, {convolution(24, 3), convolution(8, 1)}, steps);
  }
}

TEST_P(Fusion, OfALargeLayerOverManySteps) {
  if (!backend->has_mixed_precision())
    GTEST_SKIP() << "only fused scans have snapshots of their own";
  // Few different currents make it unlikely that a voltage comes within rounding of the threshold.
  const LayerSpec layer =
      with(convolution(264, 1), [](LayerSpec& l) { l.norm = Norm::fixed_batch; });
  check({"plif", {{"tau", 3}}}, {layer}, 35, {1, 13, 13});
  for (const int steps : {17, 35}) check(usual, {layer}, steps, {1, 13, 13});
}

// On so many pixels, a product's workspace is as large as a copy of its spikes that is worth
// keeping.
TEST_P(Fusion, OfANormWithAVeryLargeProduct) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "only a GPU's products take a norm's sums";
  constexpr int steps = 16;
  constexpr int samples = 18;
  const LayerSpec large =
      with(convolution(32, 7, "large"), [](LayerSpec& l) { l.padding = {1, 1}; });
  const NetworkSpec spec{{.shape = {2, 128, 128}, .steps = steps},
                         {"sj_if"},
                         {{.type = neurons}, large, {.type = global_pool}}};
  Rig rig(spec, {.batch = samples, .mixed = true}, backend);
  Parameters parameters = rig.parameters();
  std::ranges::fill(parameters.at("large/weight").values, 0.25F);
  rig.load(parameters);
  Dice dice(0);
  rig.forward(random_array(dice, {samples, spec.input.shape.size(), steps}, 2, 3));  // All fire.
  const float taps = 7 - 2.0F / 124;  // Along an axis, of which the outermost two are padding.
  EXPECT_THAT(rig.parameters().at("large/running_mean").values,
              testing::Each(testing::FloatNear(0.1F * 2 * taps * taps * 0.25F, 1e-4F)));
}

TEST_P(Fusion, OfEachPooling) {
  for (const int channels : {8, 32, 64}) {
    for (const LayerSpec& pooling :
         {LayerSpec{.type = max_pool, .kernel = {2, 2}},
          LayerSpec{.type = max_pool, .kernel = {3, 3}, .stride = Extent{2, 2}, .padding = {1, 1}},
          LayerSpec{.type = avg_pool, .kernel = {2, 2}}}) {
      for (const int steps : {3, 10})
        check(usual, {convolution(channels, 3), pooling, convolution(16, 3)}, steps);
    }
  }
  for (const int side : {4, 5}) {
    check(usual,
          {convolution(16, 3), {.type = global_pool}, {.size = 5, .neuron = NeuronSpec{"none"}}}, 4,
          {3, side, side});
  }
}

TEST_P(Fusion, OfCurrentsThatArePooledBeforeTheirNeurons) {
  const LayerSpec currents = with(convolution(16, 3), [](LayerSpec& l) {
    l.norm = Norm::none;
    l.neuron = {"none"};
  });
  check(usual,
        {currents,
         {.type = max_pool, .kernel = {3, 3}, .stride = Extent{2, 2}, .padding = {1, 1}},
         {.type = neurons, .norm = Norm::batch}},
        4);
}

TEST_P(Fusion, OfWideResidualBlocks) {
  for (const SewFunction function : {SewFunction::add, SewFunction::inverted_and}) {
    check(usual,
          {convolution(64, 3, "in"),
           convolution(64, 3, "a"),
           {.type = sew, .name = "first", .from = {"a", "in"}, .function = function},
           convolution(72, 3, "b", 2),
           with(convolution(72, 1, "skip", 2), [](LayerSpec& l) { l.from = {"first"}; }),
           {.type = sew, .from = {"b", "skip"}, .function = function},
           with(convolution(72, 3), [](LayerSpec& l) { l.groups = 72; }),
           with(convolution(72, 3),
                [](LayerSpec& l) {
                  l.groups = 9;
                  l.bias = 0.5;
                })},
          4, {3, 6, 6});
  }
}

// A row of 40 channels by 7 by 5 pixels ends within a word.
TEST_P(Fusion, OfWideLayersWithPaddedRows) {
  for (const int steps : {1, 6})
    check(usual, {convolution(40, 3), convolution(48, 3), convolution(40, 3)}, steps, {3, 7, 5});
  EXPECT_EQ(backend->advice().find("no deterministic kernel"), std::string::npos);
}

TEST_P(Fusion, OfAttention) {
  for (const int heads : {1, 2, 8}) {
    check({"sj_lif", {}, {{"detach_reset", "true"}}},
          {convolution(64, 3, "in"),
           convolution(192, 1),
           {.type = attention, .heads = heads, .scale = 0.0625},
           convolution(64, 1, "out"),
           {.type = sum, .from = {"in", "out"}},
           convolution(96, 1)},
          2 + heads % 2, {3, 4, 5});
  }
}

// The second neuron remembers its spikes for over 32 steps.
TEST_P(Fusion, OfRecurrentResponses) {
  for (const double refractory_ms : {1, 6}) {
    const NeuronSpec neuron{
        "srm", {{"threshold", 3.1}, {"tau_psp_ms", 3}, {"tau_refractory_ms", refractory_ms}}};
    for (const int size : {37, 150})
      check(neuron, {{.type = recurrent, .size = size}}, 61, {40, 1, 1});
  }
}

// The sizes need three blocks, five with a last pair that is half there, and more than eight.
TEST_P(Fusion, OfRecurrentCellsWithTheDenseLayerThatReadsThem) {
  const std::pair<std::string, std::string> learned{"learn_decays", "true"};
  const LayerSpec sums{.neuron = NeuronSpec{"none"}};
  for (const NeuronSpec& neuron :
       {NeuronSpec{"cuba", {{"tau_grad", 0.03}, {"scale_grad", 1}}},
        NeuronSpec{"alif", {{"tau_grad", 0.03}, {"scale_grad", 1}}, {learned}},
        NeuronSpec{"rf", {{"tau_grad", 0.1}, {"scale_grad", 0.3}}},
        NeuronSpec{"cuba_lif", {{"threshold", 3.1}}, {learned}},
        NeuronSpec{"adaptive_lif", {{"threshold", 3.1}}}}) {
    for (const auto& [size, outputs, chunk] :
         {std::tuple{150, 32, 0}, {299, 5, 0}, {299, 20, 19}, {600, 33, 0}, {600, 11, 0}}) {
      SCOPED_TRACE(testing::Message() << size << "-" << outputs << ", chunks of " << chunk);
      check(
          neuron,
          {{.type = recurrent, .size = size}, with(sums, [&](LayerSpec& l) { l.size = outputs; })},
          size == 150 ? 24 : 27, {40, 1, 1}, chunk);
    }
  }
}

// Their chunks are recomputed from the spikes of the first pass. The last chunk is short.
TEST_P(Fusion, OfRecurrentLayersThatKeepTheirSpikes) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "only mixed precision keeps them";
  const LayerSpec sums{.size = 7, .neuron = NeuronSpec{"none"}};
  const NeuronSpec srm{"srm", {{"threshold", 3.1}, {"tau_psp_ms", 3}, {"surrogate_scale", 0.1}}};
  check(srm, {{.type = recurrent, .size = 150}, sums}, 101, {40, 1, 1}, 43);
  EXPECT_TRUE(kept_spikes);
  for (const NeuronSpec& neuron : {NeuronSpec{"cuba", {{"tau_grad", 0.03}, {"scale_grad", 0.3}}},
                                   NeuronSpec{"cuba_lif",
                                              {{"threshold", 3.1}, {"surrogate_scale", 0.1}},
                                              {{"learn_decays", "true"}}}}) {
    check(neuron, {{.type = recurrent, .size = 1050, .bias = 0.25}, sums}, 76, {40, 1, 1}, 35);
    EXPECT_TRUE(kept_spikes);
  }
  weight_unit = 2;
  check({"loihi", {{"threshold", 20}, {"surrogate_scale", 0.1}}},
        {{.type = recurrent, .size = 1030}}, 76, {40, 1, 1}, 35);
  EXPECT_TRUE(kept_spikes);
}

// The steps take one round of stretches or several, and so do the chunks.
TEST_P(Fusion, OfSmallLayersOfCellsOverManySteps) {
  const std::pair<std::string, std::string> learned{"learn_decays", "true"};
  for (const NeuronSpec& neuron :
       {NeuronSpec{"cuba", {}, {learned}}, NeuronSpec{"cuba_lif", {{"threshold", 3.1}}, {learned}},
        NeuronSpec{"adaptive_lif", {{"threshold", 3.1}}, {{"reset_gradient", "full"}}},
        NeuronSpec{"plif"}, NeuronSpec{"se_adlif"}, NeuronSpec{"radlif"}, NeuronSpec{"readout"},
        NeuronSpec{"sigma_delta"}}) {
    for (const auto& [steps, chunk] : {std::pair{33, 0}, {128, 0}, {299, 0}, {299, 139}})
      check(neuron, {{.size = 37}}, steps, {40, 1, 1}, chunk);
  }
}

// Their lags lie on both sides of each limit of the quickest scans. The chunks end within a
// stretch.
TEST_P(Fusion, OfLargeLayersOfResponses) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "only mixed precision has these scans";
  const auto bare = [](LayerSpec& l) { l.norm = Norm::none; };
  const LayerSpec pooling{.type = avg_pool, .kernel = {2, 2}};
  for (const auto& [psp_ms, refractory_ms] :
       {std::pair{3.0, 1.0}, {10.0, 0.8}, {2.0, 0.4}, {6.0, 3.2}, {24.0, 2.0}}) {
    const NeuronSpec neuron{
        "srm", {{"threshold", 3.1}, {"tau_psp_ms", psp_ms}, {"tau_refractory_ms", refractory_ms}}};
    const int steps = psp_ms > 20 ? 200 : 101;
    for (const int chunk : {0, 43}) {
      SCOPED_TRACE(testing::Message() << psp_ms << " ms, chunks of " << chunk);
      check(neuron, {{.type = neurons}, {.size = 11'300}}, steps, {9, 1, 1}, chunk);
      check(neuron, {{.type = neurons}, with(convolution(16, 3), bare), pooling}, steps,
            {2, 19, 13}, chunk);
    }
  }
}

// The samples range from silent to too busy for the lists of active inputs, and the lags lie on
// both sides of a tile's length.
TEST_P(Fusion, OfALargeDenseLayerOnSparseSpikes) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "only mixed precision has these scans";
  batch = 29;
  also_infers = inspects_currents = true;
  density = [](int sample, int step) {
    const std::array shares{0.02, 0.0, 0.005, 0.06, 0.03, 0.5};
    return shares.at((sample + step / 23) % shares.size());
  };
  const LayerSpec input{.type = neurons, .neuron = NeuronSpec{"sj_if"}};
  const auto srm = [](double psp_ms) {
    return NeuronSpec{"srm", {{"threshold", 3.1}, {"tau_psp_ms", psp_ms}}};
  };
  check(srm(10), {input, {.size = 1060}}, 113, {1103, 1, 1});
  check(srm(4.1), {input, {.size = 1100}}, 64, {260, 1, 1});
  weight_unit = 2;
  for (const int chunk : {0, 43})
    check({"loihi", {{"threshold", 20}}}, {input, {.size = 1070}}, 99, {301, 1, 1}, chunk);
  weight_unit = 0.25F;
  also_infers = false;
  check(srm(1), {input, {.type = dropout, .probability = 0.5}, {.size = 1090}}, 40, {2400, 1, 1});
  check(srm(3), {input, {.size = 1060}}, 530, {256, 1, 1});
}

// The patches are long enough for a ring of currents, which the longest PSP does not fit into. The
// spikes act for 10 steps, which a table holds, and for 11.
TEST_P(Fusion, OfConvolutionsOfResponsesWithLongPatches) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "only mixed precision has these scans";
  for (const auto& [psp_ms, refractory_ms, inputs, outputs] : {std::tuple{10.0, 1.1, 16, 32},
                                                               {0.6, 1.2, 9, 16},
                                                               {2.05, 0.4, 12, 20},
                                                               {14.0, 1.1, 9, 18}}) {
    const NeuronSpec neuron{
        "srm", {{"threshold", 3.1}, {"tau_psp_ms", psp_ms}, {"tau_refractory_ms", refractory_ms}}};
    const LayerSpec layer =
        with(convolution(outputs, 3), [](LayerSpec& l) { l.norm = Norm::none; });
    const LayerSpec input{.type = neurons, .neuron = NeuronSpec{"sj_if"}};
    for (const int chunk : {0, 43}) {
      SCOPED_TRACE(testing::Message() << psp_ms << " ms, chunks of " << chunk);
      check(neuron, {input, {.type = dropout, .probability = 0.5}, layer}, 125, {inputs, 19, 15},
            chunk);
    }
  }
}

// Their spikes arrive a step late, so each chunk needs a step of the next one's gradient. The
// layers are small enough for relays, and the chunks end with a tile and within one.
TEST_P(Fusion, OfLateSpikesFromChunkToChunk) {
  const auto bare = [](int channels) {
    return with(convolution(channels, 3), [](LayerSpec& l) { l.norm = Norm::none; });
  };
  const LayerSpec input{.type = neurons, .neuron = NeuronSpec{"sj_if"}};
  const LayerSpec pooling{.type = pool, .kernel = {2, 2}, .weight = 8};
  for (const int chunk : {67, 96}) {
    SCOPED_TRACE(testing::Message() << "chunks of " << chunk);
    weight_unit = 2;
    for (const NeuronSpec& neuron :
         {NeuronSpec{"loihi", {{"threshold", 20}}},
          NeuronSpec{"loihi",
                     {{"threshold", 5}, {"current_decay", 4000}, {"voltage_decay", 3000}}}}) {
      check(neuron, {input, bare(16), pooling, bare(22), pooling, {.size = 9}}, 203, {3, 10, 9},
            chunk);
    }
    weight_unit = 0.25F;
    check({"cuba", {{"tau_grad", 0.03}, {"scale_grad", 1}}}, {{.size = 70}, {.size = 9}}, 203,
          {40, 1, 1}, chunk);
  }
}

// The first layer is too large for relays. The pools leave out a row, reach into padding, or have
// windows that its scan cannot take. The channels come in runs of eight and of two.
TEST_P(Fusion, OfAPoolsNeuronsWithTheConvolutionBefore) {
  if (!backend->has_mixed_precision()) GTEST_SKIP() << "only mixed precision has these scans";
  const auto bare = [](int channels) {
    return with(convolution(channels, 3), [](LayerSpec& l) { l.norm = Norm::none; });
  };
  const LayerSpec input{.type = neurons, .neuron = NeuronSpec{"sj_if"}};
  const NeuronSpec srm{"srm", {{"threshold", 3.1}, {"tau_psp_ms", 3}}};
  const NeuronSpec slower{"srm", {{"threshold", 3.1}, {"tau_psp_ms", 4}}};
  const NeuronSpec loihi{"loihi", {{"threshold", 20}}};
  for (const auto& [neuron, of_pool] : {std::pair{srm, slower}, {loihi, loihi}}) {
    weight_unit = neuron.model == "loihi" ? 2 : 0.25F;
    for (const auto& [channels, kernel, padding] :
         {std::tuple{16, Extent{2, 2}, 0}, {22, {3, 4}, 2}, {24, {2, 3}, 0}}) {
      SCOPED_TRACE(testing::Message() << channels << " channels");
      const LayerSpec pooling{
          .type = pool, .kernel = kernel, .padding = {0, padding}, .weight = 2, .neuron = of_pool};
      check(neuron, {input, bare(channels), pooling, bare(8)}, 29,
            {channels == 16 ? 16 : 3, 39, 42});
      EXPECT_EQ(fused_a_pool, channels != 24);
    }
  }
}

// Their currents lie beyond either end of fp16.
TEST_P(Fusion, OfNeuronsWithExtremeThresholds) {
  for (const float scale : {0x1p-21F, 0x1p17F}) {
    weight_unit = scale / 4;
    check({"srm", {{"threshold", 3.1 * scale}}},
          {{.type = neurons, .neuron = NeuronSpec{"sj_if"}}, {.size = 70}}, 40, {90, 1, 1});
  }
}

// To fire at a usual rate, they need currents of thousands of times their threshold.
TEST_P(Fusion, OfNeuronsWhoseSpikesInhibitThemStrongly) {
  weight_unit = 0x1p14F;
  for (const NeuronSpec& neuron :
       {NeuronSpec{"srm",
                   {{"tau_psp_ms", 1.3}, {"tau_refractory_ms", 12}, {"refractory_scale", 30}}},
        NeuronSpec{"adaptive_lif", {{"adaptation", 5000}, {"surrogate_scale", 1e-4}}}}) {
    check(neuron, {{.type = neurons, .neuron = NeuronSpec{"sj_if"}}, {.size = 70}}, 40, {90, 1, 1});
  }
}

TEST_P(Fusion, KeepsTheWeightsGradientsOverAWideRange) {
  for (const char* model : {"srm", "loihi"}) {
    const LayerSpec layer =
        with(convolution(16, 5, "c"), [](LayerSpec& l) { l.norm = Norm::none; });
    const NetworkSpec spec{{.shape = {2, 16, 16}, .steps = 40},
                           {model},
                           {{.type = neurons, .neuron = NeuronSpec{"sj_if"}}, layer}};
    Rig rig(spec, {.batch = batch, .mixed = backend->has_mixed_precision()}, backend);
    Dice dice(0);
    const Array x = random_array(dice, {batch, spec.input.shape.size(), 40}, 0, 0.4F);
    const Array d = random_array(dice, rig.forward(x).shape, -1, 1);
    const auto gradient = [&](float scale) {
      Array scaled = d;
      for (float& value : scaled.values) value *= scale;
      rig.forward(x);
      rig.backward(scaled);
      std::vector<float> result = rig.gradients().at("c/weight").values;
      for (float& value : result) value /= scale;
      return result;
    };
    const std::vector<float> usual_size = gradient(1);
    ASSERT_GT(std::ranges::max(usual_size), 0);
    for (const float scale : {0x1p-80F, 0x1p60F})
      EXPECT_TRUE(close(gradient(scale), usual_size, 1e-3)) << model << ", " << scale;
  }
}

TEST_P(Fusion, OfAWideLayerWithoutANorm) {
  const auto bare = [](LayerSpec& l) { l.norm = Norm::none; };
  for (const int steps : {6, 20})
    check(usual, {with(convolution(64, 3), bare), with(convolution(64, 3), bare)}, steps,
          {3, 4, 4});
}

SNN_ON_EACH_BACKEND(Fusion);

}  // namespace
}  // namespace snn::test::fusion_test
