#include "train/class_weights.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "io/settings/checks.hpp"
#include "layers/lower.hpp"
#include "snn/classifier.hpp"
#include "snn/error.hpp"
#include "train/sequences.hpp"

namespace snn {
namespace {

[[noreturn]] void refuse_weights(const std::string& problem) {
  throw InputError("training.loss.class_weights " + problem);
}

/// As scikit-learn's. A class without training samples gets the weight of an average sample.
std::vector<double> balanced_weights(const std::vector<double>& counts) {
  const double samples = std::reduce(counts.begin(), counts.end());
  const auto present = static_cast<double>(std::ssize(counts) - std::ranges::count(counts, 0.0));
  std::vector<double> weights(counts.size());
  std::ranges::transform(counts, weights.begin(),
                         [&](double count) { return count > 0 ? samples / present / count : 1; });
  return weights;
}

/// A class without a name goes by its label.
std::vector<double> named_weights(const ClassWeights& given, std::vector<std::string> classes,
                                  std::size_t outputs) {
  constexpr std::size_t max_listed = 20;
  if (given.names.size() != given.weights.size()) {
    refuse_weights(fmt::format("has {} names and {} weights.\n  Give a weight for each name.",
                               given.names.size(), given.weights.size()));
  }
  while (classes.size() < outputs) classes.push_back(std::to_string(classes.size()));
  classes.resize(outputs);
  std::vector<double> weights(outputs, 1);
  for (std::size_t i = 0; i < given.names.size(); ++i) {
    const auto found = std::ranges::find(classes, given.names[i]);
    if (found == classes.end()) {
      classes.resize(std::min(outputs, max_listed));
      refuse_weights(fmt::format("names the class \"{}\", which the data lacks.\n  It has {}{}.",
                                 given.names[i], fmt::join(classes, ", "),
                                 outputs > max_listed ? " and more" : ""));
    }
    weights[found - classes.begin()] = given.weights[i];
  }
  return weights;
}

std::vector<double> weights_by_label(const ClassWeights& given, const Dataset& data,
                                     const std::vector<double>& counts) {
  if (given.balanced && !(given.weights.empty() && given.names.empty()))
    refuse_weights("is balanced, and has weights too.\n  Keep one of the two.");
  if (given.balanced) return balanced_weights(counts);
  if (!given.names.empty()) return named_weights(given, data.classes, counts.size());
  if (given.weights.size() != counts.size()) {
    refuse_weights(fmt::format(
        "is a list of {}, and the network has {} outputs.\n  Give a weight for each output, or "
        "name the classes, as in {{cat: 2}}.",
        given.weights.size(), counts.size()));
  }
  return given.weights;
}

}  // namespace

Config with_class_weights(Config config, const Dataset& data) {
  ClassWeights& given = config.training.loss.class_weights;
  if (given == ClassWeights{}) return config;
  check_settings(config);
  const Graph graph = lower(config.network);
  const LossSpec& loss = config.training.loss;
  const bool by_step = decoding_of(loss) == Decoding::each_step;
  std::vector<double> counts(graph[graph.output].shape.size());
  for (const Sample& sample : data.train) {
    for (const int label :
         by_step ? scored_labels(sample, loss, graph) : std::vector{sample.label}) {
      if (label >= 0 && label < std::ssize(counts)) ++counts[label];
    }
  }
  std::vector<double> weights = weights_by_label(given, data, counts);
  const double samples = std::reduce(counts.begin(), counts.end());
  if (samples > 0) {  // Otherwise Targets refuses the first sample by name.
    const double total = std::inner_product(counts.begin(), counts.end(), weights.begin(), 0.0);
    if (total == 0) refuse_weights("gives every training sample the weight 0.");
    for (double& weight : weights) weight *= samples / total;
  }
  given = {.weights = weights};
  return config;
}

}  // namespace snn
