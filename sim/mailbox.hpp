#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/buffer.hpp"
#include "core/ops/moves.hpp"

namespace snn {

/// The host's copies of the input and the results of a short pass on a GPU. Kernels move them, so
/// the whole pass is one captured graph, and the host waits once.
class Mailbox {
 public:
  struct Letter {
    Tensor tensor;
    /// Whether it is there before the pass, as a delayed output may be. It then goes with the
    /// input, which may save a launch.
    bool early = false;
  };

  /// Null where there is no GPU, or where these tensors are so large that its own copies are
  /// quicker. No later pass may have larger ones.
  static std::unique_ptr<Mailbox> open(Backend& device, std::span<const Letter> letters);

  Mailbox(Backend& device, std::size_t bytes);

  /// Works on the copies.
  [[nodiscard]] Backend& host() const { return *host_; }
  /// Makes room for the tensors of the coming pass: its input, and then its results.
  void lay_out(std::span<const Letter> letters);
  [[nodiscard]] Tensor copy_of(const Tensor& tensor) const;
  /// Both only enqueue.
  void before_pass() const;
  void after_pass() const;

 private:
  Backend& device_;
  std::shared_ptr<Backend> host_;
  Buffer<Word> words_;
  std::vector<ops::Move> before_, after_;
  std::vector<std::pair<const void*, Word*>> copies_;  ///< By the tensor's own data.
};

}  // namespace snn
