#include "tests/engine/harness.hpp"

#include <cmath>
#include <cstdlib>
#include <utility>

#include "cpu/backend.hpp"
#include "graph/device.hpp"
#include "graph/transfer.hpp"
#include "layers/lower.hpp"
#include "snn/error.hpp"

namespace snn::test {
namespace {

const Device& best_device() {
  static const Device device("auto");
  return device;
}

PlanOptions for_training(PlanOptions options, const NetworkSpec& spec, std::size_t batch) {
  if (!options.carry_state) options.steps = spec.input.steps;
  options.batch = static_cast<int>(batch);
  options.training = true;
  return options;
}

}  // namespace

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  for (const std::string_view name : cpu::instruction_sets()) names.emplace_back(name);
  names.emplace_back("cuda");
  return names;
}

std::string gpu_absence() { return best_device().fallback_reason(); }

std::shared_ptr<Backend> open_backend(const std::string& name) {
  if (name != "cuda") return cpu::open(name);
  if (gpu_absence().empty()) return backend_of(best_device());
  if (std::getenv("SNN_REQUIRE_GPU") != nullptr) throw DeviceError(gpu_absence());
  return nullptr;
}

testing::AssertionResult close(const std::vector<float>& actual, const std::vector<float>& expected,
                               double tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  float largest = 0;
  for (const float x : expected) largest = max(largest, std::abs(x));
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance * largest) continue;
    return testing::AssertionFailure()
           << "element " << i << " of " << actual.size() << " is " << actual[i] << ", not "
           << expected[i] << " (the largest is " << largest << ")";
  }
  return testing::AssertionSuccess();
}

double cosine(const std::vector<float>& a, const std::vector<float>& b) {
  const auto dot = [](const std::vector<float>& x, const std::vector<float>& y) {
    double total = 0;
    for (std::size_t i = 0; i < x.size(); ++i) total += double{x[i]} * y.at(i);
    return total;
  };
  return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
}

std::vector<Spike> Dice::spikes(const InputSpec& input, int neurons, double density) {
  std::vector<Spike> result;
  for (int t = 0; t < input.steps; ++t) {
    const auto t_us = static_cast<std::uint32_t>(std::lround(t * input.dt_ms * 1000));
    for (int i = 0; i < neurons; ++i) {
      if (chance(density)) result.push_back({t_us, static_cast<std::uint32_t>(i)});
    }
  }
  return result;
}

Bench::Bench(const NetworkSpec& spec, PlanOptions options, const LossSpec& loss,
             const std::vector<Sample>& samples, const std::shared_ptr<Backend>& backend)
    : network_(build_graph(spec, for_training(std::move(options), spec, samples.size())), backend),
      events_(*backend, spec.input),
      outcomes_(*backend, samples.size()) {
  network_.allocate();
  network_.load(network_.initial_parameters());
  std::vector<const Sample*> pointers;
  std::vector<std::span<const Spike>> inputs;
  for (const Sample& sample : samples) {
    pointers.push_back(&sample);
    inputs.emplace_back(sample.input);
  }
  events_.assign(inputs, spec.input.shape.size());
  sweep_ = std::make_unique<CheckpointedBackprop>(network_, events_);
  loss_ = std::make_unique<Loss>(loss, network_, pointers);
}

void Bench::expect_density(double density) {
  network_.expect_densities(std::vector<double>(network_.plan().activities(), density));
}

void Bench::enqueue(bool training, const DeviceGraph::GradientsDone& done) {
  training_ = training;
  const ops::Batch batch{nullptr, network_.clock().data()};
  sweep_->load(batch);
  sweep_->forward(batch, training);
  loss_->evaluate(batch, sweep_->output(training), training ? sweep_->d_output() : Tensor{},
                  outcomes_.data());
  if (training) sweep_->backward(batch, done);
}

double Bench::run(bool training) {
  enqueue(training);
  double total = 0;
  for (const ops::Outcome& outcome : outcomes()) total += outcome.loss;
  return total;
}

Parameters Bench::gradients() {
  return unpack_parameters(network_.plan(), network_.gradients().download());
}

std::vector<float> Bench::read(const Tensor& tensor, ValueId like) const {
  const HostTensor host(network_.backend(), tensor, network_.plan()[like].shape);
  std::vector<float> values;
  for (int b = 0; b < tensor.batch; ++b) {
    const Array sample = host.sample(b);
    values.insert(values.end(), sample.values.begin(), sample.values.end());
  }
  return values;
}

std::vector<float> Bench::output() {
  return read(sweep_->output(training_), network_.graph().output);
}

std::vector<float> Bench::spikes(std::size_t stage) {
  const ValueId id = network_.graph().stages.at(stage).shown;
  return read(network_.pass(Mode::inference).value(id), id);
}

std::vector<float> Bench::voltages(std::size_t stage) {
  const Stage& s = network_.graph().stages.at(stage);
  Pass pass = network_.pass(Mode::inference);
  return read(s.neurons->voltage(pass), s.shown);
}

std::vector<std::string> all_layers(const NetworkSpec& spec) {
  std::vector<std::string> names(spec.layers.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = layer_name(spec, i);
  return names;
}

}  // namespace snn::test
