#pragma once

#include <cstddef>

namespace snn::cpu {

/// What this process may still take: the least that the machine, its control groups (as a container
/// or a batch system sets them) and its own limit leave.
std::size_t available_bytes();

}  // namespace snn::cpu
