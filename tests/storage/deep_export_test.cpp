// Batch norm, SpikingJelly's neurons, pools and shortcuts on their way into other formats.
#include <gmock/gmock.h>

#include <set>

#include "core/hdf5/file.hpp"
#include "core/random.hpp"
#include "layers/norm_folding.hpp"
#include "layers/resolved_layers.hpp"
#include "snn/evaluation.hpp"
#include "snn/exchange.hpp"
#include "snn/fit.hpp"
#include "snn/network.hpp"
#include "snn/trainer.hpp"
#include "tests/support/files.hpp"
#include "tests/support/play.hpp"

namespace snn::test::deep_export_test {
namespace {

using enum LayerType;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int steps = 12;
const InputSpec image{.shape = {2, 7, 7}, .steps = steps};

LayerSpec unit(const std::string& name, int channels = 4) {
  return {.type = conv,
          .name = name,
          .size = channels,
          .kernel = {3, 3},
          .padding = {1, 1},
          .norm = Norm::batch};
}

LayerSpec head() { return {.name = "head", .size = 3, .neuron = NeuronSpec{"none"}, .bias = 0.1}; }

/// With norms far from the identity, some of whose scales are negative.
Model as_if_trained(const NetworkSpec& network) {
  Model model{network, initial_parameters(network)};
  const Random random(1, Purpose::generate);
  std::uint64_t draw = 0;
  for (auto& [name, array] : model.parameters) {
    for (float& x : array.values) {
      const float u = random.uniform(draw++);
      if (name.ends_with("norm_scale")) x = draw % 4 == 0 ? -1 - u : 1 + u;
      if (name.ends_with("norm_shift") || name.ends_with("decay_logit")) x = 0.3F + u;
      if (name.ends_with("running_mean") || name.ends_with("bias")) x = 0.2F * (u - 0.5F);
      if (name.ends_with("running_variance")) x = 0.05F + 0.1F * u;
    }
  }
  return model;
}

Array random_frames() {
  Array frames{{steps, 1, 2, 7, 7}, std::vector<float>(std::size_t{steps} * image.shape.size())};
  const Random random(2, Purpose::generate);
  for (std::size_t i = 0; i < frames.values.size(); ++i)
    frames.values[i] = random.uniform(i) < 0.3 ? 1 : 0;
  return frames;
}

/// A Network runs the norms as they are, and a Simulator folds them.
void expect_same_output(const Model& original, const Model& played) {
  Array frames = random_frames();
  Network network = Network::from_model(original, Device("cpu"));
  network.forward(view(frames), {.training = false});
  const Array expected = network.output();
  EXPECT_GT(std::set(expected.values.begin(), expected.values.end()).size(), 6) << "it is silent";
  EXPECT_THAT(play(played, frames.values).output(0).values,
              testing::Pointwise(testing::FloatNear(1e-4), expected.values));
}

NetworkSpec resnet(const NeuronSpec& neuron) {
  return {image,
          neuron,
          {unit("stem"),
           unit("branch"),
           {.type = sew, .from = {"branch", "stem"}},
           {.type = avg_pool, .kernel = {2, 2}},  // It drops the last row and column.
           unit("top", 6),
           {.type = avg_pool, .kernel = {3, 3}, .stride = Extent{1, 1}, .padding = {1, 1}},
           {.type = global_pool, .name = "mean"},
           head()}};
}

class DeepExport : public testing::Test {
 protected:
  [[nodiscard]] std::filesystem::path path() const { return scratch_.path() / "exported"; }
  Model round_trip(const Model& model, ExportOptions options = {Target::nir}) {
    options.overwrite = Overwrite::any;
    export_model(model, path(), options);
    return load_model(path());
  }

