#include "viz/activity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace snn::viz {
namespace {

constexpr std::size_t max_entries = 1 << 22;
constexpr std::int64_t max_frames = 1 << 16;

}  // namespace

Activity::Activity(const Shape& shape, Signal signal)
    : shape_(shape),
      signal_(signal),
      counts_(shape.size()),
      sums_(shape.size()),
      listed_(shape.size()) {}

void Activity::add(std::uint32_t neuron, float value) {
  if (!std::isfinite(value)) return;
  if (!listed_[neuron]) touched_.push_back(neuron);
  listed_[neuron] = true;
  sums_[neuron] += value;
  ++counts_[neuron];
  peak_ = std::max(peak_, std::abs(value));
}

void Activity::end_step() {
  if (++steps_ % stride_ != 0) return;
  close_frame();
  if (frames() % 2 == 0 && (entries_.size() > max_entries || frames() > max_frames)) coarsen();
}

void Activity::add_steps(const Array& array) {
  const auto size = static_cast<std::uint32_t>(shape_.size());
  for (std::size_t first = 0; first < array.values.size(); first += size) {
    const float* values = &array.values[first];
    for (std::uint32_t neuron = 0; neuron < size; ++neuron) {
      if (values[neuron] != 0) add(neuron, values[neuron]);
    }
    end_step();
  }
}

void Activity::finish() {
  if (steps_ % stride_ != 0) close_frame();
}

void Activity::close_frame() {
  if (!std::ranges::is_sorted(touched_)) std::ranges::sort(touched_);
  for (const std::uint32_t neuron : touched_) {
    entries_.push_back({neuron, sums_[neuron]});
    sums_[neuron] = 0;
    listed_[neuron] = false;
  }
  touched_.clear();
  starts_.push_back(entries_.size());
}

void Activity::coarsen() {
  std::vector<Entry> entries;
  std::vector<std::size_t> starts{0};
  std::vector<Entry> both;
  for (std::int64_t first = 0; first < frames(); first += 2) {
    const std::span<const Entry> next =
        first + 1 < frames() ? frame(first + 1) : std::span<const Entry>{};
    both.resize(frame(first).size() + next.size());
    std::ranges::merge(frame(first), next, both.begin(), {}, &Entry::neuron, &Entry::neuron);
    for (const Entry& entry : both) {
      if (entries.size() > starts.back() && entries.back().neuron == entry.neuron) {
        entries.back().value += entry.value;
      } else {
        entries.push_back(entry);
      }
    }
    starts.push_back(entries.size());
  }
  entries_ = std::move(entries);
  starts_ = std::move(starts);
  stride_ *= 2;
}

std::int64_t Activity::total() const {
  return std::accumulate(counts_.begin(), counts_.end(), std::int64_t{0});
}

}  // namespace snn::viz
