// Finds the states of integer neurons that outgrow Loihi's 24 bits. Ranvier holds them in 32.
#include <algorithm>
#include <bit>
#include <cmath>
#include <variant>

#include "deploy/fit/fit.hpp"
#include "graph/device.hpp"
#include "graph/event_store.hpp"
#include "graph/executor.hpp"
#include "graph/nodes/neurons.hpp"
#include "graph/transfer.hpp"
#include "layers/lower.hpp"
#include "neurons/catalog.hpp"

namespace snn {
namespace {

/// One state of one layer.
class Watch {
 public:
  Watch(const Layer& layer, const Neurons& neurons, ChipState where, double scale)
      : neurons_(&neurons), where_(where), scale_(scale), range_{layer.summary.name, where.name} {}

  void rest() { words_.clear(); }

  void look(Executor& network, Context& ctx, const std::string& input, std::int64_t step) {
    read(network.backend(), ctx);
    const auto peak = static_cast<std::int64_t>(std::ranges::max(magnitudes_));
    range_.largest = std::max(range_.largest, peak);
    if (peak <= state_limit || range_.first_overflow) return;
    const Shape shape = network.graph()[neurons_->spikes()].shape;
    int neuron = 0;
    while (magnitudes_[stored_index(shape, neuron)] <= state_limit) ++neuron;
    range_.first_overflow = {input, step, neuron};
  }

  [[nodiscard]] const StateRange& range() const { return range_; }

 private:
  void read(Backend& backend, Context& ctx) {
    const Tensor state = neurons_->state(ctx);
    pitch_ = state.pitch();
    words_.swap(before_);
    words_.resize(state.bytes() / sizeof(Word));
    before_.resize(words_.size());
    backend.download(words_.data(), state.data, state.bytes());
    magnitudes_.resize(state.features);
    const std::int32_t* own = words_.data() + where_.word * pitch_;
    if (where_.peak != nullptr) {
      for (std::size_t i = 0; i < magnitudes_.size(); ++i) {
        magnitudes_[i] = static_cast<double>(
            std::abs(where_.peak(neurons_->dynamics(), &before_[i], &words_[i], pitch_)));
      }
    } else if (where_.kind == ChipState::Kind::float_sum) {
      // A sum counts products of a weight, in 1 / scale, and a message, in 1 / (64 scale).
      std::transform(own, own + state.features, magnitudes_.begin(), [&](std::int32_t word) {
        return std::floor(
            std::fmin(std::abs(std::bit_cast<float>(word)) * 64 * scale_ * scale_, 0x1p62));
      });
    } else {
      std::transform(own, own + state.features, magnitudes_.begin(),
                     [](double word) { return std::abs(word); });
    }
    if (where_.kind == ChipState::Kind::reset_integer)
      add_recorded(backend, neurons_->voltage(ctx));
  }

  /// A recording is rounded to 24 bits, so it counts only where the register differs from it.
  void add_recorded(Backend& backend, const Tensor& voltage) {
    recorded_.resize(magnitudes_.size());
    backend.download(recorded_.data(), voltage.data, recorded_.size() * sizeof(float));
    for (std::size_t i = 0; i < magnitudes_.size(); ++i) {
      const double reached = std::abs(recorded_[i]) * 64 * scale_;
      if (reached > static_cast<float>(magnitudes_[i])) magnitudes_[i] = reached;
    }
  }

  const Neurons* neurons_;
  ChipState where_;
  double scale_;
  StateRange range_;
  Index pitch_ = 0;
  std::vector<std::int32_t> words_, before_;
  std::vector<float> recorded_;
  std::vector<double> magnitudes_;  ///< In the device's order.
};

/// One for each state of each layer with Dynamics::chip_states, in the network's order.
std::vector<Watch> watches_of(const Graph& graph) {
  std::vector<Watch> watches;
  for (const Layer& layer : graph.layers) {
    if (layer.neurons == nullptr) continue;
    const Dynamics dynamics = derive_dynamics(complete(layer.neuron), {.steps = 1});
    for (const ChipState& where : dynamics.chip_states) {
      // A norm between a model's two stages leaves the first of them to neurons of its own.
      const Neurons* first = where.before_norm ? graph.find<Neurons>(&layer) : nullptr;
      watches.emplace_back(layer, first != nullptr ? *first : *layer.neurons, where,
                           dynamics.scale);
    }
  }
  return watches;
}

/// Plays one step at a time, from rest, and reads the neurons' registers after each.
void play_watched(Input input, Executor& network, EventStore& events, std::vector<Watch>& watches) {
  const Graph& graph = network.graph();
  network.reset();
  for (Watch& watch : watches) watch.rest();
  for (Index step = 0; step < input.steps; ++step) {
    Context ctx = network.context(Mode::inference);
    const std::variant<Sample, Array> piece = input.take(1);
    if (const Array* frame = std::get_if<Array>(&piece)) {
      upload_frames(network.backend(), {frame, 1}, 0, graph[graph.input].shape,
                    ctx.value(graph.input));
    } else {
      events.bin_samples({&std::get<Sample>(piece), 1}, ctx.value(graph.input), step);
    }
    network.forward(Mode::inference);
    for (Watch& watch : watches) watch.look(network, ctx, input.name, step);
    network.carry(1);
  }
}

}  // namespace

std::vector<StateRange> state_ranges(const Model& model, const Inputs& inputs, const Device& device,
                                     std::size_t limit) {
  if (std::vector<std::string> ignored; !can_probe(resolve_layers(model), ignored)) return {};
  GraphOptions options{.carry_state = true, .real_input = inputs.options().frames};
  for (const LayerSummary& layer : summarize(model.network)) options.record.push_back(layer.name);
  Executor network(lower(model.network, options), backend_of(device));
  EventStore events(network.backend(), model.network.input);
  network.allocate();
  network.load(model.parameters);
  std::vector<Watch> watches = watches_of(network.graph());
  const std::size_t all = inputs.names().size();
  const std::size_t count = std::min(all, limit);
  // Spread evenly, since data sets are often sorted by class.
  for (std::size_t i = 0; i < count; ++i)
    play_watched(inputs.open(i * all / count), network, events, watches);
  std::vector<StateRange> ranges(watches.size());
  std::ranges::transform(watches, ranges.begin(), &Watch::range);
  return ranges;
}

}  // namespace snn
