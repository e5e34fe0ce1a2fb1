#include "viz/report/confusion.hpp"

#include <algorithm>

#include "graph/nodes/time_mixing.hpp"
#include "layers/lower.hpp"
#include "snn/evaluation.hpp"

namespace snn::viz {

SimulatorOptions playback_sizes(const Model& model, const Device& device) {
  const int batch = device.is_gpu() ? 64 : 16;
  const int numbers = device.is_gpu() ? 1 << 25 : 1 << 21;
  int largest = 1;
  for (const LayerSummary& layer : summarize(model.network))
    largest = std::max(largest, layer.shape.size());
  const int factor = chunk_unit(lower(model.network));
  const int chunk = std::min(std::max(numbers / batch / largest, 16), model.network.input.steps);
  return {.batch = batch, .chunk = (chunk + factor - 1) / factor * factor};
}

void play_from_rest(Simulator& simulator, std::span<const Sample> batch, int steps, int chunk) {
  simulator.reset();
  for (int left = steps; left > 0; left -= chunk) simulator.advance(batch, std::min(left, chunk));
}

Confusion confusion_of(const Model& model, std::span<const Sample> samples, const Device& device) {
  const SimulatorOptions sizes = playback_sizes(model, device);
  if (model.decoding == Decoding::each_step) {
    return evaluate(model, Inputs(model, samples), device,
                    {.batch = sizes.batch, .chunk = sizes.chunk})
        .confusion;
  }
  Simulator simulator(model, device, sizes);
  Confusion confusion;
  for (std::span rest = samples; !rest.empty();) {
    const auto batch = rest.first(std::min<std::size_t>(sizes.batch, rest.size()));
    play_from_rest(simulator, batch, model.network.input.steps, sizes.chunk);
    for (int i = 0; i < std::ssize(batch); ++i) {
      if (batch[i].label >= 0) ++confusion[{batch[i].label, simulator.prediction(i)}];
    }
    rest = rest.subspan(batch.size());
  }
  return confusion;
}

}  // namespace snn::viz
