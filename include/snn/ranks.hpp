#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "snn/device.hpp"

namespace snn {

class Group;

/// The processes of an MPI job that train one network together, or one process on its own.
/// Copies share it. The last leaves the job; if an exception is why, it does not wait for the rest.
class Ranks {
 public:
  /// One process on its own.
  Ranks() = default;
  /// Joins the processes that mpirun or srun has started with this one and that give the same name.
  /// Call it once in a process. Outside a job, the process stays on its own.
  explicit Ranks(const std::string& name);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  /// Why a process of a job of several is on its own; empty otherwise.
  [[nodiscard]] const std::string& fallback_reason() const { return fallback_reason_; }

  /// As Device(request), but "auto" and "cuda" deal a machine's GPUs out to its ranks.
  [[nodiscard]] Device device(std::string_view request = "auto") const;
  /// What each rank gave, by rank. It waits until all have called it.
  [[nodiscard]] std::vector<std::string> gather(const std::string& own) const;

 private:
  friend Group* group_of(const Ranks& ranks);

  std::shared_ptr<Group> group_;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;  ///< Among those on this machine.
  std::string fallback_reason_;
};

}  // namespace snn
