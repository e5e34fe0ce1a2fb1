#include "sim/stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "common/program.hpp"
#include "sim/pacer.hpp"
#include "sim/recorder.hpp"
#include "sim/report.hpp"
#include "sim/sources.hpp"
#include "snn/error.hpp"
#include "snn/evaluation.hpp"

namespace snn::app {
namespace {

constexpr std::int64_t endless = std::numeric_limits<std::int64_t>::max();

std::int64_t round_up(std::int64_t steps, int factor) {
  return (steps + factor - 1) / factor * factor;
}

/// The fewest steps that every layer takes a whole number of its own for.
int common_time_factor(const std::vector<LayerSummary>& layers) {
  int factor = 1;
  for (const LayerSummary& layer : layers) factor = std::lcm(factor, layer.time_factor);
  return factor;
}

std::int64_t window_steps(const SimOptions& options, const Model& model, int factor) {
  const InputSpec& input = model.network.input;
  if (!options.window_ms) {
    return options.whole || model.open_ended ? endless : round_up(input.steps, factor);
  }
  const double unit_ms = factor * input.dt_ms;
  const double units = std::min(*options.window_ms / unit_ms, 1e12);
  if (units > 0.5 && std::abs(units - std::round(units)) < 1e-6)
    return factor * std::llround(units);
  throw InputError(
      fmt::format("--window-ms is {:g}, but this model advances {:g} ms at a time\n  Give a "
                  "multiple of that, such as {:g}.",
                  *options.window_ms, unit_ms, std::ceil(units) * unit_ms));
}

class Streamer {
 public:
  Streamer(const SimOptions& options, const Model& model)
      : options_(options),
        model_(model),
        input_(model.network.input),
        regression_(model.decoding == Decoding::values),
        layers_(summarize(model.network)),
        factor_(common_time_factor(layers_)),
        window_(window_steps(options, model, factor_)),
        // A window is gathered a second at a time, so a long one takes no more memory.
        span_(static_cast<int>(
            std::min(window_, round_up(std::llround(std::ceil(1e3 / input_.dt_ms)), factor_)))),
        inputs_(open_inputs(options, model, !options.steps)) {
    if (!options.record.empty()) recorder_.emplace(options, inputs_.names(), layers_, input_.dt_ms);
    const Device device = open_device(options.device);
    BatchOptions singly{.batch = 1, .chunk = options.chunk.value_or(0)};
    if (recorder_) singly.record = recorder_->layer_names();
    SimulatorOptions settings = choose_sizes(model, inputs_, device, singly);
    chunk_ = settings.chunk = std::min(settings.chunk, span_);
    simulator_.emplace(model, device, settings);
  }

  void run() {
    catch_stops();
    for (index_ = 0; index_ < inputs_.names().size() && play_input(); ++index_) {
    }
    if (recorder_) recorder_->finish();
  }

 private:
  /// False if it was stopped.
  bool play_input() {
    std::unique_ptr<Source> source;
    std::optional<Pacer> pacer;
    bool stopped = false;
    try {
      source = open_source(options_, model_, inputs_, index_);
      if (options_.realtime) pacer.emplace(source->pipe ? source->pipe->start() : Clock::now());
      play_windows(*source, pacer);
    } catch (const Stopped&) {
      stopped = true;
    }
    if (source) source->report();
    if (pacer) pacer->report();
    return !stopped;
  }

  void play_windows(Source& source, std::optional<Pacer>& pacer) {
    const auto busy = [&] {
      return Clock::now() - (source.pipe ? source.pipe->waited() : Clock::duration{});
    };
    simulator_->reset();
    for (std::int64_t number = 0, now = 0;; ++number) {
      const Clock::time_point began = busy();
      const std::int64_t played = source.played_events();
      const std::int64_t late = source.late_events();
      simulator_->restart_counts();
      const std::int64_t steps = play_window(source);
      if (steps == 0) return;
      if (pacer) pacer->pace(ms_of(steps) / 1e3, busy() - began);
      print(source, {.number = number,
                     .start_ms = ms_of(now),
                     .stop_ms = ms_of(now + steps),
                     .played_events = source.played_events() - played,
                     .late_events = source.late_events() - late});
      now += steps;
      if (steps < window_) return;
    }
  }

  /// Returns the steps played, which are fewer than a window's at the end of the input.
  std::int64_t play_window(Source& source) {
    const int chunk = std::min(chunk_, std::max(source.longest_chunk() / factor_, 1) * factor_);
    std::int64_t steps = 0;
    for (bool more = true; more && steps < window_;) {
      const auto wanted = static_cast<int>(std::min<std::int64_t>(span_, window_ - steps));
      const int found = source.gather(wanted);
      for (int left = found; left > 0; left -= chunk) {
        check_stop();
        source.play(*simulator_, std::min(left, chunk));
        if (recorder_) recorder_->append(*simulator_, index_, 1);
      }
      steps += found;
      more = found == wanted;
    }
    return steps;
  }

  void print(const Source& source, const Window& window) const {
    const Playback playback{.input = inputs_.names()[index_],
                            .prediction = simulator_->prediction(0),
                            .counts = simulator_->counts(0),
                            .label = source.label,
                            .values = regression_ ? simulator_->values(0) : std::vector<double>{}};
    try {
      print_window(playback, window, inputs_.classes(), options_.json);
    } catch (const Error&) {
      if (is_output_closed()) throw Stopped();
      throw;
    }
  }

  /// To the nanosecond, so that three steps of 0.1 ms are 0.3.
  [[nodiscard]] double ms_of(std::int64_t steps) const {
    return std::round(static_cast<double>(steps) * input_.dt_ms * 1e6) / 1e6;
  }

  const SimOptions& options_;
  const Model& model_;
  InputSpec input_;
  bool regression_;
  std::vector<LayerSummary> layers_;
  int factor_;
  std::int64_t window_;
  int span_;
  Inputs inputs_;
  int chunk_ = 0;
  std::optional<Recorder> recorder_;
  std::optional<Simulator> simulator_;
  std::size_t index_ = 0;
};

}  // namespace

bool is_streaming(const SimOptions& options) {
  const bool piped = std::ranges::any_of(options.inputs, is_pipe);
  if (!piped && !options.format.empty()) {
    throw InputError(
        "--format is for standard input or a pipe, and no INPUT is one. Leave it out.");
  }
  if (std::ranges::count(options.inputs, "-") > 1) {
    throw InputError("standard input can be read once; give - once.");
  }
  if (!piped && !options.window_ms && !options.realtime) return false;
  const std::array<std::pair<bool, const char*>, 5> others{
      {{options.evaluate || options.synapse_pj || options.update_pj || options.spike_pj,
        "--evaluate"},
       {options.benchmark, "--benchmark"},
       {options.batch > 1, "--batch"},
       {!options.html.empty(), "--html"},
       {!options.gif.empty(), "--gif"}}};
  for (const auto& [given, flag] : others) {
    if (!given) continue;
    throw InputError(
        fmt::format("{} does not go with a pipe, --window-ms or --realtime\n"
                    "  Play the events from a file, without those flags.",
                    flag));
  }
  return true;
}

void stream_inputs(const SimOptions& options, Model model) {
  // A regression's values are the means over a window, and not over a sample's region.
  model.start_ms = 0;
  model.stop_ms.reset();
  Streamer(options, model).run();
}

}  // namespace snn::app
