// Which parameters of a model a new network takes over.
#pragma once

#include <set>
#include <string>

#include "snn/model.hpp"

namespace snn {

struct Inheritance {
  Parameters parameters{};
  /// The layers whose neurons, steps or input differ from those that their weights were made for.
  std::set<std::string> altered{};
  std::string report{};  ///< For the user: what is taken, and what is not.
};

/// `own` is the new network with its initial parameters, and `name` stands for `source` in
/// messages. Throws InputError if no parameter fits, or if the classes cannot be matched.
Inheritance inherit(const Model& own, const Model& source, const std::string& name);

}  // namespace snn
