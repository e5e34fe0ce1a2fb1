#include "viz/report/confusion.hpp"

#include <algorithm>

#include "graph/nodes/time_mixing.hpp"
#include "layers/lower.hpp"
#include "snn/evaluation.hpp"

namespace snn::viz {
namespace {

/// Small enough to stay in a CPU's cache, and to fit on a GPU beside the trainer.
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

}  // namespace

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
    simulator.reset();
    for (int left = model.network.input.steps; left > 0; left -= sizes.chunk) {
      simulator.advance(batch, std::min(left, sizes.chunk));
    }
    for (int i = 0; i < std::ssize(batch); ++i) {
      if (batch[i].label >= 0) ++confusion[{batch[i].label, simulator.prediction(i)}];
    }
    rest = rest.subspan(batch.size());
  }
  return confusion;
}

}  // namespace snn::viz
