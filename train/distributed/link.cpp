#include "train/distributed/link.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "core/buffer.hpp"
#include "core/environment.hpp"
#include "snn/error.hpp"
#include "train/distributed/ranks.hpp"

namespace snn {
namespace {

class ThroughHost final : public Collective {
 public:
  ThroughHost(Group& group, Backend& backend) : group_(group), backend_(backend) {}

  [[nodiscard]] bool enqueues() const override { return false; }

  void sum(float* values, Index count) override {
    const auto size = static_cast<std::size_t>(count);
    backend_.join();
    if (backend_.identity().empty()) {
      group_.sum(std::span(values, size));
      return;
    }
    if (copy_.size() < size) copy_ = {backend_, size, Place::host};
    backend_.download(copy_.data(), values, size * sizeof(float));
    group_.sum(std::span(copy_.data(), size));
    backend_.upload(values, copy_.data(), size * sizeof(float));
  }

 private:
  Group& group_;
  Backend& backend_;
  Buffer<float> copy_;
};

}  // namespace

Link::Link(Ranks ranks, Backend& backend) : ranks_(std::move(ranks)) {
  Group* group = group_of(ranks_);
  if (group == nullptr) return;
  const std::vector<std::string> devices = group->gather(backend.identity());
  const auto cpus = std::ranges::count(devices, "");
  if (cpus == group->size()) {
    description_ = "MPI";
  } else if (cpus > 0) {
    throw InputError(
        fmt::format("rank {} is on the CPU, and others are on GPUs.\n  Give every rank the device "
                    "cuda, or every rank cpu.",
                    std::ranges::find(devices, "") - devices.begin()));
  } else if (std::set(devices.begin(), devices.end()).size() < devices.size()) {
    description_ = "MPI, since ranks share a GPU";
  } else if (const bool wanted = number_from_environment("RANVIER_NCCL", 1) != 0;
             std::ranges::count(group->gather(wanted ? "yes" : "no"), "no") > 0) {
    description_ = "MPI, since RANVIER_NCCL is 0";
  } else {
    collective_ = backend.connect(*group);
    description_ = collective_ ? "NCCL" : "MPI, since no libnccl.so.2 of 2.10 or later was found";
  }
  if (!collective_) collective_ = std::make_unique<ThroughHost>(*group, backend);
}

void Link::sum(std::span<double> values) const {
  if (Group* group = group_of(ranks_)) group->sum(values);
}

int ranks_on_device(const Ranks& ranks, const Backend& backend) {
  const std::string own = host_name() + backend.identity();
  return static_cast<int>(std::ranges::count(ranks.gather(own), own));
}

}  // namespace snn
