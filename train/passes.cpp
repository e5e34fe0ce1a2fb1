#include "train/passes.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "sim/device.hpp"
#include "sim/transfer.hpp"
#include "snn/error.hpp"

namespace snn {

Passes::Passes(NetworkSpec spec, const Device& device, const NetworkOptions& options)
    : spec_(std::move(spec)),
      options_(options),
      mixed_(options.precision != Precision::fp32 && backend_of(device)->has_mixed_precision()),
      graph_(spec_, options_for({}), backend_of(device), options.seed) {
  if (steps_singly(spec_)) {
    throw InputError(
        "a network with a feedback layer cannot run in a loop of your own.\n  Train it with a "
        "Trainer, or use a recurrent layer.");
  }
  graph_.allocate();
  graph_.load(graph_.initial_parameters());
}

PlanOptions Passes::options_for(const Request& request) const {
  return {.steps = request.steps,
          .batch = request.batch,
          .training = true,
          .mixed = mixed_,
          .exact_gradient = options_.gradient_kernel == GradientKernel::exact,
          .real_input = request.real_input,
          .input_gradient = request.input_gradient,
          .rounded_input = request.real_input && !spec_.input.sum_events};
}

const Passes::Request& Passes::last() const {
  if (phase_ == Phase::none) throw InputError("there has been no forward pass yet.");
  return last_;
}

Tensor Passes::output() {
  return graph_.pass(last().training ? Mode::training : Mode::inference, last_.steps)
      .value(graph_.graph().output);
}

Tensor Passes::d_input() {
  if (phase_ != Phase::rewound || !last_.input_gradient) {
    throw InputError(
        "the input has no gradient.\n  Ask for it in forward(), and read it after backward().");
  }
  return graph_.pass(Mode::training, last_.steps).gradient(graph_.graph().input);
}

void Passes::plan(const Request& request) {
  const PlanOptions& has = graph_.plan().options();
  // The short batch that ends an epoch leaves places empty; a second like it gets its own plan.
  const bool batch_fits =
      request.batch == has.batch || (request.batch < has.batch && request.batch != filled_);
  const bool gradient_fits = !request.training || request.input_gradient == has.input_gradient;
  if (!batch_fits || !gradient_fits || request.steps > has.steps ||
      request.real_input != has.real_input || order_.size() == 0) {
    PlanOptions wanted = options_for(request);
    if (!request.training) wanted.input_gradient = has.input_gradient;
    forget_recordings();
    phase_ = Phase::none;
    stale_ = true;
    order_ = {};
    try {
      graph_.replan(spec_, wanted);
    } catch (const DeviceError&) {
      graph_.replan(spec_, options_for({}));
      throw;
    }
    order_ = {graph_.backend(), static_cast<std::size_t>(request.batch)};
    graph_.follow(order_.data());
    filled_ = 0;
  }
  if (request.batch == filled_) return;
  std::vector<int> order(order_.size(), -1);
  std::iota(order.begin(), order.begin() + request.batch, 0);
  order_.upload(order);
  filled_ = request.batch;
}

// It makes the host wait, so it happens ever more rarely.
void Passes::review_densities() {
  constexpr std::uint64_t longest_gap = 256;
  const auto done = static_cast<std::uint64_t>(forwards_);
  if (phase_ == Phase::none || (!std::has_single_bit(done) && done % longest_gap != 0)) return;
  const Tensor input = graph_.pass(Mode::inference, last_.steps).value(graph_.graph().input);
  std::vector<double> densities{DeviceGraph::usual_density};
  if (input.type == DType::bits) {
    std::vector<std::int64_t> active(input.features);
    HostTensor(graph_.backend(), input, spec_.input.shape).count_active(last_.batch, active);
    densities[0] = std::accumulate(active.begin(), active.end(), 0.0) / last_.steps / last_.batch /
                   input.features;
  }
  if (counted_.batch > 0) {
    for (const LayerValue& rate : firing_rates()) densities.push_back(rate.value);
  }
  densities.resize(graph_.plan().activities(), DeviceGraph::usual_density);
  if (graph_.expect_densities(densities)) forget_recordings();
}

void Passes::set_clock() {
  graph_.backend().run(
      ops::SetClock{graph_.clock().data(), {.step = count, .last_step = options_.total_passes}});
}

bool Passes::forward(const Request& request, const std::function<bool(const Tensor&)>& fill) {
  review_densities();
  plan(request);
  refresh();
  phase_ = Phase::none;
  const Mode mode = request.training ? Mode::training : Mode::inference;
  const int steps = request.steps;
  if (!fill(graph_.pass(mode, steps).value(graph_.graph().input))) return false;
  if (request.training) set_clock();
  run(request.training ? training : scoring, steps, [this, mode, steps] {
    if (mode == Mode::training) graph_.spike_counts().clear();
    graph_.forward(mode, steps);
    graph_.backend().join();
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

void Passes::backward(const std::function<void(const Tensor&)>& fill_gradient) {
  if (phase_ != Phase::trained) {
    throw InputError(
        "there is no pass to go back through.\n  Each backward() follows its own forward() in "
        "training, with no other pass and no change of parameters between them.");
  }
  const ValueId output = graph_.graph().output;
  if (!graph_.plan()[output].lineage.needs_gradient)
    throw InputError("the network has nothing to learn, and its input needs no gradient.");
  const int steps = last_.steps;
  fill_gradient(graph_.pass(Mode::training, steps).gradient(output));
  run(rewinding, steps, [this, steps] { graph_.backward(steps); });
  phase_ = Phase::rewound;
  has_gradients_ = true;
}

void Passes::update(const void* owner, const ops::Clock& clock,
                    const std::function<void()>& enqueue) {
  refresh();
  if (owner != owner_) forget_owner();
  owner_ = owner;
  graph_.backend().run(ops::SetClock{graph_.clock().data(), clock});
  run(updating, 1, enqueue);
  if (phase_ == Phase::trained) phase_ = Phase::outdated;
}

void Passes::forget_owner() { recordings_[updating] = {}; }

void Passes::parameters_changed() {
  stale_ = true;
  if (phase_ == Phase::trained) phase_ = Phase::outdated;
}

void Passes::refresh() {
  if (stale_) run(refreshing, 1, [this] { graph_.refresh(Stale::all); });
  stale_ = false;
}

void Passes::run(Job job, int steps, const std::function<void()>& enqueue) {
  Recording& own = recordings_[job];
  if (own.steps != steps) {
    own = {steps, nullptr};
    enqueue();
    return;
  }
  if (!own.program) own.program = graph_.backend().record(enqueue);
  own.program->launch();
}

void Passes::forget_recordings() {
  graph_.backend().synchronize();
  recordings_ = {};
}

double Passes::firing_rate(const Stage& stage, const Request& request) {
  const Value& spikes = graph_.plan()[stage.neurons->spikes()];
  return static_cast<double>(graph_.spike_counts().download()[spikes.lineage.activity]) /
         request.batch / ceil_div(request.steps, spikes.lineage.time_factor) / spikes.shape.size();
}

std::vector<LayerValue> Passes::firing_rates() {
  if (counted_.batch == 0) throw InputError("there has been no forward pass in training yet.");
  std::vector<LayerValue> rates;
  for (const Stage& stage : graph_.graph().stages) {
    if (stage.fires()) rates.push_back({stage.summary.name, firing_rate(stage, counted_)});
  }
  return rates;
}

Probe Passes::probe() {
  const Request& request = last();
  refresh();
  counted_.batch = 0;
  phase_ = Phase::outdated;
  return {graph_, {.steps = request.steps, .samples = request.batch, .select = [this](int) {
                     set_clock();
                   }}};
}

}  // namespace snn
