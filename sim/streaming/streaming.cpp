#include "snn/streaming.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <thread>

#include "core/recorded_time.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "layers/lower.hpp"
#include "sim/player.hpp"
#include "sim/step_log.hpp"
#include "sim/streaming/pipe.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn {
namespace {

using Clock = Pipe::Clock;
using Seconds = std::chrono::duration<double>;

/// Leaves whatever is waiting or reading, once StreamOptions::should_stop has said so.
struct Stopped : std::exception {};

std::int64_t round_up(std::int64_t steps, int factor) {
  return (steps + factor - 1) / factor * factor;
}

std::int64_t window_steps(std::optional<double> window_ms, const Model& model, int factor) {
  const InputSpec& input = model.network.input;
  if (!window_ms) {
    return model.open_ended ? std::numeric_limits<std::int64_t>::max()
                            : round_up(input.steps, factor);
  }
  if (const auto units = whole_units(*window_ms, input, factor)) return factor * *units;
  const double unit_ms = factor * recorded_step_ms(input);
  throw InputError(
      fmt::format("--window-ms is {:g}, but this model advances {:g} ms at a time\n  Give a "
                  "multiple of that, such as {:g}.",
                  *window_ms, unit_ms, std::max(1.0, std::ceil(*window_ms / unit_ms)) * unit_ms));
}

/// One input of a stream: live events or a live signal from a pipe, or an input whose length is
/// known.
class StreamSource {
 public:
  /// Opens input `index`. The model and the inputs must outlive this object.
  StreamSource(const Model& model, const Inputs& inputs, std::size_t index,
               const std::string& format, const std::function<void()>& check_stop)
      : model_(model), options_(inputs.options()), left_(options_.steps) {
    const InputSpec& spec = model.network.input;
    const std::string& name = inputs.names()[index];
    if (!is_pipe(name)) {
      left_ = known_.emplace(inputs.open(index)).steps;
      return;
    }
    const ByteSource bytes = pipe_.emplace(name, check_stop).bytes();
    if (options_.frames) {
      known_.emplace(bytes, spec).name = name;
      left_ = known_->steps = left_.value_or(known_->length().value_or(spec.steps));
    } else if (spec.takes_sequences()) {
      signal_.emplace(bytes, spec, format);
    } else {
      live_.emplace(bytes, spec, format);
    }
  }

  /// Waits for the next `steps` steps, and returns how many of them there are.
  int gather(int steps) {
    if (left_) steps = static_cast<int>(std::min<std::int64_t>(steps, *left_));
    if (known_ || steps == 0) return steps;
    if (signal_) {
      const int found = signal_->gather(steps);
      for (const std::string& warning : signal_->warnings()) warn(warning);
      signal_steps_ += found;
      return found;
    }
    const int found = live_->gather(steps);
    warn_of_live_events();
    return left_ ? steps : found;  // With --steps, silence follows the last event, as in a file.
  }

  /// Plays some of the steps that have been gathered.
  void play(Simulator& simulator, int steps) {
    if (live_) {
      const Sample sample = live_->take(steps);
      simulator.advance({&sample, 1}, steps);
    } else if (signal_) {
      const Array frames = signal_->take(steps);
      simulator.advance_frames({&frames, 1});
    } else {
      advance(simulator, {&*known_, 1}, steps);
    }
    if (left_) *left_ -= steps;
  }

  /// Tells InputOptions::note what became of the events.
  void report() const {
    if (live_) {
      options_.note(describe_live_events());
    } else if (signal_) {
      options_.note(
          signal_steps_ == 0
              ? fmt::format("Warning: {}: no signal to play.", pipe_->name())
              : fmt::format("{}: {} played.", pipe_->name(), format_count(signal_steps_, "step")));
    } else if (left_ == 0) {  // If playback was stopped, the rest would count as late.
      PlaybackReview review(model_);
      review.add_played(*known_);
      for (const std::string& warning : review.warnings()) options_.note("Warning: " + warning);
    }
  }

  [[nodiscard]] int longest_chunk() const {
    return known_ ? known_->longest_chunk() : std::numeric_limits<int>::max();
  }

