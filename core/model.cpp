// Between a config and a model of its network.
#include <utility>

#include "snn/config.hpp"

namespace snn {

Model model_of(const Config& config, Parameters parameters, std::vector<std::string> classes) {
  const LossSpec& loss = config.training.loss;
  return {config.network,    std::move(parameters), std::move(classes),
          decoding_of(loss), loss.start_ms,         loss.stop_ms};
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
  return config;
}

}  // namespace snn
