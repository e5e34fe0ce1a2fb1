#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace snn {

class Backend;

/// The CPU or one GPU. Copies share it; use it from one thread at a time.
class Device {
 public:
  /// `request` is "auto", "cpu", "cuda" or "cuda:N". Throws InputError for anything else, and
  /// DeviceError, saying what is missing, for a GPU that cannot be used.
  explicit Device(std::string_view request = "auto");

  /// Such as "cuda:0 (NVIDIA H100 80GB HBM3)" or "cpu (avx2, 2 threads)".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_gpu() const { return index_ >= 0; }
  /// Why "auto" chose the CPU; empty otherwise.
  [[nodiscard]] const std::string& fallback_reason() const { return fallback_reason_; }
  /// The N of "cuda:N", or -1 for the CPU.
  [[nodiscard]] int gpu() const { return index_; }

  // A GPU works on a stream of its own. These two order that with a caller's cudaStream_t, null for
  // the default stream, without making the host wait. On the CPU they do nothing.
  /// What this device is given from now on follows what the stream has been given so far.
  void wait_for(void* stream) const;
  /// What the stream is given from now on follows what this device has been given so far.
  void hand_to(void* stream) const;

 private:
  friend const std::shared_ptr<Backend>& backend_of(const Device& device);

  std::shared_ptr<Backend> backend_;
  int index_ = -1;
  std::string fallback_reason_;
};

}  // namespace snn
