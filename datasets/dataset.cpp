#include "snn/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <utility>

#include "core/random.hpp"
#include "core/spec.hpp"
#include "datasets/generate/generate.hpp"
#include "datasets/images/images.hpp"
#include "datasets/listing/listing.hpp"
#include "datasets/parallel.hpp"
#include "datasets/public_sets.hpp"
#include "datasets/recordings.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

void check(const DataSpec& data) {
  if (data.generate && (is_given(data.train) || is_given(data.validation) || is_given(data.test))) {
    throw InputError(
        "data.generate is set together with data.train, data.validation or data.test\n"
        "  Keep either the generator or the files.");
  }
  if (data.generate && data.images) {
    throw InputError("data.generate and data.images are both set; keep one");
  }
  const auto check_share = [](std::string_view split, double share, const SplitSpec& own) {
    if (!(share >= 0.0 && share < 1.0)) {
      throw InputError(
          fmt::format("data.{}_fraction is {}; it must be from 0 to below 1", split, share));
    }
    if (share > 0.0 && is_given(own)) {
      throw InputError(fmt::format("data.{0} and data.{0}_fraction are both set; keep one", split));
    }
  };
  check_share("validation", data.validation_fraction, data.validation);
  check_share("test", data.test_fraction, data.test);
  if (!data.name.empty()) public_set(data.name);
}

/// The samples of each label are spread evenly over (0, 1) in random order, so that the lowest
/// `count` positions take the same share of every label, to within one sample.
std::vector<bool> choose_stratified(const std::vector<int>& labels, std::size_t count) {
  std::map<int, std::vector<std::size_t>> by_label;
  for (std::size_t i = 0; i < labels.size(); ++i) by_label[labels[i]].push_back(i);

  // Not the run's seed: runs with different seeds are compared on the same samples.
  const Random random(0, Purpose::split);
  std::vector<std::pair<double, std::size_t>> positions;
  for (const auto& [label, members] : by_label) {
    const int size = static_cast<int>(members.size());
    const std::vector<int> rank =
        permutation(size, random.stream(static_cast<std::uint64_t>(label)));
    for (int i = 0; i < size; ++i) positions.emplace_back((rank[i] + 0.5) / size, members[i]);
  }
  std::ranges::sort(positions);
  std::vector<bool> chosen(labels.size());
  for (std::size_t i = 0; i < count; ++i) chosen[positions[i].second] = true;
  return chosen;
}

/// The slices of a recording stay together, or the held-out ones would be all but known.
void hold_out(std::vector<Sample>& train, std::vector<Sample>& held, double fraction,
              std::string_view split) {
  if (fraction == 0.0 || !held.empty()) return;
  std::vector<int> labels;
  for (const Sample& sample : train) {
    if (sample.slice == 0) labels.push_back(sample.label);
  }
  if (labels.size() < 2) {
    throw InputError(
        fmt::format("data.{}_fraction needs at least two training samples; set it to 0", split));
  }
  const auto wanted =
      static_cast<std::size_t>(std::round(fraction * static_cast<double>(labels.size())));
  const std::vector<bool> chosen =
      choose_stratified(labels, std::clamp<std::size_t>(wanted, 1, labels.size() - 1));
  std::size_t recordings = 0;
  for (Sample& sample : std::exchange(train, {})) {
    if (sample.slice == 0) ++recordings;
    (chosen[recordings - 1] ? held : train).push_back(std::move(sample));
  }
}

}  // namespace

Dataset load_dataset(const DataSpec& data, const InputSpec& input, const Shape& output) {
  check(data);
  Cache cache(data.cache);
  Dataset dataset = data.generate ? generate_dataset(*data.generate, input, output)
                    : data.images ? load_images(data, input, output, cache)
                                  : load_recordings(data, input, output, cache);
  hold_out(dataset, data);
  return dataset;
}

Dataset load_dataset(const DataSpec& data, const InputSpec& input, const Shape& output,
                     const std::function<void()>& poll) {
  struct Polling {
    const std::function<void()>* before;
    ~Polling() { between_items = before; }
  } const polling{std::exchange(between_items, poll ? &poll : nullptr)};
  return load_dataset(data, input, output);
}

void hold_out(Dataset& dataset, const DataSpec& data) {
  hold_out(dataset.train, dataset.test, data.test_fraction, "test");
  hold_out(dataset.train, dataset.validation, data.validation_fraction, "validation");
}

}  // namespace snn
