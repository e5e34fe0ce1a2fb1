#include "viz/tape.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "viz/bytes.hpp"

namespace snn::viz {
namespace {

using Json = nlohmann::json;

double choose_quantum(const ResolvedLayer& layer, const Activity& activity, double grid,
                      Tape::Detail detail) {
  // A layer that does not fire sends its voltage, so its range is known.
  double scale = layer.thresholds.empty() ? activity.peak() : std::ranges::min(layer.thresholds);
  if (!(scale > 0 && std::isfinite(scale))) scale = 1;
  const bool fine = detail == Tape::Detail::fine;
  if (grid > 0) return fine ? grid : std::max(std::floor(scale / 100 / grid), 1.0) * grid;
  return scale / (fine ? 2048 : 100);
}

Json describe_axis(const Axis& a) {
  return {{"in", a.in},         {"out", a.out},         {"kernel", a.kernel},
          {"stride", a.stride}, {"padding", a.padding}, {"dilation", a.dilation}};
}

Json describe_drive(const Drive& drive) {
  return {{"track", drive.track},
          {"y", describe_axis(drive.y)},
          {"x", describe_axis(drive.x)},
          {"inChannels", drive.in_channels},
          {"outChannels", drive.out_channels},
          {"groups", drive.groups},
          {"weights", pack(drive.weights)},
          {"biases", drive.biases},
          {"delays", pack(drive.delays)}};
}

Json describe_integrator(const Integrator& f) {
  constexpr std::array resets{"none", "zero", "subtract"};
  return {{"currentKeep", f.current_keep},
          {"voltageKeep", f.voltage_keep},
          {"gain", f.gain},
          {"bias", f.bias},
          {"lag", f.lag},
          {"firstStep", f.first_step},
          {"grid", f.grid},
          {"reset", resets.at(static_cast<std::size_t>(f.reset))},
          {"dipKeep", f.dip_keep},
          {"dipGain", f.dip_gain},
          {"marksSpikes", f.marks_spikes}};
}

}  // namespace

Tape::Tape(const ResolvedLayer& layer, const Run& run, std::size_t track, Detail detail,
           std::optional<Drive> drive)
    : run_(run),
      track_(track),
      integrator_(layer),
      drive_(std::move(drive)),
      thresholds_(layer.thresholds),
      adapts_(!layer.values("threshold_decay").empty() ||
              layer.spec.neuron->values.contains("adaptation")),
      quantum_(choose_quantum(layer, run.tracks[track].activity, integrator_.grid, detail)),
      // Without a drive, a correction stands for the input. Coarse ones would make it ring.
      corrects_current_(!drive_ && detail == Detail::fine),
      inputs_(layer.summary.shape.size()) {
  const Shape& shape = layer.summary.shape;
  neurons_.reserve(shape.size());
  for (int i = 0; i < shape.size(); ++i) {
    neurons_.push_back({i, of_neuron(integrator_.current_keep, shape, i),
                        of_neuron(integrator_.voltage_keep, shape, i),
                        of_neuron(integrator_.gain, shape, i),
                        of_neuron(integrator_.bias, shape, i),
                        thresholds_.empty() ? INFINITY : of_neuron(thresholds_, shape, i)});
  }
}

void Tape::encode(Neuron& n, double input, float recorded, bool fired) {
  const Integrator& f = integrator_;
  n.current = f.cut(n.current_keep * n.current) + f.cut(n.gain * input);
  n.voltage = f.cut(n.voltage_keep * n.voltage) + n.current + n.bias;
  n.dip = f.dip_keep * (n.dip + n.pulse);
  n.pulse *= f.dip_keep;

  const bool hidden = fired && f.marks_spikes;
  const double miss = hidden ? 0 : recorded - (n.voltage + f.dip_gain * n.dip);
  double quanta = 0;
  if (miss != 0) {
    // A voltage that has blown up cannot be followed, which shows in the error.
    if (std::abs(miss) < 0x1p48 * quantum_) quanta = std::nearbyint(miss / quantum_);
    const double error = std::isnan(miss) ? INFINITY : std::abs(miss - quanta * quantum_);
    worst_error_ = std::max(worst_error_, error);
    n.voltage += quanta * quantum_;
    if (corrects_current_) n.current += quanta * quantum_;
  }

  const bool surprise = fired != (n.voltage + f.dip_gain * n.dip > n.threshold);
  if (quanta == 0 && !surprise) {
    ++n.unwritten;
  } else {
    if (n.unwritten > 0) {
      put_varint(n.corrections, 0);
      put_varint(n.corrections, std::exchange(n.unwritten, 0));
    }
    put_varint(n.corrections, 2 * zigzag(static_cast<std::int64_t>(quanta)) + (surprise ? 1 : 0));
  }

  if (!fired) return;
  n.pulse += 1;
  if (f.reset == Integrator::Reset::zero) n.voltage = 0;
  if (f.reset == Integrator::Reset::subtract) n.voltage -= n.threshold;
}

void Tape::append(const Simulator& simulator) {
  const std::string& name = run_.tracks[track_].name;
  const std::vector<float> voltages = simulator.voltages(name, 0).values;
  const bool fires = run_.tracks[track_].activity.signal() != Signal::analog;
  const std::vector<float> spikes =
      fires ? simulator.spikes(name, 0).values : std::vector<float>(voltages.size());
  for (std::size_t first = 0; first < voltages.size(); first += inputs_.size(), ++step_) {
    if (drive_ && step_ >= integrator_.first_step) {
      drive_->compute(run_, step_ - integrator_.lag, inputs_);
    }
    for (Neuron& n : neurons_) {
      encode(n, inputs_[n.index], voltages[first + n.index], spikes[first + n.index] != 0);
    }
    for (auto& [index, trace] : traces_) {
      trace.insert(trace.end(), {voltages[first + index], spikes[first + index]});
    }
  }
}

std::size_t Tape::bytes() const {
  std::size_t total = 0;
  for (const Neuron& n : neurons_) total += n.corrections.size();
  return total;
}

void Tape::shed(std::size_t most_bytes) {
  if (bytes() <= most_bytes) return;
  const std::vector<std::int64_t>& spikes = run_.tracks[track_].activity.counts();
  std::ranges::stable_sort(neurons_, {}, [&](const Neuron& n) {
    return static_cast<double>(n.corrections.size()) / static_cast<double>(spikes[n.index] + 1);
  });
  std::size_t kept = 0;
  for (std::size_t total = 0; (total += neurons_[kept].corrections.size()) <= most_bytes;) ++kept;
  neurons_.resize(kept);
  std::ranges::sort(neurons_, {}, &Neuron::index);
}

std::int64_t Tape::kept() const {
  const auto untraced = [&](const Neuron& n) { return !traces_.contains(n.index); };
  return std::ranges::count_if(neurons_, untraced) + std::ssize(traces_);
}

Json Tape::describe() const {
  // For each neuron, 0 or one more than the length of its corrections; then all of those.
  std::vector<std::size_t> lengths(inputs_.size());
  for (const Neuron& n : neurons_) lengths[n.index] = n.corrections.size() + 1;
  std::string bytes;
  for (const std::size_t length : lengths) put_varint(bytes, length);
  for (const Neuron& n : neurons_) bytes += n.corrections;
  Json traces = Json::object();
  for (const auto& [index, trace] : traces_) traces[std::to_string(index)] = pack(trace);
  return {{"thresholds", thresholds_},
          {"adapts", adapts_},
          {"integrator", describe_integrator(integrator_)},
          {"drive", drive_ ? describe_drive(*drive_) : Json()},
          {"quantum", quantum_},
          {"correctsCurrent", corrects_current_},
          {"worstError", worst_error_},
          {"corrections", pack(bytes)},
          {"traces", traces}};
}

}  // namespace snn::viz