  [[nodiscard]] EventCounts counts() const {
    if (signal_) return {};
    return live_ ? live_->counts() : known_->counts();
  }
  /// Null for a live input.
  [[nodiscard]] const Input* known() const { return known_ ? &*known_ : nullptr; }
  [[nodiscard]] std::int64_t played_events() const { return counts().binned + counts().merged; }
  /// The events that arrived after their step was played. A file has none.
  [[nodiscard]] std::int64_t late_events() const { return live_ ? counts().late : 0; }
  /// Empty for a file or a sample.
  [[nodiscard]] const std::optional<Pipe>& pipe() const { return pipe_; }

 private:
  /// A stream may have no end at which to give warnings, so each comes when it first applies.
  void warn(const std::string& warning) {
    if (warnings_.insert(warning).second) options_.note("Warning: " + warning);
  }

  void warn_of_live_events() {
    constexpr std::int64_t long_silence_us = 10'000'000;
    for (const std::string& warning : live_->warnings()) warn(warning);
    const std::string& name = pipe_->name();
    if (counts().late > 0)
      warn(name + ": dropping events that arrive after their time was played.");
    if (counts().outside > 0) warn(name + ": dropping events outside the model's input.");
    if (counts().unused > 0) warn(name + ": dropping events before time 0.");
    if (live_->first_us() > long_silence_us) {
      warn(name +
           ": starts with over 10 s of silence. Pass --start first_event, or the right "
           "--time-unit.");
    }
  }

  [[nodiscard]] std::string describe_live_events() const {
    const EventCounts events = counts();
    if (events.read == 0) return fmt::format("Warning: {}: no events to play.", pipe_->name());
    std::string line =
        fmt::format("{}: {} read, {} played", pipe_->name(), format_count(events.read, "event"),
                    format_count(played_events()));
    const auto add = [&](std::int64_t count, std::string_view what) {
      if (count > 0) line += fmt::format(", {} {}", format_count(count), what);
    };
    add(live_->reordered(), "put back in order");
    add(events.late, "too late");
    add(events.unused, "before time 0");
    add(events.outside, "outside the input");
    add(events.cropped + events.refractory, "filtered out");
    add(events.read - played_events() - events.dropped(), "left waiting");
    return line + ".";
  }

  const Model& model_;
  const InputOptions& options_;
  std::optional<Pipe> pipe_;
  std::optional<LiveInput> live_;  ///< One of these three is set.
  std::optional<LiveSignal> signal_;
  std::optional<Input> known_;
  std::int64_t signal_steps_ = 0;
  std::optional<std::int64_t> left_;  ///< Steps still to play, if their number is known.
  std::set<std::string> warnings_;    ///< Those that have been given.
};

/// How the playback of one input compares with the events' own clock, in seconds.
struct Pacing {
  Clock::time_point start;  ///< The wall time of the events' time 0.
  double played = 0;
  double work = 0;  ///< Without the waiting for events: a slow source is no fault of the playback.
  double behind = 0;
  double max_behind = 0;

  [[nodiscard]] bool has_lagged() const { return max_behind > 0.1; }
};

class Streamer {
 public:
  Streamer(const Model& model, const Inputs& inputs, const Device& device,
           const StreamOptions& options)
      : model_(model),
        inputs_(inputs),
        options_(options),
        factor_(common_time_factor(model.network)),
        window_(window_steps(options.window_ms, model, factor_)),
        span_(static_cast<int>(
            std::min(window_, round_up(std::llround(std::ceil(1e3 / dt_ms())), factor_)))),
        recorder_(model, inputs, options.record, options.record_file),
        sizes_(sizes_for(device)),
        simulator_(model, device, sizes_) {}

  void run() {
    for (bool stopped = false; !stopped && index_ < inputs_.names().size(); ++index_) {
      std::optional<StreamSource> source;
      Pacing pace;
      try {
        source.emplace(model_, inputs_, index_, options_.format, [this] { check_stop(); });
        pace.start = source->pipe() ? source->pipe()->start() : Clock::now();
        play_input(*source, pace);
      } catch (const Stopped&) {
        stopped = true;
      }
      if (source) source->report();
      if (!pace.has_lagged()) continue;
      inputs_.options().note(
          fmt::format("Warning: --realtime fell up to {} behind; {} of input took {} to play.",
                      format_duration(pace.max_behind), format_duration(pace.played),
                      format_duration(pace.work)));
    }
    recorder_.finish();
  }

