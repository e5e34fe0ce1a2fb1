#include "train/class_match.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/spec.hpp"
#include "core/text.hpp"
#include "layers/basic_layer.hpp"
#include "layers/sources.hpp"
#include "snn/simulator.hpp"

namespace snn {
namespace {

/// Outputs beyond the last class get names that no class can have.
std::vector<std::string> output_names(const Model& model) {
  std::vector<std::string> names = model.classes;
  names.resize(summarize(model.network).back().shape.size());
  for (std::size_t i = model.classes.size(); i < names.size(); ++i)
    names[i] = model.classes.empty() ? std::to_string(i) : fmt::format("(output {})", i);
  return names;
}

std::string short_list(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 12;
  if (names.empty()) return "none";
  if (names.size() <= shown) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.begin(), names.begin() + shown, ", "),
                     names.size() - shown);
}

double root_mean_square(const std::vector<float>& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                   static_cast<double>(values.size()));
}

}  // namespace

ClassMatch::ClassMatch(const Model& own, const Model& source)
    : own_(output_names(own)), source_(output_names(source)) {
  // Names that are not numbers say nothing about the outputs of a side that has no names.
  const auto has_digits_only = [](const std::string& name) {
    return name.find_first_not_of("0123456789") == std::string::npos;
  };
  if (own.classes.empty() != source.classes.empty() && own_.size() == source_.size() &&
      std::ranges::none_of(own.classes.empty() ? source_ : own_, has_digits_only)) {
    source_ = own_;
  }
  std::map<std::string, int> exact;
  std::map<std::string, int> any_case;
  for (int i = 0; i < std::ssize(source_); ++i) {
    exact.emplace(source_[i], i);
    if (std::ranges::count(own_, source_[i]) == 0)
      any_case.emplace(normal_form(source_[i], true), i);
  }
  for (const std::string& name : own_) {
    const auto similar = any_case.find(normal_form(name, true));
    sources_.push_back(exact.contains(name)        ? exact.at(name)
                       : similar != any_case.end() ? similar->second
                                                   : -1);
  }
}

bool ClassMatch::keeps_order() const {
  const std::size_t common = min(own_.size(), source_.size());
  return std::equal(own_.begin(), own_.begin() + static_cast<Index>(common), source_.begin());
}

bool ClassMatch::is_identity() const { return own_ == source_; }

bool ClassMatch::shares_any() const { return std::ranges::max(sources_) >= 0; }

std::optional<Array> ClassMatch::merge(const std::string& kind, Array fresh,
                                       const Array& offered) const {
  const bool square = kind == "recurrent_weight";  // [to, from]
  if (kind == "kernel" || kind.starts_with("time_") || fresh.shape.empty() ||
      fresh.shape.size() != offered.shape.size())
    return std::nullopt;
  const Index block = fresh.shape[0] / std::ssize(own_);
  if (fresh.shape[0] != block * std::ssize(own_) ||
      offered.shape[0] != block * std::ssize(source_) ||
      (!square &&
       !std::equal(fresh.shape.begin() + 1, fresh.shape.end(), offered.shape.begin() + 1))) {
    return std::nullopt;
  }
  // New weights that were drawn for other neurons must not drown those that are taken.
  if (kind.ends_with("weight") || kind.ends_with("gain")) {
    const double ratio = root_mean_square(offered.values) / root_mean_square(fresh.values);
    for (float& value : fresh.values) value *= ratio < 1 ? static_cast<float>(ratio) : 1;
  }
  const auto source_of = [&](Index row) {
    const int output = sources_[row / block];
    return output < 0 ? -1 : output * block + row % block;
  };
  const Index width = std::ssize(fresh.values) / fresh.shape[0];
  const Index offered_width = std::ssize(offered.values) / offered.shape[0];
  for (Index i = 0; i < std::ssize(fresh.values); ++i) {
    const Index row = source_of(i / width);
    const Index column = square ? source_of(i % width) : i % width;
    if (row >= 0 && column >= 0) fresh.values[i] = offered.values[row * offered_width + column];
  }
  return fresh;
}

std::string ClassMatch::describe() const {
  std::vector<std::string> kept;
  std::vector<std::string> added;
  for (std::size_t i = 0; i < own_.size(); ++i) (sources_[i] < 0 ? added : kept).push_back(own_[i]);
  std::vector<std::string> lost;
  for (int i = 0; i < std::ssize(source_); ++i) {
    if (std::ranges::count(sources_, i) == 0) lost.push_back(source_[i]);
  }
  return fmt::format(
      "Outputs are matched by class name. The model's classes: {}. Kept: {}. Starting afresh: "
      "{}.{}",
      short_list(source_), short_list(kept), short_list(added),
      lost.empty() ? "" : fmt::format(" The new model will not know: {}.", short_list(lost)));
}

std::optional<std::size_t> first_output_layer(const NetworkSpec& network) {
  using enum LayerType;
  const std::vector<LayerSummary> layers = summarize(network);
  const std::vector<LayerSpec> basic = basic_layers(network);
  const std::vector<std::vector<std::size_t>> sources = find_sources(network);
  for (std::size_t i = layers.size(); i-- > 0;) {
    const LayerSpec& layer = basic[i];
    // Sources count from the input, so i + 1 is this layer.
    const auto readers = std::ranges::count_if(
        sources, [&](const auto& own) { return std::ranges::count(own, i + 1) > 0; });
    if (readers > (i + 1 < layers.size() ? 1 : 0)) break;
    if (is_dense(layer.type) || (layer.type == conv && layer.groups == 1)) {
      if (layers[i].shape.channels % layers.back().shape.size() == 0) return i;
      break;
    }
    // A layer without parameters that leaves as many channels, such as any pooling, keeps them too.
    const auto keep_channels = {flatten, average, delay, psp, neurons, pool};
    const bool keeps = std::ranges::count(keep_channels, layer.type) > 0 ||
                       (i > 0 && layers[i].parameters == 0 && layers[i].neuron.empty() &&
                        layers[i].shape.channels == layers[i - 1].shape.channels);
    if (!keeps || sources[i] != std::vector{i}) break;
  }
  return std::nullopt;
}

}  // namespace snn
