#include "deploy/fit/overflow.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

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

std::vector<std::string> names_of(const NetworkSpec& network) {
  std::vector<std::string> names;
  names.reserve(network.layers.size());
  for (std::size_t i = 0; i < network.layers.size(); ++i) names.push_back(layer_name(network, i));
  return names;
}

/// A norm between a model's two stages leaves the first of them to neurons of its own.
const Neurons& first_stage(const Graph& graph, std::size_t index) {
  const Layer& layer = graph.layers[index];
  const auto* first = graph.find<Neurons>(&layer);
  return first != nullptr ? *first : *layer.neurons;
}

}  // namespace

struct OverflowProbe::Impl {
  Executor network;
  EventStore events;
  std::vector<Watch> watches;
  std::string input;
  Index now = 0;

  Impl(const Model& model, const Device& device, bool frames)
      : network(lower(model.network, {.steps = 1,
                                      .batch = 1,
                                      .carry_state = true,
                                      .record = names_of(model.network),
                                      .real_input = frames}),
                backend_of(device)),
        events(network.backend(), model.network.input) {
    network.allocate();
    network.load(model.parameters);
    for (std::size_t i = 0; i < model.network.layers.size(); ++i) {
      watch(i, complete(model.network.layers[i].neuron.value_or(model.network.neuron)));
    }
  }

  void watch(std::size_t index, const NeuronSpec& neuron) {
    const Layer& layer = network.graph().layers[index];
    if (layer.neurons == nullptr) return;
    const Dynamics dynamics = derive_dynamics(neuron, {.steps = 1});
    for (const ChipState& where : dynamics.chip_states) {
      watches.emplace_back(layer,
                           where.before_norm ? first_stage(network.graph(), index) : *layer.neurons,
                           where, dynamics.scale);
    }
  }

  /// feed(input, step) writes the input of one of these steps.
  template <class Feed>
  void advance(int steps, const Feed& feed) {
    for (int step = 0; step < steps; ++step, ++now) {
      Context ctx = network.context(Mode::inference);
      feed(ctx.value(network.graph().input), step);
      network.forward(Mode::inference);
      for (Watch& own : watches) own.look(network, ctx, input, now);
      network.carry(1);
    }
  }
};

OverflowProbe::OverflowProbe(const Model& model, const Device& device, bool frames)
    : impl_(std::make_unique<Impl>(model, device, frames)) {}

OverflowProbe::~OverflowProbe() = default;

void OverflowProbe::begin(std::string name) {
  impl_->network.reset();
  impl_->input = std::move(name);
  impl_->now = 0;
  for (Watch& watch : impl_->watches) watch.rest();
}

void OverflowProbe::advance(const Sample& sample, int steps) {
  impl_->advance(steps, [&](const Tensor& input, int /*step*/) {
    impl_->events.bin_samples({&sample, 1}, input, impl_->now);
  });
}

void OverflowProbe::advance(const Array& frames, int steps) {
  Executor& network = impl_->network;
  impl_->advance(steps, [&](const Tensor& input, int step) {
    upload_frames(network.backend(), {&frames, 1}, step,
                  network.graph()[network.graph().input].shape, input);
  });
}

std::vector<StateRange> OverflowProbe::ranges() const {
  std::vector<StateRange> all;
  for (const Watch& watch : impl_->watches) all.push_back(watch.range());
  return all;
}

}  // namespace snn
