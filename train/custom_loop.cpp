#include "train/custom_loop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "graph/device.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "graph/transfer.hpp"
#include "layers/lower.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// A sample with padding is a fraction of one.
double full_samples(const CustomLoop::Request& request) {
  if (request.lengths.empty()) return request.batch;
  return std::accumulate(request.lengths.begin(), request.lengths.end(), 0.0) / request.steps;
}

void require_continuable(const Graph& graph, int steps) {
  require_causal(graph, "its state is to be carried", "Start each pass from rest");
  if (steps % graph.time_factor() == 0) return;
  throw InputError(fmt::format(
      "the network decimates time, so a pass that carries its state needs a multiple of {} steps, "
      "and not {}.",
      graph.time_factor(), steps));
}

}  // namespace

CustomLoop::CustomLoop(NetworkSpec spec, const Device& device, const NetworkOptions& options)
    : spec_(std::move(spec)),
      options_(options),
      mixed_(options.precision != Precision::fp32 && backend_of(device)->has_mixed_precision()),
      executor_(graph_for({}), backend_of(device), options.seed),
      launched_(executor_.backend(), std::vector{ops::Clock{.last_step = options.total_passes}}) {
  executor_.allocate();
  executor_.load(executor_.initial_parameters());
}

Graph CustomLoop::graph_for(const Request& request) const {
  return lower(spec_, {.steps = request.steps,
                       .chunk = options_.recompute_steps,
                       .batch = request.batch,
                       .training = true,
                       .carry_state = request.carry_state,
                       .mixed = mixed_,
                       .exact_gradient = options_.gradient_kernel == GradientKernel::exact,
                       .rate_penalty = options_.rate_penalty,
                       .real_input = request.real_input,
                       // With a state, each node must hand its gradient to the pass before.
                       .input_gradient = request.input_gradient || request.carry_state,
                       .rounded_input = request.real_input && !spec_.input.sum_events,
                       .whole_input = true,
                       .hidden = request.hidden,
                       .callers_state = request.carry_state});
}

const CustomLoop::Request& CustomLoop::last() const {
  if (phase_ == Phase::none) throw InputError("there has been no forward pass yet.");
  return last_;
}

Tensor CustomLoop::value(ValueId id) {
  const Mode mode = last().training ? Mode::training : Mode::inference;
  return executor_.context(mode, last_.steps).value(id);
}

ValueId CustomLoop::hidden(const std::string& name) const {
  const auto found = std::ranges::find(last().hidden, name);
  if (found == last_.hidden.end())
    throw InputError(
        fmt::format("the last forward() did not ask for the hidden output \"{}\".", name));
  return executor_.graph().hidden[found - last_.hidden.begin()];
}

std::vector<Tensor> CustomLoop::state() {
  if (!last().carry_state || phase_ == Phase::backpropagated)
    throw InputError(
        "there is no state.\n  Ask for it in forward(), and read it before backward().");
  return executor_.state(last_.steps);
}

std::vector<Tensor> CustomLoop::d_state() const {
  if (!last().carry_state || phase_ != Phase::backpropagated) {
    throw InputError(
        "the state has no gradient.\n  Carry it in forward(), and read this after backward().");
  }
  return executor_.adjoint();
}

void CustomLoop::refuse_capture(std::string_view problem) const {
  if (executor_.backend().is_captured())
    throw InputError(fmt::format("a CUDA graph is being captured, and {}", problem));
}

Tensor CustomLoop::d_input() {
  if (phase_ != Phase::backpropagated || !last_.input_gradient) {
    throw InputError(
        "the input has no gradient.\n  Ask for it in forward(), and read it after backward().");
  }
  return executor_.context(Mode::training, last_.steps).gradient(executor_.graph().input);
}

void CustomLoop::replan(const Request& request) {
  const auto staged = [&] { return executor_.graph().stages.size() > 1; };
  try {
    executor_.replan(graph_for(request));
    if (!staged() || executor_.bytes() <= executor_.backend().free_bytes()) return;
  } catch (const DeviceError&) {
    if (!staged()) throw;
  }
  Graph smaller = graph_for(request);
  smaller.options.stages = false;
  executor_.replan(std::move(smaller));
}

void CustomLoop::plan(const Request& request) {
  const GraphOptions& has = executor_.graph().options;
  // The short batch that ends an epoch leaves slots empty; a second like it gets its own plan.
  const bool batch_fits =
      request.batch == has.batch || (request.batch < has.batch && request.batch != filled_);
  const bool gradient_fits =
      !request.training || request.carry_state || request.input_gradient == has.input_gradient;
  const bool fits = batch_fits && gradient_fits && request.steps <= has.steps &&
                    request.real_input == has.real_input && request.hidden == has.hidden &&
                    request.carry_state == has.callers_state && filled_ > 0;
  if (fits && request.batch == filled_) return;
  refuse_capture(
      "this pass needs a new plan of the memory.\n  Run the same passes twice before the capture.");
  if (!fits) {
    Request wanted = request;
    if (!request.training) wanted.input_gradient = has.input_gradient;
    phase_ = Phase::none;
    stale_ = true;
    filled_ = 0;
    try {
      replan(wanted);
    } catch (const DeviceError&) {
      executor_.replan(graph_for({}));
      throw;
    }
  }
  std::vector<int> order(executor_.graph().options.batch, -1);
  std::iota(order.begin(), order.begin() + request.batch, 0);
  executor_.set_order(order);
  executor_.set_padded(request.batch < std::ssize(order));
  filled_ = request.batch;
}

