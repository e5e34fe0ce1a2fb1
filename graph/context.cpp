#include "graph/context.hpp"

#include <algorithm>
#include <limits>

#include "graph/moves.hpp"

namespace snn {

void Context::run_forward(const std::function<void()>& beside_last_layer) {
  const auto nodes = graph_.nodes_of(stage_);
  time_ = static_cast<int>(stage_.first_node);
  // The last layer and the loss are usually small, and leave most of a GPU to other work.
  const auto last = std::find_if(nodes.rbegin(), nodes.rend(),
                                 [](const auto& node) { return node->layer != Node::no_layer; });
  for (const auto& node : nodes) {
    ++time_;
    if (node == (last != nodes.rend() ? *last : nodes.front())) {
      if (beside_last_layer) backend_.on_side_stream(0, beside_last_layer);
      for (const auto& any : nodes) {
        if (backward_follows()) any->prepare_backward(*this);
      }
    }
    node->forward(*this);
  }
  if (stage_.out && mode_ != Mode::again) copy(value(stage_.out->spikes), kept(*stage_.out));
  ++time_;  // A caller without a loss writes the gradient of the output now.
}

void Context::run_backward(const GradientsDone& done,
                           const std::function<void()>& before_first_node) {
  backward_ = true;
  time_ = static_cast<int>(2 * graph_.nodes.size() - stage_.end_node) + 1;
  for (std::size_t i = stage_.end_node; i-- > stage_.first_node;) {
    ++time_;
    if (i == stage_.first_node && before_first_node) before_first_node();
    if (graph_.nodes[i]->requires_gradient) graph_.nodes[i]->backward(*this);
    if (!done) continue;
    Index first = 0;
    auto complete = plan_.gradient_times.begin();
    for (const Parameter& p : graph_.parameters()) {
      const bool unknown = p.learned && *complete < 0 && i > 0;
      if (unknown || *complete > time_) first = p.offset + p.count();
      ++complete;
    }
    done(first);
  }
}

std::byte* Context::address(SlotId id, std::size_t bytes) {
  if (id == SlotId::none) return nullptr;
  MemoryPlan::Use& use = plan_[id];
  if (!tracing()) return storage_.slots + use.offset;
  use.carried = use.bytes = max(use.bytes, bytes);
  use.first = min(use.first, time_);
  use.last = max(use.last, time_);
  const bool alone = use.stage == MemoryPlan::no_stage || use.stage == stage_.index;
  use.stage = alone ? stage_.index : MemoryPlan::several_stages;
  if (traced_stream_ != nullptr) {
    use.last = std::numeric_limits<int>::max();
    traced_stream_->slots.push_back(id);
  }
  return nullptr;
}

void Context::move(const ops::Move& what) {
  if (!tracing()) run_moves(backend_, {&what, 1});
}

float* Context::gradient(ParameterId id) {
  if (tracing() && id != ParameterId::none) plan_.gradient_times[static_cast<int>(id)] = time_;
  return within(storage_.gradients, id);
}

void Context::on_side_stream(int side_stream, const std::function<void()>& enqueue) {
  SideStream& own = side_streams_.at(side_stream);
  const bool waits = backward_ && std::exchange(own.in_use, true);
  if (!tracing()) {
    if (waits) backend_.join(side_stream);
    backend_.on_side_stream(side_stream, enqueue);
    return;
  }
  for (const SlotId id : waits ? std::exchange(own.slots, {}) : std::vector<SlotId>()) {
    const auto holds = [&](const SideStream& other) {
      return std::ranges::count(other.slots, id) > 0;
    };
    if (std::ranges::none_of(side_streams_, holds)) plan_[id].last = time_;
  }
  traced_stream_ = &own;
  enqueue();
  traced_stream_ = nullptr;
}

Tensor Context::tensor(ValueId id, DType type, SlotId slot, int history, int future) {
  const Tensor all = like(id, slot, type, history + steps(id) + future);
  if (tracing() && history > 0) plan_[slot].carried = all.window(0, history).bytes();
  return all.window(history, steps(id));
}

Tensor Context::kept(const Stage::Link& link) {
  const ValueId id = link.spikes;
  const int history = graph_[id].history;
  const Tensor all = like(id, link.kept, DType::bits, history + sample_steps(id));
  Tensor part = all.window(history + first_step(id), steps(id));
  part.history = history;
  return part;
}

Tensor Context::value(ValueId id) {
  const Value& value = graph_[id];
  Tensor t = stage_.in && stage_.in->spikes == value.base
                 ? kept(*stage_.in)
                 : tensor(id, value.type, value.data, graph_[value.base].history, 0);
  t.gain = training() ? value.gain : 1;
  return t.window(-value.lag, t.steps);
}

Tensor Context::gradient(ValueId id) {
  const Value& value = graph_[id];
  return tensor(id, graph_.arithmetic(), value.gradient, 0, value.future);
}

Tensor Context::gradient_ahead(ValueId id) {
  const Tensor t = gradient(id);
  const int future = graph_[id].future;
  const Tensor waiting = like(id, graph_[id].ahead, t.type, future);
  const auto words = [](const Tensor& of) { return static_cast<Index>(of.bytes() / sizeof(Word)); };
  if (future > 0)
    run(ops::HandBack{t.row<Word>(0), waiting.row<Word>(0), words(t), words(waiting)});
  return t.window(0, t.steps + future);
}

std::pair<Tensor, Tensor> Context::source_and_currents(ValueId currents) {
  const Value& made = graph_[currents];
  const int early = made.rebuilt ? made.history : 0;
  const int count = steps(currents) + early;
  return {value(*made.source).window(-early, count), value(currents).window(-early, count)};
}

Tensor Context::like(ValueId id, SlotId slot, DType type) {
  return like(id, slot, type, steps(id));
}

Tensor Context::like(ValueId id, SlotId slot, DType type, int steps) {
  Tensor t{
      .type = type, .steps = steps, .batch = options().batch, .features = graph_[id].shape.size()};
  t.data = address(slot, t.bytes());
  if (tracing() && slot != SlotId::none) plan_[slot].tensor = t;
  return t;
}

}  // namespace snn
