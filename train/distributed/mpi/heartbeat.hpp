#pragma once

#include <mpi.h>

#include <future>
#include <thread>

namespace snn::mpi {

/// Ends the job when a rank dies or freezes, which would otherwise leave the rest waiting for ever.
/// On a thread of its own, each rank sends beats to the next and listens to the one before. A rank
/// that is only slow still beats.
class Heartbeat {
 public:
  Heartbeat(MPI_Comm ranks, int timeout_s);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

  /// Every rank calls it. It leaves no message under way, as MPI_Finalize demands.
  void finish();

 private:
  void beat(int timeout_s);
  /// Returns whether anything came.
  bool listen();

  MPI_Comm ring_{};
  int before_ = 0;
  int next_ = 0;
  bool heard_last_ = false;
  std::promise<void> stop_;
  std::thread thread_;
};

}  // namespace snn::mpi
