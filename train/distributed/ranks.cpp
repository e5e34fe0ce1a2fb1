#include "train/distributed/ranks.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "core/environment.hpp"
#include "graph/cuda_module.hpp"
#include "graph/modules.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// The tasks that the launcher has started, and the variable that says so.
struct Launch {
  int tasks = 0;  ///< 0 outside a job.
  const char* variable = "";
};

/// The innermost launcher counts: in a Slurm job, mpirun starts its helpers with srun.
Launch find_launch() {
  if (number_from_environment("RANVIER_MPI", 1) == 0) return {};
  constexpr const char* open_mpi = "OMPI_COMM_WORLD_SIZE";
  if (const int tasks = number_from_environment(open_mpi, 0); tasks > 0) return {tasks, open_mpi};
  for (const char* variable : {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const int tasks = number_from_environment(variable, 0);
    if (tasks > 0) return tasks > 1 ? Launch{tasks, variable} : Launch{};
  }
  return {};
}

/// For tasks that MPI cannot join.
int local_rank_by_launcher() {
  for (const char* variable : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    if (const int rank = number_from_environment(variable, -1); rank >= 0) return rank;
  }
  return 0;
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

LocalPlace local_place(const std::vector<std::string>& places, int job_rank) {
  const std::string& own = places[job_rank];
  const std::string host = own.substr(0, own.find('\n') + 1);
  const auto is_local = [&](const std::string& place) { return place.starts_with(host); };
  return {static_cast<int>(std::count_if(places.begin(), places.begin() + job_rank, is_local)),
          static_cast<int>(std::ranges::count(places, own))};
}

Ranks::Ranks(const std::string& name) {
  const Launch launch = find_launch();
  if (launch.tasks == 0) return;
  local_rank_ = local_rank_by_launcher();
  Membership job{};
  try {
    job = module_for_job().join(name, host_name() + '\n' + own_processors(),
                                number_from_environment("RANVIER_RANK_TIMEOUT", 60));
  } catch (const DeviceError& error) {
    if (launch.tasks > 1) fallback_reason_ = error.what();
    return;
  }
  std::shared_ptr<Group> group(job.group);
  if (std::ssize(job.notes) != launch.tasks) {
    fallback_reason_ = fmt::format(
        "the launcher started {} tasks ({}), but {} counts {}; start the job with the mpirun of "
        "that MPI, or with srun --mpi=pmix",
        launch.tasks, launch.variable, mpi_module().library, job.notes.size());
    if (job.notes.size() > 1) throw DeviceError(fallback_reason_);
    return;
  }
  group_ = std::move(group);
  rank_ = group_->rank();
  size_ = group_->size();
  const LocalPlace place = local_place(job.notes, job.job_rank);
  local_rank_ = place.rank;
  if (std::getenv("OMP_NUM_THREADS") == nullptr)
    omp_set_num_threads(std::max(omp_get_max_threads() / place.core_sharers, 1));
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
