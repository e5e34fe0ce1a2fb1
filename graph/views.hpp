// Gives a device's operations the arrays of a caller.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "core/buffer.hpp"
#include "core/ops/strided.hpp"
#include "snn/array_view.hpp"
#include "snn/device.hpp"

namespace snn {

/// Throws InputError, naming `what`, unless the view is [steps, batch, ...] and the rest is
/// `shape`, or flat, or anything of the right size for a flat shape. 0 stands for any steps or
/// batch.
void check_signal(const ArrayView& view, std::string_view what, const Shape& shape, int steps = 0,
                  int batch = 0);

/// A view where the device is gets used in place. One on the host travels to and from a GPU.
class ViewPort {
 public:
  enum class Kind : std::uint8_t { signal, parameter };
  using Use = std::function<void(const ops::Strided&)>;

  explicit ViewPort(Device device) : device_(std::move(device)) {}

  /// Throws what read() would, or write() if the view is for results.
  void check(const ArrayView& view, bool for_results) const;
  [[nodiscard]] bool travels(const ArrayView& view) const { return view.gpu != device_.gpu(); }

  void read(const ArrayView& view, Kind kind, const Use& use);
  void write(const ArrayView& view, Kind kind, const Use& use);

 private:
  /// The same shape, contiguous and on the device.
  ArrayView stand_in(const ArrayView& view);

  Device device_;
  Buffer<std::byte> staging_;
};

}  // namespace snn
