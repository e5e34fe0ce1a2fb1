#include "graph/executor.hpp"

#include <algorithm>
#include <cmath>

#include "graph/moves.hpp"
#include "graph/passes.hpp"
#include "graph/transfer.hpp"

namespace snn {

Executor::Executor(Graph graph, std::shared_ptr<Backend> backend, std::uint64_t seed)
    : backend_(std::move(backend)),
      graph_(std::move(graph)),
      plan_(compile(graph_, *backend_)),
      seed_(seed),
      densities_(graph_.activities(), usual_density) {}

void Executor::replan(Graph graph) {
  MemoryPlan plan = compile(graph, *backend_);
  forget_captures();
  graph_ = std::move(graph);
  plan_ = std::move(plan);
  slots_ = {};
  chunk_states_ = {};
  next_input_ = {};
  allocate_slots();
}

std::size_t Executor::chunk_states_bytes() const {
  const GraphOptions& options = graph_.options;
  return recomputes() ? (ceil_div(options.steps, options.chunk) - 1) * state_bytes() : 0;
}

std::size_t Executor::next_input_bytes() const {
  const GraphOptions& options = graph_.options;
  const Value& input = graph_[graph_.input];
  const Tensor chunk{nullptr, input.type, options.chunk, options.batch, input.shape.size()};
  return recomputes() && !options.whole_input ? chunk.bytes() : 0;
}

std::size_t Executor::bytes() const {
  const std::size_t copies = recomputes() ? 3 : graph_.options.training ? 2 : 1;
  return plan_.bytes + chunk_states_bytes() + next_input_bytes() +
         copies * graph_.parameter_floats() * sizeof(float);
}

void Executor::allocate_slots() {
  // A queue takes memory when it is first used.
  for (const Stage& stage : graph_.stages) backend_->on_queue(stage.index, [] {});
  slots_ = {*backend_, plan_.bytes};
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    const std::vector<std::byte>& contents = graph_.slots()[i].contents;
    if (!contents.empty()) slots_.upload(contents, plan_.slots[i].offset);
  }
  if (!recomputes()) return;
  chunk_states_ = {*backend_, chunk_states_bytes()};
  next_input_ = {*backend_, next_input_bytes()};
  chunk_gradients_ = {*backend_, static_cast<std::size_t>(graph_.parameter_floats())};
}

void Executor::allocate() {
  allocate_slots();
  const auto floats = static_cast<std::size_t>(graph_.parameter_floats());
  parameters_ = {*backend_, floats};
  if (graph_.options.training) gradients_ = {*backend_, floats};
  spike_counts_ = {*backend_, densities_.size()};
  clock_ = {*backend_, 1};
}

void Executor::load(const Parameters& parameters) {
  parameters_.upload(pack_parameters(graph_, parameters));
  refresh(Stale::all);
}

Parameters Executor::unload() const { return unpack_parameters(graph_, parameters_.download()); }

void Executor::refresh(Stale stale) {
  Context ctx = context(Mode::inference);
  for (const auto& node : graph_.nodes) node->refresh(ctx, stale);
  backend_->join();
}

void Executor::set_order(const std::vector<int>& order) {
  if (order.size() > order_.size()) {
    forget_captures();
    order_ = {*backend_, order.size()};
  }
  order_.upload(order);
}

void Executor::set_lengths(const std::vector<int>& lengths) {
  if (lengths.size() > lengths_.size() || (lengths.empty() && lengths_.size() > 0)) {
    forget_captures();
    lengths_ = lengths.empty() ? Buffer<int>() : Buffer<int>(*backend_, lengths.size());
  }
  if (!lengths.empty()) lengths_.upload(lengths);
}

ops::Batch Executor::batch() const { return {order_.data(), clock_.data(), lengths_.data()}; }

Storage Executor::storage() const {
  return {slots_.data(),
          parameters_.data(),
          gradients_.data(),
          spike_counts_.data(),
          densities_.data(),
          batch(),
          targets_,
          ranks_,
          seed_,
          padded_ || lengths_.size() > 0};
}

Context Executor::context(Mode mode, int steps, int first_step) {
  return context(graph_.whole(), storage(), mode, steps, first_step);
}

Context Executor::context(const Stage& stage, const Storage& on, Mode mode, int steps,
                          int first_step) {
  return {graph_,    stage, plan_, *backend_, on, mode, steps > 0 ? steps : graph_.options.steps,
          first_step};
}

void Executor::prepare_input() {
  Context ctx = context(Mode::inference);
  for (const auto& node : graph_.nodes) node->prepare_forward(ctx);
}

bool Executor::frees_input_early() {
  const Node& first = *graph_.nodes.front();
  Context ctx = context(Mode::training);
  return !recomputes() && graph_.reader(graph_.input) == &first && first.frees_input_early(ctx);
}

void Executor::backward_beside(const std::function<void()>& next) {
  context(Mode::training).run_backward({}, [&] { backend_->after_all_streams(next); });
  for (int side_stream = 0; side_stream < Backend::side_streams; ++side_stream)
    backend_->join(side_stream);
}

