// snn-sim: see docs/commands.md.
#include <algorithm>
#include <chrono>
#include <optional>
#include <span>

#include "apps/common/options.hpp"
#include "apps/common/program.hpp"
#include "apps/sim/inputs.hpp"
#include "apps/sim/recorder.hpp"
#include "apps/sim/report.hpp"
#include "apps/sim/sizes.hpp"
#include "apps/sim/warnings.hpp"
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

  /// The batch that starts at `first`.
  template <class T>
  [[nodiscard]] std::span<const T> batch_at(const std::vector<T>& all, std::size_t first) const {
    return std::span(all).subspan(first, std::min<std::size_t>(batch, all.size() - first));
  }

  /// Plays one batch from rest, and calls `after_chunk` for each chunk.
  template <class AfterChunk>
  void play(std::span<const Sample> samples, const AfterChunk& after_chunk) {
    simulator.reset();
    for (int left = input.steps; left > 0; left -= chunk) {
      simulator.advance(samples, std::min(left, chunk));
      after_chunk();
    }
  }
};

void play_inputs(const SimOptions& options, const Model& model, InputReader& reader, Player& player,
                 std::optional<Recorder>& recorder) {
  const Simulator& simulator = player.simulator;
  const bool regression = model.decoding == Decoding::values;
  Warnings warnings(player.input);
  for (std::size_t first = 0; first < options.inputs.size(); first += player.batch) {
    const std::vector<Sample> samples = reader.read(player.batch_at(options.inputs, first));
    player.play(samples, [&] {
      if (recorder) recorder->append(simulator, first, samples.size());
    });
    for (int i = 0; i < std::ssize(samples); ++i) {
      const Playback playback{.input = samples[i].name,
                              .prediction = simulator.prediction(i),
                              .counts = simulator.counts(i),
                              .label = samples[i].label,
                              .values = regression ? simulator.values(i) : std::vector<double>{}};
      print_playback(playback, model.classes, options.json);
      warnings.check_input(samples[i]);
      if (!regression) warnings.check_output(samples[i], playback.counts);
    }
  }
  warnings.print();
  if (recorder) recorder->finish();
}

Timing time_playback(const std::vector<Sample>& samples, Player& player) {
  Warnings warnings(player.input);
  for (const Sample& sample : samples) warnings.check_input(sample);
  warnings.print();

  const auto play_all = [&] {
    int batches = 0;
    for (std::size_t first = 0; first < samples.size(); first += player.batch, ++batches) {
      player.play(player.batch_at(samples, first), [] {});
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
  const Model model = load_model(options.model);
  const std::vector<LayerSummary> layers = summarize(model.network);
  InputSpec input = model.network.input;
  InputReader reader(options, input, layers.back().shape);
  std::optional<Recorder> recorder;
  if (!options.record.empty()) recorder.emplace(options, layers, input.dt_ms);

  const Device device = open_device(options.device);
  input.steps = options.steps.value_or(input.steps);
  SimulatorOptions settings = choose_sizes(options, layers, input.steps, device);
  if (recorder) settings.record = recorder->layer_names();
  Player player{Simulator(model, device, settings), input, settings.batch, settings.chunk};
  if (options.benchmark) {
    print_benchmark(time_playback(reader.read(options.inputs), player), device.name());
  } else {
    play_inputs(options, model, reader, player, recorder);
  }
}

}  // namespace
}  // namespace snn::app

int main(int argc, char** argv) {
  return snn::app::run_program("snn-sim", [&] {
    if (const auto options = snn::app::parse_sim_options(argc, argv)) snn::app::run(*options);
  });
}
