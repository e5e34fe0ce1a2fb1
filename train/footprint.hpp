// What a run needs on one device, before anything is allocated.
#pragma once

#include <cstddef>
#include <memory>

#include "graph/executor.hpp"
#include "snn/config.hpp"

namespace snn {

/// For one of so many ranks. Throws InputError if the network has nothing to learn.
Executor plan_training(const Config& config, const std::shared_ptr<Backend>& backend, int ranks);

/// The device memory of an Engine, the samples aside.
std::size_t footprint(const Config& config, const std::shared_ptr<Backend>& backend, int ranks);
/// The same for one that is already planned.
std::size_t footprint(const Executor& network, const TrainingSpec& training, int ranks);

/// Throws DeviceError, with the settings that would fit, if footprint() is over `free_bytes`.
void require_room(const Config& config, const std::shared_ptr<Backend>& backend, int ranks,
                  std::size_t free_bytes);

}  // namespace snn
