#include "viz/voltages.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "viz/page.hpp"

namespace snn::viz {
namespace {

// What things take in a page, roughly. These guide the choice of detail; finish() measures.
constexpr double fine_voltage_bytes = 2;
constexpr std::size_t best_compression = 3;

double voltages_of(const Track& track) {
  return static_cast<double>(track.activity.steps()) * track.activity.shape().size();
}

}  // namespace

Voltages::Voltages(const std::vector<ResolvedLayer>& network,
                   const std::vector<std::size_t>& layers, const Run& run, std::size_t most_bytes)
    : run_(run), most_bytes_(most_bytes) {
  std::vector<std::size_t> tracks;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (!network[layers[i]].summary.neuron.empty()) tracks.push_back(i + 1);
  }
  std::ranges::stable_sort(tracks, {}, [&](std::size_t t) { return voltages_of(run.tracks[t]); });
  auto left = static_cast<double>(most_bytes);
  for (const std::size_t track : tracks) {
    const double share = track == tracks.back() ? left : left / 2;
    const double fine = fine_voltage_bytes * voltages_of(run.tracks[track]);
    tapes_.emplace_back(network[layers[track - 1]], run, track,
                        fine <= share ? Tape::Detail::fine : Tape::Detail::coarse);
    left -= std::min(fine, share);
  }
}

void Voltages::trace(const std::string& layer, int neuron) {
  for (Tape& tape : tapes_) {
    if (run_.tracks[tape.track()].name == layer) tape.trace(neuron);
  }
}

void Voltages::append(const Simulator& simulator) {
  for (Tape& tape : tapes_) tape.append(simulator);
  if (raw_bytes() > (best_compression + 1) * most_bytes_) shed(best_compression * most_bytes_);
}

void Voltages::finish(nlohmann::json& tracks) {
  for (;;) {
    std::size_t bytes = 0;
    for (const Tape& tape : tapes_) {
      nlohmann::json& voltage = tracks[tape.track()]["voltage"] = tape.describe();
      bytes += script_json(voltage).size() - script_json(voltage["traces"]).size() + 16;
    }
    const auto raw = static_cast<double>(raw_bytes());
    if (bytes <= most_bytes_ || raw == 0) return;
    shed(static_cast<std::size_t>(0.95 * raw * static_cast<double>(most_bytes_) /
                                  static_cast<double>(bytes)));
  }
}

std::size_t Voltages::raw_bytes() const {
  std::size_t total = 0;
  for (const Tape& tape : tapes_) total += tape.bytes();
  return total;
}

void Voltages::shed(std::size_t most_raw_bytes) {
  std::vector<std::pair<std::size_t, Tape*>> by_size;
  by_size.reserve(tapes_.size());
  for (Tape& tape : tapes_) by_size.emplace_back(tape.bytes(), &tape);
  std::ranges::sort(by_size);
  std::size_t waiting = by_size.size();
  for (const auto& [bytes, tape] : by_size) {
    tape->shed(most_raw_bytes / waiting--);
    most_raw_bytes -= tape->bytes();
  }
}

std::int64_t Voltages::neurons() const {
  std::int64_t total = 0;
  for (const Tape& tape : tapes_) total += run_.tracks[tape.track()].activity.shape().size();
  return total;
}

std::int64_t Voltages::kept() const {
  std::int64_t total = 0;
  for (const Tape& tape : tapes_) total += tape.kept();
  return total;
}

}  // namespace snn::viz
