// How the events or the numbers of a file become the input of a network.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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

/// What the samples are.
enum class InputKind : std::uint8_t {
  events,
  images,  ///< Direct coding: levels from 0 to 1, held for all steps.
  arrays,  ///< Any numbers: a frame for each step, or one that is held.
  sound,   ///< Sound files. These last two are sequences, which pass through a FrontEnd.
  series,  ///< Readings of sensors: a row of numbers for each instant.
};

/// What a front end computes from a signal, for each step.
enum class Features : std::uint8_t {
  automatic,    ///< `log_mel` for sound, and `none` for a series.
  none,         ///< Each instant of the signal is a step.
  log_mel,      ///< The logarithm of the power in bands of the mel scale.
  filter_bank,  ///< The level of each of a row of band-pass filters.
};

/// How features reach the first layer.
enum class Coding : std::uint8_t {
  direct,   ///< As numbers.
  delta,    ///< As spikes on two inputs, when a feature has risen or fallen by a threshold.
  rate,     ///< As spikes, more for a larger feature.
  latency,  ///< As one spike, whose time is the feature.
};

/// From a sound or a series to the input: features, their standardization by InputSpec::mean and
/// deviation, and a coding.
struct FrontEnd {
  double rate_hz = 0;  ///< Of the signal. 0: that of the training data.
  Features features = Features::automatic;
  /// Whether a mean and a deviation that are not given are fitted to the training samples. Default:
  /// they are, unless the data is spikes already, or lies in [0, 1] for rate or latency coding.
  std::optional<bool> standardize{};
  Coding coding = Coding::direct;
  int bands = 0;       ///< Of each channel of the signal. 0: all features are bands of one channel.
  double low_hz = 0;   ///< Where the first band starts.
  double high_hz = 0;  ///< Where the last band ends. 0: half of `rate_hz`.
  double window_ms = 0;     ///< Of log_mel. 0: 25 ms, or two steps if those are longer.
  double floor_db = -100;   ///< The level that is added to a band's before the logarithm.
  double threshold = 0.25;  ///< Of delta coding: the change that a spike stands for.
  int max_spikes = 1;       ///< Of delta and rate coding: the most that an input gets in a step.
  /// Of rate and latency coding: the two features that stand for 0 and 1. Empty: -2 and 2 if the
  /// features are standardized, and otherwise 0 and 1.
  std::vector<double> range{};
  double latency_ms = 0;         ///< The time of the spike that stands for 1. 0: half of a sample.
  bool reference_spike = false;  ///< Of latency coding: whether a last input fires at time 0.

  bool operator==(const FrontEnd&) const = default;
};

/// What becomes of a missing value, and of a gap in the times of a series.
enum class Missing : std::uint8_t {
  refuse,
  hold,  ///< The last value stays until there is a new one.
};

/// Targets at each step, which are later values of a series.
struct Forecast {
  int horizon = 1;                     ///< How many steps ahead they lie.
  std::vector<std::string> columns{};  ///< Default: those of the input.
  /// A target is (x - mean) / deviation. They are fitted as InputSpec::mean and deviation are.
  std::vector<double> mean{};
  std::vector<double> deviation{};
  std::vector<std::string> units{};  ///< Of `columns`, as SignalSpec::units.

  bool operator==(const Forecast&) const = default;
};

/// Which parts of a file are a signal, its times and its labels. A column is given by its heading,
/// or by its number from 1. An array of one axis counts as a column.
struct SignalSpec {
  std::vector<std::string> columns{};  ///< Default: all but those of the times and the labels.
  std::string time{};    ///< This and the next may be "none". Default: found by the heading.
  std::string labels{};  ///< A column or an array.
  TimeUnit time_unit = TimeUnit::automatic;  ///< Of times whose heading names none.
  std::string array{};                       ///< Of a file that has several.
  Missing missing = Missing::refuse;
  std::string unlabelled{};  ///< The class of steps without a label. Default: they do not count.
  std::optional<Forecast> forecast{};
  /// Of each channel, or "none". A file that states another is refused. Default: as in training.
  std::vector<std::string> units{};

  bool operator==(const SignalSpec&) const = default;
};

/// How a whole recording is cut into InputSpec::steps frames, which count its events.
enum class Framing : std::uint8_t {
  none,  ///< It is not: a step lasts recorded_step_ms().
  by_count,
  by_time,
};

/// How an image of other proportions than the input's is resized.
enum class ImageFit : std::uint8_t {
  crop,  ///< Its centre fills the input.
  stretch,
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
  InputKind kind = InputKind::events;
  Framing frames = Framing::none;
  std::optional<Extent> resize_from{};  ///< The size of frames or arrays, if not that of `shape`.
  ImageFit fit = ImageFit::crop;
  /// The order of an array's axes, such as "tchw"; 'n' is that of the samples. Empty: the one order
  /// that suits `shape`.
  std::string axes{};
  /// The network gets (x - mean) / deviation. Each is empty, or has one number for all channels, or
  /// one for each.
  std::vector<double> mean{};
  std::vector<double> deviation{};
  FrontEnd front_end{};  ///< Of sequences, as is the next.
  SignalSpec signal{};

  /// Whether its samples have Sample::numbers in place of events.
  [[nodiscard]] bool takes_numbers() const {
    return kind != InputKind::events || frames != Framing::none;
  }
  /// Whether each sample has a length of its own, of at most `steps`. The steps after it are
  /// padding, which counts in no loss, score or norm.
  [[nodiscard]] bool takes_sequences() const {
    return kind == InputKind::sound || kind == InputKind::series;
  }
  bool operator==(const InputSpec&) const = default;
};

/// FrontEnd::features, never `automatic`.
inline Features features_of(const InputSpec& input) {
  if (input.front_end.features != Features::automatic) return input.front_end.features;
  return input.kind == InputKind::sound ? Features::log_mel : Features::none;
}

/// Whether a step is a row of a signal whose rate is known.
inline bool steps_are_timed_rows(const InputSpec& input) {
  return input.takes_sequences() && features_of(input) == Features::none &&
         input.front_end.rate_hz > 0;
}

/// How much of a recording one step plays. For timed rows it is their spacing, and InputSpec::dt_ms
/// is only the unit of the network's own times.
inline double recorded_step_ms(const InputSpec& input) {
  return steps_are_timed_rows(input) ? 1000 / input.front_end.rate_hz : input.dt_ms;
}

}  // namespace snn
