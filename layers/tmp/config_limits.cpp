#include "core/config_limits.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <string_view>

#include "core/idle_settings.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// Keeps the first violation.
struct Checker {
  std::optional<Violation> first;

  void require(bool holds, std::string_view key, double value, std::string_view expected) {
    if (!holds && !first)
      first = {std::string(key), fmt::format("expected {}, found {}", expected, value)};
  }
  void between(std::string_view key, double value, double min, double max) {
    require(value >= min && value <= max, key, value,
            fmt::format("a number from {} to {}", min, max));
  }
  void at_least(std::string_view key, double value, double min) {
    require(value >= min && value <= std::numeric_limits<float>::max(), key, value,
            fmt::format("a finite number, {} or more", min));
  }
  void positive(std::string_view key, double value) {
    require(value > 0 && value <= std::numeric_limits<float>::max(), key, value,
            "a finite number above 0");
  }
  void below_one(std::string_view key, double value) {
    require(value >= 0 && value < 1, key, value, "a number from 0 to less than 1");
  }
};

void check_network(const NetworkSpec& network, Checker& check) {
  check.require(network.input.steps <= max_steps, "input.steps", network.input.steps,
                fmt::format("at most {} steps", max_steps));
  check.require(std::ssize(network.layers) <= max_layers, "layers",
                static_cast<double>(network.layers.size()),
                fmt::format("at most {} layers", max_layers));
  if (network.input.dt_ms <= 0) return;  // The graph's builder has the better message.
  const double longest_ms = max_history_steps * network.input.dt_ms;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const LayerSpec& layer = network.layers[i];
    const auto duration = [&](std::string_view key, double ms) {
      if (ms <= longest_ms) return;
      check.require(false, fmt::format("layers.{}.{}", i, key), ms,
                    fmt::format("at most {} steps, which is {} ms", max_history_steps, longest_ms));
    };
    duration("length_ms", layer.length_ms);
    if (!layer.delay) continue;
    for (const double ms : layer.delay->initial_ms) duration("delay", ms);
    // The default stays valid however short a step is.
    if (layer.delay->max_ms != DelaySpec{}.max_ms) duration("delay", layer.delay->max_ms);
  }
}

void check_generator(const GeneratorSpec& spec, const InputSpec& input, Checker& check) {
  const std::string samples = fmt::format("at most {} samples", max_generated_samples);
  check.require(spec.train_samples <= max_generated_samples, "data.generate.train_samples",
                spec.train_samples, samples);
  check.require(spec.test_samples <= max_generated_samples, "data.generate.test_samples",
                spec.test_samples, samples);
  constexpr double digit_density =
      0.004;  // Roughly the events of a moving digit per input and step.
  const double per_input =
      spec.type == Generator::timing
          ? static_cast<double>(spec.repeats) + spec.noise_spikes
          : input.steps * (spec.type == Generator::random ? spec.density : digit_density);
  const double events = per_input * input.shape.channels * input.shape.height * input.shape.width *
                        (static_cast<double>(spec.train_samples) + spec.test_samples);
  check.require(events <= max_generated_events, "data.generate", std::round(events),
                fmt::format("samples, steps and inputs that make at most {} events (32 GiB)",
                            max_generated_events));
}

void check_training(const TrainingSpec& training, Checker& check) {
  check.at_least("training.epochs", training.epochs, 1);
  check.at_least("training.patience", training.patience, 0);
  check.between("training.batch", training.batch, 1, max_batch);
  check.at_least("training.micro_batches", training.micro_batches, 1);
  check.at_least("training.recompute_steps", training.recompute_steps, 0);
  check.below_one("training.initial_rate", training.initial_rate);
  check.at_least("training.rate_penalty.weight", training.rate_penalty.weight, 0);
  check.between("training.rate_penalty.target", training.rate_penalty.target, 0, 1);
  check.at_least("training.schedule.every_epochs", training.schedule.every_epochs, 1);
  check.positive("training.schedule.factor", training.schedule.factor);
  check.at_least("training.schedule.final_learning_rate", training.schedule.final_learning_rate, 0);
}

void check_optimizer(const OptimizerSpec& spec, Checker& check) {
  check.at_least("training.optimizer.learning_rate", spec.learning_rate, 0);
  check.below_one("training.optimizer.beta1", spec.beta1);
  check.below_one("training.optimizer.beta2", spec.beta2);
  check.positive("training.optimizer.epsilon", spec.epsilon);
  check.below_one("training.optimizer.momentum", spec.momentum);
  check.at_least("training.optimizer.weight_decay", spec.weight_decay, 0);
  check.at_least("training.optimizer.clip_norm", spec.clip_norm, 0);
}

void check_loss(const LossSpec& spec, Checker& check) {
  check.at_least("training.loss.start_ms", spec.start_ms, 0);
  check.at_least("training.loss.true_count", spec.true_count, 0);
  check.at_least("training.loss.false_count", spec.false_count, 0);
  check.positive("training.loss.window_ms", spec.window_ms);
  check.at_least("training.loss.moving_window_ms", spec.moving_window_ms, 0);
  check.positive("training.loss.logit_scale", spec.logit_scale);
  check.positive("training.loss.tau_ms", spec.tau_ms);
  check.positive("training.loss.length_ms", spec.length_ms);
  check.between("training.loss.order", spec.order, 1, 16);
  check.at_least("training.loss.true_ms", spec.true_ms, 0);
  check.at_least("training.loss.false_ms", spec.false_ms.value_or(0), 0);
}

void check_augment(const AugmentSpec& spec, Checker& check) {
  check.between("training.augment.shift", spec.shift, 0, 1 << 15);
  check.between("training.augment.flip_x", spec.flip_x, 0, 1);
  check.between("training.augment.flip_y", spec.flip_y, 0, 1);
  check.between("training.augment.rotate_degrees", spec.rotate_degrees, 0, 180);
  check.below_one("training.augment.scale", spec.scale);
  check.between("training.augment.jitter_ms", spec.jitter_ms, 0, 1e6);
  check.below_one("training.augment.stretch", spec.stretch);
  check.below_one("training.augment.drop", spec.drop);
}

}  // namespace

std::optional<Violation> find_violation(const Config& config) {
  Checker check;
  check_network(config.network, check);
  if (config.data.generate) check_generator(*config.data.generate, config.network.input, check);
  check_training(config.training, check);
  check_optimizer(config.training.optimizer, check);
  check_loss(config.training.loss, check);
  check_augment(config.training.augment, check);
  return check.first;
}

void check_settings(const Config& config) {
  if (const std::optional<Violation> violation = find_violation(config))
    throw InputError(fmt::format("{}: {}.", violation->key, violation->problem));
  refuse_idle_settings(config);
}

}  // namespace snn
