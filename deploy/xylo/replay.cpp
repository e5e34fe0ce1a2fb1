// Plays an exported file as the chip does. The chip saturates a current after each single addition,
// and a layer only after its whole sum, so this cannot share the layers' code.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "deploy/xylo/xylo.hpp"
#include "neurons/xylo.hpp"
#include "snn/format.hpp"

namespace snn::xylo {
namespace {

using Integers = Specification::Integers;

std::int64_t saturate(std::int64_t y) {
  return std::clamp<std::int64_t>(y, -max_int16 - 1, max_int16);
}

std::int64_t leak(std::int64_t y, std::int64_t dash) {
  return y > 0 ? std::max<std::int64_t>(y >> dash, 1) : y >> dash;
}

/// The hidden neurons of a chip, or its outputs.
class Registers {
 public:
  Registers(const Specification::Neurons& neurons, int max_spikes)
      : neurons_(neurons), max_spikes_(max_spikes) {}

  void rest() { currents_ = voltages_ = spikes_ = Integers(neurons_.threshold.size()); }

  void receive(const Integers& counts, const Specification::Synapses& synapses) {
    for (std::int64_t source = 0; source < synapses.sources; ++source) {
      const std::int64_t factor = counts[source] << synapses.shift;
      const std::int64_t* weights = &synapses.weights[source * synapses.targets];
      for (std::int64_t n = 0; factor != 0 && n < synapses.targets; ++n) {
        if (weights[n] == 0) continue;
        const std::int64_t sum = currents_[n] + factor * weights[n];
        peak_ = std::max(peak_, std::abs(sum));
        currents_[n] = saturate(sum);
      }
    }
  }

  void update() {
    for (std::size_t n = 0; n < spikes_.size(); ++n) {
      std::int64_t& v = voltages_[n];
      currents_[n] -= leak(currents_[n], neurons_.dash_syn[n]);
      const std::int64_t change = saturate(currents_[n] - leak(v, neurons_.dash_mem[n]));
      v = saturate(v + saturate(change + neurons_.bias[n]));
      spikes_[n] = std::clamp<std::int64_t>(v / neurons_.threshold[n], 0, max_spikes_);
      v -= spikes_[n] * neurons_.threshold[n];
    }
  }

  [[nodiscard]] const Integers& spikes() const { return spikes_; }
  /// The largest magnitude of a current after any addition, before it was saturated.
  [[nodiscard]] std::int64_t peak() const { return peak_; }

 private:
  const Specification::Neurons& neurons_;
  int max_spikes_;
  Integers currents_, voltages_, spikes_;
  std::int64_t peak_ = 0;
};

void tally_counts(std::span<const float> ours, const std::int64_t* theirs, Agreement& row) {
  for (const float count : ours) {
    const auto other = static_cast<float>(*theirs++);
    row.spikes += count != 0 ? 1 : 0;
    row.either += count != 0 || other != 0 ? 1 : 0;
    row.same += count != 0 && count == other ? 1 : 0;
  }
}

class ChipReplay {
 public:
  static constexpr int chunk = 128;
  static constexpr const char* tap = "chip input";

  ChipReplay(const Model& model, const std::filesystem::path& file)
      : spec_(read(hdf5::File::open(file))) {
    const std::vector<ResolvedLayer> layers = resolve_layers(model);
    for (const ResolvedLayer* layer : populations_of(layers)) rows_.push_back({layer->name()});
  }

  /// The model, behind a layer that shows what it is given.
  [[nodiscard]] Simulator simulator_of(Model model, const Device& device, bool frames) const {
    std::vector<LayerSpec>& layers = model.network.layers;
    for (std::size_t i = 0; i < layers.size(); ++i) {
      layers[i].name = layer_name(model.network, i);
      layers[i].from.clear();
    }
    layers.insert(layers.begin(), {.type = LayerType::flatten, .name = tap});
    SimulatorOptions options{.chunk = chunk, .record = {tap}, .frames = frames};
    for (const Agreement& row : rows_) options.record.push_back(row.layer);
    return {model, device, options};
  }

  void play(Simulator& simulator, Input input) {
    simulator.reset();
    hidden_.rest();
    output_.rest();
    for (std::int64_t first = 0; first < input.steps; first += chunk) {
      const auto steps = static_cast<int>(std::min<std::int64_t>(chunk, input.steps - first));
      advance(simulator, {&input, 1}, steps);
      const Array given = simulator.spikes(tap, 0);
      std::vector<Array> sent;
      sent.reserve(rows_.size());
      for (const Agreement& row : rows_) sent.push_back(simulator.spikes(row.layer, 0));
      for (int t = 0; t < steps; ++t) {
        step(step_of(given, t), input.name);
        compare(sent, t);
      }
    }
  }

  std::vector<Agreement> finish(std::vector<std::string>& notes) && {
    if (!odd_input_.empty()) notes.push_back(odd_input_);
    const std::int64_t peak = std::max(hidden_.peak(), output_.peak());
    notes.push_back(fmt::format(
        "{}currents reached {} of the {} at which they saturate. Xylo saturates after each "
        "addition and the model after their sum, so an input that gets there can give other "
        "spikes.{}",
        peak > max_int16 ? "Warning: " : "In the replay, ", format_count(peak),
        format_count(max_int16),
        peak > max_int16 ? "\n  Train with lower thresholds, and lower the learning rate with them."
                         : ""));
    rows_.push_back(rows_.back());
    rows_.back().layer.clear();
    return std::move(rows_);
  }

 private:
  static std::span<const float> step_of(const Array& array, int t) {
    const std::size_t size = array.values.size() / array.shape.front();
    return std::span(array.values).subspan(t * size, size);
  }

  void step(std::span<const float> given, const std::string& name) {
    Integers counts;
    for (const float x : given) {
      counts.push_back(static_cast<std::int64_t>(std::clamp<float>(x, 0, max_input_spikes)));
      if (static_cast<float>(counts.back()) == x || !odd_input_.empty()) continue;
      odd_input_ = fmt::format(
          "Warning: {} has an input of {:g} in one step, and Xylo takes whole counts from 0 to {}.",
          name, x, max_input_spikes);
    }
    hidden_.receive(counts, spec_.input);
    hidden_.receive(hidden_.spikes(), spec_.recurrent);
    output_.receive(hidden_.spikes(), spec_.readout);
    hidden_.update();
    output_.update();
  }

  void compare(const std::vector<Array>& sent, int t) {
    const std::int64_t* hidden = hidden_.spikes().data();
    for (std::size_t i = 0; i + 1 < rows_.size(); ++i) {
      const std::span<const float> ours = step_of(sent[i], t);
      tally_counts(ours, hidden, rows_[i]);
      hidden += ours.size();
    }
    tally_counts(step_of(sent.back(), t), output_.spikes().data(), rows_.back());
  }

  Specification spec_;
  Registers hidden_{spec_.hidden, Xylo::max_hidden_spikes};
  Registers output_{spec_.output, 1};
  std::vector<Agreement> rows_;
  std::string odd_input_;  ///< About the first.
};

}  // namespace

std::vector<Agreement> replay(const Model& model, const std::filesystem::path& file,
                              const Inputs& inputs, const Device& device,
                              std::vector<std::string>& notes) {
  ChipReplay chip(model, file);
  Simulator simulator = chip.simulator_of(model, device, inputs.options().frames);
  for (std::size_t i = 0; i < inputs.names().size(); ++i) chip.play(simulator, inputs.open(i));
  return std::move(chip).finish(notes);
}

}  // namespace snn::xylo
