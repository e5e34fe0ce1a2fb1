#include "tests/config/support.hpp"

#include <algorithm>
#include <cstddef>
#include <tuple>

#include "io/yaml/parse.hpp"
#include "neurons/catalog.hpp"

namespace snn::test {
namespace {

auto members(const LayerSpec& l) {
  const auto neuron = l.neuron ? std::optional(complete(*l.neuron)) : std::nullopt;
  return std::tuple(l.type, l.name, l.size, l.kernel, l.stride, l.padding, l.dilation, l.groups,
                    l.weight_scale, l.weight, l.weight_norm, l.probability, l.length_ms, neuron,
                    l.delay, l.frozen, l.from, l.weight_bits, l.norm, l.synaptic_delay,
                    l.recurrent_weight_scale, l.bias, l.winners, l.self_excitation);
}
auto members(const SampleSpec& s) { return std::tie(s.input, s.label, s.target, s.values); }
auto members(const GeneratorSpec& g) {
  return std::tuple(g.type, g.train_samples, g.test_samples, g.density, g.seed);
}
auto members(const TrainingSpec& t) {
  return std::tie(t.epochs, t.batch, t.seed, t.shuffle, t.precision, t.gradient_kernel,
                  t.recompute_steps, t.micro_batches, t.stream_data, t.patience, t.initial_rate,
                  t.rate_penalty.weight, t.rate_penalty.target, t.augment, t.pruning.type,
                  t.pruning.sparsity, t.pruning.fan_in, t.pruning.keep_zeros, t.pruning.start_epoch,
                  t.pruning.stop_epoch, t.pruning.layers);
}
auto members(const LossSpec& l) {
  return std::tie(l.type, l.start_ms, l.stop_ms, l.true_count, l.false_count, l.window_ms,
                  l.true_rate, l.false_rate, l.moving_window_ms, l.confidence, l.over_time,
                  l.logit_scale, l.tau_ms, l.length_ms, l.order, l.true_ms, l.false_ms, l.reduction,
                  l.label_smoothing, l.class_weights, l.mse_weight, l.mse_target);
}
auto members(const OptimizerSpec& o) {
  return std::tie(o.type, o.learning_rate, o.beta1, o.beta2, o.epsilon, o.momentum, o.weight_decay,
                  o.amsgrad, o.clip_norm);
}
auto members(const ScheduleSpec& s) {
  return std::tie(s.type, s.every_epochs, s.factor, s.final_learning_rate, s.warmup_epochs,
                  s.initial_learning_rate);
}

template <class Item>
bool same(const Item& a, const Item& b) {
  return members(a) == members(b);
}

template <class Item>
bool same(const std::vector<Item>& a, const std::vector<Item>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Item& x, const Item& y) { return same(x, y); });
}

bool same(const SplitSpec& a, const SplitSpec& b) {
  return a.source == b.source && same(a.samples, b.samples);
}

}  // namespace

Config ConfigTest::load(std::string_view text, Sets sets, const std::filesystem::path& data) {
  return load_config(scratch_.write("net.yaml", text),
                     {.set = {sets.begin(), sets.end()}, .data = data});
}

std::string ConfigTest::error(std::string_view text, Sets sets, const std::filesystem::path& data) {
  std::string message = input_error([&] { load(text, sets, data); });
  const std::string prefix = (scratch_.path() / "").string();
  for (std::size_t at = message.find(prefix); at != std::string::npos; at = message.find(prefix)) {
    message.erase(at, prefix.size());
  }
  return message;
}

std::filesystem::path ConfigTest::folder() const {
  return std::filesystem::canonical(scratch_.path());
}

testing::AssertionResult has(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << part << "' in:\n" << text;
}

void expect_same(const Config& a, const Config& b) {
  SCOPED_TRACE(to_yaml(a) + "--- against\n" + to_yaml(b));
  EXPECT_TRUE(a.network.input == b.network.input);
  EXPECT_TRUE(complete(a.network.neuron) == complete(b.network.neuron));
  EXPECT_TRUE(same(a.network.layers, b.network.layers));
  EXPECT_EQ(a.network.weight_bits, b.network.weight_bits);
  EXPECT_EQ(a.data.path, b.data.path);
  EXPECT_TRUE(same(a.data.train, b.data.train));
  EXPECT_TRUE(same(a.data.validation, b.data.validation));
  EXPECT_TRUE(same(a.data.test, b.data.test));
  EXPECT_EQ(a.data.validation_fraction, b.data.validation_fraction);
  EXPECT_EQ(a.data.generate.has_value(), b.data.generate.has_value());
  EXPECT_TRUE(
      same(a.data.generate.value_or(GeneratorSpec{}), b.data.generate.value_or(GeneratorSpec{})));
  EXPECT_TRUE(same(a.training, b.training));
  EXPECT_TRUE(same(a.training.loss, b.training.loss));
  EXPECT_TRUE(same(a.training.optimizer, b.training.optimizer));
  EXPECT_TRUE(same(a.training.schedule, b.training.schedule));
  EXPECT_EQ(a.out, b.out);
}

void expect_round_trip(const Config& config) {
  expect_same(config, parse_config(to_yaml(config), "stored"));
}

}  // namespace snn::test
