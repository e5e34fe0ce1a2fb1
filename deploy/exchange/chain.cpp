#include "deploy/exchange/chain.hpp"

#include "deploy/exchange/draft.hpp"

namespace snn::exchange {

bool is_passive(const ResolvedLayer& layer) {
  const LayerType type = layer.spec.type;
  const Shape shape = layer.summary.shape;
  return type == LayerType::flatten || type == LayerType::dropout || type == LayerType::delay ||
         (type == LayerType::reshape && (shape == layer.input || shape.channels == shape.size()));
}

void require_chain(const std::vector<ResolvedLayer>& layers, Findings& findings) {
  findings.require_known(layers);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const ResolvedLayer& layer = layers[i];
    if (layer.sources != std::vector{i})
      findings.problem(layer, "an input other than the layer before it");
    if (layer.spec.synaptic_delay || !is_all(layer.delay_steps, 0))
      findings.problem(layer, "delays");
  }
}

void require_counts(const InputSpec& input, Findings& findings) {
  if (input.takes_sequences()) {
    if (input.front_end.coding == Coding::direct)
      findings.problem("the input", "numbers, where the chip takes spikes; set its coding to rate");
  } else if (input.kind == InputKind::images) {
    findings.problem("the input", "images by direct coding, where the chip takes spikes");
  } else if (!input.mean.empty() || !input.deviation.empty()) {
    findings.problem("the input", "a mean or a deviation, where the chip takes counts of spikes");
  }
}

}  // namespace snn::exchange
