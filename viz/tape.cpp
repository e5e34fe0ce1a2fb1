#include "viz/tape.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "viz/bytes.hpp"

namespace snn::viz {
namespace {

using Json = nlohmann::json;

std::int64_t residual_bits(const std::vector<std::int64_t>& levels, const Predictor& predictor) {
  std::int64_t bits = 0;
  std::int64_t slope = 0;
  for (std::size_t t = 1; t < levels.size(); ++t) {
    const std::int64_t predicted = slope * predictor.slope_keep / 4096;
    slope = levels[t] - levels[t - 1] * predictor.level_keep / 4096;
    bits += std::bit_width(zigzag(slope - predicted));
  }
  return bits;
}

/// Finds the two factors that leave the fewest bits, on ever finer grids. Least squares would be
/// misled by the jumps that no predictor can foresee.
Predictor fit_predictor(const std::vector<std::int64_t>& levels) {
  Predictor best;
  std::int64_t fewest = residual_bits(levels, best);
  for (std::int64_t spacing = 1024; spacing > 0; spacing /= 2) {
    const auto moved = [&](std::int64_t keep, int by) {
      return std::clamp<std::int64_t>(keep + by * spacing, 0, 4096);
    };
    const Predictor centre = best;
    for (int i = 0; i < 9 * 9; ++i) {
      const Predictor near{moved(centre.level_keep, i / 9 - 4),
                           moved(centre.slope_keep, i % 9 - 4)};
      const std::int64_t bits = residual_bits(levels, near);
      if (bits < fewest) std::tie(best, fewest) = std::pair(near, bits);
    }
  }
  return best;
}

}  // namespace

Tape::Tape(const ResolvedLayer& layer, const Run& run, std::size_t track, bool fine)
    : run_(run),
      track_(track),
      thresholds_(layer.thresholds),
      adaptive_(layer.dynamics && layer.dynamics->adaptive),
      marks_spikes_(layer.dynamics && layer.dynamics->marks_spikes),
      quantum_(layer.dynamics ? layer.dynamics->voltage_step : 0) {
  // A layer that does not fire sends its voltage, so its range is known.
  double scale =
      thresholds_.empty() ? run.tracks[track].activity.peak() : std::ranges::min(thresholds_);
  if (!(scale > 0 && std::isfinite(scale))) scale = 1;
  if (quantum_ == 0) quantum_ = scale / 2048;
  if (!fine) predictor_.stride = static_cast<int>(std::clamp(scale / 100 / quantum_, 1.0, 0x1p30));
  // The sample for fit(). A prime spreads it over channels, rows and columns.
  for (std::int64_t i = 0; i < 32; ++i)
    trace(static_cast<int>(i * 1'000'000'007 % layer.summary.shape.size()));
}

void Tape::fit(const Tape& other) {
  std::vector<float> sample;
  for (const auto& [index, trace] : std::exchange(traces_, {}))
    sample.insert(sample.end(), trace.begin(), trace.end());
  std::vector<std::int64_t> levels;
  for (std::size_t i = 0; i < sample.size(); i += 2)
    levels.push_back(std::llrint(in_quanta(sample[i])));

  // Rounding can cost more than it saves, since it adds noise to what the predictor sees. Plain
  // differences come first, so that they are chosen if the sample is silent.
  const Predictor own = fit_predictor(levels);
  const Predictor& alike = other.predictor_;
  std::vector<Predictor> choices{{.stride = predictor_.stride},
                                 {own.level_keep, own.slope_keep, predictor_.stride},
                                 {alike.level_keep, alike.slope_keep, 1, alike.unit}};
  for (int unit = 1; unit <= 1024; unit *= 2)
    choices.push_back({own.level_keep, own.slope_keep, 1, unit});
  predictor_ = std::ranges::min(choices, {}, [&](const Predictor& choice) {
    predictor_ = choice;
    Neuron all;
    for (std::size_t i = 0; i < sample.size(); i += 2) encode(all, sample[i], sample[i + 1] != 0);
    return pack(all.gaps).size() + pack(all.codes).size();
  });
  worst_error_ = 0;
  for (int i = 0; i < run_.tracks[track_].activity.shape().size(); ++i) neurons_.push_back({i});
}

/// A voltage that has blown up counts as 0, which shows in the error. The limit keeps the
/// predictor's products below 2^53, so that JavaScript computes them exactly.
double Tape::in_quanta(float voltage) const {
  return std::abs(voltage) < 0x1p38 * quantum_ ? voltage / quantum_ : 0;
}

void Tape::encode(Neuron& neuron, float voltage, bool fired) {
  const auto [level_keep, slope_keep, stride, unit] = predictor_;
  neuron.slope = neuron.slope * slope_keep / 4096;
  neuron.level = neuron.level * level_keep / 4096 + neuron.slope;
  std::int64_t residual = 0;
  if (fired && marks_spikes_) {
    neuron.level = 0;
  } else {
    residual = std::llrint((in_quanta(voltage) - static_cast<double>(neuron.level)) /
                           static_cast<double>(stride));
    neuron.slope += stride * residual;
    neuron.level += stride * residual;
    const double error = std::abs(voltage - static_cast<double>(neuron.level) * quantum_);
    worst_error_ = std::isnan(error) ? INFINITY : std::max(worst_error_, error);
  }
  if (residual == 0 && !fired) {
    ++neuron.gap;
    return;
  }
  ++neuron.entries;
  put_varint(neuron.gaps, 2 * std::exchange(neuron.gap, 0) + (fired ? 1 : 0));
  put_varint(neuron.codes,
             residual % unit == 0 ? 2 * zigzag(residual / unit) : 2 * zigzag(residual) + 1);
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
  for (const Neuron& n : neurons_) total += n.bytes();
  return total;
}

void Tape::shed(std::size_t max_bytes) {
  if (bytes() <= max_bytes) return;
  const std::vector<std::int64_t>& spikes = run_.tracks[track_].activity.counts();
  std::ranges::stable_sort(neurons_, {}, [&](const Neuron& n) {
    return static_cast<double>(n.bytes()) / static_cast<double>(spikes[n.index] + 1);
  });
  std::size_t kept = 0;
  for (std::size_t total = 0; (total += neurons_[kept].bytes()) <= max_bytes;) ++kept;
  neurons_.resize(kept);
  std::ranges::sort(neurons_, {}, &Neuron::index);
}

std::int64_t Tape::kept() const {
  const auto untraced = [&](const Neuron& n) { return !traces_.contains(n.index); };
  return std::ranges::count_if(neurons_, untraced) + std::ssize(traces_);
}

Json Tape::describe() const {
  // For each neuron, 0 or one more than the number of its entries.
  std::vector<std::int64_t> entries(run_.tracks[track_].activity.shape().size());
  Neuron all;
  for (const Neuron& n : neurons_) {
    entries[n.index] = n.entries + 1;
    all.gaps += n.gaps;
    all.codes += n.codes;
  }
  std::string counts;
  for (const std::int64_t count : entries) put_varint(counts, count);
  const auto [level_keep, slope_keep, stride, unit] = predictor_;
  Json traces = Json::object();
  for (const auto& [index, trace] : traces_) traces[std::to_string(index)] = pack(trace);
  return {{"thresholds", thresholds_}, {"adaptive", adaptive_},      {"marksSpikes", marks_spikes_},
          {"quantum", quantum_},       {"worstError", worst_error_}, {"levelKeep", level_keep},
          {"slopeKeep", slope_keep},   {"stride", stride},           {"unit", unit},
          {"counts", pack(counts)},    {"gaps", pack(all.gaps)},     {"codes", pack(all.codes)},
          {"traces", traces}};
}

}  // namespace snn::viz
