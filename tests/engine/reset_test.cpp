// The resets of the model `nir`, against traces worked out by hand. CellGradients has their
// adjoints.
#include <gmock/gmock.h>

#include "tests/engine/harness.hpp"
#include "tests/support/play.hpp"

namespace snn::test::reset_test {
namespace {

using testing::ElementsAre;

using NirReset = OnEachDevice;

TEST_P(NirReset, ADelayedOneSubtractsAfterTheLeakForEachSpike) {
  for (const LayerType type : {LayerType::dense, LayerType::recurrent}) {
    Model model{{{.shape = {1}, .steps = 6},
                 {"nir", {{"voltage_decay", 0.5}}, {{"reset", "delayed"}}},
                 {{.type = type, .name = "n", .size = 1}}},
                {{"n/weight", {{1, 1}, {1}}}}};
    if (type == LayerType::recurrent) model.parameters["n/recurrent_weight"] = {{1, 1}, {0}};
    // v = v / 2 + x - [the step before fired].
    const Simulator simulator = play(model, {6, 0, 0, 1, 0.75, 0}, GetParam());
    EXPECT_THAT(simulator.voltages("n", 0).values, ElementsAre(6, 2, 0, 1, 1.25, -0.375));
    EXPECT_THAT(nonzero(simulator.output(0)), ElementsAre(0, 1, 4));
  }
}

SNN_ON_EACH_DEVICE(NirReset);

}  // namespace
}  // namespace snn::test::reset_test
