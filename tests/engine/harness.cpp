#include "tests/engine/harness.hpp"

#include <cmath>
#include <cstdlib>
#include <utility>

#include "cpu/backend.hpp"
#include "graph/device.hpp"
#include "graph/nodes/neurons.hpp"
#include "graph/transfer.hpp"
#include "layers/lower.hpp"
#include "snn/error.hpp"

namespace snn::test {
namespace {

const Device& best_device() {
  static const Device device("auto");
  return device;
}

GraphOptions for_training(GraphOptions options, const NetworkSpec& spec, const LossSpec& loss,
                          std::size_t batch) {
  options.loss = loss;
  options.steps = spec.input.steps;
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

Bench::Bench(const NetworkSpec& spec, GraphOptions options, const LossSpec& loss,
             const std::vector<Sample>& samples, const std::shared_ptr<Backend>& backend)
    : network_(lower(spec, for_training(std::move(options), spec, loss, samples.size())), backend),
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
  targets_.emplace(network_.graph(), *backend, pointers);
  network_.set_targets(targets_->view(outcomes_.data()));
}

void Bench::expect_density(double density) {
  network_.expect(density, std::vector(network_.graph().activities(), LayerValue{"", density}));
}

void Bench::enqueue(bool training, const Context::GradientsDone& done) {
  training_ = training;
  const Executor::Feed feed = [&](const Tensor& input, int first_step) {
    events_.bin(network_.batch(), input, first_step);
  };
  feed(network_.input(), 0);
  targets_->bin(network_.batch());
  network_.forward(training ? Mode::training : Mode::inference, 0, feed);
  if (training) network_.backward(0, feed, done);
}

double Bench::run(bool training) {
  enqueue(training);
  double total = 0;
  for (const ops::Outcome& outcome : outcomes()) total += outcome.loss;
  return total;
}

Parameters Bench::gradients() {
  return unpack_parameters(network_.graph(), network_.gradients().download());
}

std::vector<float> Bench::read(const Tensor& tensor, ValueId like) const {
  const HostTensor host(network_.backend(), tensor, network_.graph()[like].shape);
  std::vector<float> values;
  for (int b = 0; b < tensor.batch; ++b) {
    const Array sample = host.sample(b);
    values.insert(values.end(), sample.values.begin(), sample.values.end());
  }
  return values;
}

std::vector<float> Bench::output() {
  const ValueId id = network_.graph().output;
  return read(network_.context(training_ ? Mode::training : Mode::inference).value(id), id);
}

std::vector<float> Bench::spikes(std::size_t stage) {
  const ValueId id = network_.graph().layers.at(stage).shown;
  return read(network_.context(Mode::inference).value(id), id);
}

std::vector<float> Bench::voltages(std::size_t stage) {
  const Layer& s = network_.graph().layers.at(stage);
  Context ctx = network_.context(Mode::inference);
  return read(s.neurons->voltage(ctx), s.shown);
}

std::vector<std::string> all_layers(const NetworkSpec& spec) {
  std::vector<std::string> names(spec.layers.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = layer_name(spec, i);
  return names;
}

}  // namespace snn::test
