#include <gmock/gmock.h>

#include <map>

#include "core/hdf5/writer.hpp"
#include "snn/checkpoint.hpp"
#include "snn/model.hpp"
#include "tests/support/files.hpp"
#include "tests/support/play.hpp"

namespace snn::test::net_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Numbers = std::map<std::string, std::vector<double>>;

Numbers with_neuron(Numbers numbers) {
  numbers.insert({{"neuron/vThMant", {80}},
                  {"neuron/vDecay", {128}},
                  {"neuron/iDecay", {1024}},
                  {"neuron/scaleRho", {2.0 / 195}}});
  return numbers;
}

std::vector<double> twos(std::size_t count) { return std::vector<double>(count, 2.0); }

/// Builds a .net file in which every dataset is a flat list of doubles.
class NetFile : public testing::Test {
 protected:
  void start(const std::vector<double>& shape, double dt_ms = 1) {
    writer_.write_scalar("simulation/Ts", dt_ms);
    writer_.write_scalar("simulation/tSample", 30.0);
    add("input", {{"shape", shape}});
  }
  void add(const std::string& type, const Numbers& numbers, const std::string& neuron = "LOIHI") {
    const std::string group = "layer/" + std::to_string(layers_++) + "/";
    writer_.write_texts(group + "type", {type});
    if (numbers.contains("neuron/vThMant")) writer_.write_texts(group + "neuron/type", {neuron});
    for (const auto& [name, values] : numbers) {
      writer_.write<double>(group + name, {std::ssize(values)}, values);
    }
  }
  void add_dense(int inputs, int outputs, Numbers numbers = {},
                 const std::string& neuron = "LOIHI") {
    numbers.insert({{"shape", {1.0 * outputs, 1, 1}},
                    {"inFeatures", {1.0 * inputs}},
                    {"weight", twos(inputs * outputs)}});
    add("dense", with_neuron(numbers), neuron);
  }
  /// Weights with their axes, for the layer that was added last.
  void add_kernel(int height, int width, const std::vector<double>& values) {
    writer_.write<double>("layer/" + std::to_string(layers_ - 1) + "/weight", {1, 1, height, width},
                          values);
  }
  Model load() {
    writer_.commit();
    return load_model(scratch_.path() / "model.net");
  }
  std::string refusal() {
    return input_error([&] { load(); });
  }

 private:
  ScratchDir scratch_;
  hdf5::Writer writer_{scratch_.path() / "model.net"};
  int layers_ = 0;
};

TEST_F(NetFile, TheWeightsGiveTheKernel) {
  start({1, 4, 5});
  const Numbers channels{{"inChannels", {1}}, {"outChannels", {1}}};
  // kernelSize is too large, and then transposed.
  for (const auto& [shape, declared] :
       {std::pair<std::vector<double>, std::vector<double>>{{1, 3, 3}, {5, 5}},
        {{1, 2, 1}, {3, 2}}}) {
    Numbers numbers{{"shape", shape}, {"kernelSize", declared}};
    numbers.insert(channels.begin(), channels.end());
    add("conv", with_neuron(numbers));
    add_kernel(2, 3, twos(6));
  }
  const Model model = load();
  for (const LayerSpec& layer : model.network.layers) EXPECT_EQ(layer.kernel, (Extent{2, 3}));
}

TEST_F(NetFile, AGuessedInputHasEveryPixelThatTheFirstLayerReads) {
  // 33 and 34 rows both give 17, and the last window reads row 33. 128 to 131 columns give 32.
  add("conv",
      with_neuron({{"shape", {1, 17, 32}},
                   {"inChannels", {1}},
                   {"outChannels", {1}},
                   {"kernelSize", {3, 4}},
                   {"stride", {2, 4}},
                   {"padding", {1, 0}},
                   {"weight", twos(12)}}),
      "CUBA");
  EXPECT_EQ(load().network.input.shape, (Shape{1, 34, 128}));
}

TEST_F(NetFile, ReadsEveryLayerType) {
  start({2, 6, 8}, 0.5);
  add("conv", with_neuron({{"shape", {4, 4, 8}},
                           {"inChannels", {2}},
                           {"outChannels", {4}},
                           {"groups", {2}},
                           {"kernelSize", {3, 1}},
                           {"weight", twos(12)},
                           {"bias", {0, 0, 0, 0}},
                           {"delay", {0, 1, 3, 200}}}));
  add("pool", with_neuron({{"shape", {4, 2, 4}}, {"kernelSize", {2}}, {"weight", twos(4)}}));
  add("unpool", with_neuron({{"shape", {4, 4, 8}}, {"kernelSize", {2}}, {"weight", twos(4)}}));
  add("convT", with_neuron({{"shape", {1, 5, 9}},
                            {"inChannels", {4}},
                            {"outChannels", {1}},
                            {"kernelSize", {2}},
                            {"weight", twos(16)}}));
  add("flatten", {{"shape", {1, 1, 45}}});
  add_dense(45, 6, {{"neuron/vThMant", {9}}});
  add("average", {{"shape", {3, 1, 1}}});

  const Model model = load();
  EXPECT_EQ(model.network.input, (InputSpec{{2, 6, 8}, 0.5, 60, Binning::round}));
  const std::vector<LayerSpec>& layers = model.network.layers;
  ASSERT_EQ(layers.size(), 7);
  EXPECT_THAT(model.parameters.at("conv1/weight").shape, ElementsAre(4, 1, 3, 1));
  EXPECT_THAT(model.parameters.at("conv1/delay").values, ElementsAre(0, 0.5, 1.5, 100));
  EXPECT_GE(layers[0].delay.value().max_ms, 100);
  EXPECT_EQ(layers[1].weight, 2.0);
  EXPECT_THAT(model.parameters.at("conv_transpose4/weight").shape, ElementsAre(4, 1, 2, 2));
  EXPECT_THAT(model.parameters.at("dense6/weight").shape, ElementsAre(6, 45));
  EXPECT_EQ(layers[5].neuron.value().values.at("threshold"), 9);
  EXPECT_DOUBLE_EQ(layers[5].neuron.value().values.at("surrogate_scale"), 2);
  EXPECT_EQ(layers[6].size, 3);
}

