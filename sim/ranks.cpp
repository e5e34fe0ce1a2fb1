#include "sim/ranks.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/environment.hpp"
#include "sim/cuda_module.hpp"
#include "sim/modules.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// 0 outside a job.
int job_size() {
  if (number_from_environment("RANVIER_MPI", 1) == 0) return 0;
  if (const int size = number_from_environment("OMPI_COMM_WORLD_SIZE", 0); size > 0) return size;
  const int size = std::max(number_from_environment("PMI_SIZE", 0),
                            number_from_environment("SLURM_STEP_NUM_TASKS", 0));
  return size > 1 ? size : 0;
}

const MpiModule& module_for_job() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"}) {
    if (std::getenv(name) != nullptr) return mpi_module();
  }
  throw DeviceError("srun has not set MPI up; give it --mpi=pmix");
}

std::string own_processors() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof(set), &set);
  return {reinterpret_cast<const char*>(&set), sizeof(set)};
}

}  // namespace

const MpiModule& mpi_module() {
  // Open MPI's own plug-ins look for its symbols in the global scope.
  return *static_cast<const MpiModule*>(
      load_module({"mpi", "MPI module", "install Open MPI, and build again if that is not enough",
                   RTLD_GLOBAL}));
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

Ranks::Ranks(const std::string& name) {
  const int launched = job_size();
  if (launched == 0) return;
  try {
    group_.reset(module_for_job().join(name, number_from_environment("RANVIER_RANK_TIMEOUT", 60)));
  } catch (const DeviceError& error) {
    if (launched > 1) fallback_reason_ = error.what();
    return;
  }
  rank_ = group_->rank();
  size_ = group_->size();
  const std::vector<std::string> hosts = gather(host_name());
  local_rank_ = static_cast<int>(std::count(hosts.begin(), hosts.begin() + rank_, hosts[rank_]));

  const std::vector<std::string> processors = gather(host_name() + own_processors());
  const auto sharers = static_cast<int>(std::ranges::count(processors, processors[rank_]));
  if (std::getenv("OMP_NUM_THREADS") == nullptr)
    omp_set_num_threads(std::max(omp_get_max_threads() / sharers, 1));
}

Device Ranks::device(std::string_view request) const {
  if (local_rank_ == 0 || (request != "auto" && request != "cuda")) return Device(request);
  const int gpus = static_cast<int>(list_gpus().size());
  if (gpus < 2) return Device(request);
  try {
    return Device(fmt::format("cuda:{}", local_rank_ % gpus));
  } catch (const DeviceError&) {
    if (request == "cuda" || Device(request).is_gpu()) throw;
    return Device(request);
  }
}

std::vector<std::string> Ranks::gather(const std::string& own) const {
  return group_ ? group_->gather(own) : std::vector{own};
}

Group* group_of(const Ranks& ranks) { return ranks.group_.get(); }

}  // namespace snn
