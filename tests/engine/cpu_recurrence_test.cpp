// The CPU's kernel for all steps of a recurrent layer, against the same layer step by step. Both
// must round alike, whatever the weights.
#include <algorithm>

#include "cpu/backend.hpp"
#include "cpu/kernels.hpp"
#include "tests/engine/rig.hpp"

namespace snn::test::cpu_recurrence_test {
namespace {

// The sizes lie around whole registers, words and segments, and the chunks end within a stretch.
TEST(CpuRecurrence, FiresAsStepByStep) {
  constexpr int batch = 2;
  constexpr int steps = 21;
  for (const std::string_view instruction_set : cpu::instruction_sets()) {
    const std::shared_ptr<Backend> backend = cpu::open(instruction_set);
    for (const auto& [model, drive] : {std::pair{"cuba_lif", 20.0F},
                                       {"se_adlif", 20.0F},
                                       {"brf", 500.0F},
                                       {"srm", 5.0F},
                                       {"loihi", 5.0F}}) {
      for (const auto& [size, chunk] : {std::pair{3, 0},
                                        {37, 0},
                                        {37, 11},
                                        {64, 0},
                                        {99, 11},
                                        {cpu::max_recurrent_neurons, 0}}) {
        SCOPED_TRACE(testing::Message()
                     << instruction_set << ", " << model << ", " << size << ", " << chunk);
        const NetworkSpec spec{
            {.shape = {20}, .steps = steps},
            {model},
            {{.type = LayerType::recurrent, .size = size, .recurrent_weight_scale = 1}}};
        GraphOptions options{.batch = batch, .rate_penalty = {100}, .optimize = false};
        Rig plain(spec, options, backend);
        options.optimize = true;
        options.chunk = chunk;
        options.whole_input = chunk > 0;
        Rig fused(spec, options, backend);

        Dice dice(size);
        const Array x = random_array(dice, {batch, 20, steps}, -drive, drive);
        const Array y = plain.forward(x);
        ASSERT_GT(std::ranges::max(y.values), 0);
        ASSERT_EQ(fused.forward(x).values, y.values);
        const Array d = random_array(dice, y.shape, -0.5, 1);
        EXPECT_TRUE(close(fused.backward(d).values, plain.backward(d).values, 1e-4));
        const Parameters gradients = fused.gradients();
        for (const auto& [name, expected] : plain.gradients())
          EXPECT_TRUE(close(gradients.at(name).values, expected.values, 1e-4)) << name;
      }
    }
  }
}

}  // namespace
}  // namespace snn::test::cpu_recurrence_test
