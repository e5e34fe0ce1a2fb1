#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/backend.hpp"
#include "snn/ranks.hpp"

namespace snn {

/// Joins the devices of some ranks. Every rank makes the same calls. Outside a job they do nothing.
class Link {
 public:
  /// Throws InputError if some ranks have a GPU and others have not.
  Link(Ranks ranks, Backend& backend);

  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  /// Null outside a job.
  [[nodiscard]] Collective* collective() const { return collective_.get(); }
  /// Such as "NCCL" or "MPI, since ranks share a GPU". Empty outside a job.
  [[nodiscard]] const std::string& description() const { return description_; }

  /// On the host.
  void sum(std::span<double> values) const;
  /// Until every rank has come here.
  void wait() const { static_cast<void>(ranks_.gather({})); }

 private:
  Ranks ranks_;
  std::unique_ptr<Collective> collective_;
  std::string description_;
};

/// How many of the ranks draw on the same memory as this one, itself included.
int ranks_on_device(const Ranks& ranks, const Backend& backend);

}  // namespace snn
