// The C export against the simulator, spike by spike. Each export holds many networks side by side,
// because compiling takes longer than playing.
#include <array>

#include "neurons/catalog.hpp"
#include "snn/fit.hpp"
#include "snn/simulator.hpp"
#include "tests/embedded/support.hpp"

namespace snn::test::networks_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// The neuron and the scale of weights with which a layer fires.
std::string lively(std::string_view model) {
  const double threshold = default_dynamics(model).threshold_input;
  return fmt::format("neuron: {{model: {}}}, weight_scale: {}", model,
                     threshold > 0 ? 4 * threshold : 2);
}

/// The layers of a config, as chains that start at the input and are joined at the end.
class Chains {
 public:
  explicit Chains(std::string input) : text_("input: " + std::move(input) + "\nlayers:\n") {}

  void start() { last_ = "input"; }
  /// `from` names further layers that it reads.
  void add(const std::string& keys, const std::string& from = "") {
    const std::string name = fmt::format("n{}", ++count_);
    text_ += fmt::format("  - {{name: {}, from: [{}{}], {}}}\n", name, last_, from, keys);
    last_ = name;
  }
  void end() {
    add("type: flatten");
    ends_ += (ends_.empty() ? "" : ", ") + last_;
  }
  [[nodiscard]] const std::string& last() const { return last_; }
  [[nodiscard]] std::string yaml() const {
    return text_ + fmt::format("  - {{type: concat, from: [{}]}}\n", ends_);
  }

 private:
  std::string text_, last_, ends_;
  int count_ = 0;
};

class RandomChains {
 public:
  RandomChains(std::uint64_t seed, bool integer) : random_(seed, Purpose::shuffle) {
    for (const NeuronModel& model : neuron_models()) {
      const Dynamics dynamics = default_dynamics(model.name);
      if (dynamics.fires() && dynamics.integer == integer && !dynamics.mixing &&
          model.name != "brf")
        models_.push_back(model.name);
    }
    for (int chain = 0; chain < 8; ++chain) {
      chains.start();
      add_spatial(pick(5));
      add_spatial(1 + pick(4));
      add_dense();
      chains.end();
    }
  }

  Chains chains{"{shape: [2, 6, 7], steps: 30}"};

 private:
  int pick(int count) { return static_cast<int>(random_.bits(draws_++) % count); }
  std::string_view model() { return models_[pick(static_cast<int>(models_.size()))]; }

  std::string weighted() {
    constexpr std::array extras{"",
                                ", delay: {max_ms: 4}",
                                ", bias: 0.1",
                                ", norm: mean",
                                ", weight_bits: 4",
                                ", weight_norm: true",
                                ", norm: batch",
                                ", norm: batch, weight_bits: 6"};
    const std::string_view name = model();
    return lively(name) + extras.at(pick(default_dynamics(name).quantized() ? 6 : 8));
  }

  void add_spatial(int kind) {
    const int channels = 2 + 2 * pick(5);
    const int groups = 1 + pick(2);
    const int stride = 1 + pick(2);
    const int dilation = 1 + pick(2);
    if (kind == 0) {
      chains.add(fmt::format(
          "type: conv_transpose, channels: {}, kernel: [2, 3], stride: {}, groups: {}, {}",
          channels, stride, groups, weighted()));
      return;
    }
    chains.add(
        fmt::format("type: conv, channels: {}, kernel: 3, stride: {}, padding: [2, {}], dilation: "
                    "[{}, 1], groups: {}, {}",
                    channels, stride, stride, dilation, groups, weighted()));
    if (kind == 1) chains.add("type: max_pool, kernel: 3, stride: 2, padding: 1");
    if (kind == 2) chains.add(fmt::format("type: pool, kernel: 2, neuron: {{model: {}}}", model()));
    if (kind == 3) add_residual(channels);
  }

  void add_residual(int channels) {
    constexpr std::array functions{"and", "iand", "add"};
    const std::string shortcut = chains.last();
    chains.add(fmt::format("type: conv, channels: {0}, kernel: 3, padding: 1, groups: {0}, {1}",
                           channels, weighted()));
    chains.add(fmt::format("type: sew, function: {}", functions.at(pick(3))), ", " + shortcut);
  }

  void add_dense() {
    const int size = 5 + pick(40);
    const int kind = pick(4);
    const std::string type = kind % 2 == 0 ? "dense" : "recurrent";
    chains.add(
        fmt::format("type: {}, size: {}, {}", type, size,
                    kind < 2 ? weighted() : lively(model()) + ", synaptic_delay: {max_ms: 5}"));
  }

  Random random_;
  std::vector<std::string_view> models_;
  std::uint64_t draws_ = 0;
};

class Networks : public ExportTest {
 protected:
  /// Integer layers must agree exactly, and others on 99% of their spikes. At least `lively_share`
  /// of the layers must have fired.
  void expect_agreement(const Model& model, double lively_share = 1) const {
    const ExportReport report =
        export_verified(model, at("net"), {.target = Target::c}, Device("cpu"));
    ASSERT_TRUE(report.replayed);
    double fired = 0;
    for (const Agreement& row : report.layers) {
      EXPECT_GE(row.share(), is_integer(model) ? 1 : 0.99) << row.layer;
      EXPECT_TRUE(row.spikes > 0 || lively_share < 1) << row.layer << " is silent";
      fired += row.spikes > 0 ? 1 : 0;
    }
    EXPECT_GE(fired / static_cast<double>(report.layers.size()), lively_share);
  }
};

