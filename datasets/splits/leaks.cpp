#include "datasets/splits/leaks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "datasets/splits/fingerprint.hpp"
#include "datasets/splits/provenance.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn {
namespace {

struct Use {
  const Sample* sample;
  std::size_t split;

  /// A recording with very few events is the same as another only if it has the same name.
  [[nodiscard]] std::pair<std::uint64_t, std::string_view> identity() const {
    const std::uint64_t recording = sample->segment.recording;
    return {recording, is_distinctive(recording) ? std::string_view() : sample->name};
  }
};

[[noreturn]] void fail_shared(Use first, Use second) {
  if (first.split > second.split) std::swap(first, second);
  const std::string& name = second.sample->name;
  const auto& splits = Dataset::split_names;
  if (first.sample->name != name) {
    throw InputError(
        fmt::format("{}, in the {} split, has the same content as {}, in the {} split\n"
                    "  Remove one of the two: a score on it would not be of unseen data.",
                    name, splits[second.split], first.sample->name, splits[first.split]));
  }
  const bool whole = first.sample->segment == second.sample->segment;
  throw InputError(fmt::format(
      "{}: {} in both the {} and the {} split\n"
      "  Keep it in one. data.validation_fraction and data.test_fraction hold samples out for you.",
      name, whole ? "it is" : "clips of it that overlap are", splits[first.split],
      splits[second.split]));
}

}  // namespace

void require_disjoint_splits(const Dataset& dataset) {
  std::vector<Use> uses;
  for (std::size_t split = 0; split < dataset.splits().size(); ++split) {
    for (const Sample& sample : *dataset.splits()[split]) {
      if (sample.segment.recording != 0) uses.push_back({&sample, split});
    }
  }
  std::ranges::sort(uses, {}, [](const Use& use) {
    return std::tuple(use.identity(), use.sample->segment.from_us, use.split, use.sample);
  });
  const Use* furthest = nullptr;  // Of this recording's segments so far, the one that ends last.
  for (const Use& use : uses) {
    const Segment& segment = use.sample->segment;
    const bool overlaps = furthest != nullptr && furthest->identity() == use.identity() &&
                          segment.from_us < furthest->sample->segment.to_us;
    if (overlaps && furthest->split != use.split) fail_shared(*furthest, use);
    if (!overlaps || segment.to_us > furthest->sample->segment.to_us) furthest = &use;
  }
}

void drop_copies_of_held_out(Dataset& dataset) {
  std::set<std::uint64_t> later;
  for (const std::size_t split : {2, 1, 0}) {
    std::vector<Sample>& samples = *dataset.splits()[split];
    const auto is_copy = [&](const Sample& s) { return later.contains(s.segment.recording); };
    std::set<std::uint64_t> copied;
    for (const Sample& sample : samples) {
      if (is_copy(sample)) copied.insert(sample.segment.recording);
    }
    if (!copied.empty() && 2 * copied.size() <= std::min(samples.size(), later.size())) {
      const std::string first = std::ranges::find_if(samples, is_copy)->name;
      const auto count = static_cast<std::int64_t>(std::erase_if(samples, is_copy));
      dataset.warnings.push_back(
          fmt::format("left {} out of the {} split, as copies of held-out ones; the first is {}",
                      format_count(count, "image"), Dataset::split_names[split], first));
    }
    for (const Sample& sample : samples) {
      if (is_distinctive(sample.segment.recording)) later.insert(sample.segment.recording);
    }
  }
}

void require_held_out(const Provenance& provenance, std::span<const Sample> samples,
                      std::size_t split) {
  const std::string_view name = Dataset::split_names.at(split);
  const auto is_known = [&](const Sample& sample) { return provenance.trained_on(sample.segment); };
  const auto first = std::ranges::find_if(samples, is_known);
  if (first != samples.end()) {
    throw InputError(
        fmt::format("the model was trained on {} of the {} {} samples, such as {}\n"
                    "  Take them out of that split: a score on them would not be of unseen data.",
                    std::ranges::count_if(samples, is_known), samples.size(), name, first->name));
  }
  for (const Sample& sample : samples) {
    if (!trained_on_group(provenance, sample, split)) continue;
    throw InputError(fmt::format(
        "{}, in the {} split, is of the group \"{}\", which the model was trained on\n"
        "  Take that group out of the split. If it is another one with the same name, rename it.",
        sample.name, name, sample.group));
  }
}

void require_unchanged_size(const Checkpoint& checkpoint, std::size_t training_samples) {
  const DataSpec& data = checkpoint.config.data;
  if (!is_unrecorded(checkpoint.provenance) || data.validation_fraction + data.test_fraction == 0)
    return;
  const auto samples = static_cast<std::int64_t>(training_samples);
  const std::int64_t batch = checkpoint.config.training.batch;
  if (checkpoint.partial
          ? checkpoint.partial->samples[0] == samples
          : checkpoint.step == (samples + batch - 1) / batch * std::ssize(checkpoint.history)) {
    return;
  }
  throw InputError(
      "the data has changed since the checkpoint was trained, and checkpoints of release 0.1 do "
      "not record which samples were held out\n"
      "  Restore the data as it was, or give recordings that are new as an input of their own.");
}

}  // namespace snn
