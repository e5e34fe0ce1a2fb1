// The part of `training:` that both dialects have.
#include <fmt/format.h>

#include <array>
#include <cstddef>

#include "io/yaml/dialects.hpp"
#include "io/yaml/names.hpp"

namespace snn::yaml {
namespace {

void read_optimizer(const Value& map, OptimizerSpec& optimizer) {
  constexpr std::array<Synonym, 3> synonyms{
      {{"lr", "learning_rate"}, {"name", "type"}, {"max_norm", "clip_norm"}}};
  map.allow({"type", "learning_rate", "beta1", "beta2", "epsilon", "momentum", "weight_decay",
             "amsgrad", "clip_norm"},
            synonyms);
  map["learning_rate"].read(optimizer.learning_rate, not_negative);
  map["beta1"].read(optimizer.beta1, below_one);
  map["beta2"].read(optimizer.beta2, below_one);
  map["epsilon"].read(optimizer.epsilon, positive);
  map["momentum"].read(optimizer.momentum, below_one);
  map["weight_decay"].read(optimizer.weight_decay, not_negative);
  map["clip_norm"].read(optimizer.clip_norm, not_negative);
  const Value amsgrad = map["amsgrad"];
  amsgrad.read(optimizer.amsgrad);

  const Value type = map["type"];
  if (!type) return;
  Keys names(optimizer_names.begin(), optimizer_names.end());
  names.emplace_back("amsgrad");
  const std::size_t index = type.choice(names);
  if (index < optimizer_names.size()) {
    optimizer.type = static_cast<OptimizerType>(index);
    return;
  }
  if (amsgrad && !optimizer.amsgrad) {
    culprit(amsgrad, type)
        .fail(R"("type: amsgrad" contradicts "amsgrad: false")",
              "Use the type adam, and let the key amsgrad decide.");
  }
  optimizer.type = OptimizerType::adam;
  optimizer.amsgrad = true;
}

/// Without a `type`, the keys imply one.
void read_schedule(const Value& map, ScheduleSpec& schedule) {
  constexpr std::array<Synonym, 3> synonyms{
      {{"step_size", "every_epochs"}, {"gamma", "factor"}, {"eta_min", "final_learning_rate"}}};
  map.allow({"type", "every_epochs", "factor", "final_learning_rate"}, synonyms);
  if (map["final_learning_rate"]) schedule.type = ScheduleType::cosine;
  if (map["every_epochs"] || map["factor"]) schedule.type = ScheduleType::step;
  map["type"].read(schedule.type, schedule_names);
  map["every_epochs"].read(schedule.every_epochs, 1);
  map["factor"].read(schedule.factor, positive);
  map["final_learning_rate"].read(schedule.final_learning_rate, not_negative);
}

void read_augment(const Value& map, AugmentSpec& augment) {
  constexpr std::array<Synonym, 3> synonyms{
      {{"flip", "flip_x"}, {"translate", "shift"}, {"dropout", "drop"}}};
  map.allow({"shift", "flip_x", "flip_y", "rotate_degrees", "scale", "jitter_ms", "stretch", "drop",
             "crop"},
            synonyms);
  map["shift"].read(augment.shift, {0, max_extent, "a distance in pixels, from 0 to 32768"});
  constexpr Range chance{0, 1, "a probability from 0 to 1, such as 0.5"};
  map["flip_x"].read(augment.flip_x, chance);
  map["flip_y"].read(augment.flip_y, chance);
  map["rotate_degrees"].read(augment.rotate_degrees, {0, 180, "an angle from 0 to 180"});
  map["scale"].read(augment.scale, below_one);
  map["jitter_ms"].read(augment.jitter_ms, {0, 1e6, "a time in ms from 0 to 1e6"});
  map["stretch"].read(augment.stretch, below_one);
  map["drop"].read(augment.drop, below_one);
  map["crop"].read(augment.crop);
}

}  // namespace

void read_region(const Value& start, const Value& stop, LossSpec& loss) {
  start.read(loss.start_ms, not_negative);
  stop.read(loss.stop_ms, not_negative);
  if (loss.type != LossType::spike_time && loss.stop_ms && *loss.stop_ms <= loss.start_ms) {
    culprit(stop, start)
        .fail(fmt::format("the region from {} to {} ms is empty", loss.start_ms, *loss.stop_ms),
              "It must stop after it starts.");
  }
}

void check_validation(const Value& split, const Value& fraction, const DataSpec& data) {
  if (!split || data.validation_fraction == 0) return;
  culprit(fraction, split)
      .fail(R"("validation" and "validation_fraction" are both given)", "Keep one of the two.");
}

void read_training(const Value& map, Keys other_keys, TrainingSpec& training) {
  constexpr std::array<Synonym, 8> synonyms{{{"nSample", "batch"},
                                             {"accumulate", "micro_batches"},
                                             {"gradient_accumulation", "micro_batches"},
                                             {"early_stopping", "patience"},
                                             {"error", "loss"},
                                             {"loss", "error"},
                                             {"learning_rate", "optimizer"},
                                             {"lr", "optimizer"}}};
  other_keys.insert(other_keys.end(),
                    {"epochs", "patience", "batch", "seed", "shuffle", "precision",
                     "gradient_kernel", "recompute_steps", "stream_data", "optimizer", "schedule",
                     "initial_rate", "rate_penalty", "augment", "micro_batches"});
  map.allow(other_keys, synonyms);
  map["epochs"].read(training.epochs, 1);
  map["patience"].read(training.patience, 0);
  map["batch"].read(training.batch, 1);
  map["micro_batches"].read(training.micro_batches, 1);
  map["seed"].read(training.seed);
  map["shuffle"].read(training.shuffle);
  map["precision"].read(training.precision, precision_names);
  map["gradient_kernel"].read(training.gradient_kernel, gradient_kernel_names);
  map["recompute_steps"].read(training.recompute_steps, 0);
  map["stream_data"].read(training.stream_data);
  map["initial_rate"].read(training.initial_rate, below_one);
  const Value penalty = map["rate_penalty"];
  penalty.allow({"weight", "target"});
  if (penalty) training.rate_penalty.weight = penalty["weight"].number(not_negative);
  penalty["target"].read(training.rate_penalty.target, share);
  read_augment(map["augment"], training.augment);
  read_optimizer(map["optimizer"], training.optimizer);
  read_schedule(map["schedule"], training.schedule);
}

}  // namespace snn::yaml