 private:
  ScratchDir scratch_;
};

TEST(NormFolding, FollowsTheDefinition) {
  const NetworkSpec network{{.shape = {2}, .steps = 1},
                            {"none"},
                            {{.name = "a", .size = 1, .norm = Norm::batch, .bias = 0}}};
  Model model{network,
              {{"a/weight", {{1, 2}, {1, -2}}},
               {"a/current_bias", {{1}, {5}}},
               {"a/norm_scale", {{1}, {6}}},
               {"a/norm_shift", {{1}, {7}}},
               {"a/running_mean", {{1}, {1}}},
               {"a/running_variance", {{1}, {4 - 1e-5F}}}}};
  const Model folded = fold_batch_norms(model).value();
  EXPECT_EQ(folded.parameters.size(), 2);
  EXPECT_THAT(folded.parameters.at("a/weight").values,
              ElementsAre(testing::FloatEq(3), testing::FloatEq(-6)));
  EXPECT_FLOAT_EQ(folded.parameters.at("a/current_bias").values[0], 19);
  EXPECT_FALSE(fold_batch_norms(folded));

  model.parameters.at("a/running_variance").values = {-1};
  EXPECT_THAT(input_error([&] { fold_batch_norms(model); }), HasSubstr("running_variance"));
  model.parameters.erase("a/running_mean");
  EXPECT_THAT(input_error([&] { fold_batch_norms(model); }), HasSubstr("a/running_mean"));
}

TEST(NormFolding, KeepsWhatEveryKindOfLayerSends) {
  std::vector<LayerSpec> layers(8, unit("x", 6));
  layers[0].bias = 0;
  layers[1].type = conv_transpose;
  layers[1].groups = 2;
  layers[2].weight_norm = true;
  layers[3].groups = 6;
  layers[4] = {.type = recurrent, .size = 5, .norm = Norm::tdbn};
  layers[5] = {.size = 5, .norm = Norm::fixed_batch, .synaptic_delay = {{.max_ms = 2}}};
  layers[6].weight_bits = 4;  // The last two norms stay.
  layers[7] = {.type = neurons, .norm = Norm::batch};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    SCOPED_TRACE(i);
    const Model model = as_if_trained({image, {"sj_if"}, {unit("stem", 6), layers[i], head()}});
    EXPECT_EQ(fold_batch_norms(model)->network.layers[1].norm == Norm::none, i < 6);
    expect_same_output(model, model);
  }
}

TEST(NormFolding, LeavesTheRunningStatisticsToAModelThatStartsFromThem) {
  const Model source = as_if_trained({image, {"sj_lif"}, {unit("stem"), head()}});
  const Config config{source.network, {}, {.batch = 1, .loss = {.type = LossType::cross_entropy}}};
  Dataset data;
  for (int label = 0; label < 3; ++label) data.train.push_back({.input = {{0, 3}}, .label = label});
  Trainer trainer(config, data, Device("cpu"));
  EXPECT_THAT(trainer.start_from(source), HasSubstr("stem/running_variance"));
  EXPECT_TRUE(trainer.model().parameters == source.parameters);
}

TEST_F(DeepExport, ASewNetworkComesBackFromNir) {
  for (const NeuronSpec& neuron : {NeuronSpec{"sj_lif"},
                                   {"sj_lif", {{"tau", 3}, {"threshold", 0.7}, {"v_reset", -0.2}}},
                                   {"sj_lif", {{"tau", 4}}, {{"decay_input", "false"}}},
                                   {"sj_if"},
                                   {"sj_if", {}, {{"reset", "soft"}}},
                                   {"plif"}}) {
    SCOPED_TRACE(neuron.model);
    const Model model = as_if_trained(resnet(neuron));
    expect_same_output(model,
                       round_trip(model, {.target = Target::nir, .subtracting_reset = true}));
  }
  const hdf5::File file = hdf5::File::open(path());
  EXPECT_EQ(file.read_text("node/nodes/mean/type"), "AvgPool2d");
  EXPECT_EQ(file.read_text("node/nodes/head_flatten/type"), "Flatten");
}

TEST_F(DeepExport, TheReplayAgrees) {
  const ExportReport report =
      export_verified(as_if_trained(resnet({"sj_lif"})), path(), {Target::nir}, Device("cpu"));
  EXPECT_TRUE(report.exact);
  ASSERT_EQ(report.layers.size(), 4);
  for (const Agreement& layer : report.layers) EXPECT_GT(layer.spikes, 50) << layer.layer;
}

TEST_F(DeepExport, AVoltageThatEqualsTheThresholdStillFires) {
  for (const auto& [neuron, weight] : {std::pair{"sj_if", 1.0F}, {"sj_lif", 2.0F}}) {
    const Model model{{{.shape = {1}, .steps = 3}, {neuron}, {{.name = "a", .size = 1}}},
                      {{"a/weight", {{1, 1}, {weight}}}}};
    EXPECT_THAT(play(round_trip(model), {1, 0, 1}).output(0).values, ElementsAre(1, 0, 1));
  }
}

TEST_F(DeepExport, NamesAllThatAFormatCannotHold) {
  NetworkSpec network{
      image,
      {"sj_lif"},
      {unit("a", 6),
       unit("bits", 6),
       {.type = sew, .name = "gate", .from = {"a", "bits"}, .function = SewFunction::inverted_and},
       {.type = max_pool, .name = "largest", .kernel = {2, 2}},
       {.type = attention, .name = "attends"},
       {.type = neurons, .name = "bare", .norm = Norm::batch},
       {.name = "full", .size = 4, .neuron = NeuronSpec{"psn"}},
       {.name = "slides", .size = 4, .neuron = NeuronSpec{"sliding_psn"}}}};
  network.layers[1].weight_bits = 4;
  const Model model = as_if_trained(network);
  for (const ExportOptions& options :
       {ExportOptions{Target::nir}, {Target::lava_dl}, {.quantize = true}}) {
    EXPECT_THAT(input_error([&] { export_model(model, path(), options); }),
                AllOf(HasSubstr("\"bits\": a batch norm that cannot be folded"),
                      HasSubstr("\"gate\": the layer type sew, for its iand"),
                      HasSubstr("\"largest\": the layer type max_pool"),
                      HasSubstr("\"attends\": the layer type attention"),
                      HasSubstr("\"bare\": a batch norm with no weights"),
                      HasSubstr("\"full\": neurons of model psn"),
                      HasSubstr("\"slides\": neurons of model sliding_psn")));
  }
  // It can be evaluated all the same.
  const std::vector<Sample> samples{{.input = {{0, 3}}, .label = 0}};
  const Evaluation result = evaluate(model, Inputs(model, samples), Device("cpu"), {});
  EXPECT_TRUE(std::ranges::find(result.layers, "attends", &LayerActivity::name)->fires);
}

TEST_F(DeepExport, AChainIsEstimatedAndConvertedForLoihi) {
  NetworkSpec network{image,
                      {"sj_lif"},
                      {{.type = conv, .size = 4, .kernel = {2, 2}, .norm = Norm::batch},
                       {.type = avg_pool, .kernel = {2, 2}},
                       {.size = 20, .norm = Norm::batch}}};
  const Model model = as_if_trained(network);
  EXPECT_EQ(fit_to_chip(model, "loihi1").estimate.layers.front().synapses, 6 * 6 * 4 * 8);
  const std::vector<float> frames = random_frames().values;
  const auto spikes = [&](const Model& of) { return nonzero(play(of, frames).output(0)).size(); };
  EXPECT_GT(spikes(model), 20);
  const auto before = static_cast<double>(spikes(model));
  EXPECT_NEAR(spikes(quantize_for_loihi(model).model), before, 0.1 * before);
}

}  // namespace
}  // namespace snn::test::deep_export_test
