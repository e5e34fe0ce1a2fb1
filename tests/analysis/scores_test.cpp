#include "sim/evaluation/scores.hpp"

#include <gmock/gmock.h>

namespace snn {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(Marks, AreRoundAndEndWithTheSample) {
  EXPECT_THAT(marks_within(1, 1), ElementsAre(1));
  EXPECT_THAT(marks_within(43, 1), ElementsAre(5, 10, 15, 20, 25, 30, 35, 40, 43));
  EXPECT_THAT(marks_within(10, 3), ElementsAre(3, 6, 9, 10));
  EXPECT_EQ(marks_within(2000, 1).size(), 20);
}

TEST(Scores, HoldTheLastPredictionOfAShortSample) {
  Scores scores(3);
  scores.add(2, std::vector{0, 2, 2});
  scores.add(1, std::vector{1, 1, 0});
  scores.add(1, std::vector{0, 1});
  EXPECT_THAT(scores.correct_at_marks(), ElementsAre(1, 3, 2));
  EXPECT_EQ(scores.correct(), 2);
  EXPECT_EQ(scores.samples(), 3);
  EXPECT_THAT(scores.pairs(),
              ElementsAre(Pair(Pair(1, 0), 1), Pair(Pair(1, 1), 1), Pair(Pair(2, 2), 1)));
}

}  // namespace
}  // namespace snn
