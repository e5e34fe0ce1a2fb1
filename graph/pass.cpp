#include "graph/pass.hpp"

#include <limits>

namespace snn {

std::byte* Pass::address(SlotId id, std::size_t bytes) {
  if (id == SlotId::none) return nullptr;
  Slot& slot = plan_[id];
  if (!tracing()) return storage_.slots + slot.offset;
  slot.bytes = max(slot.bytes, bytes);
  slot.first_use = min(slot.first_use, time_);
  slot.last_use = on_side_stream_ ? std::numeric_limits<int>::max() : max(slot.last_use, time_);
  slot.carried = slot.bytes;
  return nullptr;
}

float* Pass::gradient(ParameterId id) {
  if (tracing() && id != ParameterId::none) plan_[id].last_use = time_;
  return within(storage_.gradients, id);
}

void Pass::on_side_stream(int side_stream, const std::function<void()>& enqueue) {
  if (!tracing()) {
    backend_.on_side_stream(side_stream, enqueue);
    return;
  }
  on_side_stream_ = true;
  enqueue();
  on_side_stream_ = false;
}

Tensor Pass::tensor(ValueId id, DType type, SlotId slot, int history, int future) {
  const Tensor all = like(id, slot, type, history + steps(id) + future);
  if (tracing() && history > 0) plan_[slot].carried = all.window(0, history).bytes();
  return all.window(history, steps(id));
}

Tensor Pass::value(ValueId id) {
  const Value& value = plan_[id];
  Tensor t = tensor(id, value.type, value.data, plan_[value.base].history, 0);
  t.gain = training() ? value.gain : 1;
  return t.window(-value.lag, t.steps);
}

Tensor Pass::gradient(ValueId id) {
  const Value& value = plan_[id];
  return tensor(id, plan_.arithmetic(), value.gradient, 0, value.future);
}

Tensor Pass::gradient_ahead(ValueId id) {
  const Tensor t = gradient(id);
  const int future = plan_[id].future;
  const Tensor tail = t.window(t.steps, future);
  void* waiting = address(plan_[id].ahead, tail.bytes());
  if (waiting != nullptr) {
    backend_.copy(tail.data, waiting, tail.bytes());
    backend_.copy(waiting, t.data, tail.bytes());
  }
  return t.window(0, t.steps + future);
}

std::pair<Tensor, Tensor> Pass::source_and_currents(ValueId currents) {
  const Value& made = plan_[currents];
  const int early = made.rebuilt ? made.history : 0;
  const int count = steps(currents) + early;
  return {value(*made.source).window(-early, count), value(currents).window(-early, count)};
}

Tensor Pass::like(ValueId id, SlotId slot, DType type) { return like(id, slot, type, steps(id)); }

Tensor Pass::like(ValueId id, SlotId slot, DType type, int steps) {
  Tensor t{
      .type = type, .steps = steps, .batch = options().batch, .features = plan_[id].shape.size()};
  t.data = address(slot, t.bytes());
  return t;
}

}  // namespace snn
