#pragma once

#include <string>
#include <utility>
#include <vector>

#include "snn/config.hpp"

namespace snn {

inline Model model_of(const Config& config, Parameters parameters,
                      std::vector<std::string> classes) {
  const LossSpec& loss = config.training.loss;
  return {config.network,    std::move(parameters), std::move(classes),
          decoding_of(loss), loss.start_ms,         loss.stop_ms};
}

}  // namespace snn
