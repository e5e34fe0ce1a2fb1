// snn-sim: see docs/commands.md.
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <limits>

#include "common/program.hpp"
#include "common/summaries.hpp"
#include "sim/output.hpp"
#include "snn/error.hpp"

namespace snn::app {
namespace {

std::atomic<bool> signalled = false;

/// A second signal ends the program.
extern "C" void on_stop_signal(int /*signal*/) {
  signalled = true;
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
}

bool is_output_closed() {
  pollfd output{.fd = STDOUT_FILENO, .events = 0, .revents = 0};
  return poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

bool asks_for_evaluation(const SimOptions& options) {
  return options.evaluate || options.synapse_pj || options.update_pj || options.spike_pj;
}

/// Throws InputError for a flag that does not go with the answer.
bool is_streaming(const SimOptions& options) {
  const bool piped = std::ranges::any_of(options.inputs, is_pipe);
  if (!piped && !options.format.empty())
    throw InputError(
        "--format is for standard input or a pipe, and no INPUT is one. Leave it out.");
  if (std::ranges::count(options.inputs, "-") > 1)
    throw InputError("standard input can be read once; give - once.");
  if (!piped && !options.window_ms && !options.realtime) return false;
  const auto refuse = [](bool given, const std::string& flag) {
    if (!given) return;
    throw InputError(flag +
                     " does not go with a pipe, --window-ms or --realtime\n"
                     "  Play the input from a file, without those flags.");
  };
  refuse(asks_for_evaluation(options), "--evaluate");
  refuse(options.benchmark, "--benchmark");
  refuse(options.batch > 1, "--batch");
  refuse(!options.html.empty(), "--html");
  refuse(!options.gif.empty(), "--gif");
  return true;
}

/// Ends early on SIGINT or SIGTERM, and when nobody reads standard output any more.
void stream(const SimOptions& options, const Model& model, const Inputs& inputs) {
  const Device device = open_device(options.device);
  std::signal(SIGINT, on_stop_signal);
  std::signal(SIGTERM, on_stop_signal);
  std::signal(SIGPIPE, SIG_IGN);
  StreamOptions how{.window_ms = options.window_ms,
                    .format = options.format,
                    .realtime = options.realtime,
                    .chunk = options.chunk.value_or(0),
                    .record = options.layers,
                    .record_file = options.record,
                    .should_stop = [] { return signalled || is_output_closed(); }};
  if (options.whole && !how.window_ms) how.window_ms = std::numeric_limits<double>::infinity();
  how.on_window = [&](const WindowAnswer& window) {
    try {
      print_window(window, inputs.classes(), options.json);
    } catch (const Error&) {
      if (!is_output_closed()) throw;
    }
  };
  play_windows(model, inputs, device, how);
}

/// A benchmark is read by scripts, so it is JSON with or without --json.
void print_speed(const PlaybackSpeed& speed, const Device& device) {
  print_json({{"samples_per_second", speed.samples_per_second},
              {"times_real_time", speed.times_real_time},
              {"step_us", speed.step_us},
              {"batch", speed.batch},
              {"chunk", speed.chunk},
              {"device", device.name()}});
}

void print_summary(const Evaluation& evaluation, const SimOptions& options) {
  const EnergyCosts loihi;
  const EnergyCosts costs{.synapse_pj = options.synapse_pj.value_or(loihi.synapse_pj),
                          .update_pj = options.update_pj.value_or(loihi.update_pj),
                          .spike_pj = options.spike_pj.value_or(loihi.spike_pj)};
  print_result(options.json ? summary_json(evaluation, costs) : summary_text(evaluation, costs));
}

void play(const SimOptions& options, Model model, const Inputs& inputs) {
  const bool evaluating = asks_for_evaluation(options) || (inputs.has_set() && !options.benchmark);
  if (evaluating) model = with_countable_input(std::move(model));
  const std::vector<NeuronId> traces = check_pictures(options, model, inputs);
  const Device device = open_device(options.device);
  PlaybackReview review(model);
  BatchOptions how{.batch = options.batch.value_or(0),
                   .chunk = options.chunk.value_or(0),
                   .record = options.layers,
                   .record_file = options.record,
                   .review = &review};
  if (options.json || !evaluating) {
    how.on_answer = [&](const Answer& one) { print_answer(one, inputs.classes(), options.json); };
  }
  if (options.benchmark) {
    if (options.frames || evaluating)
      throw InputError("--benchmark only times samples; leave out --frames and --evaluate.");
    print_speed(time_playback(model, inputs, device, how), device);
  } else if (evaluating) {
    print_summary(evaluate(model, inputs, device, how), options);
  } else {
    play_batches(model, inputs, device, how);
  }
  print_warnings(review.warnings());
  make_pictures(options, model, inputs, device, traces);
}

void run(const SimOptions& options) {
  const bool streaming = is_streaming(options);
  Model model = open_model(options);
  const Inputs inputs = open_inputs(options, model, streaming ? !options.steps : options.whole);
  if (!options.data.empty() && !inputs.uses_data_folder()) {
    throw InputError(
        "--data does not apply: no INPUT is a sample list, a config or the model's own data. Leave "
        "it out.");
  }
  if (streaming) {
    stream(options, model, inputs);
  } else {
    play(options, std::move(model), inputs);
  }
}

}  // namespace
}  // namespace snn::app

int main(int argc, char** argv) {
  return snn::app::run_program("snn-sim", [&] {
    if (const auto options = snn::app::parse_sim_options(argc, argv)) snn::app::run(*options);
  });
}