TEST_F(NetFile, OrdersLayersAsNumbers) {
  start({1});
  for (int size = 1; size <= 11; ++size) add_dense(size, size + 1);
  EXPECT_EQ(load().network.layers.back().size, 12);
}

TEST_F(NetFile, DelaysKeepTheirStepsWhereFloatsRound) {
  start({1}, 0.1);
  add_dense(1, 3, {{"delay", {0, 7, 9}}});
  const Model model = load();
  std::vector<int> steps;
  for (const float ms : model.parameters.at("dense1/delay").values) {
    steps.push_back(static_cast<int>(ms / 0.1));
  }
  EXPECT_THAT(steps, ElementsAre(0, 7, 9));
}

TEST_F(NetFile, ListsEveryProblemByLayer) {
  start({2});
  add_dense(2, 2, {{"weight", {2, 3, 256, -256}}});
  add_dense(2, 2, {{"delay", {0.5}}});
  add_dense(2, 2, {{"neuron/vDecay", {1, 2}}, {"delay", {1, 2, 3}}});
  add_dense(2, 2, {{"weight", twos(3)}, {"neuron/iDecay", {5000}}});
  add("pool", with_neuron({{"shape", {2}}, {"kernelSize", {1, 2}}, {"weight", {2, 4}}}));
  add("concat", {{"shape", {4}}});
  const std::string message = refusal();
  for (const char* part :
       {"model.net", "-256 to 254 (2, such as 3)", "layer 2 (dense): delays that are not whole",
        "layer 3 (dense): a different vDecay", "3 delays for 2 channels",
        "layer 4 (dense): 3 weights", "(iDecay) is 5000", "layer 5 (pool): weights that differ",
        "layer 6 (concat): the layer type"}) {
    EXPECT_THAT(message, HasSubstr(part));
  }
}

TEST_F(NetFile, ListsWhatLavasNeuronsHaveThatOursLack) {
  start({2});
  add_dense(2, 2, {}, "HH");
  add_dense(2, 2, {{"neuron/weight_exp", {2}}}, "SDNN");
  add_dense(2, 2, {{"neuron/sinDecay", {100}}, {"neuron/cosDecay", {4000}}}, "RF_PHASE");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("layer 1 (dense): HH neurons"),
                               HasSubstr("layer 2 (dense): a weight_exp"),
                               HasSubstr("layer 3 (dense): resonators without complex weights")));
}

// A bias of 20 alone passes the threshold of 80 in step 4. The spike of step 0 takes a step and its
// delay, and so adds 60 to one neuron in step 2 and to the other in step 5.
TEST_F(NetFile, LavaDelaysTheInputOfANeuronAndNotItsBias) {
  start({1});
  add_dense(1, 2,
            {{"weight", {60, 60}},
             {"bias", {20, 20}},
             {"delay", {1, 4}},
             {"neuron/vDecay", {0}},
             {"neuron/iDecay", {4096}}},
            "CUBA");
  EXPECT_THAT(nonzero(play(load(), {1, 0, 0, 0, 0, 0, 0}).output(0)),
              ElementsAre(2 * 2, 4 * 2 + 1, 6 * 2 + 1));
}

TEST_F(NetFile, RefusesSizesThatDoNotFollowFromTheInput) {
  start({1, 4, 4});
  add("pool", with_neuron({{"shape", {1, 3, 3}}, {"kernelSize", {2}}, {"weight", twos(4)}}));
  add_dense(9, 2);
  EXPECT_THAT(refusal(),
              AllOf(HasSubstr("layer 1 (pool): the shape 1x3x3 where its input gives"),
                    HasSubstr("layer 2 (dense): inFeatures of 9 where its input has 4")));
}

TEST_F(NetFile, NamesAMissingDataset) {
  start({2});
  add("dense", {{"shape", {2}}});
  EXPECT_THAT(refusal(), HasSubstr("model.net: \"layer/1/inFeatures\" is missing"));
}

TEST(PublishedNet, GestureNetworkHasSlayersSettings) {
  SNN_REQUIRE_DATA("slayer/trained");
  const auto path = data_dir() / "slayer/trained/gesture_loihi.net";
  const Model model = load_model(path);
  EXPECT_EQ(model.network.input, (InputSpec{{2, 128, 128}, 1, 1450, Binning::round}));
  EXPECT_EQ(model.network.layers.at(0).weight, 28.0);
  EXPECT_DOUBLE_EQ(model.network.neuron.values.at("surrogate_scale"), 1);
  EXPECT_THAT(model.parameters.at("conv2/weight").shape, ElementsAre(16, 2, 5, 5));
  EXPECT_THAT(input_error([&] { load_checkpoint(path); }), HasSubstr("a .net file, not a check"));
}

}  // namespace
}  // namespace snn::test::net_test