TEST_F(Networks, EveryNeuronModelAgreesInDenseAndRecurrentLayers) {
  for (const bool integer : {true, false}) {
    Chains chains("{shape: 37, steps: 120}");
    for (const NeuronModel& model : neuron_models()) {
      const Dynamics dynamics = default_dynamics(model.name);
      if (dynamics.integer != integer) continue;
      for (const std::string type : {"dense", "recurrent"}) {
        if (type == "recurrent" && (!dynamics.fires() || dynamics.mixing)) continue;
        chains.start();
        chains.add(fmt::format("type: {}, size: 35, {}", type, lively(model.name)));
        chains.end();
      }
    }
    SCOPED_TRACE(chains.yaml());
    expect_agreement(model_from(chains.yaml()));
  }
}

TEST_F(Networks, RandomOnesAgree) {
  const char* wanted = std::getenv("SNN_RANDOM_EXPORTS");
  for (int seed = 0; seed < (wanted != nullptr ? std::stoi(wanted) : 2); ++seed) {
    const std::string yaml = RandomChains(seed, seed % 2 == 0).chains.yaml();
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, yaml));
    expect_agreement(model_from(yaml, seed), 0.6);
  }
}

TEST_F(Networks, TheOtherLayersAgree) {
  expect_agreement(model_from(R"(
input: {shape: [2, 6, 8], steps: 50, bins: sum}
neuron: {model: lif, threshold: [0.5, 1.5], tau_voltage_ms: [5, 30]}
layers:
  - {type: input, name: in, weight: 1.5, bias: 0.1, neuron: {model: cuba, graded_spike: true}}
  - {type: max_pool, kernel: 2}
  - {type: unpool, kernel: 2, weight: 0.3}
  - {type: filter_bank, filters: 2, length_ms: 5}
  - {type: neurons, name: filtered, norm: batch}
  - {type: avg_pool, kernel: [3, 2]}
  - {type: reshape, shape: [4, 4, 2]}
  - {type: global_pool, name: means}
  - {type: feedback, name: back, from: late, shape: 4}
  - {type: psp, from: filtered}
  - {type: dense, size: 4, name: smooth, weight_scale: 20, neuron: {model: srm}}
  - {type: average, size: 4, from: filtered, name: groups}
  - {type: sum, from: [means, back, smooth, groups]}
  - {type: kwta, size: 12, winners: 3, weight_scale: 3}
  - {type: dense, size: 4, name: late, weight_scale: 4, neuron: {model: nir, per_neuron: true, learn_decays: true}}
  - {type: delay, delay: {max_ms: 4}}
)"));
}

TEST_F(Networks, DecimationAndWholeSamplesAgree) {
  // Neither factor divides the steps, and the shortcuts cross both layers of psn neurons.
  expect_agreement(model_from(R"(
input: {shape: 20, steps: 31}
neuron: {model: lif}
layers:
  - {type: decimate, factor: 2}
  - {type: dense, size: 9, name: first, weight_scale: 4, neuron: {model: cuba}}
  - {type: dense, size: 9, name: whole, weight_scale: 12, neuron: {model: psn}}
  - {type: sum, from: [first, whole]}
  - {type: dense, size: 9, name: masked, weight_scale: 12, neuron: {model: psn, window: 3, mask: 0.5}}
  - {type: concat, from: [masked, first]}
  - {type: decimate, factor: 3}
  - {type: recurrent, size: 6, weight_scale: 6}
)"));
}

TEST_F(Networks, SparseWeightsAreStoredSparsely) {
  Model model = model_from(R"(
input: {shape: [3, 10, 10], steps: 30}
layers:
  - {type: conv, name: conv, channels: 40, kernel: 3, stride: 3, weight_scale: 12, neuron: {model: lif}}
  - {type: dense, name: wide, size: 300, weight_scale: 20, neuron: {model: cuba}}
  - {type: dense, name: out, size: 10, weight_scale: 8, neuron: {model: lif}}
)");
  const SourceMemory dense = source_memory(model);
  std::uint64_t draw = 0;
  for (auto& [name, array] : model.parameters) {
    for (float& w : array.values) w = Random(0, Purpose::split).uniform(draw++) < 0.1F ? w : 0;
  }
  const SourceMemory sparse = source_memory(model);
  EXPECT_EQ(dense.parts[1].weights, "float");
  EXPECT_EQ(dense.parts[2].weights, "int8");
  EXPECT_EQ(sparse.parts[1].weights, "sparse float");
  EXPECT_EQ(sparse.parts[2].weights, "sparse int8");
  EXPECT_NEAR(dense.parts[2].constant_bytes, 360 * 300, 300);
  // A byte for each weight, two for its column, and two for each row.
  EXPECT_NEAR(sparse.parts[2].constant_bytes, 3 * 36 * 300 + 2 * 360, 1500);
  expect_agreement(model);
}

TEST_F(Networks, AllObstaclesAreNamedInOneMessage) {
  const Model model = model_from(R"(
input: {shape: [6, 2, 2], steps: 4, hot_pixel_hz: 100}
neuron: {model: lif}
layers:
  - {type: attention, name: one, heads: 1}
  - {type: conv, channels: 3, kernel: 1}
  - {type: attention, name: two, heads: 1}
)");
  EXPECT_THAT(input_error([&] { export_model(model, at("net"), {.target = Target::c}); }),
              AllOf(HasSubstr("layer \"one\": the C export has no attention"),
                    HasSubstr("layer \"two\""), HasSubstr("--hot-pixel-hz 0")));
  EXPECT_FALSE(std::filesystem::exists(at("net")));
  EXPECT_EQ(export_prospect(model, Target::c).obstacles.size(), 3);
}

}  // namespace
}  // namespace snn::test::networks_test
