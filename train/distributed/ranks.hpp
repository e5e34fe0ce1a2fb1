#pragma once

#include <string>
#include <vector>

#include "core/group.hpp"
#include "snn/ranks.hpp"

namespace snn {

/// Null outside a job.
Group* group_of(const Ranks& ranks);

/// Throws DeviceError, with the cure.
const MpiModule& mpi_module();

std::string host_name();

/// A process among all those of its job on its machine, whichever run they belong to.
struct LocalPlace {
  int rank;          ///< Chooses its GPU.
  int core_sharers;  ///< The processes that may run on the same cores, itself included.
};

/// `places` has, for each process of the job, its host name, a newline and its set of processors.
LocalPlace local_place(const std::vector<std::string>& places, int job_rank);

}  // namespace snn
