#include "datasets/splits/leaks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/random.hpp"
#include "core/spec.hpp"
#include "datasets/splits/provenance.hpp"
#include "snn/error.hpp"
#include "snn/model.hpp"

namespace snn {
namespace {

/// What the model's past says about holding a unit out, from the strongest claim to the weakest.
enum class Claim : std::uint8_t { held_out, none, used };

/// Samples that stay together: the clips and slices of a recording, or the recordings of a group.
struct Unit {
  static constexpr int mixed_labels = -2;
  std::vector<std::size_t> samples{};
  int label = -1;
  Claim claim = Claim::none;
  std::uint64_t priority = 0;  ///< Of the units of one label, the lowest are held out first.
};

/// With `slices_only`, nothing but the consecutive slices of a clip or recording is joined.
std::vector<Unit> find_units(const std::vector<Sample>& samples, bool slices_only) {
  std::vector<std::size_t> parent(samples.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  const auto join = [&](std::size_t a, std::size_t b) {
    const std::size_t first = std::min(root(a), root(b));
    parent[std::max(root(a), root(b))] = first;
  };
  std::map<std::uint64_t, std::size_t> recordings;
  std::map<std::string_view, std::size_t> groups;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Sample& sample = samples[i];
    if (!slices_only && sample.segment.recording != 0) {
      join(i, recordings.emplace(sample.segment.recording, i).first->second);
    } else if (sample.slice > 0 && i > 0) {
      join(i, i - 1);
    }
    if (!slices_only && !sample.group.empty())
      join(i, groups.emplace(sample.group, i).first->second);
  }

  std::vector<Unit> units;
  std::vector<std::size_t> unit_of(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (root(i) == i) {
      unit_of[i] = units.size();
      units.push_back({.label = samples[i].label});
    }
    Unit& unit = units[unit_of[root(i)]];
    unit.samples.push_back(i);
    if (unit.label != samples[i].label) unit.label = Unit::mixed_labels;
  }
  return units;
}

Claim claim_on(const Unit& unit, const std::vector<Sample>& samples, const Provenance& provenance,
               std::size_t split, bool slices_only) {
  Claim claim = Claim::none;
  for (const std::size_t i : unit.samples) {
    const Segment& segment = samples[i].segment;
    const std::optional<Segment> group = slices_only ? std::nullopt : group_segment(samples[i]);
    for (const std::optional<std::size_t> earlier :
         {split_of(provenance, slices_only ? segment : Segment{segment.recording}),
          group ? split_of(provenance, *group) : std::nullopt}) {
      if (earlier && *earlier < split) return Claim::used;
      if (earlier == split) claim = Claim::held_out;
    }
  }
  return claim;
}

/// A hash of the group's name or of the recording, so that other files and their order play no
/// part. The run's seed plays none either: runs are compared on the same samples.
std::uint64_t priority_of(const Unit& unit, const std::vector<Sample>& samples) {
  std::pair<bool, std::uint64_t> lowest{true, ~std::uint64_t{0}};
  for (const std::size_t i : unit.samples) {
    const Sample& sample = samples[i];
    Random random(sample.group.empty() ? sample.segment.recording : 0, Purpose::split);
    for (const unsigned char letter : sample.group) random = random.stream(letter);
    lowest = std::min(lowest, {sample.group.empty(), random.bits(0)});
  }
  return lowest.second;
}

/// The units of each label are spread evenly over (0, 1), so that the lowest `count` positions take
/// the same share of every label, to within one unit.
std::vector<const Unit*> choose(std::vector<Unit>& units, std::size_t count, bool by_position,
                                bool keep_all_held_out) {
  std::map<int, std::vector<Unit*>> by_label;
  for (Unit& unit : units) by_label[unit.label].push_back(&unit);
  std::vector<std::tuple<Claim, double, std::uint64_t, const Unit*>> order;
  for (auto& [label, members] : by_label) {
    const int size = static_cast<int>(members.size());
    if (by_position) {
      const std::vector<int> ranks =
          permutation(size, Random(0, Purpose::split).stream(static_cast<std::uint64_t>(label)));
      for (int i = 0; i < size; ++i) members[i]->priority = ranks[i];
    }
    std::ranges::sort(members, {}, [](const Unit* u) { return std::pair(u->claim, u->priority); });
    for (int i = 0; i < size; ++i) {
      const Unit* unit = members[i];
      order.emplace_back(unit->claim, (i + 0.5) / size, by_position ? 0 : unit->priority, unit);
    }
  }
  std::ranges::sort(order);
  std::vector<const Unit*> chosen;
  for (const auto& [claim, position, priority, unit] : order) {
    if (claim != Claim::used &&
        (chosen.size() < count || (claim == Claim::held_out && keep_all_held_out)))
      chosen.push_back(unit);
  }
  return chosen;
}

void hold_out_split(Dataset& dataset, std::size_t split, double fraction, bool data_is_generated,
                    const LoadOptions& options) {
  std::vector<Sample>& train = dataset.train;
  std::vector<Sample>& held = *dataset.splits()[split];
  if (fraction == 0.0 || !held.empty()) return;
  const std::string_view name = Dataset::split_names[split];
  const Provenance none;
  const Provenance& provenance = options.model != nullptr ? options.model->provenance : none;

  // Release 0.1 joined only slices. Its runs go on in that way, and new runs do not.
  const bool slices_only = provenance.by_position && !options.new_classes;
  std::vector<Unit> units = find_units(train, slices_only);
  if (is_unrecorded(provenance) && !data_is_generated) {
    if (!slices_only && units.size() != find_units(train, true).size()) {
      throw InputError(fmt::format(
          "data.{0}_fraction: the model is from release 0.1, which did not record its training "
          "samples, so it may have seen every group\n  Name the {0} samples in data.{0}, or set "
          "the fraction to 0.",
          name));
    }
    dataset.warnings.push_back(fmt::format(
        "the model is from release 0.1, which did not record its {} samples. They are found again "
        "by position, which is right only if no file has been added or removed since.",
        name));
  }
  if (units.size() < 2) {
    throw InputError(fmt::format(
        "data.{0}_fraction needs at least two training recordings or groups, since each is held "
        "out whole\n  Set it to 0, or name the {0} samples in data.{0} or in a split column.",
        name));
  }
  for (Unit& unit : units) {
    unit.claim = claim_on(unit, train, provenance, split, slices_only);
    unit.priority = priority_of(unit, train);
  }
  const auto share = std::llround(fraction * static_cast<double>(units.size()));
  const std::size_t wanted = std::clamp<std::size_t>(share, 1, units.size() - 1);
  const std::vector<const Unit*> chosen =
      choose(units, wanted, dataset.by_position, !options.new_classes);
  if (chosen.empty()) {
    throw InputError(fmt::format(
        "data.{0}_fraction: the model has been trained on or selected by every sample or its "
        "group, so none can "
        "be held out\n  Set it to 0, or add recordings that the model has not seen. If the groups "
        "are new ones with old names, rename them.",
        name));
  }
  if (chosen.size() < wanted) {
    dataset.warnings.push_back(fmt::format(
        "data.{}_fraction asks for {} recordings or groups, but the model has seen all except {}",
        name, wanted, chosen.size()));
  }

  std::vector<bool> is_held(train.size());
  for (const Unit* unit : chosen) {
    for (const std::size_t i : unit->samples) is_held[i] = true;
  }
  for (std::size_t i = 0; Sample& sample : std::exchange(train, {})) {
    (is_held[i++] ? held : train).push_back(std::move(sample));
  }
}

}  // namespace

void hold_out(Dataset& dataset, const DataSpec& data, const LoadOptions& options) {
  const auto is_unknown = [](const Sample& sample) { return sample.segment.recording == 0; };
  dataset.by_position =
      data.generate || std::ranges::any_of(dataset.train, is_unknown) ||
      (options.model != nullptr && (options.new_classes ? is_unrecorded(options.model->provenance)
                                                        : options.model->provenance.by_position));
  hold_out_split(dataset, 2, data.test_fraction, data.generate.has_value(), options);
  hold_out_split(dataset, 1, data.validation_fraction, data.generate.has_value(), options);
}

void hold_out(Dataset& dataset, const DataSpec& data) { hold_out(dataset, data, {}); }

}  // namespace snn
