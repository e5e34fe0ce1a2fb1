#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "snn/event.hpp"
#include "snn/shape.hpp"

namespace snn {

/// Writes a file whole or not at all. What its format cannot hold is an InputError.
class EventWriter {
 public:
  virtual ~EventWriter() = default;

  virtual void write(std::span<const Event> events) = 0;
  /// Puts the file in place.
  virtual void commit() = 0;
};

/// Whether the format of this suffix can note that times are those of a free-running clock.
bool notes_free_clock(const std::filesystem::path& path);

/// The suffix chooses the format. Only HDF5 stores the sensor's size.
std::unique_ptr<EventWriter> create_events(const std::filesystem::path& path,
                                           std::optional<Extent> sensor = {},
                                           bool free_clock = false);

}  // namespace snn
