#include "sim/evaluation/scores.hpp"

#include <algorithm>

#include "snn/classifier.hpp"

namespace snn {
namespace {

/// The first of 1, 2, 5, 10, 20, 50 ... that is at least `least`.
std::int64_t round_number(std::int64_t least) {
  for (std::int64_t power = 1;; power *= 10) {
    for (const std::int64_t digit : {1, 2, 5}) {
      if (digit * power >= least) return digit * power;
    }
  }
}

}  // namespace

std::vector<std::int64_t> marks_within(std::int64_t steps, int factor) {
  const std::int64_t most = 20 * std::int64_t{factor};
  const std::int64_t stride = factor * round_number((steps + most - 1) / most);
  std::vector<std::int64_t> marks;
  for (std::int64_t mark = stride; mark < steps; mark += stride) marks.push_back(mark);
  marks.push_back(steps);
  return marks;
}

void Scores::add(int label, std::span<const int> predictions) {
  ++samples_;
  unanswered_ += predictions.back() == no_prediction ? 1 : 0;
  ++pairs_[{label, predictions.back()}];
  for (std::size_t i = 0; i < correct_at_.size(); ++i) {
    correct_at_[i] += predictions[std::min(i, predictions.size() - 1)] == label ? 1 : 0;
  }
}

}  // namespace snn
