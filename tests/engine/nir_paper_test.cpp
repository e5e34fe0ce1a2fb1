// The graphs of the NIR paper, against what its platforms recorded.
#include <gmock/gmock.h>

#include <fstream>

#include "datasets/pipeline/frames.hpp"
#include "snn/exchange.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"
#include "tests/support/play.hpp"

namespace snn::test::nir_paper_test {
namespace {

using testing::ElementsAre;
using Values = std::vector<float>;

Model graph(const std::string& name, const ImportOptions& options = {}) {
  return import_model(data_dir() / name, options).model;
}

/// Of input, voltage and spike.
Values column(const std::string& name, int wanted) {
  std::ifstream file(data_dir() / "nir/lif" / name);
  Values values;
  for (std::string line; std::getline(file, line);) {
    std::size_t start = 0;
    for (int i = 0; i < wanted; ++i) start = line.find(',', start) + 1;
    values.push_back(static_cast<float>(std::strtod(&line[start], nullptr)));
  }
  return values;
}

Values braille(const std::string& name, int neurons) {
  return FrameFeed(data_dir() / "nir/braille" / (name + ".npy"), {neurons}).take(256).values;
}

/// From [300 steps, 10 digits, neurons].
std::vector<Values> digits(const std::string& name, int neurons) {
  FrameFeed feed(NpzFile(InputFile(data_dir() / "nir/cnn" / name)).open(0), {10 * neurons});
  std::vector<Values> result(10);
  for (int t = 0; t < 300; ++t) {
    const Values step = feed.take(1).values;
    for (std::ptrdiff_t d = 0; d < 10; ++d)
      result[d].insert(result[d].end(), step.begin() + d * neurons,
                       step.begin() + (d + 1) * neurons);
  }
  return result;
}

using NirPaper = OnEachDevice;

TEST_P(NirPaper, Lif) {
  SNN_REQUIRE_DATA("nir");
  for (const char* name : {"nir/lif/lif_norse.nir", "derived/lif_rewritten_v1.0.7.nir"}) {
    const Simulator simulator =
        play(graph(name, {.dt_ms = 0.1}), column("lif_norse.csv", 0), GetParam());
    EXPECT_THAT(nonzero(simulator.output(0)), ElementsAre(460, 510, 710, 760));
    EXPECT_EQ(simulator.output(0).values, column("lif_exact.csv", 2));
    Values voltages = simulator.voltages("1", 0).values;
    for (const int step : nonzero(simulator.output(0))) voltages[step] = 0;
    EXPECT_TRUE(close(voltages, column("lif_norse.csv", 1), 2e-6));
  }
}

TEST_P(NirPaper, Cnn) {
  SNN_REQUIRE_DATA("nir");
  const std::vector<Values> inputs = digits("cnn_numbers.npz", 2 * 34 * 34);
  const std::vector<Values> expected = digits("Norse_activity.npz", 16 * 16 * 16);
  const Model model = graph("nir/cnn/cnn_sinabs.nir");
  for (int digit = 0; digit < 10; ++digit) {
    const Simulator simulator = play(model, inputs[digit], GetParam());
    EXPECT_TRUE(close(simulator.spikes("1", 0).values, expected[digit], 0)) << digit;
    EXPECT_EQ(simulator.prediction(0), digit);
  }
  for (const char* name : {"derived/cnn_rewritten_gzip.nir", "derived/cnn_rewritten_v1.0.7.nir"})
    EXPECT_EQ(graph(name).parameters, model.parameters);
}

TEST_P(NirPaper, Braille) {
  SNN_REQUIRE_DATA("nir");
  const auto expect = [&](const std::string& name, Reset reset, const std::string& reference,
                          int neurons) {
    const Model model = graph(name + ".nir", {.dt_ms = 0.1, .reset = reset});
    const Simulator simulator = play(model, braille("test_sample0_input", 12), GetParam());
    EXPECT_TRUE(close(simulator.spikes(layer_name(model.network, 0), 0).values,
                      braille(reference, neurons), 0))
        << name << " " << reference;
  };
  expect("derived/braille_rewritten_v1.0.7", Reset::value, "snntorch_activity_noDelay_bias_zero",
         38);
  for (const std::string form : {"", "_subgraph"}) {
    const std::string subtracting = "nir/braille/braille_noDelay_noBias_subtract" + form;
    expect("nir/braille/braille_noDelay_bias_zero" + form, Reset::value,
           "snntorch_activity_noDelay_bias_zero", 38);
    expect(subtracting, Reset::value, "norse_activity_noDelay_noBias_subtract", 40);
    expect(subtracting, Reset::snntorch, "snntorch_activity_noDelay_noBias_subtract", 40);
  }
}

TEST_P(NirPaper, UntidyGraphsPlayOrNameTheirFault) {
  SNN_REQUIRE_DATA("nir");
  const Simulator rockpool = play(graph("nir/lif/lif_rockpool.nir", {.dt_ms = 0.1}),
                                  column("lif_norse.csv", 0), GetParam());
  EXPECT_EQ(nonzero(rockpool.output(0)).size(), 4);
  // 1.2 (1 - 0.9^n) passes 1 at n = 18.
  const Simulator two =
      play(graph("nir/lif/two_lif_neurons.nir", {.dt_ms = 1}), Values(40), GetParam());
  EXPECT_THAT(nonzero(two.spikes("lif1", 0)), ElementsAre(17, 35));
  const Simulator early =
      play(graph("nir/versions/lif_early_v0.1.1.nir", {.dt_ms = 0.1}), Values(3000, 1), GetParam());
  EXPECT_EQ(nonzero(early.output(0)).size(), 1000);
  const Simulator cycle = play(graph("nir/versions/feedback_graph_v1.0.7dev.nir", {.dt_ms = 1}),
                               Values(300), GetParam());
  EXPECT_GT(nonzero(cycle.spikes("state", 0)).size(), 100);
  EXPECT_THAT(
      input_error([] { graph("nir/versions/braille_no_io_nodes_v0.2.0.nir"); }),
      testing::HasSubstr(R"("lif1" (CubaLIF): it takes 16 values, but "lif1r" sends it 63)"));
}

SNN_ON_EACH_DEVICE(NirPaper);

}  // namespace
}  // namespace snn::test::nir_paper_test
