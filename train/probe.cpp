#include "train/probe.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "graph/nodes/neurons.hpp"
#include "graph/passes.hpp"

namespace snn {
namespace {

bool holds_value(const Graph& graph, SlotId id) {
  return std::ranges::count(graph.values(), id, &Value::data) > 0;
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

// The lifetimes in the executor's plan reach into the backward pass.
Probe::Probe(Executor& network, Batch batch)
    : network_(network),
      batch_(std::move(batch)),
      lifetimes_(trace(network.graph(), network.backend(), Mode::measure).slots) {}

std::vector<SlotId> Probe::crossing(std::size_t node) const {
  std::vector<SlotId> slots;
  for (int i = 0; i < std::ssize(lifetimes_); ++i) {
    const MemoryPlan::Use& use = lifetimes_[i];
    if (std::cmp_less_equal(use.first, node) && std::cmp_greater(use.last, node))
      slots.push_back(static_cast<SlotId>(i));
  }
  return slots;
}

Probe::Carried Probe::carried(std::size_t end) const {
  Carried result;
  for (int i = 0; i < std::ssize(lifetimes_); ++i) {
    const MemoryPlan::Use& use = lifetimes_[i];
    const bool used = std::cmp_less_equal(use.first, end) && std::cmp_greater(use.last, start_);
    if (used && graph().slots()[i].kind == Slot::Kind::state)
      result.states.push_back(static_cast<SlotId>(i));
  }
  for (const Value& value : graph().values()) {
    if (value.history > 0 && !value.rebuilt &&
        std::ranges::binary_search(result.states, value.data))
      result.with_history.push_back(value.base);
  }
  return result;
}

void Probe::restore(Context& ctx, const Snapshot& snapshot) {
  const std::byte* next = snapshot.data();
  for (const SlotId id : incoming_) {
    const std::size_t bytes = network_.plan()[id].bytes;
    network_.backend().upload(ctx.memory<std::byte>(id), next, bytes);
    next += bytes;
  }
}

void Probe::run(std::size_t end, const Observer& observe) {
  const Carried state = carried(end);
  const int chunk = graph().options.chunk;
  auto snapshot = snapshots_.begin();
  for (int part = 0; part < batch_.micro_batches; ++part) {
    batch_.select(part);
    Context rest = network_.context(Mode::measure);
    for (const SlotId id : state.states)
      rest.zero(rest.memory<std::byte>(id), network_.plan()[id].carried);
    for (int first = 0; first < batch_.steps; first += chunk) {
      Context ctx = network_.context(Mode::measure, batch_.steps, first);
      if (start_ == 0) {
        batch_.load(first, ctx.value(graph().input));
      } else {
        restore(ctx, *snapshot++);
      }
      for (std::size_t node = start_; node < end; ++node) {
        graph().nodes[node]->prepare_forward(ctx);
        graph().nodes[node]->forward(ctx);
        observe(node, ctx);
      }
      if (first + chunk >= batch_.steps) break;
      for (const ValueId id : state.with_history) ctx.move(ops::Move::carrying(ctx.value(id)));
    }
  }
}

void Probe::advance(std::size_t node) {
  if (node <= start_) return;
  const std::vector<SlotId> outgoing = crossing(node);
  // A cycle cannot be cut: its feedback waits in a state that the later nodes write.
  const bool in_cycle = std::ranges::any_of(outgoing, [&](SlotId id) {
    return graph()[id].kind == Slot::Kind::state && !holds_value(graph(), id);
  });
  if (in_cycle) return;
  std::vector<Snapshot> snapshots;
  run(node, [&](std::size_t done, Context& ctx) {
    if (done + 1 < node) return;
    Snapshot& snapshot = snapshots.emplace_back();
    for (const SlotId id : outgoing) {
      const std::size_t bytes = network_.plan()[id].bytes;
      snapshot.resize(snapshot.size() + bytes);
      network_.backend().download(snapshot.data() + snapshot.size() - bytes,
                                  ctx.memory<std::byte>(id), bytes);
    }
  });
  snapshots_ = std::move(snapshots);
  incoming_ = outgoing;
  start_ = node;
}

bool Probe::gets_no_input(const Layer& layer) {
  advance(graph().nodes_of(layer).first);
  const auto is_zero = [](const Snapshot& bytes) { return bytes == Snapshot(bytes.size()); };
  if (start_ == 0 || start_ != graph().nodes_of(layer).first) return false;
  double ranks_with_input = std::ranges::all_of(snapshots_, is_zero) ? 0 : 1;
  batch_.sum_over_ranks({&ranks_with_input, 1});
  return ranks_with_input == 0;
}

void Probe::scale(const Layer& layer, std::span<const ParameterId> parameters, float factor) {
  Context ctx = network_.context(Mode::inference);
  for (const ParameterId id : parameters)
    ctx.run(ops::Multiply{ctx.parameter(id), network_.graph()[id].count(), factor});
  const auto [first, last] = graph().nodes_of(layer);
  for (std::size_t node = first; node < last; ++node) graph().nodes[node]->refresh(ctx, Stale::all);
}

double Probe::firing_rate(const Layer& layer) {
  advance(graph().nodes_of(layer).first);
  network_.spike_counts().clear();
  run(graph().nodes_of(layer).second, [](std::size_t, Context&) {});
  const Value& spikes = network_.graph()[layer.spikes];
  auto count = static_cast<double>(network_.spike_counts().download()[spikes.activity]);
  batch_.sum_over_ranks({&count, 1});
  const double steps = ceil_div(batch_.steps, spikes.time_factor);
  return count / (batch_.samples * steps) / spikes.shape.size();
}

void Probe::mark_firing(std::vector<std::vector<double>>& fired) {
  // A node's spikes are read at once, since the next node may reuse their memory.
  std::vector<int> layer_after(graph().nodes.size(), -1);
  std::size_t end = 0;
  for (int i = 0; i < std::ssize(fired); ++i) {
    if (fired[i].empty()) continue;
    const Layer& layer = graph().layers[i];
    std::size_t node = graph().nodes_of(layer).first;
    while (graph().nodes[node]->output() != layer.neurons->output()) ++node;
    layer_after[node] = i;
    end = node + 1;
  }
  run(end, [&](std::size_t node, Context& ctx) {
    if (const int i = layer_after[node]; i >= 0)
      mark_channels(network_.backend(), ctx.value(graph().layers[i].spikes), fired[i]);
  });
  for (std::vector<double>& channels : fired) {
    if (!channels.empty()) batch_.sum_over_ranks(channels);
  }
}

}  // namespace snn
