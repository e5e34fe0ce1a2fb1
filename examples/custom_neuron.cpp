// A neuron model of one's own, trained by the native trainer. nvcc compiles this file if it is
// there, and the model then runs on the GPU too. The data is generated.   Usage: custom_neuron
// [DEVICE]
#include <cstdint>
#include <cstdio>
#include <snn/error.hpp>
#include <snn/neuron.hpp>
#include <snn/trainer.hpp>

namespace {

/// A leaky neuron that tires: each spike adds to a slow current that opposes its input.
struct Tiring {
  static constexpr const char* name = "tiring";

  enum : std::uint8_t { tau_ms, recovery_ms, fatigue };
  static constexpr snn::NeuronKey keys[] = {
      {.name = "tau_ms", .fallback = 10, .lowest = 1, .highest = 100},
      {.name = "recovery_ms", .fallback = 30, .lowest = 1, .highest = 1000},
      {.name = "fatigue", .fallback = 0.02, .lowest = 0, .highest = 1, .learnable = true}};

  enum : std::uint8_t { voltage, tiredness };
  static constexpr int states = 2;

  template <class R>
  SNN_FUNCTION static R step(const R* key, R* state, R input, float dt_ms) {
    const R v = exp(-dt_ms / key[tau_ms]) * state[voltage] + input - state[tiredness];
    const R fired = spike(v - 1, 0.5F);
    state[voltage] = v * (1 - detach(fired));
    state[tiredness] = exp(-dt_ms / key[recovery_ms]) * state[tiredness] + key[fatigue] * fired;
    return fired;
  }
};

}  // namespace

int main(int argc, char** argv) try {
  snn::register_neuron<Tiring>();

  const snn::Config config = snn::from_yaml(R"(
    input: {shape: [2, 24, 24], steps: 100}
    neuron: {model: tiring, tau_ms: [5, 20], learn: true}
    layers: [{type: dense, size: 128}, {type: dense, size: 10}]
    data: {generate: {type: moving_digits}}
    training:
      epochs: 4
      loss: {type: num_spikes, true_count: 20, false_count: 3}
      optimizer: {learning_rate: 0.002}
  )");
  const snn::Dataset data = snn::load_dataset(config.data, config.network.input, {10});
  snn::Trainer trainer(config, data, snn::Device(argc > 1 ? argv[1] : "auto"));
  trainer.fit({.on_epoch = [](const snn::EpochResult& result) {
    std::printf("epoch %d: loss %.2f\n", result.epoch, *result.train.loss);
    return true;
  }});

  std::printf("learned fatigue %.4f\n", trainer.model().parameters.at("dense1/fatigue").values[0]);
  std::printf("test accuracy %.3f\n", *trainer.history().back().test.accuracy);
} catch (const snn::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
