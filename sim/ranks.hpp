#pragma once

#include <string>

#include "core/group.hpp"
#include "snn/ranks.hpp"

namespace snn {

/// Null outside a job.
Group* group_of(const Ranks& ranks);

/// Throws DeviceError, with the cure.
const MpiModule& mpi_module();

std::string host_name();

}  // namespace snn
