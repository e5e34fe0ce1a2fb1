#include "train/distributed/mpi/heartbeat.hpp"

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>

namespace snn::mpi {
namespace {

constexpr int beats_per_second = 2;
constexpr int beat_tag = 0;
constexpr int last_tag = 1;

}  // namespace

Heartbeat::Heartbeat(MPI_Comm ranks, int timeout_s) {
  MPI_Comm_dup(ranks, &ring_);
  int rank = 0;
  int size = 1;
  MPI_Comm_rank(ring_, &rank);
  MPI_Comm_size(ring_, &size);
  before_ = (rank + size - 1) % size;
  next_ = (rank + 1) % size;
  thread_ = std::thread([this, timeout_s] { beat(timeout_s); });
}

Heartbeat::~Heartbeat() {
  if (!thread_.joinable()) return;
  stop_.set_value();
  thread_.join();
}

void Heartbeat::finish() {
  stop_.set_value();
  thread_.join();
  MPI_Request sent{};
  MPI_Isend(nullptr, 0, MPI_BYTE, next_, last_tag, ring_, &sent);
  while (!heard_last_) listen();
  MPI_Wait(&sent, MPI_STATUS_IGNORE);
}

bool Heartbeat::listen() {
  for (bool heard = false;; heard = true) {
    int waiting = 0;
    MPI_Status status{};
    MPI_Iprobe(before_, MPI_ANY_TAG, ring_, &waiting, &status);
    if (waiting == 0) return heard;
    MPI_Recv(nullptr, 0, MPI_BYTE, before_, status.MPI_TAG, ring_, MPI_STATUS_IGNORE);
    heard_last_ = heard_last_ || status.MPI_TAG == last_tag;
  }
}

// Silence is counted in beats and not by the clock, so a job that is suspended as a whole survives.
void Heartbeat::beat(int timeout_s) {
  const std::future<void> stop = stop_.get_future();
  const std::chrono::milliseconds gap(1000 / beats_per_second);
  for (int silent = 0; stop.wait_for(gap) == std::future_status::timeout;) {
    MPI_Request sent{};
    MPI_Isend(nullptr, 0, MPI_BYTE, next_, beat_tag, ring_, &sent);
    MPI_Request_free(&sent);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): nothing waits for it.
    silent = listen() || heard_last_ ? 0 : silent + 1;
    if (silent / beats_per_second < timeout_s) continue;
    std::cerr << "Ranvier: rank " + std::to_string(before_) + " has not answered for " +
                     std::to_string(timeout_s) +
                     " s, so the job ends.\n  Resume it from its last checkpoint. "
                     "RANVIER_RANK_TIMEOUT sets the seconds.\n";
    MPI_Abort(ring_, 1);
    std::_Exit(1);
  }
}

}  // namespace snn::mpi
