#include "snn/dataset.hpp"

#include <fmt/core.h>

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
  if (data.images && !is_given(data.train)) {
    throw InputError(
        "the config names no training images\n"
        "  Set data.train to a file of images, such as train-images-idx3-ubyte.gz.");
  }
  if (!data.generate && !is_given(data.train)) {
    throw InputError(
        "the config names no training data\n"
        "  Set data.train (in a SLAYER file, training.path.train) to a sample list or a folder of "
        "class folders, or set data.generate.");
  }
  if (!(data.validation_fraction >= 0.0 && data.validation_fraction < 1.0)) {
    throw InputError(fmt::format("data.validation_fraction is {}; it must be from 0 to below 1",
                                 data.validation_fraction));
  }
  if (data.validation_fraction > 0.0 && is_given(data.validation)) {
    throw InputError("data.validation and data.validation_fraction are both set; keep one");
  }
}

/// The samples of each label are spread evenly over (0, 1) in random order, so that the lowest
/// `count` positions take the same share of every label, to within one sample.
std::vector<bool> choose_stratified(const std::vector<Sample>& samples, std::size_t count) {
  std::map<int, std::vector<std::size_t>> by_label;
  for (std::size_t i = 0; i < samples.size(); ++i) by_label[samples[i].label].push_back(i);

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
  std::vector<bool> chosen(samples.size());
  for (std::size_t i = 0; i < count; ++i) chosen[positions[i].second] = true;
  return chosen;
}

void hold_out(Dataset& dataset, double fraction) {
  std::vector<Sample> all = std::exchange(dataset.train, {});
  if (all.size() < 2) {
    throw InputError("data.validation_fraction needs at least two training samples; set it to 0");
  }
  const auto wanted =
      static_cast<std::size_t>(std::round(fraction * static_cast<double>(all.size())));
  const std::vector<bool> held =
      choose_stratified(all, std::clamp<std::size_t>(wanted, 1, all.size() - 1));
  for (std::size_t i = 0; i < all.size(); ++i) {
    (held[i] ? dataset.validation : dataset.train).push_back(std::move(all[i]));
  }
}

}  // namespace

Dataset load_dataset(const DataSpec& data, const InputSpec& input, const Shape& output) {
  check(data);
  Dataset dataset = data.generate ? generate_dataset(*data.generate, input, output)
                    : data.images ? load_images(data, input, output)
                                  : load_recordings(data, input, output);
  if (data.validation_fraction > 0.0) hold_out(dataset, data.validation_fraction);
  return dataset;
}

}  // namespace snn
