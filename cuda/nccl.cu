// Sums between GPUs through NCCL, which is loaded when first needed and may be absent. The few
// declarations here are the same in every NCCL 2, so building needs no header.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "core/buffer.hpp"
#include "cuda/kernels.cuh"

namespace snn::cuda {
namespace {

struct UniqueId {
  std::array<char, 128> bytes{};
};

constexpr int float32 = 7;
constexpr int summing = 0;
constexpr int first_version_for_graphs = 21000;

template <class Function>
Function* find(const char* name) {
  static void* const library = dlopen("libnccl.so.2", RTLD_NOW);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  const int status = find<int(Arguments...)>(name)(arguments...);
  if (status == 0) return;
  throw DeviceError(std::string(name) +
                    " failed: " + find<const char*(int)>("ncclGetErrorString")(status) +
                    "\n  NCCL_DEBUG=WARN says more, and RANVIER_NCCL=0 does without NCCL.");
}

bool is_usable() {
  auto* get_version = find<int(int*)>("ncclGetVersion");
  int version = 0;
  return get_version != nullptr && get_version(&version) == 0 &&
         version >= first_version_for_graphs;
}

class Nccl final : public Collective {
 public:
  Nccl(Backend& backend, const Stream& stream, Group& group) : backend_(backend), stream_(stream) {
    UniqueId id;
    if (group.rank() == 0) call("ncclGetUniqueId", &id);
    const std::string first = group.gather({id.bytes.begin(), id.bytes.end()})[0];
    std::copy(first.begin(), first.end(), id.bytes.begin());
    call("ncclCommInitRank", &communicator_, group.size(), id, group.rank());
  }
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;
  // Unlike ncclCommDestroy, it does not wait for ranks that may have died.
  ~Nccl() override { find<int(void*)>("ncclCommAbort")(communicator_); }

  [[nodiscard]] bool enqueues() const override { return true; }

  void sum(float* values, Index count) override {
    backend_.after_all_streams([&] {
      call("ncclAllReduce", values, values, static_cast<std::size_t>(count), float32, summing,
           communicator_, stream_.handle);
    });
  }

 private:
  Backend& backend_;
  const Stream& stream_;
  void* communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Collective> connect_nccl(Backend& backend, const Stream& stream, Group& group) {
  const std::vector<std::string> answers = group.gather(is_usable() ? "yes" : "no");
  if (std::count(answers.begin(), answers.end(), "no") > 0) return nullptr;
  auto nccl = std::make_unique<Nccl>(backend, stream, group);
  // It connects on first use, which had better not be while a step is captured.
  const Buffer<float> trial(backend, std::size_t{1} << 20U);
  for (const Index count : {Index{1}, static_cast<Index>(trial.size())})
    nccl->sum(trial.data(), count);
  backend.synchronize();
  return nccl;
}

}  // namespace snn::cuda
