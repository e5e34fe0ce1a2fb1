// Between a config and a model of its network.
#include <utility>

#include "core/slices.hpp"
#include "snn/checkpoint.hpp"
#include "snn/config.hpp"
#include "snn/error.hpp"

namespace snn {

Model model_of(const Config& config, Parameters parameters, std::vector<std::string> classes) {
  const LossSpec& loss = config.training.loss;
  return {.network = config.network,
          .parameters = std::move(parameters),
          .classes = std::move(classes),
          .decoding = decoding_of(loss),
          .start_ms = loss.start_ms,
          .stop_ms = loss.stop_ms,
          .target = config.target,
          .slice_stride_ms = slice_stride_ms(config.data, config.network.input).value_or(0)};
}

Model Checkpoint::model() const {
  Model model = model_of(config, parameters, classes);
  model.provenance = provenance;
  return model;
}

Config config_of(const Model& model) {
  Config config{model.network, {}, {}};
  LossSpec& loss = config.training.loss;
  if (model.decoding == Decoding::maximum)
    loss = {.type = LossType::cross_entropy, .over_time = Statistic::maximum};
  if (model.decoding == Decoding::softmax_sum)
    loss = {.type = LossType::cross_entropy, .over_time = Statistic::softmax_sum};
  if (model.decoding == Decoding::each_step)
    loss = {.type = LossType::cross_entropy, .over_time = Statistic::each_step};
  if (model.decoding == Decoding::first_spike) loss.type = LossType::first_spike;
  if (model.decoding == Decoding::values) loss.type = LossType::mse;
  loss.start_ms = model.start_ms;
  loss.stop_ms = model.stop_ms;
  config.data.slice = model.slice_stride_ms > 0;
  config.data.slice_stride_ms = model.slice_stride_ms;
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
