// From the outputs of each step to counts, scores and a prediction.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/prediction.hpp"
#include "deploy/c/runtime/signals.hpp"

namespace snn::embedded {

/// In the order of the library's Decoding.
enum class Rule : std::uint8_t { sum, maximum, first_spike, values, softmax_sum, each_step };

struct OutputTotal {
  double count;
  double score;  ///< What the rule keeps.
  float latest;
};

/// The steps that the totals cover.
struct CountedSteps {
  Index all;
  Index in_region;
};

/// The rule is a template argument, so that a program has the code of its own rule alone.
template <Rule Own>
struct Decoder {
  Layout layout;
  Index region_first, region_end;  ///< In steps of the output.
  OutputTotal* totals;             ///< In the users' order.
  CountedSteps* steps;

  [[nodiscard]] int size() const { return layout.channels * layout.pixels; }

  template <class T>
  void add(Index step, const Signal<T>& output) const {
    const Row<T> row = output[0];
    const bool in_region = step >= region_first && step < region_end;
    ++steps->all;
    steps->in_region += in_region ? 1 : 0;
    for (int i = 0; i < size(); ++i) add_one(totals[i], row[layout.stored(i)], in_region);
    if (Own == Rule::softmax_sum && in_region) add_softmax();
  }

  void add_one(OutputTotal& total, float x, bool in_region) const {
    total.latest = x;
    if (x != 0) total.count += x;
    if (Own == Rule::maximum && (steps->all == 1 || x > total.score)) total.score = x;
    if (Own == Rule::first_spike && x > 0 && total.score == 0)
      total.score = 1 / static_cast<double>(steps->all);
    if (Own == Rule::values && in_region) total.score += x;
  }

  void add_softmax() const {
    float highest = totals[0].latest;
    for (int i = 1; i < size(); ++i) highest = max(highest, totals[i].latest);
    float sum = 0;
    for (int i = 0; i < size(); ++i) sum += expf(totals[i].latest - highest);
    for (int i = 0; i < size(); ++i) totals[i].score += expf(totals[i].latest - highest) / sum;
  }

  [[nodiscard]] double score(int i) const {
    if (Own == Rule::sum) return totals[i].count;
    if (Own == Rule::each_step) return totals[i].latest;
    const auto counted = static_cast<double>(steps->in_region);
    if (Own == Rule::values) return totals[i].score / counted;
    return Own == Rule::softmax_sum && counted > 0 ? totals[i].score / counted : totals[i].score;
  }

  /// The first of the best outputs; -1 if all tie, and for a regression.
  [[nodiscard]] int prediction() const {
    int best = 0;
    double lowest = score(0);
    for (int i = 0; i < size(); ++i) {
      if (Own == Rule::values || __builtin_isnan(score(i)) != 0) return -1;
      if (score(i) > score(best)) best = i;
      lowest = min(lowest, score(i));
    }
    return names_a_class(lowest, score(best), size()) ? best : -1;
  }
};

}  // namespace snn::embedded