void Executor::launch(std::string_view job, int variant, const std::function<void()>& enqueue) {
  if (backend_->is_captured()) {
    enqueue();
    return;
  }
  Capture& own = captures_[{job, padded_}];
  if (own.variant != variant) {
    own = {variant, nullptr};
    enqueue();
    return;
  }
  if (!own.graph) own.graph = backend_->capture(enqueue);
  own.graph->launch();
}

void Executor::forget_captures() {
  backend_->synchronize();
  captures_.clear();
}

void Executor::carry(int steps, std::optional<int> stage) {
  Context ctx = context(Mode::inference, steps);
  std::vector<ops::Move> moves;
  for (const Value& value : graph_.values()) {
    if (value.history > 0 && !value.rebuilt && (!stage || plan_[value.data].stage == stage))
      moves.push_back(ops::Move::carrying(ctx.value(value.base)));
  }
  run_moves(*backend_, moves);
}

void Executor::each_carried(Slot::Kind kind, const Visit& visit) {
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    const MemoryPlan::Use& use = plan_.slots[i];
    if (graph_.slots()[i].kind == kind && use.carried > 0) visit(slots_.data() + use.offset, use);
  }
}

void Executor::reset() {
  std::vector<ops::Move> moves;
  for (const Slot::Kind kind : {Slot::Kind::state, Slot::Kind::adjoint}) {
    each_carried(kind, [&](std::byte* data, const MemoryPlan::Use& use) {
      moves.push_back(ops::Move::of(nullptr, data, use.carried));
    });
  }
  run_moves(*backend_, moves);
}

std::size_t Executor::state_bytes() const {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < plan_.slots.size(); ++i)
    bytes += graph_.slots()[i].kind == Slot::Kind::state ? plan_.slots[i].carried : 0;
  return bytes;
}

void Executor::save_state(std::byte* to) {
  each_carried(Slot::Kind::state, [&](std::byte* data, const MemoryPlan::Use& use) {
    backend_->copy(std::exchange(to, to + use.carried), data, use.carried);
  });
}

void Executor::restore_state(const std::byte* from) {
  each_carried(Slot::Kind::state, [&](std::byte* data, const MemoryPlan::Use& use) {
    backend_->copy(data, std::exchange(from, from + use.carried), use.carried);
  });
}

std::vector<Tensor> Executor::registers(Slot::Kind kind) const {
  std::vector<Tensor> all;
  for (std::size_t i = 0; i < plan_.slots.size(); ++i) {
    const MemoryPlan::Use& use = plan_.slots[i];
    if (graph_.slots()[i].kind != kind || use.tensor.steps == 0) continue;
    if (std::ranges::count(graph_.values(), static_cast<SlotId>(i), &Value::data) == 0)
      all.emplace_back(use.tensor).data = slots_.data() + use.offset;
  }
  return all;
}

std::vector<Tensor> Executor::state(int played) {
  std::vector<Tensor> all = registers(Slot::Kind::state);
  const int chunk = graph_.options.chunk;
  Context last = context(Mode::inference, played, max(played - 1, 0) / chunk * chunk);
  for (const Value& value : graph_.values()) {
    if (value.history == 0 || value.rebuilt) continue;
    const Tensor signal = last.value(value.base);
    all.push_back(signal.window((played > 0 ? signal.steps : 0) - value.history, value.history));
  }
  return all;
}

std::vector<LayerValue> Executor::spikes() const {
  const std::vector<std::uint64_t> counts = spike_counts_.download();
  std::vector<LayerValue> spikes;
  for (const Layer& layer : graph_.layers) {
    if (!layer.fires()) continue;
    spikes.push_back(
        {layer.summary.name, static_cast<double>(counts[graph_[layer.spikes].activity])});
  }
  return spikes;
}

std::vector<LayerValue> Executor::firing_rates(std::vector<LayerValue> spikes, double samples,
                                               int steps) const {
  auto next = spikes.begin();
  for (const Layer& layer : graph_.layers) {
    if (!layer.fires()) continue;
    const Value& fired = graph_[layer.spikes];
    const int own_steps = ceil_div(steps > 0 ? steps : graph_.options.steps, fired.time_factor);
    next->value = next->value / (samples * own_steps) / fired.shape.size();
    ++next;
  }
  return spikes;
}

void Executor::expect(double input_density, const std::vector<LayerValue>& firing_rates) {
  const auto rounded = [](double density) {
    return static_cast<float>(std::exp2(std::round(std::log2(max(density, 1e-3)))));
  };
  std::vector<float> densities{rounded(input_density)};
  for (const LayerValue& rate : firing_rates) densities.push_back(rounded(rate.value));
  densities.resize(densities_.size(), usual_density);
  if (densities == densities_) return;
  forget_captures();
  std::ranges::copy(densities, densities_.begin());
}

}  // namespace snn
