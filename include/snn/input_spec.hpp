// How the events of a file become the input of a network.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "snn/event.hpp"
#include "snn/shape.hpp"

namespace snn {

enum class TimeUnit : std::uint8_t { automatic, s, ms, us, ns };

/// What the addresses of an AEDAT 1.0 or 2.0 file mean.
enum class Sensor : std::uint8_t {
  automatic,
  dvs128,
  davis,
  cochlea,    ///< The whole address is x.
  cochlea64,  ///< 2 x channel + polarity.
  dvs640,
};

/// What some files do not say about themselves.
struct ReadOptions {
  TimeUnit time_unit = TimeUnit::automatic;  ///< Of tables that name none.
  std::string columns{};  ///< Of tables without headings, such as "xypt"; '_' skips one.
  Sensor sensor = Sensor::automatic;

  bool operator==(const ReadOptions&) const = default;
};

/// Where time 0 of a recording is.
enum class Start : std::uint8_t {
  automatic,  ///< The first event for a camera's running clock or Unix time; else zero.
  zero,
  first_event,
};

struct Region {
  int x = 0;
  int y = 0;
  int width = 1;
  int height = 1;

  bool operator==(const Region&) const = default;
};

/// Changes to the events of a file, in the order in which they are made.
struct Preprocessing {
  Start start = Start::automatic;
  double hot_pixel_hz = 0;   ///< Drops the pixels whose mean rate is higher; 0 keeps all.
  double refractory_ms = 0;  ///< Drops events that follow a pixel's last kept one sooner.
  std::optional<Region> crop{};
  Extent downsample{};
  bool swap_xy = false;
  bool flip_x = false;
  bool flip_y = false;
  bool flip_polarity = false;

  bool operator==(const Preprocessing&) const = default;
};

struct InputSpec {
  Shape shape{};
  double dt_ms = 1.0;
  int steps = 0;  ///< Length of a sample.
  Binning binning = Binning::floor;
  bool merge_polarity = false;  ///< Send every polarity to channel 0.
  bool sum_events = false;      ///< An input is the count of its events in a step, not 0 or 1.
  ReadOptions read{};
  Preprocessing preprocess{};

  bool operator==(const InputSpec&) const = default;
};

}  // namespace snn
