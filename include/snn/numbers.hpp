// The input of a sample that is numbers, and not events: an image, frames or a series.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "snn/element.hpp"
#include "snn/shape.hpp"

namespace snn {

/// An array of [steps, channels, height, width], before InputSpec::mean and deviation are applied.
/// It never changes, so its copies share their memory, which may be that of a data set's cache.
class Numbers {
 public:
  struct Layout {
    Shape shape{};
    int steps = 1;      ///< It may differ between samples. The input is 0 after the last.
    bool held = false;  ///< Whether its one step is the input at every step, as a still image is.
    float divisor = 1;  ///< The input is what is stored divided by this: 255 for an image.
    Element element = Element::f32;  ///< u8, i16 or f32.

    [[nodiscard]] std::int64_t size() const { return std::int64_t{steps} * shape.size(); }
    bool operator==(const Layout&) const = default;
  };

  Numbers() = default;
  /// Stores the values in the smallest type that holds them exactly, whatever Layout::element says.
  /// Throws InputError if they do not fill the layout, or if one is not finite.
  Numbers(Layout layout, std::span<const float> values);
  /// A view of what bytes() has returned. `owner` keeps that memory alive.
  Numbers(const Layout& layout, std::span<const std::byte> bytes,
          std::shared_ptr<const void> owner);

  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// The stored elements, filled up to a multiple of 8 bytes.
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  /// Element `index` in row-major order, divided by Layout::divisor.
  [[nodiscard]] float operator[](std::int64_t index) const;

 private:
  Layout layout_{.steps = 0};
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace snn
