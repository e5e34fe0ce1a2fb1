// Between a config and a model of its network.
#include <utility>

#include "snn/config.hpp"
#include "snn/error.hpp"

namespace snn {

Model model_of(const Config& config, Parameters parameters, std::vector<std::string> classes) {
  const LossSpec& loss = config.training.loss;
  Model model{config.network,    std::move(parameters), std::move(classes),
              decoding_of(loss), loss.start_ms,         loss.stop_ms};
  model.target = config.target;
  return model;
}

Config config_of(const Model& model) {
  Config config{model.network, {}, {}};
  LossSpec& loss = config.training.loss;
  if (model.decoding == Decoding::maximum)
    loss = {.type = LossType::cross_entropy, .over_time = Statistic::maximum};
  if (model.decoding == Decoding::first_spike) loss.type = LossType::first_spike;
  if (model.decoding == Decoding::values) loss.type = LossType::mse;
  loss.start_ms = model.start_ms;
  loss.stop_ms = model.stop_ms;
  config.target = model.target;
  return config;
}

void require_dt(const Model& model) {
  if (!model.dt_unknown) return;
  throw InputError(
      "this graph counts time in steps, and does not say how long a step of its data was\n"
      "  Pass the length of the bins that it was trained on, as in --dt-ms 10 (dt_ms=10 in Python "
      "and C++). Frames play without it.");
}

}  // namespace snn
