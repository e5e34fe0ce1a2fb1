// How well a classifier did on labelled samples.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

namespace snn {

/// After how many steps to look at the predictions: up to 20 round numbers that are multiples of
/// `factor`, and `steps` last.
std::vector<std::int64_t> marks_within(std::int64_t steps, int factor);

class Scores {
 public:
  explicit Scores(std::size_t marks) : correct_at_(marks) {}

  /// The predictions at the first marks, and at the sample's end, which holds from then on.
  void add(int label, std::span<const int> predictions);

  [[nodiscard]] std::int64_t samples() const { return samples_; }
  [[nodiscard]] std::int64_t correct() const { return correct_at_.back(); }
  [[nodiscard]] std::int64_t unanswered() const { return unanswered_; }
  [[nodiscard]] const std::vector<std::int64_t>& correct_at_marks() const { return correct_at_; }
  /// Samples by label and prediction, without the zeros.
  [[nodiscard]] const std::map<std::pair<int, int>, std::int64_t>& pairs() const { return pairs_; }

 private:
  std::int64_t samples_ = 0;
  std::int64_t unanswered_ = 0;
  std::vector<std::int64_t> correct_at_;
  std::map<std::pair<int, int>, std::int64_t> pairs_;
};

}  // namespace snn
