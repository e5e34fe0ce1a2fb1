#include "viz/tape.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "viz/bytes.hpp"

namespace snn::viz {
namespace {

using Json = nlohmann::json;

double choose_quantum(const ResolvedLayer& layer, const Activity& activity, Tape::Detail detail) {
  // A layer that does not fire sends its voltage, so its range is known.
  double scale = layer.thresholds.empty() ? activity.peak() : std::ranges::min(layer.thresholds);
  if (!(scale > 0 && std::isfinite(scale))) scale = 1;
  const bool fine = detail == Tape::Detail::fine;
  const double grid = layer.dynamics ? layer.dynamics->voltage_step : 0;
  if (grid > 0) return fine ? grid : std::max(std::floor(scale / 100 / grid), 1.0) * grid;
  return scale / (fine ? 2048 : 100);
}

}  // namespace

Tape::Tape(const ResolvedLayer& layer, const Run& run, std::size_t track, Detail detail)
    : run_(run),
      track_(track),
      thresholds_(layer.thresholds),
      adaptive_(layer.dynamics && layer.dynamics->adaptive),
      marks_spikes_(layer.dynamics && layer.dynamics->marks_spikes),
      quantum_(choose_quantum(layer, run.tracks[track].activity, detail)) {
  neurons_.reserve(layer.summary.shape.size());
  for (int i = 0; i < layer.summary.shape.size(); ++i) neurons_.push_back({i});
}

void Tape::encode(Neuron& neuron, float voltage, bool fired) {
  const std::int64_t before = neuron.level;
  if (!fired || !marks_spikes_) {
    // A voltage that has blown up cannot be followed, which shows in the error.
    if (std::abs(voltage) < 0x1p48 * quantum_) neuron.level = std::llrint(voltage / quantum_);
    const double error = std::abs(voltage - static_cast<double>(neuron.level) * quantum_);
    worst_error_ = std::isnan(error) ? INFINITY : std::max(worst_error_, error);
  }
  if (neuron.level == before && !fired) {
    ++neuron.unwritten;
    return;
  }
  if (neuron.unwritten > 0) {
    put_varint(neuron.changes, 0);
    put_varint(neuron.changes, std::exchange(neuron.unwritten, 0));
  }
  put_varint(neuron.changes, 2 * zigzag(neuron.level - before) + (fired ? 1 : 0));
}

void Tape::append(const Simulator& simulator) {
  const Track& own = run_.tracks[track_];
  const std::vector<float> voltages = simulator.voltages(own.name, 0).values;
  const bool fires = own.activity.signal() != Signal::analog;
  const std::vector<float> spikes =
      fires ? simulator.spikes(own.name, 0).values : std::vector<float>(voltages.size());
  for (std::size_t first = 0; first < voltages.size(); first += own.activity.shape().size()) {
    for (Neuron& n : neurons_) encode(n, voltages[first + n.index], spikes[first + n.index] != 0);
    for (auto& [index, trace] : traces_) {
      trace.insert(trace.end(), {voltages[first + index], spikes[first + index]});
    }
  }
}

std::size_t Tape::bytes() const {
  std::size_t total = 0;
  for (const Neuron& n : neurons_) total += n.changes.size();
  return total;
}

void Tape::shed(std::size_t most_bytes) {
  if (bytes() <= most_bytes) return;
  const std::vector<std::int64_t>& spikes = run_.tracks[track_].activity.counts();
  std::ranges::stable_sort(neurons_, {}, [&](const Neuron& n) {
    return static_cast<double>(n.changes.size()) / static_cast<double>(spikes[n.index] + 1);
  });
  std::size_t kept = 0;
  for (std::size_t total = 0; (total += neurons_[kept].changes.size()) <= most_bytes;) ++kept;
  neurons_.resize(kept);
  std::ranges::sort(neurons_, {}, &Neuron::index);
}

std::int64_t Tape::kept() const {
  const auto untraced = [&](const Neuron& n) { return !traces_.contains(n.index); };
  return std::ranges::count_if(neurons_, untraced) + std::ssize(traces_);
}

Json Tape::describe() const {
  // For each neuron, 0 or one more than the length of its changes; then all of those.
  std::vector<std::size_t> lengths(run_.tracks[track_].activity.shape().size());
  for (const Neuron& n : neurons_) lengths[n.index] = n.changes.size() + 1;
  std::string bytes;
  for (const std::size_t length : lengths) put_varint(bytes, length);
  for (const Neuron& n : neurons_) bytes += n.changes;
  Json traces = Json::object();
  for (const auto& [index, trace] : traces_) traces[std::to_string(index)] = pack(trace);
  return {{"thresholds", thresholds_}, {"adaptive", adaptive_},      {"marksSpikes", marks_spikes_},
          {"quantum", quantum_},       {"worstError", worst_error_}, {"changes", pack(bytes)},
          {"traces", traces}};
}

}  // namespace snn::viz
