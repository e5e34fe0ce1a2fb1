#include "train/probe.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace snn {
namespace {

const Slot& slot_of(const Plan& plan, SlotId id) { return plan.slots()[static_cast<int>(id)]; }

bool holds_value(const Plan& plan, SlotId id) {
  return std::ranges::count(plan.values(), id, &Value::data) > 0;
}

void mark_channels(Backend& backend, const Tensor& spikes, std::vector<double>& fired) {
  std::vector<Word> words(spikes.bytes() / sizeof(Word));
  backend.download(words.data(), spikes.data, spikes.bytes());
  const Index pitch = spikes.words();
  for (Index row = 1; row < spikes.rows(); ++row) {
    for (Index i = 0; i < pitch; ++i) words[i] |= words[row * pitch + i];
  }
  Tensor any = spikes;
  any.data = words.data();
  for (int feature = 0; feature < spikes.features; ++feature) {
    if (any.bit(0, feature)) fired[feature % fired.size()] = 1;
  }
}

}  // namespace

// The plan's own lifetimes reach into the backward pass, so a copy traces the forward pass alone.
Probe::Probe(DeviceGraph& network, Batch batch) : network_(network), batch_(std::move(batch)) {
  Plan plan = network.plan();
  for (Slot& slot : plan.slots()) {
    slot.first_use = std::numeric_limits<int>::max();
    slot.last_use = -1;
  }
  const std::vector<float> densities(plan.activities(), DeviceGraph::usual_density);
  Pass trace(plan, network.backend(), {}, {plan.options().steps, Mode::measure, 0, &densities});
  trace.value(graph().input);
  for (const auto& layer : graph().layers) {
    trace.next_layer();
    layer->forward(trace);
  }
  for (int i = 0; i < std::ssize(plan.slots()); ++i) {
    const Slot& slot = plan.slots()[i];
    if (slot.last_use >= 0)
      lifetimes_.push_back({static_cast<SlotId>(i), slot.first_use, slot.last_use});
  }
}

std::size_t Probe::first_layer(const Stage& stage) const {
  return &stage == graph().stages.data() ? 0 : (&stage - 1)->end;
}

std::vector<SlotId> Probe::crossing(std::size_t layer) const {
  std::vector<SlotId> slots;
  for (const auto& [slot, first, last] : lifetimes_) {
    if (std::cmp_less_equal(first, layer) && std::cmp_greater(last, layer)) slots.push_back(slot);
  }
  return slots;
}

Probe::Carried Probe::carried(std::size_t end) const {
  const Plan& plan = network_.plan();
  Carried result;
  for (const auto& [slot, first, last] : lifetimes_) {
    const bool used = std::cmp_less_equal(first, end) && std::cmp_greater(last, start_);
    if (used && slot_of(plan, slot).kind == Slot::Kind::state) result.states.push_back(slot);
  }
  for (const Value& value : plan.values()) {
    if (value.history > 0 && !value.rebuilt &&
        std::ranges::binary_search(result.states, value.data))
      result.with_history.push_back(value.base);
  }
  return result;
}

void Probe::restore(Pass& pass, const Snapshot& snapshot) {
  const std::byte* next = snapshot.data();
  for (const SlotId id : incoming_) {
    const std::size_t bytes = slot_of(network_.plan(), id).bytes;
    network_.backend().upload(pass.memory<std::byte>(id), next, bytes);
    next += bytes;
  }
}

void Probe::run(std::size_t end, const Observer& observe) {
  const Plan& plan = network_.plan();
  const Carried state = carried(end);
  const int chunk = plan.options().steps;
  auto snapshot = snapshots_.begin();
  for (int part = 0; part < batch_.micro_batches; ++part) {
    batch_.select(part);
    Pass rest = network_.pass(Mode::measure);
    for (const SlotId id : state.states)
      rest.zero(rest.memory<std::byte>(id), slot_of(plan, id).carried);
    for (int first = 0; first < batch_.steps; first += chunk) {
      Pass pass = network_.pass(Mode::measure, min(chunk, batch_.steps - first));
      if (start_ == 0) {
        batch_.load(first, pass.value(graph().input));
      } else {
        restore(pass, *snapshot++);
      }
      for (std::size_t layer = start_; layer < end; ++layer) {
        graph().layers[layer]->forward(pass);
        observe(layer, pass);
      }
      if (first + chunk >= batch_.steps) break;
      for (const ValueId id : state.with_history) pass.run(ops::Carry{pass.value(id)});
    }
  }
}

