// Keeping the preprocessing of a model that is trained further.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "core/input_keys.hpp"
#include "snn/error.hpp"
#include "snn/start.hpp"

namespace snn {

void keep_preprocessing(Config& config, const Model& model) {
  InputSpec& own = config.network.input;
  const InputSpec& source = model.network.input;
  const InputSpec usual;
  std::set<std::string_view> fixed(config.input_keys.begin(), config.input_keys.end());
  // These keys lead to the model's input shape, and would not lead to another.
  if (own.shape.height != source.shape.height || own.shape.width != source.shape.width ||
      (own.shape.height * own.shape.width == 1 && own.shape != source.shape)) {
    fixed.insert({"crop", "downsample"});
  }
  if (own.shape.channels != source.shape.channels) fixed.insert("merge_polarity");

  const auto each_key = [&](const InputSpec& other, const auto& visit) {
    visit("binning", own.binning, other.binning);
    visit("bins", own.sum_events, other.sum_events);
    visit("merge_polarity", own.merge_polarity, other.merge_polarity);
    if (!config.data.generate && !config.data.images) for_each_recording_key(own, other, visit);
  };
  each_key(usual, [&](std::string_view key, const auto& value, const auto& fallback) {
    if (value != fallback) fixed.insert(key);
  });
  each_key(source, [&](std::string_view key, auto& value, const auto& inherited) {
    if (!fixed.contains(key)) value = inherited;
  });
}

void require_preprocessing(const InputSpec& used, const InputSpec& wanted) {
  std::vector<std::string_view> keys;
  const auto compare = [&](std::string_view key, const auto& a, const auto& b) {
    if (a != b) keys.push_back(key);
  };
  InputSpec read = used;
  read.read = wanted.read;  // How a file is parsed does not matter once its events are there.
  for_each_recording_key(read, wanted, compare);
  compare("merge_polarity", used.merge_polarity, wanted.merge_polarity);
  if (keys.empty()) return;
  throw InputError(fmt::format(
      "the data was read without the preprocessing that the starting model needs: {}.\n  Read it "
      "with a config that keeps it: Config(..., start_from=model) in Python, keep_preprocessing() "
      "in C++. To go without, set these keys of the config's input yourself.",
      fmt::join(keys, ", ")));
}

}  // namespace snn
