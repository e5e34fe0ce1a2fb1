// max_pool, by hand. tests/installed/test_torch.py compares it with PyTorch's.
#include <gmock/gmock.h>

#include <cmath>

#include "snn/simulator.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/files.hpp"

namespace snn::test::max_pool_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

NetworkSpec pooling(Shape input, Extent kernel, Extent stride, Extent padding = {0, 0}) {
  return {{.shape = input, .steps = 1},
          {},
          {{.type = LayerType::max_pool, .kernel = kernel, .stride = stride, .padding = padding}}};
}

TEST(MaxPoolShapes, DropAWindowThatHangsOverTheEdge) {
  EXPECT_EQ(summarize(pooling({8, 6, 7}, {2, 2}, {2, 2})).back().shape, (Shape{8, 3, 3}));
  EXPECT_EQ(summarize(pooling({3, 32, 32}, {3, 3}, {2, 2}, {1, 1})).back().shape,
            (Shape{3, 16, 16}));
  EXPECT_THAT(input_error([] { summarize(pooling({1, 8, 8}, {2, 2}, {2, 2}, {2, 2})); }),
              HasSubstr("less padding"));
  NetworkSpec gapped = pooling({1, 2, 2}, {2, 2}, {2, 2}, {1, 1});
  gapped.layers[0].dilation = {3, 3};
  EXPECT_THAT(input_error([&] { summarize(gapped); }), HasSubstr("too little of its input"));
}

using MaxPooling = OnEachBackend;

TEST_P(MaxPooling, SendsEachGradientToTheFirstLargestInput) {
  Rig rig(pooling({2, 1, 4}, {1, 3}, {1, 1}, {0, 1}), {}, backend);
  // Padding never wins, although the second channel is negative.
  const Array output = rig.forward({{1, 8, 1}, {1, 5, 5, 2, -3, -4, -2, -6}});
  EXPECT_THAT(output.values, ElementsAre(5, 5, 5, 5, -3, -2, -2, -2));
  const Array d_input = rig.backward({{1, 8, 1}, {1, 2, 4, 8, 1, 2, 4, 8}});
  EXPECT_THAT(d_input.values, ElementsAre(0, 7, 8, 0, 1, 0, 14, 0));
}

TEST_P(MaxPooling, PassesNanOn) {
  Rig rig(pooling({1, 1, 3}, {1, 3}, {1, 1}), {}, backend);
  EXPECT_THAT(rig.forward({{1, 3, 1}, {1, NAN, 2}}).values, ElementsAre(testing::IsNan()));
}

TEST_P(MaxPooling, FiresWhereAnyInputOfTheWindowDoes) {
  const Sample sample{.input = {{0, 0}, {0, 1}, {0, 11}}, .label = 0};
  Bench bench(pooling({1, 2, 6}, {2, 2}, {2, 2}), {}, {}, {sample}, backend);
  bench.run(false);
  EXPECT_EQ(bench.network().graph()[bench.network().graph().output].type, DType::bits);
  EXPECT_THAT(bench.output(), ElementsAre(1, 0, 1));
}

SNN_ON_EACH_BACKEND(MaxPooling);

}  // namespace
}  // namespace snn::test::max_pool_test
