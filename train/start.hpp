// Starting a run from a model.
#pragma once

#include <string>

#include "train/engine.hpp"
#include "train/epoch.hpp"

namespace snn {

/// Does the work of Trainer::start_from(). `own` is the engine's network as it is now.
std::string start_engine(Engine& engine, const EpochPlan& plan, const Config& config,
                         const Model& own, const Model& source, const std::string& name);

}  // namespace snn
