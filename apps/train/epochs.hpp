#pragma once

#include <functional>
#include <string>

#include "snn/trainer.hpp"
#include "train/run_folder.hpp"

namespace snn::app {

/// Trains, prints and saves until the run is done or a signal comes. Returns whether it is done.
/// `name` is as for train(), and only the folder of rank 0 is used. After a failure, rank 0 calls
/// `rescue`.
bool run_epochs(Trainer& trainer, RunFolder& folder, const Config& config, const Ranks& ranks,
                bool json, const std::string& name, const std::function<void()>& rescue);

}  // namespace snn::app
