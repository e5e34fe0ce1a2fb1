// snn-sim: see docs/commands.md.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "common/inputs.hpp"
#include "common/program.hpp"
#include "sim/pictures.hpp"
#include "sim/recorder.hpp"
#include "sim/report.hpp"
#include "sim/stream.hpp"
#include "sim/summary.hpp"
#include "snn/error.hpp"
#include "snn/evaluation.hpp"

namespace snn::app {
namespace {

using Clock = std::chrono::steady_clock;

/// Whether the options ask for one, or an input is a whole set.
bool wants_evaluation(const SimOptions& options, const Inputs& inputs) {
  return options.evaluate || options.synapse_pj || options.update_pj || options.spike_pj ||
         (inputs.has_set() && !options.benchmark);
}

EnergyCosts costs_of(const SimOptions& options) {
  const EnergyCosts loihi;
  return {.synapse_pj = options.synapse_pj.value_or(loihi.synapse_pj),
          .update_pj = options.update_pj.value_or(loihi.update_pj),
          .spike_pj = options.spike_pj.value_or(loihi.spike_pj)};
}

BatchOptions sizes_of(const SimOptions& options) {
  return {.batch = options.batch.value_or(0), .chunk = options.chunk.value_or(0)};
}

Playback answer_of(const Simulator& simulator, int sample, const Input& input, bool regression) {
  return {.input = input.name,
          .prediction = simulator.prediction(sample),
          .counts = simulator.counts(sample),
          .label = input.label,
          .values = regression ? simulator.values(sample) : std::vector<double>{},
          .events = input.counts()};
}

void play_inputs(const SimOptions& options, const Model& model, const Inputs& inputs,
                 const Device& device, std::optional<Recorder>& recorder) {
  using Batch = std::span<const Input>;
  const bool regression = model.decoding == Decoding::values;
  const bool evaluating = wants_evaluation(options, inputs);
  PlaybackReview review(model);
  BatchOptions how = sizes_of(options);
  if (recorder) {
    how.record = recorder->layer_names();
    how.on_chunk = [&](const Simulator& simulator, std::size_t first, Batch batch) {
      recorder->append(simulator, first, batch.size());
    };
  }
  how.on_batch = [&](const Simulator& simulator, std::size_t /*first*/, Batch batch) {
    for (int i = 0; i < std::ssize(batch); ++i) {
      const Playback playback = answer_of(simulator, i, batch[i], regression);
      if (options.json || !evaluating) print_playback(playback, inputs.classes(), options.json);
      review.add_played(batch[i]);
      review.add_prediction(batch[i], playback.prediction);
    }
  };
  if (evaluating) {
    print_summary(
        {evaluate(model, inputs, device, how), costs_of(options), model.network.input.dt_ms,
         summarize(model.network).back().shape.size(), inputs.classes()},
        options.json);
  } else {
    play_batches(model, inputs, device, how);
  }
  print_warnings(review);
  if (recorder) recorder->finish();
}

Timing time_playback(const SimOptions& options, const Model& model, const Inputs& inputs,
                     const Device& device) {
  const SimulatorOptions sizes = choose_sizes(model, inputs, device, sizes_of(options));
  Simulator simulator(model, device, sizes);
  std::vector<Input> opened = inputs.open(0, inputs.names().size());
  std::int64_t longest = 1;
  for (const Input& input : opened) longest = std::max(longest, input.steps);
  const auto steps = static_cast<int>(longest);
  const double dt_ms = model.network.input.dt_ms;
  if (steps * dt_ms * 1e3 > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError("--benchmark plays up to 71 minutes; lower --steps.");
  }
  PlaybackReview review(model);
  std::vector<Sample> samples;
  for (Input& input : opened) {
    samples.push_back(std::get<Sample>(input.take(steps)));
    review.add_played(input);
  }
  opened.clear();
  print_warnings(review);

  const auto play_all = [&] {
    int batches = 0;
    for (std::size_t first = 0; first < samples.size(); first += sizes.batch, ++batches) {
      const auto batch = std::span(samples).subspan(
          first, std::min<std::size_t>(sizes.batch, samples.size() - first));
      simulator.reset();
      for (int left = steps; left > 0; left -= sizes.chunk) {
        simulator.advance(batch, std::min(left, sizes.chunk));
      }
    }
    return batches;
  };
  play_all();  // To warm up.
  Timing timing{.steps = steps, .dt_ms = dt_ms, .batch = sizes.batch, .chunk = sizes.chunk};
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
  const Inputs inputs = open_inputs(options, model, options.whole);
  const bool evaluating = wants_evaluation(options, inputs);
  if (evaluating) model = with_countable_input(std::move(model));
  const Pictures pictures(options, model, inputs);
  std::optional<Recorder> recorder;
  if (!options.record.empty()) {
    recorder.emplace(options, inputs.names(), summarize(model.network), model.network.input.dt_ms);
  }

  const Device device = open_device(options.device);
  if (options.benchmark) {
    if (options.frames || evaluating)
      throw InputError("--benchmark only times events; leave out --frames and --evaluate.");
    print_benchmark(time_playback(options, model, inputs, device), device.name());
  } else {
    play_inputs(options, model, inputs, device, recorder);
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
