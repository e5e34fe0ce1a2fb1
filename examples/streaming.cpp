// Streaming inference: events arrive 10 ms at a time, and the neurons are never reset. The stream
// is generated digits, with pauses between them.   Usage: streaming CHECKPOINT [DEVICE]
// Train the checkpoint with snn-train configs/demo.yaml.
#include <cstdio>
#include <snn/checkpoint.hpp>
#include <snn/error.hpp>
#include <snn/simulator.hpp>

namespace {

constexpr int packet_steps = 10;
constexpr int pause_steps = 100;

/// What a camera would deliver: the part of a digit in one packet, on the clock of the stream.
snn::Sample packet(const snn::Sample& digit, std::int64_t digit_start_us, std::int64_t from_us,
                   std::int64_t to_us) {
  snn::Sample part{.start_us = digit_start_us};
  for (const snn::Spike& spike : digit.input) {
    const std::int64_t t_us = spike.t_us;
    if (t_us >= from_us && t_us < to_us) part.input.push_back(spike);
  }
  return part;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw snn::InputError("usage: streaming CHECKPOINT [DEVICE]");
  const snn::Model model = snn::load_model(argv[1]);
  const snn::InputSpec& input = model.network.input;
  const auto step_us = static_cast<std::int64_t>(1000 * input.dt_ms);
  const snn::Dataset data =
      snn::load_dataset({.generate = snn::GeneratorSpec{.test_samples = 40}}, input, {10});

  snn::Simulator simulator(model, snn::Device(argc > 2 ? argv[2] : "auto"),
                           {.chunk = packet_steps});
  std::int64_t now_us = 0;
  double right = 0;
  for (const snn::Sample& digit : data.test) {
    const std::int64_t start_us = now_us;
    simulator.restart_counts();
    for (int step = 0; step < input.steps + pause_steps; step += packet_steps) {
      const snn::Sample events =
          packet(digit, start_us, step * step_us, (step + packet_steps) * step_us);
      simulator.advance({&events, 1}, packet_steps);
      now_us += packet_steps * step_us;
    }
    // If no output has fired, or all tie, the prediction is -1.
    std::printf("%5d ms: shown %d, seen %d\n", static_cast<int>(now_us / 1000), digit.label,
                simulator.prediction(0));
    right += simulator.prediction(0) == digit.label ? 1 : 0;
  }

  // The state is a value: look ahead through some silence, then go back.
  const snn::Simulator::State before = simulator.state();
  simulator.advance({}, packet_steps);
  std::printf("after 10 ms of silence it would see %d\n", simulator.prediction(0));
  simulator.set_state(before);

  std::printf("test accuracy %.3f\n", right / static_cast<double>(data.test.size()));
} catch (const snn::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
