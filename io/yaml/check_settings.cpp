// Refuses the keys of a config file that are out of range or would have no effect.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "io/settings/checks.hpp"
#include "io/yaml/dialects.hpp"

namespace snn::yaml {
namespace {

/// Where SLAYER's dialect has the keys that it calls by another name.
constexpr std::array<Synonym, 7> slayer_places{
    {{"training.loss.type", "training.error.type"},
     {"training.loss.start_ms", "training.error.tgtSpikeRegion.start"},
     {"training.loss.stop_ms", "training.error.tgtSpikeRegion.stop"},
     {"training.loss.true_count", "training.error.tgtSpikeCount.true"},
     {"training.loss.false_count", "training.error.tgtSpikeCount.false"},
     {"training.loss.window_ms", "training.error.probSlidingWin"},
     {"layers", "layer"}}};

/// The value at a key such as "layers.2.neuron". It is absent if any step of the way is.
Value find(const Value& from, std::string_view key) {
  const std::size_t dot = key.find('.');
  const std::string_view step = key.substr(0, dot);
  const bool indexed =
      from.is_list() && step.find_first_not_of("0123456789") == std::string_view::npos;
  const Value next = indexed ? from.items().at(std::stoul(std::string(step))) : from.entry(step);
  return dot == std::string_view::npos ? next : find(next, key.substr(dot + 1));
}

/// The same for a key of Ranvier's dialect, in a file of either.
Value find(const Value& root, const std::string& key, Dialect dialect) {
  if (dialect == Dialect::ranvier) return find(root, key);
  if (key.starts_with("training.") && find(root, key)) return find(root, key);
  if (const auto* other = std::ranges::find(slayer_places, key, &Synonym::foreign);
      other != slayer_places.end()) {
    return find(root, other->valid);
  }
  if (!key.starts_with("layers.")) return find(root, key);
  const std::size_t dot = key.find('.', key.find('.') + 1);
  const std::size_t index = std::stoul(key.substr(key.find('.') + 1));
  return find(root, fmt::format("layer.{}{}", index + 1, key.substr(dot)));
}

[[noreturn]] void refuse(const Value& written, const IdleSetting& setting) {
  written.fail("this has no effect: " + setting.reason, setting.remedy);
}

void check_region(const Value& root, Dialect dialect, const LossSpec& loss) {
  if (!loss.stop_ms || *loss.stop_ms > loss.start_ms) return;
  culprit(find(root, "training.loss.stop_ms", dialect),
          find(root, "training.loss.start_ms", dialect))
      .fail(fmt::format("the region from {} to {} ms is empty", loss.start_ms, *loss.stop_ms),
            "It must stop after it starts.");
}

}  // namespace

void check_settings(const Value& root, Dialect dialect, Config& config) {
  if (const std::optional<Violation> violation = find_violation(config))
    find(root, violation->key, dialect).fail(violation->problem);

  // A --set that changes a type, say, retires the keys that the file has for the former type.
  const auto retired = [&](const IdleSetting& setting) {
    return std::ranges::any_of(setting.causes, [&](const std::string& cause) {
      return find(root, cause, dialect).has_override();
    });
  };
  const Value version = root.entry("version");
  const bool versioned = dialect == Dialect::ranvier && version;
  for (const IdleSetting& setting : clear_idle_settings(config)) {
    const Value written = find(root, setting.key, dialect);
    if (!written) continue;
    if (written.from_override()) refuse(written, setting);
    if (retired(setting)) continue;
    if (dialect == Dialect::slayer) {
      if (setting.changed) written.ignore();
    } else if (versioned && version.integer(integers(1)) == 1) {
      config.warnings.push_back(fmt::format("{}: {}.", written.origin(), setting.text()));
    } else {
      refuse(written, setting);
    }
  }
  // A stored config, which has a version, may keep these for playback.
  for (const IdleSetting& setting : idle_preprocessing(config)) {
    if (setting.tolerated) continue;
    const Value written = find(root, setting.key, dialect);
    if (written.has_override() || (!versioned && !retired(setting))) refuse(written, setting);
  }
  check_region(root, dialect, config.training.loss);
}

}  // namespace snn::yaml
