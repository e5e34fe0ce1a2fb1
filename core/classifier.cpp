#include "snn/classifier.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/prediction.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

Index row_length(const Array& array) {
  const Index rows = array.shape.empty() ? 0 : array.shape.front();
  if (rows < 1 || array.values.empty() || std::ssize(array.values) % rows != 0) {
    throw InputError("an array of outputs or rates needs one or more rows of equal length.");
  }
  return std::ssize(array.values) / rows;
}

}  // namespace

Array mean_rates(const Array& output, int window) {
  const Index classes = row_length(output);
  const Index steps = output.shape.front();
  const Index length = window > 0 ? window : steps;
  Array result{{window > 0 ? steps : 1, classes}, {}};
  std::vector<double> sums(classes);
  for (Index t = 0; t < steps; ++t) {
    for (Index n = 0; n < classes; ++n) {
      sums[n] += output.values[t * classes + n];
      if (t >= length) sums[n] -= output.values[(t - length) * classes + n];
      if (window > 0 || t == steps - 1) {
        result.values.push_back(static_cast<float>(sums[n] / static_cast<double>(length)));
      }
    }
  }
  return result;
}

Array class_confidences(const Array& rates, Confidence confidence) {
  const Index classes = row_length(rates);
  Array result = rates;
  for (Index r = 0; r < rates.shape.front(); ++r) {
    const std::span<float> row(result.values.data() + r * classes, classes);
    const float highest = std::ranges::max(row);
    const bool softmax = confidence == Confidence::softmax;
    for (float& x : row) x = softmax ? std::exp(x - highest) : x;
    const float total = std::accumulate(row.begin(), row.end(), softmax ? 0.0F : 1e-6F);
    for (float& x : row) x /= total;
  }
  return result;
}

int predicted_class(std::span<const double> scores) {
  if (scores.empty() || std::ranges::any_of(scores, [](double x) { return std::isnan(x); })) {
    return no_prediction;
  }
  const auto best = std::ranges::max_element(scores);
  return names_a_class(std::ranges::min(scores), *best, static_cast<int>(scores.size()))
             ? static_cast<int>(best - scores.begin())
             : no_prediction;
}

std::vector<int> predicted_classes(const Array& rates) {
  const Index classes = row_length(rates);
  std::vector<int> result;
  for (auto row = rates.values.begin(); row != rates.values.end(); row += classes) {
    result.push_back(predicted_class(std::vector<double>(row, row + classes)));
  }
  return result;
}

}  // namespace snn
