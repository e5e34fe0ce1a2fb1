// Cutting sequences in time: into splits, into windows, and to the length of the input.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "core/recorded_time.hpp"
#include "core/slices.hpp"
#include "datasets/parallel.hpp"
#include "datasets/pipeline/account.hpp"
#include "datasets/sequences/fitting.hpp"
#include "datasets/sequences/sequence.hpp"
#include "datasets/sequences/sequence_set.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn {
namespace {

struct Window {
  const Sample* whole;
  int first;
  int steps;  ///< Without those that are only targets.
  int slice;
};

int stride_steps(double stride_ms, const InputSpec& input) {
  if (const auto steps = whole_units(stride_ms, input))
    return static_cast<int>(std::min<std::int64_t>(*steps, 1'000'000'000));
  throw InputError(
      fmt::format("data.slice_stride_ms is {:g}, which is not a whole number of steps of {:g} ms",
                  stride_ms, recorded_step_ms(input)));
}

int usable_steps(const Sample& sample, const InputSpec& input) {
  return sample.numbers.layout().steps - horizon_of(sample, input);
}

/// A last window that is not full is kept if it is the only one, or adds half a window of steps.
void add_windows(const Sample& whole, const InputSpec& input, int stride,
                 std::vector<Window>& windows) {
  const int usable = usable_steps(whole, input);
  windows.push_back({&whole, 0, std::min(usable, input.steps), 0});
  for (int first = stride, slice = 1; first < usable; first += stride, ++slice) {
    const int steps = std::min(usable - first, input.steps);
    const int added = steps - std::max(input.steps - stride, 0);
    if (steps < input.steps && (2 * added < input.steps || steps == 1)) break;
    windows.push_back({&whole, first, steps, slice});
  }
}

void check_size(const std::vector<Window>& windows, const InputSpec& input) {
  constexpr double most_windows = 1e7;
  constexpr double most_numbers = 0x1p32;
  const auto count = static_cast<double>(windows.size());
  if (count <= most_windows && count * windows[0].steps * input.shape.size() <= most_numbers)
    return;
  throw InputError(
      fmt::format("{}: its windows make more than {:.0f} samples or {:.0f} numbers in one split\n  "
                  "Raise data.slice_stride_ms.",
                  windows.back().whole->name, most_windows, most_numbers));
}

/// Of equally common ones, the lowest. -1 if no step has a label.
int commonest_label(const std::vector<int>& labels) {
  std::map<int, int> counts;
  for (const int label : labels) counts[label] += label >= 0 ? 1 : 0;
  const auto best = std::ranges::max_element(counts, {}, &std::pair<const int, int>::second);
  return best == counts.end() ? -1 : best->first;
}

Sample cut(const Window& window, bool sliced, const std::shared_ptr<const InputSpec>& input) {
  const Sample& whole = *window.whole;
  const int steps = window.steps + horizon_of(whole, *input);
  const bool is_all = steps == whole.numbers.layout().steps;
  Sample sample = is_all ? whole : part_of(whole, *input, window.first, steps);
  const Coding coding = input->front_end.coding;
  if (window.first > 0 && !whole.sequence.unscaled &&
      (coding == Coding::delta || coding == Coding::rate)) {
    throw InputError(fmt::format(
        "{}: is coded already, and the coding of each window must start from rest\n  Give the data "
        "set its file or its array, or make the sample with an input that has no mean.",
        whole.name));
  }
  if (!sliced) sample.segment = whole.segment;
  if (!is_all) sample.slice = window.slice;
  if (sample.sequence.unscaled) finish_sequence(sample, input);
  if (sample.label < 0) sample.label = commonest_label(sample.step_labels);
  return sample;
}

/// What was cut off or left out.
struct Losses {
  SomeFiles longer;
  std::int64_t late_steps = 0;
  std::int64_t between_windows = 0;
  std::int64_t all_steps = 0;
  SomeFiles unlabelled;

  void report(const InputSpec& input, std::vector<std::string>& warnings) const {
    if (longer.count > 0) {
      warnings.push_back(fmt::format(
          "{}: what follows the input's {} steps is not used, which is {} of all {}.{}",
          longer.describe(), input.steps, format_count(late_steps), format_count(all_steps, "step"),
          5 * late_steps > all_steps ? " To train on it, raise input.steps or input.dt_ms, or set "
                                       "data.slice to true. To play it, pass --whole."
                                     : ""));
    }
    if (20 * between_windows > all_steps) {
      warnings.push_back(fmt::format(
          "{} of all {} are in no window. A smaller data.slice_stride_ms would use more.",
          format_count(between_windows), format_count(all_steps, "step")));
    }
    if (unlabelled.count > 0) {
      warnings.push_back(fmt::format("left out {} in which no step has a label; the first is of {}",
                                     format_count(unlabelled.count, "sample"), unlabelled.first));
    }
  }
};

std::vector<Sample> cut_split(const std::vector<Sample>& samples, std::optional<int> stride,
                              int keep_steps, const std::shared_ptr<const InputSpec>& input,
                              Losses& losses) {
  std::vector<Window> windows;
  for (const Sample& sample : samples) {
    const int usable = usable_steps(sample, *input);
    losses.all_steps += usable;
    if (stride) {
      const std::size_t earlier = windows.size();
      add_windows(sample, *input, *stride, windows);
      losses.between_windows +=
          usable - windows.back().steps -
          static_cast<std::int64_t>(windows.size() - earlier - 1) * std::min(*stride, input->steps);
      check_size(windows, *input);
      continue;
    }
    windows.push_back({&sample, 0, std::min(usable, std::max(input->steps, keep_steps)), 0});
    losses.late_steps += usable - windows.back().steps;
    if (usable > windows.back().steps) losses.longer.add(sample.name);
  }
  std::vector<Sample> parts(windows.size());
  for_each_in_parallel(
      parts.size(), [&](std::size_t i) { parts[i] = cut(windows[i], stride.has_value(), input); });
  std::erase_if(parts, [&](const Sample& sample) {
    const bool is_idle = !sample.step_labels.empty() && sample.label < 0 && sample.values.empty();
    if (is_idle) losses.unlabelled.add(sample.name);
    return is_idle;
  });
  if (parts.empty() && !samples.empty())
    throw InputError(fmt::format(
        "{}: no step has a label, in it or in the rest of its split\n  Fill in the labels.",
        samples[0].name));
  return parts;
}

}  // namespace

void split_in_time(Dataset& dataset, const DataSpec& data, const InputSpec& input) {
  if (dataset.train.size() != 1) return;
  Sample& series = dataset.train[0];
  if (series.step_labels.empty() && !series.sequence.values_by_step) return;
  for (const std::size_t split : {2, 1}) {
    const double fraction = split == 2 ? data.test_fraction : data.validation_fraction;
    std::vector<Sample>& held = *dataset.splits()[split];
    if (fraction == 0 || !held.empty()) continue;
    const int length = series.numbers.layout().steps;
    const auto steps = static_cast<int>(std::lround(fraction * length));
    // The targets of a finished sample have been moved ahead, so its last ones would cross over.
    const int horizon = input.signal.forecast ? input.signal.forecast->horizon : 0;
    if (std::min(steps, length - steps) < horizon + 2) {
      throw InputError(fmt::format(
          "{}: its {} are too few to hold {:g} of them out\n  Change data.{}_fraction.",
          series.name, format_count(length, "step"), fraction, Dataset::split_names[split]));
    }
    held.push_back(part_of(series, input, length - steps, steps));
    series = part_of(series, input, 0, length - steps - (series.sequence.unscaled ? 0 : horizon));
  }
}

void finish_sequences(Dataset& dataset, const DataSpec& data, const InputSpec& input,
                      int keep_steps) {
  const bool has_rate = input.front_end.rate_hz > 0 || dataset.train.empty();
  const InputSpec timed = has_rate ? input : at_rate_of(dataset.train[0], input);
  const std::optional<double> stride_ms = slice_stride_ms(data, timed);
  const std::optional<int> stride =
      stride_ms ? std::optional(stride_steps(*stride_ms, timed)) : std::nullopt;
  const auto is_unscaled = [](const Sample& sample) { return sample.sequence.unscaled; };
  InputSpec fitted = fitted_input(input, dataset);
  if (std::ranges::all_of(dataset.train, is_unscaled))
    fitted = fit_front_end(std::move(fitted), dataset.train,
                           stride ? std::numeric_limits<int>::max() : input.steps);
  const auto shared = std::make_shared<const InputSpec>(std::move(fitted));
  Losses losses;
  for (std::vector<Sample>* samples : dataset.splits()) {
    if (std::ranges::any_of(*samples, is_unscaled)) require_fitted(*shared);
    *samples = cut_split(*samples, stride, keep_steps, shared, losses);
  }
  losses.report(input, dataset.warnings);
}

}  // namespace snn
