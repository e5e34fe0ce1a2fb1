// Whether a model can be exported.
#pragma once

#include <string>

#include "deploy/exchange/findings.hpp"
#include "snn/exchange.hpp"

namespace snn::exchange {

struct Prospect {
  Findings findings;   ///< What the target cannot hold, even with the flag.
  std::string flag{};  ///< What snn-model export needs for it, if anything.
};
Prospect prospect(const Model& model, Target target);

/// The heading for Findings::refuse().
std::string cannot_hold(Target target);

}  // namespace snn::exchange
