// An array of numbers in memory, whatever its type and order, and what its axes mean.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "datasets/tables/records.hpp"
#include "snn/array_view.hpp"
#include "snn/input_spec.hpp"

namespace snn {

struct DenseArray {
  struct Axis {
    std::int64_t size = 1;
    std::int64_t stride = 0;  ///< In bytes.
  };

  /// Reads all of it.
  explicit DenseArray(const NumberArray& stored);
  /// The viewed memory must outlive this.
  DenseArray(const ArrayView& view, std::string title);

  /// Throws InputError: "NAME: has the shape (2, 3)PROBLEM".
  [[noreturn]] void fail(std::string_view problem) const;

  std::string name;
  NumberType type;
  std::vector<Axis> axes;
  const char* data = nullptr;
  std::shared_ptr<const void> owner;
};

/// An array as [samples, steps, channels, height, width]. An axis that it lacks has the size 1.
class SampleAxes {
 public:
  /// By InputSpec::axes or else by the one usual order that suits the input. With `many`, the array
  /// has an axis of samples. `images` may have any size. Throws InputError if no order suits, or
  /// several do.
  SampleAxes(DenseArray array, const InputSpec& input, bool images, bool many);

  [[nodiscard]] const DenseArray& array() const { return array_; }
  [[nodiscard]] std::size_t samples() const { return axes_[0].size; }
  [[nodiscard]] bool has_time() const { return has_time_; }
  [[nodiscard]] int steps() const { return static_cast<int>(axes_[1].size); }
  [[nodiscard]] Shape shape() const;
  /// One sample, in row-major order.
  [[nodiscard]] std::vector<double> read(std::size_t sample) const;

 private:
  DenseArray array_;
  std::array<DenseArray::Axis, 5> axes_{};
  bool has_time_ = false;
};

}  // namespace snn