 private:
  [[nodiscard]] SimulatorOptions sizes_for(const Device& device) const {
    SimulatorOptions sizes =
        choose_sizes(model_, inputs_, device,
                     {.batch = 1, .chunk = options_.chunk, .record = recorder_.layers()});
    sizes.chunk = std::min(sizes.chunk, span_);
    return sizes;
  }

  void play_input(StreamSource& source, Pacing& pace) {
    const auto busy = [&] {
      return Clock::now() - (source.pipe() ? source.pipe()->waited() : Clock::duration{});
    };
    simulator_.reset();
    StepLog log(model_);
    for (std::int64_t number = 0, now = 0;; ++number) {
      const Clock::time_point began = busy();
      const std::int64_t played = source.played_events();
      const std::int64_t late = source.late_events();
      simulator_.restart_counts();
      const std::int64_t steps = play_window(source, log);
      if (steps == 0) return;
      if (options_.realtime) keep_pace(pace, ms_of(steps) / 1e3, Seconds(busy() - began).count());
      WindowAnswer window{answer_of(simulator_, 0, model_),
                          number,
                          ms_of(now),
                          ms_of(now + steps),
                          source.played_events() - played,
                          source.late_events() - late};
      window.input = inputs_.names()[index_];
      window.label = inputs_.label(index_);
      window.events = source.counts();
      log.move_to(window, source.known());
      if (options_.on_window) options_.on_window(window);
      check_stop();
      now += steps;
      if (steps < window_) return;
    }
  }

  /// Returns the steps played, which are fewer than a window's at the end of the input.
  std::int64_t play_window(StreamSource& source, StepLog& log) {
    const int chunk =
        std::min(sizes_.chunk, std::max(source.longest_chunk() / factor_, 1) * factor_);
    std::int64_t steps = 0;
    for (bool more = true; more && steps < window_;) {
      const auto wanted = static_cast<int>(std::min<std::int64_t>(span_, window_ - steps));
      const int found = source.gather(wanted);
      for (int left = found; left > 0; left -= chunk) {
        check_stop();
        source.play(simulator_, std::min(left, chunk));
        recorder_.append(simulator_, index_, 1);
        log.add(simulator_, 0);
      }
      steps += found;
      more = found == wanted;
    }
    return steps;
  }

  /// Waits for the end of a window of `seconds`, which took `work` seconds to play.
  void keep_pace(Pacing& pace, double seconds, double work) const {
    const bool warned = pace.has_lagged();
    pace.played += seconds;
    pace.work += work;
    pace.behind = std::max(pace.behind + work - seconds, 0.0);
    pace.max_behind = std::max(pace.max_behind, pace.behind);
    if (!warned && pace.has_lagged()) {
      inputs_.options().note(fmt::format(
          "Warning: --realtime cannot keep up: playback is {} behind. No event is skipped.",
          format_duration(pace.behind)));
    }
    const auto due = pace.start + std::chrono::ceil<Clock::duration>(Seconds(pace.played));
    for (; Clock::now() < due; check_stop()) {
      std::this_thread::sleep_until(std::min(due, Clock::now() + Pipe::slice));
    }
  }

  void check_stop() const {
    if (options_.should_stop && options_.should_stop()) throw Stopped();
  }

  [[nodiscard]] double dt_ms() const { return recorded_step_ms(model_.network.input); }
  /// To the nanosecond, so that three steps of 0.1 ms are 0.3.
  [[nodiscard]] double ms_of(std::int64_t steps) const {
    return std::round(static_cast<double>(steps) * dt_ms() * 1e6) / 1e6;
  }

  const Model& model_;
  const Inputs& inputs_;
  const StreamOptions& options_;
  int factor_;
  std::int64_t window_;
  int span_;  ///< A window is gathered a second at a time, so a long one takes no more memory.
  Recorder recorder_;
  SimulatorOptions sizes_;
  Simulator simulator_;
  std::size_t index_ = 0;
};

}  // namespace

void play_windows(const Model& model, const Inputs& inputs, const Device& device,
                  const StreamOptions& options) {
  // A regression's values are the means over a window, and not over a sample's region.
  Model unbounded = model;
  unbounded.start_ms = 0;
  unbounded.stop_ms.reset();
  require_causal(lower(model.network), "a stream goes on from window to window",
                 "Play whole samples");
  Streamer(unbounded, inputs, device, options).run();
}

}  // namespace snn
