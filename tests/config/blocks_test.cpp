// Blocks, repeats and parameters, against the plain layers that they stand for.
#include <fmt/format.h>

#include <string>
#include <vector>

#include "tests/config/support.hpp"

namespace snn::test::blocks_test {
namespace {

using Blocks = ConfigTest;

constexpr std::string_view input = "input: {shape: [2, 8, 8], steps: 4}\n";

constexpr std::string_view residual = R"(input: {shape: [2, 8, 8], steps: 4}
parameters: {width: 4, depth: 2}
blocks:
  unit:
    parameters: {channels: null, kernel: 3, padding: $kernel // 2, neuron: {model: lif}}
    layers:
      - {type: conv, channels: $channels, kernel: $kernel, padding: $padding, neuron: $neuron}
  res:
    parameters: {channels: $width, projections: 0}
    layers:
      - {block: unit, name: branch, channels: $channels}
      - {block: unit, name: skip, from: input, channels: $channels, kernel: 1, repeat: $projections}
      - {type: sum, from: [branch, skip]}
layers:
  - {block: unit, name: stem, channels: $width, neuron: {model: if}}
  - {block: res, repeat: $depth}
  - {block: res, name: wide, channels: 2 * $width, projections: 1, frozen: true}
  - {type: concat, from: [res2, wide, res2_1-branch]}
  - {type: dense, size: 3, repeat: 2}
)";

std::vector<std::string> names_of(const Config& config) {
  std::vector<std::string> names;
  names.reserve(config.network.layers.size());
  for (const LayerSpec& layer : config.network.layers) names.push_back(layer.name);
  return names;
}

TEST_F(Blocks, ExpandToPlainLayers) {
  const Config config = load(residual);
  expect_same(config, load(std::string(input) + R"(layers:
  - {<<: &unit {type: conv, channels: 4, kernel: 3, padding: 1, neuron: {model: lif}},
     name: stem, neuron: {model: if}}
  - {<<: *unit, name: res2_1-branch}
  - {type: sum, name: res2_1-sum3, from: [res2_1-branch, stem]}
  - {<<: *unit, name: res2_2-branch}
  - {type: sum, name: res2_2-sum3, from: [res2_2-branch, res2_1-sum3]}
  - {<<: *unit, name: wide-branch, channels: 8, frozen: true}
  - {<<: *unit, name: wide-skip_1, from: res2_2-sum3, channels: 8, kernel: 1, padding: 0,
     frozen: true}
  - {type: sum, name: wide-sum3, from: [wide-branch, wide-skip_1], frozen: true}
  - {type: concat, name: concat4, from: [res2_2-sum3, wide-sum3, res2_1-branch]}
  - {type: dense, name: dense5_1, size: 3}
  - {type: dense, name: dense5_2, size: 3}
)"));
  EXPECT_TRUE(config.warnings.empty());
  EXPECT_TRUE(has(config.network.layers[2].origin, "net.yaml:13"));
  expect_round_trip(config);
}

TEST_F(Blocks, AreChangedBySetBeforeTheyExpand) {
  const Config config = load(residual, {"parameters.depth=1", "parameters.width=6",
                                        "blocks.unit.parameters.kernel=5", "layers.4.repeat=null"});
  EXPECT_EQ(names_of(config),
            (std::vector<std::string>{"stem", "res2_1-branch", "res2_1-sum3", "wide-branch",
                                      "wide-skip_1", "wide-sum3", "concat4", "dense5"}));
  EXPECT_EQ(config.network.layers[3].size, 12);
  EXPECT_TRUE(config.network.layers[3].padding == (Extent{2, 2}));
  EXPECT_TRUE(load(residual, {"layers=[{type: dense, size: 2}]"}).warnings.empty());
}

TEST_F(Blocks, KeepTheirFeedbackToThemselves) {
  const Config config = load(std::string(input) + R"(blocks:
  loop:
    layers:
      - {type: feedback, name: before, from: top, shape: 4}
      - {type: concat, from: [input, before]}
      - {type: dense, name: top, size: 4}
layers: [{type: flatten}, {block: loop, repeat: 2}]
)");
  using Names = std::vector<std::string>;
  EXPECT_EQ(config.network.layers[4].from, Names{"loop2_2-top"});
  EXPECT_EQ(config.network.layers[5].from, (Names{"loop2_1-top", "loop2_2-before"}));
}

TEST_F(Blocks, HaveTheArithmeticOfPython) {
  const auto config = [](std::string_view expression) {
    return fmt::format("{}parameters: {{n: 7}}\nlayers: [{{type: dense, size: 1, bias: '{}'}}]",
                       input, expression);
  };
  for (const auto& [expression, value] : {std::pair{"1 + 2 * $n", 15.0},
                                          {"(1+2)*$n", 21},
                                          {"$n - 2 - 1", 4},
                                          {"$n / 2 / 2", 1.75},
                                          {"-$n // 2", -4},
                                          {"$n*-1e-1 * 0", 0},
                                          {" $n ", 7}}) {
    EXPECT_EQ(load(config(expression)).network.layers[0].bias, value) << expression;
  }
  for (const auto& [expression, message] : {std::pair{"2 x $n", "expected an operator"},
                                            {"$n ** 2", "expected a number or a $parameter"},
                                            {"($n", "expected \")\", found the end"},
                                            {"${n}", "the name of a parameter"},
                                            {"1 / ($n - 7)", "divides by 0"},
                                            {"1e308 * $n", "no finite number"},
                                            {"$n + $nn", "Did you mean \"n\"?"}}) {
    EXPECT_TRUE(has(error(config(expression)), message)) << expression;
  }
  EXPECT_TRUE(has(error(config(std::string(100000, '(') + "$n")), "fewer levels"));
}

TEST_F(Blocks, MistakesAreReportedWhereTheyWereWritten) {
  for (const auto& [set, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"parameters.width=4.5",
            "--set parameters.width=4.5: blocks.unit.layers[0].channels: expected a whole number"},
           {"parameters.widht=4", "nothing uses $widht\n  Did you mean \"width\"?"},
           {"blocks.unit.parameters.stride=2", "nothing uses $stride"},
           {"layers.0.chanels=4", "for block \"unit\"\n  Did you mean \"channels\"?"},
           {"layers.0.channels=null", "net.yaml:15:5: layers[0].channels: missing"},
           {"layers.1.block=rse", "unknown block \"rse\""},
           {"layers.1={type: res}", "Write {block: res}"},
           {"layers.1.from=[stem, input]", "A block reads one input"},
           {"layers.1.repeat=-1", "a whole number from 0 to 4096"},
           {"layers.1.name=stem", "of this list is named \"stem\""},
           {"layers.1.name=a/b", "a name of ASCII letters"},
           {"layers.3.repeat=2", "reads several others cannot be repeated"},
           {"blocks.res.layers.2.from.1=stem", "Choose from input, branch, skip."},
           {"blocks.res.layers.0={block: res}", "contains itself: res > res"},
           {"blocks.res.parameters={repeat: 1, a: $repeat + $a}", "a meaning of its own"},
           {"blocks.spare={layers: [{type: flatten}]}", "no layer uses the block"},
           {"layers=[{block: res, repeat: 0}]", "no layer is left"},
           {"parameters.depth=4096", "more than 4096 layers"}}) {
    EXPECT_TRUE(has(error(residual, {set}), message)) << set;
  }
  const Config spare = load(std::string(smallest_ranvier) + "blocks: {a: {layers: [{type: psp}]}}");
  ASSERT_EQ(spare.warnings.size(), 1U);
  EXPECT_TRUE(has(spare.warnings[0], "net.yaml:3: no layer uses the block \"a\""));
}

TEST_F(Blocks, CannotExpandWithoutEnd) {
  const std::string word(4000, 'w');
  std::string empty = fmt::format(
      "{}layers: [{{block: b5}}]\nblocks:\n  b0: {{layers: [{{type: psp, name: {}, repeat: "
      "0}}]}}\n",
      input, word);
  for (int i = 1; i <= 5; ++i)
    empty += fmt::format("  b{}: {{layers: [{{block: b{}, repeat: 4096}}]}}\n", i, i - 1);
  EXPECT_TRUE(has(error(empty), "expand to more than 64 MiB"));

  std::string doubling =
      fmt::format("{}layers: [{{type: psp, name: $p60}}]\nparameters:\n  p0: {}\n", input, word);
  for (int i = 1; i <= 60; ++i) doubling += fmt::format("  p{0}: [$p{1}, $p{1}]\n", i, i - 1);
  EXPECT_TRUE(has(error(doubling), "expand to more than 64 MiB"));
}

}  // namespace
}  // namespace snn::test::blocks_test
