// The Group of an MPI job. MPI's own handler ends the job on any error of its calls.
#include "core/group.hpp"

#include <mpi.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "train/distributed/mpi/heartbeat.hpp"

namespace snn::mpi {
namespace {

int rank_in(MPI_Comm ranks) {
  int rank = 0;
  MPI_Comm_rank(ranks, &rank);
  return rank;
}

int size_of(MPI_Comm ranks) {
  int size = 1;
  MPI_Comm_size(ranks, &size);
  return size;
}

std::vector<std::string> gather_in(MPI_Comm ranks, const std::string& own) {
  const int length = static_cast<int>(own.size());
  std::vector<int> lengths(size_of(ranks));
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, ranks);
  std::vector<int> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string all(starts.back(), '\0');
  MPI_Allgatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR,
                 ranks);
  std::vector<std::string> texts(lengths.size());
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = all.substr(starts[i], lengths[i]);
  return texts;
}

class MpiGroup final : public Group {
 public:
  MpiGroup(const std::string& name, int timeout_s) {
    int started = 0;
    int threading = MPI_THREAD_SINGLE;
    MPI_Initialized(&started);
    owns_mpi_ = started == 0;
    if (owns_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threading);
    MPI_Query_thread(&threading);
    const std::vector<std::string> names = gather_in(MPI_COMM_WORLD, name);
    const auto colour = std::ranges::find(names, name) - names.begin();
    MPI_Comm_split(MPI_COMM_WORLD, static_cast<int>(colour), rank_in(MPI_COMM_WORLD), &ranks_);
    if (timeout_s > 0 && threading == MPI_THREAD_MULTIPLE && size_of(ranks_) > 1)
      heartbeat_.emplace(ranks_, timeout_s);
  }
  MpiGroup(const MpiGroup&) = delete;
  MpiGroup& operator=(const MpiGroup&) = delete;

  // A rank that has failed must not wait for the others. Its exit ends the job.
  ~MpiGroup() override {
    int ended = 0;
    MPI_Finalized(&ended);
    if (std::uncaught_exceptions() > 0 || ended != 0) return;
    MPI_Barrier(ranks_);
    if (heartbeat_) heartbeat_->finish();
    if (owns_mpi_) MPI_Finalize();
  }

  [[nodiscard]] int rank() const override { return rank_in(ranks_); }
  [[nodiscard]] int size() const override { return size_of(ranks_); }

  void sum(std::span<float> values) override { sum(values, MPI_FLOAT); }
  void sum(std::span<double> values) override { sum(values, MPI_DOUBLE); }
  std::vector<std::string> gather(const std::string& own) override {
    return gather_in(ranks_, own);
  }

 private:
  template <class T>
  void sum(std::span<T> values, MPI_Datatype type) {
    constexpr std::size_t max_at_once = 1 << 26;  // Counts are 32-bit.
    for (std::size_t first = 0; first < values.size(); first += max_at_once) {
      const auto count = static_cast<int>(std::min(max_at_once, values.size() - first));
      MPI_Allreduce(MPI_IN_PLACE, &values[first], count, type, MPI_SUM, ranks_);
    }
  }

  bool owns_mpi_ = false;
  MPI_Comm ranks_{};
  std::optional<Heartbeat> heartbeat_;
};

Membership join(const std::string& name, const std::string& note, int timeout_s) {
  auto group = std::make_unique<MpiGroup>(name, timeout_s);
  std::vector<std::string> notes = gather_in(MPI_COMM_WORLD, note);
  return {group.release(), rank_in(MPI_COMM_WORLD), std::move(notes)};
}

#define SNN_TEXT(x) #x
#define SNN_PAIR(major, minor) SNN_TEXT(major) "." SNN_TEXT(minor)
#ifdef OPEN_MPI
constexpr const char* library = "Open MPI " SNN_PAIR(OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION);
#else
constexpr const char* library = "a library for MPI " SNN_PAIR(MPI_VERSION, MPI_SUBVERSION);
#endif

}  // namespace
}  // namespace snn::mpi

extern "C" __attribute__((visibility("default")))
const snn::MpiModule snn_mpi_module{SNN_VERSION, snn::mpi::library, snn::mpi::join};
