#include "train/sequences.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/step_labels.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "losses/registry.hpp"
#include "snn/error.hpp"

namespace snn {

std::vector<int> lengths_for(const Graph& graph, std::span<const Sample* const> samples) {
  const InputSpec& input = graph.input_spec;
  std::vector<int> lengths(samples.size());
  std::ranges::transform(samples, lengths.begin(),
                         [&](const Sample* sample) { return sample_length(*sample, input); });
  const auto shortest = std::ranges::min_element(lengths);
  if (shortest == lengths.end() || *shortest == input.steps) return {};

  const std::string padded =
      fmt::format("sample \"{}\" has only {} of the input's {} steps",
                  samples[shortest - lengths.begin()]->name, *shortest, input.steps);
  require_causal(graph, padded, "Cut the samples to one length");
  if (graph.options.rate_penalty.weight > 0) {
    throw InputError(fmt::format(
        "{}, and training.rate_penalty would count its padding.\n  Remove the penalty, or cut the "
        "samples to one length.",
        padded));
  }
  const std::optional<LossSpec>& loss = graph.options.loss;
  if (!loss) return lengths;
  if (!definition_of(loss->type).skips_padding) {
    throw InputError(fmt::format(
        "{}, and the {} loss would count its padding.\n  Use cross_entropy, or another loss on "
        "rates.",
        padded, loss_names()[static_cast<std::size_t>(loss->type)]));
  }
  const int start = nearest_step(loss->start_ms, graph.timing(graph.output));
  if (ceil_div(*shortest, graph[graph.output].time_factor) > start) return lengths;
  throw InputError(fmt::format(
      "{}, so it ends before training.loss.start_ms.\n  Lower that, or leave out such samples.",
      padded));
}

std::vector<int> scored_labels(const Sample& sample, const LossSpec& loss, const Graph& graph) {
  const InputSpec output = graph.timing(graph.output);
  const LossContext region{loss, output, {}, {}, nullptr, 0};
  const int length = sample_length(sample, graph.input_spec);
  std::vector<int> labels(output.steps, -1);
  for (int step = region.start(); step < region.stop(); ++step) {
    labels[step] = label_of_step(sample.step_labels, sample.label, step,
                                 graph[graph.output].time_factor, length);
  }
  return labels;
}

}  // namespace snn
