// A Config in Ranvier's dialect.
#include <fmt/core.h>

#include <string>

#include "io/yaml/entries.hpp"
#include "io/yaml/names.hpp"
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
  return map;
}

Entries write_loss(const LossSpec& loss) {
  const LossSpec usual;
  const bool counts = loss.type == LossType::num_spikes;
  Entries map;
  map.add("type", name_in(yaml::loss_names, loss.type));
  map.add_if(loss.type != LossType::spike_time, "start_ms", loss.start_ms, usual.start_ms);
  if (loss.stop_ms) map.add("stop_ms", *loss.stop_ms);
  map.add_if(counts, "true_count", loss.true_count, usual.true_count);
  map.add_if(counts, "false_count", loss.false_count, usual.false_count);
  map.add_if(loss.type == LossType::prob_spikes, "window_ms", loss.window_ms, usual.window_ms);
  return map;
}

Entries write_optimizer(const OptimizerSpec& optimizer) {
  const OptimizerSpec usual;
  const bool sgd = optimizer.type == OptimizerType::sgd;
  Entries map;
  map.add("type", name_in(yaml::optimizer_names, optimizer.type));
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
  map.add("type", name_in(yaml::schedule_names, schedule.type));
  map.add_if(step, "every_epochs", schedule.every_epochs, usual.every_epochs);
  map.add_if(step, "factor", schedule.factor, usual.factor);
  map.add_if(schedule.type == ScheduleType::cosine, "final_learning_rate",
             schedule.final_learning_rate, usual.final_learning_rate);
  return map;
}

Entries write_training(const TrainingSpec& training) {
  Entries map;
  map.add("epochs", training.epochs);
  map.add("patience", training.patience);
  map.add("batch", training.batch);
  map.add("seed", training.seed);
  map.add("shuffle", training.shuffle);
  map.add("precision", name_in(yaml::precision_names, training.precision));
  map.add("gradient_kernel", name_in(yaml::gradient_kernel_names, training.gradient_kernel));
  map.add("recompute_steps", training.recompute_steps);
  map.add("stream_data", training.stream_data);
  map.nest("loss", write_loss(training.loss));
  map.nest("optimizer", write_optimizer(training.optimizer));
  map.nest("schedule", write_schedule(training.schedule));
  return map;
}

}  // namespace

std::string to_yaml(const Config& config) {
  Entries root;
  root.add("version", yaml::dialect_version);
  root.nest("input", write_input(config.network.input));
  root.nest("neuron", yaml::write_neuron(config.network.neuron));
  root.nest("layers", yaml::write_layers(config.network.layers));
  root.nest("data", yaml::write_data(config.data));
  root.nest("training", write_training(config.training));
  if (!config.out.empty()) root.add("out", yaml::absolute_path(config.out));
  return root.text();
}

}  // namespace snn
