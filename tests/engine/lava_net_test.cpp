// The networks that Lava has run, against its integers.
#include <gmock/gmock.h>

#include <cmath>

#include "core/hdf5/file.hpp"
#include "snn/exchange.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"
#include "tests/support/play.hpp"

namespace snn::test::lava_net_test {
namespace {

using Values = std::vector<float>;

/// Sample `index` of `samples`, from [sample, neurons, steps] to [steps, neurons].
Values by_step(const Array& array, std::size_t index = 0, std::size_t samples = 1) {
  const std::size_t steps = array.shape.back();
  Values values(array.values.size() / samples);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i % steps * (values.size() / steps) + i / steps] =
        array.values[index * values.size() + i];
  return values;
}

Values times(Values values, float factor) {
  for (float& value : values) value *= factor;
  return values;
}

Values held(const Values& frame, int steps) {
  Values frames;
  for (int t = 0; t < steps; ++t) frames.insert(frames.end(), frame.begin(), frame.end());
  return frames;
}

class LavaNets : public OnEachDevice {
 protected:
  static Model model(const std::string& name, bool aligned = false) {
    return import_model(data_dir() / "lava-dl/nets" / (name + ".net"), {.aligned = aligned}).model;
  }
  static hdf5::File vectors(const std::string& name) {
    return hdf5::File::open(data_dir() / "lava-dl/nets" / (name + "_io.h5"));
  }

  /// The vectors have what the input layer makes of the data. This is data that gives it.
  static Simulator play_biases(const Model& net, const hdf5::File& io, int steps) {
    const float weight = 64 * net.parameters.at("input0/weight").values[0];
    const float bias = 64 * net.parameters.at("input0/bias").values[0];
    Values frame = io.read<float>("input_bias");
    for (float& x : frame) x = (x + std::copysign(0.5F, x) - bias) / weight;
    return play(net, held(frame, steps), GetParam());
  }

  static void expect_spikes(const Model& net, const Simulator& simulator, const hdf5::File& io,
                            int layers) {
    int compared = 0;
    for (std::size_t i = 0; i < net.network.layers.size(); ++i) {
      const std::string name = "layer" + std::to_string(i) + "_spikes";
      if (!io.has(name)) continue;
      EXPECT_TRUE(close(simulator.spikes(layer_name(net.network, i), 0).values,
                        by_step(io.read_array(name)), 0))
          << name;
      ++compared;
    }
    EXPECT_EQ(compared, layers);
  }
};

TEST_P(LavaNets, FromSpikes) {
  SNN_REQUIRE_DATA("lava-dl/nets");
  for (const std::string name :
       {"mnist", "oxford", "small_delay", "small_recurrent", "small_rf", "small_rf_iz"}) {
    const Model net = model(name);
    const hdf5::File io = vectors(name);
    const Array input = io.read_array("input");
    const std::size_t samples = input.shape.size() == 3 ? input.shape[0] : 1;
    // As events, and without recording, which on a GPU is in mixed precision.
    Simulator simulator(net, Device(GetParam()), {.chunk = static_cast<int>(input.shape.back())});
    for (std::size_t b = 0; b < samples; ++b) {
      Sample sample;
      const int inputs = net.network.input.shape.size();
      for (const int place : nonzero({{}, by_step(input, b, samples)}))
        sample.input.push_back({static_cast<std::uint32_t>(place / inputs * 1000),
                                static_cast<std::uint32_t>(place % inputs)});
      simulator.reset();
      simulator.advance({&sample, 1}, static_cast<int>(input.shape.back()));
      EXPECT_TRUE(
          close(simulator.output(0).values, by_step(io.read_array("output"), b, samples), 0))
          << name;
    }
  }
}

TEST_P(LavaNets, OxfordsHiddenLayer) {
  SNN_REQUIRE_DATA("lava-dl/nets");
  const hdf5::File io = vectors("oxford");
  Values spikes =
      play(model("oxford"), by_step(io.read_array("input")), GetParam()).spikes("dense0", 0).values;
  spikes.insert(spikes.begin(), 256, 0);  // They are recorded before their step of latency.
  spikes.resize(spikes.size() - 256);
  EXPECT_TRUE(close(spikes, by_step(io.read_array("layer0_spikes")), 0));
}

TEST_P(LavaNets, Tiny) {
  SNN_REQUIRE_DATA("lava-dl/nets");
  const Model net = model("tiny", true);
  expect_spikes(net, play_biases(net, vectors("tiny"), 15), vectors("tiny"), 3);
}

TEST_P(LavaNets, PilotNetLif) {
  SNN_REQUIRE_DATA("lava-dl/nets");
  const Model net = model("pilotnet_lif", true);
  const hdf5::File io = vectors("pilotnet_lif");
  const Simulator simulator = play_biases(net, io, 16);
  expect_spikes(net, simulator, io, 9);
  for (const int index : {5, 7, 8, 9}) {
    const std::string layer = layer_name(net.network, index);
    Values voltages = times(simulator.voltages(layer, 0).values, 4096);
    for (const int place : nonzero(simulator.spikes(layer, 0))) voltages[place] = 0;
    EXPECT_TRUE(
        close(voltages, by_step(io.read_array("layer" + std::to_string(index) + "_voltage")), 0))
        << layer;
  }
  EXPECT_EQ(times(simulator.output(0).values, 4096), io.read<float>("layer10_voltage"));
}

TEST_P(LavaNets, PilotNetSigmaDelta) {
  SNN_REQUIRE_DATA("lava-dl/nets");
  const hdf5::File io = vectors("pilotnet_sdnn");
  const Values frames = held(times(io.read<float>("input"), 1.0F / 64), 9);
  EXPECT_EQ(times(play(model("pilotnet_sdnn"), frames, GetParam()).output(0).values, 0x1p18F),
            io.read<float>("output"));
}

SNN_ON_EACH_DEVICE(LavaNets);

}  // namespace
}  // namespace snn::test::lava_net_test