// It makes the host wait, so it happens ever more rarely.
void CustomLoop::review_densities() {
  constexpr std::uint64_t longest_gap = 256;
  const auto done = static_cast<std::uint64_t>(forwards_);
  if (phase_ == Phase::none || (!std::has_single_bit(done) && done % longest_gap != 0)) return;
  if (executor_.backend().is_captured()) return;
  const Tensor input = executor_.input(last_.steps);
  double density = Executor::usual_density;
  if (input.type == DType::bits) {
    std::vector<std::int64_t> active(input.features);
    HostTensor(executor_.backend(), input, spec_.input.shape)
        .count_active(std::vector(last_.batch, input.steps), active);
    density = std::accumulate(active.begin(), active.end(), 0.0) / last_.steps / last_.batch /
              input.features;
  }
  executor_.expect(density, counted_.batch > 0 ? firing_rates() : std::vector<LayerValue>());
}

void CustomLoop::set_clock() {
  Backend& backend = executor_.backend();
  ops::Clock* clock = executor_.clock().data();
  if (!backend.is_captured()) {
    backend.run(ops::SetClock{clock, {.step = count, .last_step = options_.total_passes}});
    return;
  }
  if (count >= next_new_) {
    next_new_ = count + 1;
    ++captured_;
    backend.run(ops::Advance{launched_.data(), 0, 1});
  }
  backend.copy(clock, launched_.data(), sizeof(ops::Clock));
  backend.run(ops::Advance{clock, 0, static_cast<int>(count - captured_)});
}

bool CustomLoop::forward(const Request& request, const std::function<bool(const Tensor&)>& fill) {
  require_causal_or_whole(executor_.graph(), 0, request.steps);
  if (request.carry_state) require_continuable(executor_.graph(), request.steps);
  review_densities();
  plan(request);
  refresh();
  phase_ = Phase::none;
  const Mode mode = request.training ? Mode::training : Mode::inference;
  const int steps = request.steps;
  executor_.set_lengths(request.lengths);
  if (request.training) set_clock();
  if (!fill(executor_.input(steps))) return false;
  executor_.launch(request.training ? "train" : "score", steps, [this, mode, steps] {
    if (mode == Mode::training) executor_.spike_counts().clear();
    executor_.forward(mode, steps);
    executor_.backend().join();
  });
  ++forwards_;
  last_ = request;
  phase_ = request.training ? Phase::trained : Phase::scored;
  if (request.training) {
    counted_ = request;
    ++count;
  }
  return true;
}

void CustomLoop::backward(const std::function<void(Context&)>& fill) {
  if (phase_ != Phase::trained) {
    throw InputError(
        "there is no pass to go back through.\n  Each backward() follows its own forward() in "
        "training, with no other pass and no change of parameters between them.");
  }
  const ValueId output = executor_.graph().output;
  if (!executor_.graph()[output].requires_gradient)
    throw InputError("the network has nothing to learn, and its input needs no gradient.");
  const int steps = last_.steps;
  Context ctx = executor_.context(Mode::training, steps);
  fill(ctx);
  executor_.launch("backward", steps, [this, steps] { executor_.backward(steps); });
  phase_ = Phase::backpropagated;
  has_gradients_ = true;
}

void CustomLoop::update(int optimizer, const ops::Clock& clock,
                        const std::function<void()>& enqueue) {
  refuse_capture("an Optimizer counts its steps on the host.\n  Call step() outside the graph.");
  refresh();
  executor_.backend().run(ops::SetClock{executor_.clock().data(), clock});
  executor_.launch("update", optimizer, enqueue);
  if (phase_ == Phase::trained) phase_ = Phase::outdated;
}

void CustomLoop::parameters_changed() {
  stale_ = true;
  if (phase_ == Phase::trained) phase_ = Phase::outdated;
}

void CustomLoop::refresh() {
  if (stale_) executor_.launch("refresh", 0, [this] { executor_.refresh(Stale::all); });
  stale_ = false;
}

std::vector<LayerValue> CustomLoop::firing_rates() const {
  if (counted_.batch == 0) throw InputError("there has been no forward pass in training yet.");
  return executor_.firing_rates(executor_.spikes(), full_samples(counted_), counted_.steps);
}

Probe CustomLoop::probe() {
  const Request& request = last();
  if (request.carry_state)
    throw InputError("calibration needs a forward() from rest that does not carry its state.");
  refresh();
  counted_.batch = 0;
  phase_ = Phase::outdated;
  const auto select = [this](int /*micro_batch*/) { set_clock(); };
  return {executor_, {.steps = request.steps, .samples = full_samples(request), .select = select}};
}

}  // namespace snn
