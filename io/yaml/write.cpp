// A Config in Ranvier's dialect.
#include <fmt/format.h>

#include <string>

#include "core/exchange_names.hpp"
#include "core/idle_settings.hpp"
#include "core/input_names.hpp"
#include "io/yaml/entries.hpp"
#include "io/yaml/names.hpp"
#include "io/yaml/parse.hpp"
#include "losses/registry.hpp"
#include "snn/config.hpp"

namespace snn {
namespace {

using yaml::Entries;
using yaml::name_in;

Entries write_input(const InputSpec& input) {
  Entries map;
  const Shape& shape = input.shape;
  map.add("shape", fmt::format("[{}, {}, {}]", shape.channels, shape.height, shape.width));
  map.add("dt_ms", input.dt_ms);
  map.add("steps", input.steps);
  map.add("binning", name_in(yaml::binning_names, input.binning));
  map.add("merge_polarity", input.merge_polarity);
  const auto& [start, hot_hz, refractory_ms, crop, factors, swap_xy, flip_x, flip_y, flip_p] =
      input.preprocess;
  if (input.sum_events) map.add("bins", "sum");
  map.add_choice("time_unit", time_unit_names, input.read.time_unit);
  if (!input.read.columns.empty()) map.add("columns", yaml::in_quotes(input.read.columns));
  map.add_choice("sensor", sensor_names, input.read.sensor);
  map.add_choice("start", start_names, start);
  map.add_if(false, "hot_pixel_hz", hot_hz, 0.0);
  map.add_if(false, "refractory_ms", refractory_ms, 0.0);
  if (crop) {
    map.add("crop", fmt::format("{{x: {}, y: {}, width: {}, height: {}}}", crop->x, crop->y,
                                crop->width, crop->height));
  }
  if (factors != Extent{})
    map.add("downsample", fmt::format("[{}, {}]", factors.height, factors.width));
  map.add_if(false, "swap_xy", swap_xy, false);
  map.add_if(false, "flip_x", flip_x, false);
  map.add_if(false, "flip_y", flip_y, false);
  map.add_if(false, "flip_polarity", flip_p, false);
  return map;
}

Entries write_loss(const LossSpec& loss) {
  const LossSpec usual;
  const bool counts = loss.type == LossType::num_spikes;
  Entries map;
  map.add("type", name_in(loss_names(), loss.type));
  map.add_if(loss.type != LossType::spike_time, "start_ms", loss.start_ms, usual.start_ms);
  if (loss.stop_ms) map.add("stop_ms", *loss.stop_ms);
  map.add_if(counts, "true_count", loss.true_count, usual.true_count);
  map.add_if(counts, "false_count", loss.false_count, usual.false_count);
  map.add_if(loss.type == LossType::prob_spikes, "window_ms", loss.window_ms, usual.window_ms);
  const auto is = [&](auto... types) { return ((loss.type == types) || ...); };
  const auto add_word = [&](bool used, std::string_view key, const auto& names, auto value,
                            auto fallback) {
    map.add_if(used, key, name_in(names, value), name_in(names, fallback));
  };
  using enum LossType;
  map.add_if(is(spike_rate), "true_rate", loss.true_rate, usual.true_rate);
  map.add_if(is(spike_rate), "false_rate", loss.false_rate, usual.false_rate);
  map.add_if(is(spike_rate, spike_max), "moving_window_ms", loss.moving_window_ms,
             usual.moving_window_ms);
  add_word(is(spike_max), "confidence", yaml::confidence_names, loss.confidence, usual.confidence);
  add_word(is(cross_entropy), "over_time", yaml::statistic_names, loss.over_time, usual.over_time);
  map.add_if(is(spike_max, cross_entropy), "logit_scale", loss.logit_scale, usual.logit_scale);
  map.add_if(is(van_rossum), "tau_ms", loss.tau_ms, usual.tau_ms);
  map.add_if(is(van_rossum), "length_ms", loss.length_ms, usual.length_ms);
  map.add_if(is(van_rossum), "order", loss.order, usual.order);
  map.add_if(is(first_spike), "true_ms", loss.true_ms, usual.true_ms);
  if (loss.false_ms) map.add("false_ms", *loss.false_ms);
  add_word(loss.type > prob_spikes, "reduction", yaml::reduction_names, loss.reduction,
           usual.reduction);
  return map;
}

Entries write_optimizer(const OptimizerSpec& optimizer) {
  const OptimizerSpec usual;
  const bool sgd = optimizer.type == OptimizerType::sgd;
  Entries map;
  map.add("type", name_in(optimizer_names, optimizer.type));
  map.add("learning_rate", optimizer.learning_rate);
  map.add_if(!sgd, "beta1", optimizer.beta1, usual.beta1);
  map.add_if(!sgd, "beta2", optimizer.beta2, usual.beta2);
  map.add_if(!sgd, "epsilon", optimizer.epsilon, usual.epsilon);
  map.add_if(!sgd, "amsgrad", optimizer.amsgrad, usual.amsgrad);
  map.add_if(sgd, "momentum", optimizer.momentum, usual.momentum);
  map.add("weight_decay", optimizer.weight_decay);
  map.add("clip_norm", optimizer.clip_norm);
  return map;
}

Entries write_schedule(const ScheduleSpec& schedule) {
  const ScheduleSpec usual;
  const bool step = schedule.type == ScheduleType::step;
  Entries map;
  map.add("type", name_in(schedule_names, schedule.type));
  map.add_if(step, "every_epochs", schedule.every_epochs, usual.every_epochs);
  map.add_if(step, "factor", schedule.factor, usual.factor);
  map.add_if(schedule.type == ScheduleType::cosine, "final_learning_rate",
             schedule.final_learning_rate, usual.final_learning_rate);
  return map;
}

Entries write_augment(const AugmentSpec& augment) {
  Entries map;
  map.add_if(false, "shift", augment.shift, 0.0);
  map.add_if(false, "flip_x", augment.flip_x, 0.0);
  map.add_if(false, "flip_y", augment.flip_y, 0.0);
  map.add_if(false, "rotate_degrees", augment.rotate_degrees, 0.0);
  map.add_if(false, "scale", augment.scale, 0.0);
  map.add_if(false, "jitter_ms", augment.jitter_ms, 0.0);
  map.add_if(false, "stretch", augment.stretch, 0.0);
  map.add_if(false, "drop", augment.drop, 0.0);
  map.add_if(false, "crop", augment.crop, false);
  return map;
}

Entries write_training(const TrainingSpec& training) {
  Entries map;
  map.add("epochs", training.epochs);
  map.add("patience", training.patience);
  map.add("batch", training.batch);
  map.add_if(false, "micro_batches", training.micro_batches, 1);
  map.add("seed", training.seed);
  map.add("shuffle", training.shuffle);
  map.add("precision", name_in(yaml::precision_names, training.precision));
  map.add("gradient_kernel", name_in(yaml::gradient_kernel_names, training.gradient_kernel));
  map.add("recompute_steps", training.recompute_steps);
  map.add("stream_data", training.stream_data);
  map.add("initial_rate", training.initial_rate);
  if (training.rate_penalty.weight != 0 || training.rate_penalty.target != 0) {
    Entries penalty;
    penalty.add("weight", training.rate_penalty.weight);
    penalty.add("target", training.rate_penalty.target);
    map.nest("rate_penalty", penalty);
  }
  map.nest("augment", write_augment(training.augment));
  map.nest("loss", write_loss(training.loss));
  map.nest("optimizer", write_optimizer(training.optimizer));
  map.nest("schedule", write_schedule(training.schedule));
  return map;
}

Entries write_config(const Config& config) {
  Entries root;
  root.add("version", yaml::dialect_version);
  root.nest("input", write_input(config.network.input));
  root.nest("neuron", yaml::write_neuron(config.network.neuron));
  root.add_if(false, "weight_bits", config.network.weight_bits, 0);
  root.nest("layers", yaml::write_layers(config.network.layers));
  root.nest("data", yaml::write_data(config.data));
  root.nest("training", write_training(config.training));
  if (config.target) root.add("target", yaml::name_in(target_names, *config.target));
  if (!config.out.empty()) root.add("out", yaml::absolute_path(config.out));
  return root;
}

}  // namespace

std::string to_yaml(const Config& config) {
  Config effective = config;
  clear_idle_settings(effective);
  return write_config(effective).text();
}

std::string to_yaml(const InputSpec& input) { return write_input(input).text(); }

}  // namespace snn
