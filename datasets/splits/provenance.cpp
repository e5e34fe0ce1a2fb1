#include "datasets/splits/provenance.hpp"

#include <algorithm>
#include <utility>

#include "datasets/splits/fingerprint.hpp"

namespace snn {
namespace {

void sort_and_join(std::vector<Segment>& segments) {
  std::ranges::sort(segments);
  for (const Segment& next : std::exchange(segments, {})) {
    if (!segments.empty() && segments.back().recording == next.recording &&
        next.from_us <= segments.back().to_us) {
      segments.back().to_us = std::max(segments.back().to_us, next.to_us);
    } else {
      segments.push_back(next);
    }
  }
}

bool overlaps(const std::vector<Segment>& sorted, const Segment& segment) {
  const auto next = std::ranges::upper_bound(
      sorted, std::pair(segment.recording, segment.from_us), {},
      [](const Segment& other) { return std::pair(other.recording, other.to_us); });
  return next != sorted.end() && next->recording == segment.recording &&
         next->from_us < segment.to_us;
}

}  // namespace

bool Provenance::trained_on(const Segment& segment) const {
  return is_distinctive(segment.recording) && overlaps(splits[0], segment);
}

void Provenance::merge(const Provenance& other) {
  for (std::size_t i = 0; i < splits.size(); ++i) {
    splits[i].insert(splits[i].end(), other.splits[i].begin(), other.splits[i].end());
    sort_and_join(splits[i]);
  }
}

std::optional<Segment> group_segment(const Sample& sample) {
  if (sample.group.empty() || sample.group.starts_with(published_speaker)) return std::nullopt;
  Random hash(1, Purpose::split);
  for (const unsigned char letter : sample.group) hash = hash.stream(letter);
  return Segment{hash.bits(0) << 2U | 1U};  // No recording's hash ends in these two bits.
}

bool trained_on_group(const Provenance& provenance, const Sample& sample, std::size_t split) {
  const std::optional<Segment> group = group_segment(sample);
  return group && overlaps(provenance.splits[0], *group) &&
         !overlaps(provenance.splits.at(split), *group);
}

Provenance provenance_of(const Dataset& dataset) {
  Provenance provenance;
  for (std::size_t i = 0; i < provenance.splits.size(); ++i) {
    for (const Sample& sample : *dataset.splits()[i]) {
      if (sample.segment.recording != 0) provenance.splits[i].push_back(sample.segment);
      if (const auto group = group_segment(sample)) provenance.splits[i].push_back(*group);
    }
    sort_and_join(provenance.splits[i]);
  }
  return provenance;
}

std::optional<std::size_t> split_of(const Provenance& provenance, const Segment& segment) {
  for (std::size_t i = 0; i < provenance.splits.size(); ++i) {
    if (overlaps(provenance.splits[i], segment)) return i;
  }
  return std::nullopt;
}

}  // namespace snn
