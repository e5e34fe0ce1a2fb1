// snn-sim: see docs/commands.md.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "apps/common/inputs.hpp"
#include "apps/common/program.hpp"
#include "apps/sim/evaluation.hpp"
#include "apps/sim/pictures.hpp"
#include "apps/sim/recorder.hpp"
#include "apps/sim/report.hpp"
#include "apps/sim/sizes.hpp"
#include "apps/sim/stream.hpp"
#include "apps/sim/warnings.hpp"
#include "snn/error.hpp"
#include "snn/simulator.hpp"

namespace snn::app {
namespace {

using Clock = std::chrono::steady_clock;

/// A simulator, and how inputs and time are cut up for it.
struct Player {
  Simulator simulator;
  InputSpec input;  ///< With the number of steps to play.
  int batch;
  int chunk;
  int factor;  ///< Every chunk but the last is a multiple of it.

  /// The batch that starts at `first`.
  template <class T>
  [[nodiscard]] std::span<const T> batch_at(const std::vector<T>& all, std::size_t first) const {
    return std::span(all).subspan(first, std::min<std::size_t>(batch, all.size() - first));
  }

  /// Plays one batch from rest, and calls `after_chunk` with the steps played so far. A chunk ends
  /// at each of the `marks`.
  template <class AfterChunk>
  void play(std::span<const Input> inputs, std::span<const std::int64_t> marks,
            const AfterChunk& after_chunk) {
    int length = chunk;
    for (const Input& one : inputs) {
      length = std::min(length, std::max(one.longest_chunk() / factor, 1) * factor);
    }
    simulator.reset();
    for (std::int64_t now = 0; now < inputs[0].steps;) {
      std::int64_t next = std::min(now + length, inputs[0].steps);
      const auto mark = std::ranges::upper_bound(marks, now);
      if (mark != marks.end()) next = std::min(next, *mark);
      advance(simulator, inputs, static_cast<int>(next - now));
      after_chunk(now = next);
    }
  }
};

Playback answer_of(const Simulator& simulator, int sample, const Input& input, bool regression) {
  return {.input = input.name,
          .prediction = simulator.prediction(sample),
          .counts = simulator.counts(sample),
          .label = input.label,
          .values = regression ? simulator.values(sample) : std::vector<double>{},
          .events = input.feed ? input.feed->counts() : EventCounts{}};
}

void play_inputs(const SimOptions& options, const Model& model, InputReader& reader, Player& player,
                 std::optional<Recorder>& recorder) {
  const Simulator& simulator = player.simulator;
  const bool regression = model.decoding == Decoding::values;
  Warnings warnings(player.input);
  std::optional<Evaluation> evaluation;
  if (wants_evaluation(options, reader)) evaluation.emplace(options, model, reader, player.factor);
  const auto marks = evaluation ? evaluation->marks() : std::vector<std::int64_t>{};
  for (std::size_t first = 0; first < reader.names().size(); first += player.batch) {
    const std::vector<Input> inputs = reader.open(first, player.batch);
    player.play(inputs, marks, [&](std::int64_t now) {
      if (recorder) recorder->append(simulator, first, inputs.size());
      if (evaluation) evaluation->after_chunk(simulator, inputs, now);
    });
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const Playback playback = answer_of(simulator, i, inputs[i], regression);
      if (options.json || !evaluation) print_playback(playback, reader.classes(), options.json);
      warnings.check_input(inputs[i]);
      if (!regression) warnings.check_output(inputs[i], playback.counts);
    }
  }
  if (evaluation) print_summary(evaluation->summary(), options.json);
  warnings.print();
  if (recorder) recorder->finish();
}

Timing time_playback(const std::vector<Input>& inputs, Player& player) {
  const int steps = player.input.steps;
  if (steps * player.input.dt_ms * 1e3 > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError("--benchmark plays up to 71 minutes; lower --steps.");
  }
  Warnings warnings(player.input);
  std::vector<Sample> samples;
  for (const Input& input : inputs) {
    samples.push_back(input.feed->take(steps));
    warnings.check_input(input);
  }
  warnings.print();

  const auto play_all = [&] {
    int batches = 0;
    for (std::size_t first = 0; first < samples.size(); first += player.batch, ++batches) {
      player.simulator.reset();
      for (int left = steps; left > 0; left -= player.chunk) {
        player.simulator.advance(player.batch_at(samples, first), std::min(left, player.chunk));
      }
    }
    return batches;
  };
  play_all();  // To warm up.
  Timing timing{.steps = player.input.steps,
                .dt_ms = player.input.dt_ms,
                .batch = player.batch,
                .chunk = player.chunk};
  for (const Clock::time_point start = Clock::now(); timing.seconds < 1;) {
    timing.batches += play_all();
    timing.samples += std::ssize(samples);
    timing.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  }
  return timing;
}

void run(const SimOptions& options) {
  if (is_streaming(options)) {
    stream_inputs(options, open_model(options));
    return;
  }
  Model model = open_model(options);
  InputSpec input = model.network.input;
  InputReader reader(options, model, options.whole);
  const bool evaluating = wants_evaluation(options, reader);
  if (evaluating) model = with_countable_input(std::move(model));
  const std::vector<LayerSummary> layers = summarize(model.network);
  const Pictures pictures(options, model, reader);
  std::optional<Recorder> recorder;
  if (!options.record.empty()) recorder.emplace(options, reader.names(), layers, input.dt_ms);

  const Device device = open_device(options.device);
  input.steps = options.steps.value_or(input.steps);
  SimulatorOptions settings = choose_sizes(options, reader, layers, input, device);
  if (recorder) settings.record = recorder->layer_names();
  settings.count_spikes = evaluating;
  Player player{Simulator(model, device, settings), input, settings.batch, settings.chunk,
                common_time_factor(layers)};
  if (options.benchmark) {
    if (options.frames || evaluating)
      throw InputError("--benchmark only times events; leave out --frames and --evaluate.");
    print_benchmark(time_playback(reader.open(0, reader.names().size()), player), device.name());
  } else {
    play_inputs(options, model, reader, player, recorder);
  }
  pictures.make(device);
}

}  // namespace
}  // namespace snn::app

int main(int argc, char** argv) {
  return snn::app::run_program("snn-sim", [&] {
    if (const auto options = snn::app::parse_sim_options(argc, argv)) snn::app::run(*options);
  });
}
