#include "sim/device_graph.hpp"

#include <cmath>
#include <utility>

#include "sim/memory_plan.hpp"
#include "sim/transfer.hpp"

namespace snn {

DeviceGraph::DeviceGraph(const NetworkSpec& spec, const PlanOptions& options,
                         std::shared_ptr<Backend> backend, std::uint64_t seed)
    : backend_(std::move(backend)),
      graph_(build_graph(spec, options)),
      seed_(seed),
      densities_(graph_.plan.activities(), usual_density) {
  rehearse();
}

void DeviceGraph::replan(const NetworkSpec& spec, const PlanOptions& options) {
  graph_ = build_graph(spec, options);
  slots_ = {};
  order_ = nullptr;
  rehearse();
  allocate_slots();
}

void DeviceGraph::rehearse() {
  const PlanOptions& options = plan().options();
  Pass rehearsal = pass(options.training ? Mode::training : Mode::inference);
  rehearsal.value(graph_.input);
  for (const auto& layer : graph_.layers) layer->refresh(rehearsal, Stale::all);
  forward(rehearsal);
  if (options.training) {
    rehearsal.next_layer();
    rehearsal.gradient(graph_.output);  // Where the loss writes it.
    backward_time_ = rehearsal.time();
    backward(rehearsal, {});
    if (options.input_gradient) rehearsal.gradient(graph_.input);  // Where the caller reads it.
  }
  slot_bytes_ = place_slots(graph_.plan.slots());
}

std::size_t DeviceGraph::bytes() const {
  const std::size_t copies = plan().options().training ? 2 : 1;
  return slot_bytes_ + copies * plan().parameter_floats() * sizeof(float);
}

void DeviceGraph::allocate_slots() {
  slots_ = {*backend_, slot_bytes_};
  for (const Slot& slot : graph_.plan.slots()) {
    if (!slot.contents.empty()) slots_.upload(slot.contents, slot.offset);
  }
}

void DeviceGraph::allocate() {
  allocate_slots();
  const auto floats = static_cast<std::size_t>(plan().parameter_floats());
  parameters_ = {*backend_, floats};
  if (plan().options().training) gradients_ = {*backend_, floats};
  spike_counts_ = {*backend_, densities_.size()};
  clock_ = {*backend_, 1};
}

Parameters DeviceGraph::initial_parameters() const {
  Parameters parameters;
  for (const Parameter& p : plan().parameters()) {
    parameters[p.name()] = {p.shape, std::vector<float>(p.count())};
  }
  const Random random(seed_, Purpose::parameters);
  for (std::size_t i = 0; i < graph_.layers.size(); ++i) {
    graph_.layers[i]->initialize(parameters, random.stream(i));
  }
  return parameters;
}

void DeviceGraph::load(const Parameters& parameters) {
  parameters_.upload(pack_parameters(plan(), parameters));
  refresh(Stale::all);
}

void DeviceGraph::refresh(Stale stale) {
  Pass own = pass(Mode::inference);
  for (const auto& layer : graph_.layers) layer->refresh(own, stale);
}

Pass DeviceGraph::pass(Mode mode, int steps) {
  return {graph_.plan,
          *backend_,
          {slots_.data(), parameters_.data(), gradients_.data(), spike_counts_.data(),
           clock_.data(), order_, ranks_},
          {steps > 0 ? steps : plan().options().steps, mode, seed_, &densities_}};
}

void DeviceGraph::forward(Pass& pass) const {
  for (const auto& layer : graph_.layers) {
    pass.next_layer();
    // The last layer and the loss are usually small, and leave most of a GPU to other work.
    if (layer == graph_.layers.back() && pass.backward_follows()) {
      for (const auto& any : graph_.layers) any->prepare_backward(pass);
    }
    layer->forward(pass);
  }
}

void DeviceGraph::backward(Pass& pass, const GradientsDone& done) const {
  for (std::size_t i = graph_.layers.size(); i-- > 0;) {
    pass.next_layer();
    if (pass.needs_gradient(graph_.layers[i]->output())) graph_.layers[i]->backward(pass);
    if (!done) continue;
    Index first = 0;
    for (const Parameter& p : plan().parameters()) {
      const bool unknown = p.learned && p.last_use < 0 && i > 0;
      if (unknown || p.last_use > backward_time_ + pass.time()) first = p.offset + p.count();
    }
    done(first);
  }
}

void DeviceGraph::forward(Mode mode, int steps) {
  Pass own = pass(mode, steps);
  forward(own);
}

void DeviceGraph::backward(int steps, const GradientsDone& done) {
  Pass own = pass(Mode::training, steps);
  backward(own, done);
  backend_->join();
}

void DeviceGraph::carry(int steps) {
  Pass own = pass(Mode::inference, steps);
  for (const Value& value : plan().values()) {
    if (value.history > 0 && !value.rebuilt) own.run(ops::Carry{own.value(value.base)});
  }
}

void DeviceGraph::reset() {
  for (const Slot& slot : plan().slots()) {
    const bool carried = slot.kind == Slot::Kind::state || slot.kind == Slot::Kind::adjoint;
    if (carried && slot.carried > 0) backend_->zero(slots_.data() + slot.offset, slot.carried);
  }
}

std::size_t DeviceGraph::state_bytes() const {
  std::size_t bytes = 0;
  for (const Slot& slot : plan().slots())
    bytes += slot.kind == Slot::Kind::state ? slot.carried : 0;
  return bytes;
}

void DeviceGraph::save_state(std::byte* to) {
  for (const Slot& slot : plan().slots()) {
    if (slot.kind != Slot::Kind::state) continue;
    backend_->copy(to, slots_.data() + slot.offset, slot.carried);
    to += slot.carried;
  }
}

void DeviceGraph::restore_state(const std::byte* from) {
  for (const Slot& slot : plan().slots()) {
    if (slot.kind != Slot::Kind::state) continue;
    backend_->copy(slots_.data() + slot.offset, from, slot.carried);
    from += slot.carried;
  }
}

bool DeviceGraph::expect_densities(const std::vector<double>& densities) {
  const std::vector<float> before = densities_;
  for (std::size_t i = 0; i < densities.size(); ++i) {
    densities_[i] = static_cast<float>(std::exp2(std::round(std::log2(most(densities[i], 1e-3)))));
  }
  return densities_ != before;
}

}  // namespace snn