void Probe::advance(std::size_t layer) {
  if (layer <= start_) return;
  const Plan& plan = network_.plan();
  const std::vector<SlotId> outgoing = crossing(layer);
  // A cycle cannot be cut: its feedback waits in a state that the later layers write.
  const bool in_cycle = std::ranges::any_of(outgoing, [&](SlotId id) {
    return slot_of(plan, id).kind == Slot::Kind::state && !holds_value(plan, id);
  });
  if (in_cycle) return;
  std::vector<Snapshot> snapshots;
  run(layer, [&](std::size_t done, Pass& pass) {
    if (done + 1 < layer) return;
    Snapshot& snapshot = snapshots.emplace_back();
    for (const SlotId id : outgoing) {
      const std::size_t bytes = slot_of(plan, id).bytes;
      snapshot.resize(snapshot.size() + bytes);
      network_.backend().download(snapshot.data() + snapshot.size() - bytes,
                                  pass.memory<std::byte>(id), bytes);
    }
  });
  snapshots_ = std::move(snapshots);
  incoming_ = outgoing;
  start_ = layer;
}

bool Probe::gets_no_input(const Stage& stage) {
  advance(first_layer(stage));
  const auto is_zero = [](const Snapshot& bytes) { return bytes == Snapshot(bytes.size()); };
  if (start_ == 0 || start_ != first_layer(stage)) return false;
  double ranks_with_input = std::ranges::all_of(snapshots_, is_zero) ? 0 : 1;
  batch_.sum_over_ranks({&ranks_with_input, 1});
  return ranks_with_input == 0;
}

void Probe::scale(const Stage& stage, std::span<const ParameterId> parameters, float factor) {
  Pass pass = network_.pass(Mode::inference);
  for (const ParameterId id : parameters)
    pass.run(ops::Multiply{pass.parameter(id), network_.plan()[id].count(), factor});
  for (std::size_t layer = first_layer(stage); layer < stage.end; ++layer)
    graph().layers[layer]->refresh(pass, Stale::all);
}

double Probe::firing_rate(const Stage& stage) {
  advance(first_layer(stage));
  network_.spike_counts().clear();
  run(stage.end, [](std::size_t, Pass&) {});
  const Value& spikes = network_.plan()[stage.neurons->spikes()];
  auto count = static_cast<double>(network_.spike_counts().download()[spikes.info.activity]);
  batch_.sum_over_ranks({&count, 1});
  const double steps = ceil_div(batch_.steps, spikes.info.time_factor);
  return count / (batch_.samples * steps) / spikes.shape.size();
}

void Probe::mark_firing(std::vector<std::vector<double>>& fired) {
  // A layer's spikes are read at once, since the next layer may reuse their memory.
  std::vector<int> stage_after(graph().layers.size(), -1);
  for (int i = 0; i < std::ssize(fired); ++i) {
    if (fired[i].empty()) continue;
    const Stage& stage = graph().stages[i];
    std::size_t layer = first_layer(stage);
    while (graph().layers[layer]->output() != stage.neurons->output()) ++layer;
    stage_after[layer] = i;
  }
  run(graph().layers.size(), [&](std::size_t layer, Pass& pass) {
    if (const int i = stage_after[layer]; i >= 0)
      mark_channels(network_.backend(), pass.value(graph().stages[i].neurons->spikes()), fired[i]);
  });
  for (std::vector<double>& channels : fired) {
    if (!channels.empty()) batch_.sum_over_ranks(channels);
  }
}

}  // namespace snn
