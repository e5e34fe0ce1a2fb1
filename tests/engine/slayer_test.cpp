// Against passes made by SLAYER itself, and against a recording of a Loihi chip.
#include <algorithm>
#include <bit>
#include <set>
#include <tuple>

#include "graph/nodes/neurons.hpp"
#include "graph/transfer.hpp"
#include "layers/lower.hpp"
#include "neurons/catalog.hpp"
#include "snn/simulator.hpp"
#include "tests/engine/harness.hpp"
#include "tests/engine/slayer_case.hpp"
#include "tests/support/files.hpp"

namespace snn::test::slayer_test {
namespace {

constexpr double tolerance = 1e-4;

/// The passes among the fixtures, and any further ones in the reference data.
std::vector<std::string> case_files() {
  std::vector<std::string> files;
  std::set<std::string> names;
  for (const std::filesystem::path& folder : {fixture("reference/slayer"), data_dir()}) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, ignored)) {
      const std::string name = entry.path().filename().string();
      if ((name.starts_with("srm_") || name.starts_with("loihi_")) && name.ends_with(".h5") &&
          hdf5::File::open(entry.path()).has_attribute("case") && names.insert(name).second) {
        files.push_back(entry.path().string());
      }
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

class SlayerCase : public testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  void SetUp() override {
    const auto& [path, backend_name] = GetParam();
    backend = open_backend(backend_name);
    if (!backend) GTEST_SKIP() << gpu_absence();
    reference = std::make_unique<ReferenceCase>(path);
  }

  [[nodiscard]] const NetworkSpec& spec() const { return reference->model.network; }
  [[nodiscard]] bool integer() const { return spec().neuron.model == "loihi"; }

  [[nodiscard]] std::unique_ptr<Bench> loaded(const GraphOptions& options) const {
    auto bench =
        std::make_unique<Bench>(spec(), options, reference->loss, reference->samples, backend);
    bench->network().load(reference->model.parameters);
    return bench;
  }

  void expect_states(Bench& bench) const {
    for (std::size_t i = 0; i < spec().layers.size(); ++i) {
      const std::string layer = std::to_string(i);
      EXPECT_TRUE(close(bench.spikes(i), reference->signal(layer + "/spikes"), 0)) << layer;
      EXPECT_TRUE(close(bench.voltages(i), reference->signal(layer + "/voltage"),
                        integer() ? 0 : tolerance))
          << layer;
    }
  }

  std::shared_ptr<Backend> backend;
  std::unique_ptr<ReferenceCase> reference;
};

TEST_P(SlayerCase, ForwardAndBackward) {
  const auto bench = loaded({.exact_gradient = true, .record = all_layers(spec())});
  const auto expected_loss = reference->file.read_scalar<double>("loss");
  for (const double density : {0.001, 1.0}) {  // The event-driven kernels, then the products.
    SCOPED_TRACE(density);
    bench->expect_density(density);
    EXPECT_NEAR(bench->run(), expected_loss, tolerance * expected_loss);
    expect_states(*bench);
    EXPECT_TRUE(close(bench->output(), reference->signal("output"), 0));
    const Parameters gradients = bench->gradients();
    ASSERT_EQ(gradients.size(), reference->gradients.size());
    for (const auto& [name, expected] : reference->gradients) {
      EXPECT_TRUE(close(gradients.at(name).values, expected.values, tolerance)) << name;
    }
  }
}

TEST_P(SlayerCase, WithRecomputation) {
  const auto bench = loaded({.chunk = 37, .exact_gradient = true});
  bench->run();
  EXPECT_TRUE(close(bench->output(), reference->signal("output"), 0));
  const Parameters gradients = bench->gradients();
  for (const auto& [name, expected] : reference->gradients) {
    EXPECT_TRUE(close(gradients.at(name).values, expected.values, tolerance)) << name;
  }
}

TEST_P(SlayerCase, Kernels) {
  const Dynamics dynamics =
      derive_dynamics(spec().neuron, {spec().input.dt_ms, spec().input.steps});
  EXPECT_TRUE(close(dynamics.psp, reference->file.read_array("psp_kernel").values, 1e-6));
  if (integer()) return;
  EXPECT_EQ(dynamics.spike_lag, reference->file.shape("refractory_kernel").at(0));
}

// The defaults of training: the recursive kernel, and 16 bits where the device has them.
TEST_P(SlayerCase, FastGradientPointsTheSameWay) {
  for (const double density : {0.001, 1.0}) {
    const auto bench = loaded({.mixed = integer() && backend->has_mixed_precision()});
    bench->expect_density(density);
    bench->run();
    EXPECT_TRUE(close(bench->output(), reference->signal("output"), 0));
    const Parameters gradients = bench->gradients();
    for (const auto& [name, expected] : reference->gradients) {
      EXPECT_GT(cosine(gradients.at(name).values, expected.values),
                name.ends_with("/weight") ? 0.998 : 0.98)
          << name;
    }
  }
}

TEST_P(SlayerCase, StepByStep) {
  const int batch = static_cast<int>(reference->samples.size());
  Executor network(
      lower(spec(), {.batch = batch, .carry_state = true, .record = all_layers(spec())}), backend);
  network.allocate();
  network.load(reference->model.parameters);
  EventStore events(*backend, spec().input);
  std::vector<std::span<const Spike>> inputs;
  for (const Sample& sample : reference->samples) inputs.emplace_back(sample.input);
  events.assign(inputs, spec().input.shape.size());

  // By dataset of the file, then by sample.
  std::map<std::string, std::vector<std::vector<float>>> seen;
  Context ctx = network.context(Mode::inference);
  const auto note = [&](const std::string& name, Tensor tensor, ValueId like, bool integers) {
    tensor.steps = 1;
    const HostTensor host(*backend, tensor, network.graph()[like].shape);
    seen[name].resize(batch);
    for (int b = 0; b < batch; ++b) {
      for (const float x : host.sample(b).values) {
        seen[name][b].push_back(integers ? static_cast<float>(std::bit_cast<std::int32_t>(x)) : x);
      }
    }
  };
  for (int t = 0; t < spec().input.steps; ++t) {
    events.bin({}, ctx.value(network.graph().input), t);
    network.forward(Mode::inference);
    note("output", ctx.value(network.graph().output), network.graph().output, false);
    for (std::size_t i = 0; i < spec().layers.size(); ++i) {
      const Layer& stage = network.graph().layers[i];
      note(std::to_string(i) + "/voltage", stage.neurons->voltage(ctx), stage.shown, false);
      if (integer())
        note(std::to_string(i) + "/current", stage.neurons->state(ctx), stage.shown, true);
    }
    network.carry(1);
  }
  for (const auto& [name, samples] : seen) {
    std::vector<float> joined;
    for (const auto& sample : samples) joined.insert(joined.end(), sample.begin(), sample.end());
    EXPECT_TRUE(close(joined, reference->signal(name), integer() ? 0 : tolerance)) << name;
  }
}

std::string case_name(const testing::TestParamInfo<SlayerCase::ParamType>& info) {
  std::string name = std::filesystem::path(std::get<0>(info.param)).stem().string();
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name + "_" + std::get<1>(info.param);
}

INSTANTIATE_TEST_SUITE_P(, SlayerCase,
                         testing::Combine(testing::ValuesIn(case_files()),
                                          testing::ValuesIn(backend_names())),
                         case_name);

using LoihiChip = OnEachDevice;

TEST_P(LoihiChip, IsReproducedExactly) {
  SNN_REQUIRE_DATA("slayer/loihi_chip.h5");
  const auto file = hdf5::File::open(data_dir() / "slayer/loihi_chip.h5");
  constexpr int steps = 500;
  const Model model{
      {{.shape = {250, 1, 1}, .steps = steps}, {.model = "loihi"}, {{.size = 25}, {.size = 1}}},
      {{"dense1/weight", file.read_array("weight0")},
       {"dense2/weight", file.read_array("weight1")}}};
  const Sample sample{.input = spikes_of(file.read_array("input"), 0, {250, 1, 1}, 1)};
  Simulator simulator(model, Device(GetParam()), {.record = {"dense1", "dense2"}});
  simulator.advance({&sample, 1}, steps);

  // The chip reports a spike when it leaves the layer, one step after it was fired.
  const auto as_sent = [&](const std::string& layer, std::size_t neurons) {
    std::vector<float> spikes = simulator.spikes(layer, 0).values;
    spikes.insert(spikes.begin(), neurons, 0);
    spikes.resize(steps * neurons);
    return spikes;
  };
  EXPECT_TRUE(close(as_sent("dense1", 25), time_first(file.read_array("hidden_spikes"), 1), 0));
  EXPECT_TRUE(close(as_sent("dense2", 1), time_first(file.read_array("output_spikes"), 1), 0));

  const std::vector<float> hidden = simulator.voltages("dense1", 0).values;
  std::vector<float> neuron24(steps - 1);
  for (std::size_t t = 0; t < neuron24.size(); ++t) neuron24[t] = hidden[t * 25 + 24];
  std::vector<float> output = simulator.voltages("dense2", 0).values;
  output.pop_back();
  EXPECT_TRUE(close(neuron24, file.read_array("hidden24_voltage").values, 0));
  EXPECT_TRUE(close(output, file.read_array("output_voltage").values, 0));
}

SNN_ON_EACH_DEVICE(LoihiChip);

}  // namespace
}  // namespace snn::test::slayer_test
