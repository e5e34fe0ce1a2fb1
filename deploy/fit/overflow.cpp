#include "deploy/fit/overflow.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <utility>

#include "graph/device.hpp"
#include "graph/event_store.hpp"
#include "graph/executor.hpp"
#include "graph/nodes/neurons.hpp"
#include "graph/transfer.hpp"
#include "layers/lower.hpp"
#include "neurons/lava/cuba.hpp"
#include "neurons/lava/resonator.hpp"
#include "neurons/loihi.hpp"

namespace snn {
namespace {

/// How a state is read after a step.
enum class Reading : std::uint8_t {
  whole,     ///< Its register is the chip's integer.
  recorded,  ///< The same, but a spike may have reset it: the recorded voltage is from before.
  loihi,     ///< A spike hides it from the recording too, so it is worked out from the step before.
  real,      ///< Its register is a float.
};

struct Register {
  std::string_view state;
  int word;
  Reading reading = Reading::whole;
};

/// Where a member is among the words of a model's State.
template <class Model, class Member>
int word_of(Member Model::template State<Scalar>::* member) {
  typename Model::template State<Scalar> state{};
  state.*member = 1;
  const auto words = std::bit_cast<std::array<Word, sizeof(state) / sizeof(Word)>>(state);
  return static_cast<int>(std::ranges::max_element(words) - words.begin());
}

template <class Model>
std::vector<Register> two_stages(Reading voltage) {
  using State = typename Model::template State<Scalar>;
  return {{"current", word_of<Model>(&State::current)},
          {"voltage", word_of<Model>(&State::voltage), voltage}};
}

template <class Model>
std::vector<Register> resonator() {
  using State = typename Model::template State<Scalar>;
  return {{"real", word_of<Model>(&State::real)},
          {"imaginary", word_of<Model>(&State::imag),
           Model::resets ? Reading::recorded : Reading::whole}};
}

const std::vector<Register>& registers_of(const std::string& model) {
  static const std::vector<Register> none;
  static const std::vector<Register> sum{{"sum", 0, Reading::real}};
  static const std::map<std::string, std::vector<Register>> all{
      {"loihi", two_stages<Loihi>(Reading::loihi)},
      {"cuba", two_stages<lava::Cuba>(Reading::recorded)},
      {"affine", two_stages<lava::Affine>(Reading::whole)},
      {"alif", two_stages<lava::Alif>(Reading::whole)},
      {"rf", resonator<lava::Rf>()},
      {"rf_iz", resonator<lava::RfIzhikevich>()},
      {"adrf", resonator<lava::Adrf>()},
      {"adrf_iz", resonator<lava::AdrfIzhikevich>()},
      {"sigma_delta", sum},
      {"sigma", sum}};
  const auto found = all.find(model);
  return found == all.end() ? none : found->second;
}

/// One state of one layer.
class Watch {
 public:
  Watch(const Layer& stage, const Neurons& neurons, Register where, double scale)
      : neurons_(&neurons), where_(where), scale_(scale), range_{stage.summary.name, where.state} {}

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
    if (where_.reading == Reading::loihi) {
      charge_again();
    } else if (where_.reading == Reading::real) {
      // A sum counts products of a weight, in 1 / scale, and a message, in 1 / (64 scale).
      std::transform(own, own + state.features, magnitudes_.begin(), [&](std::int32_t word) {
        return std::floor(
            std::fmin(std::abs(std::bit_cast<float>(word)) * 64 * scale_ * scale_, 0x1p62));
      });
    } else {
      std::transform(own, own + state.features, magnitudes_.begin(),
                     [](double word) { return std::abs(word); });
    }
    if (where_.reading == Reading::recorded) add_recorded(backend, neurons_->voltage(ctx));
  }

  /// Loihi::charge, from the voltage of the step before and the current of this one.
  void charge_again() {
    using State = Loihi::State<Scalar>;
    Loihi::Constants constants{};
    std::memcpy(&constants, neurons_->dynamics().constants.data(), sizeof(constants));
    const std::int32_t* current = words_.data() + word_of<Loihi>(&State::current) * pitch_;
    const std::int32_t* voltage = before_.data() + where_.word * pitch_;
    const std::int32_t* resting = before_.data() + word_of<Loihi>(&State::resting) * pitch_;
    for (std::size_t i = 0; i < magnitudes_.size(); ++i) {
      const Index charged = Index{voltage[i]} * constants.voltage_keep / 4096 + current[i];
      magnitudes_[i] = resting[i] > 0 ? 0 : static_cast<double>(std::abs(charged));
    }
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
  Register where_;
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

bool has_chip_states(const NeuronSpec& neuron) { return !registers_of(neuron.model).empty(); }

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
    const Layer& stage = network.graph().layers[index];
    if (stage.neurons == nullptr) return;
    const double scale = neuron.values.contains("scale") ? neuron.values.at("scale") : 1;
    for (const Register& where : registers_of(neuron.model)) {
      const bool first = where.state == "current" || where.state == "sum";
      watches.emplace_back(stage, first ? first_stage(network.graph(), index) : *stage.neurons,
                           where, scale);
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
