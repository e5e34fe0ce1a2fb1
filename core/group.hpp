// The processes that train one network together.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/portable.hpp"

namespace snn {

/// Every member makes the same calls in the same order. Each call waits for all of them.
class Group {
 public:
  virtual ~Group() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Replaces each number by its sum over the members.
  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;
  /// What each member gave, by rank.
  virtual std::vector<std::string> gather(const std::string& own) = 0;
};

/// Sums over the members of a group, for arrays on their devices.
class Collective {
 public:
  virtual ~Collective() = default;

  /// Whether sum() only enqueues, so that it can be captured and overlaps what follows.
  [[nodiscard]] virtual bool enqueues() const = 0;
  /// Follows all the work so far, on every side stream. The result is there after Backend::join().
  virtual void sum(float* values, Index count) = 0;
};

/// What a process learns when it joins an MPI job. A job may hold several groups.
struct Membership {
  Group* group;                    ///< The caller owns it.
  int job_rank;                    ///< Among all the processes of the job.
  std::vector<std::string> notes;  ///< What each of those processes gave, by job rank.
};

/// What the MPI module exports as `snn_mpi_module`.
struct MpiModule {
  const char* version;  ///< Ranvier's.
  const char* library;  ///< The MPI that it was built with.
  /// Joins the group of the job's processes that give this name. The job is ended if a member is
  /// not heard from for `timeout_s`, unless that is 0. A process can join once.
  Membership (*join)(const std::string& name, const std::string& note, int timeout_s);
};

}  // namespace snn
