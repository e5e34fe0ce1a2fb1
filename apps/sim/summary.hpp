// The summary of a whole set: scores, activity and energy.
#pragma once

#include <string>
#include <vector>

#include "snn/evaluation.hpp"

namespace snn::app {

struct Summary : Evaluation {
  EnergyCosts costs;
  double dt_ms = 0;
  int outputs = 0;
  std::vector<std::string> classes;
};

void print_summary(const Summary& summary, bool json);

}  // namespace snn::app
