#include "apps/sim/evaluation.hpp"

#include <algorithm>

namespace snn::app {
namespace {

/// Inputs without labels need no marks, and then are not cut up for them.
std::vector<std::int64_t> marks_for(const InputReader& reader, int factor) {
  std::int64_t longest = 0;
  for (std::size_t i = 0; i < reader.names().size(); ++i) {
    if (reader.label(i) < 0) continue;
    longest = std::max(longest, reader.open(i, 1)[0].steps);
    if (!reader.to_the_end()) break;
  }
  return longest > 0 ? marks_within(longest, factor) : std::vector<std::int64_t>{};
}

Summary start_summary(const SimOptions& options, const Model& model, const InputReader& reader,
                      int factor) {
  const EnergyCosts loihi;
  const std::vector<std::int64_t> marks = marks_for(reader, factor);
  return {.activity = Activity(model),
          .marks = marks,
          .scores = Scores(marks.size()),
          .costs = {.synapse_pj = options.synapse_pj.value_or(loihi.synapse_pj),
                    .update_pj = options.update_pj.value_or(loihi.update_pj),
                    .spike_pj = options.spike_pj.value_or(loihi.spike_pj)},
          .dt_ms = model.network.input.dt_ms,
          .outputs = summarize(model.network).back().shape.size(),
          .classes = reader.classes()};
}

}  // namespace

bool wants_evaluation(const SimOptions& options, const InputReader& reader) {
  return options.evaluate || options.synapse_pj || options.update_pj || options.spike_pj ||
         (reader.has_set() && !options.benchmark);
}

Evaluation::Evaluation(const SimOptions& options, const Model& model, const InputReader& reader,
                       int factor)
    : summary_(start_summary(options, model, reader, factor)),
      classifies_(model.decoding != Decoding::values) {}

void Evaluation::after_chunk(const Simulator& simulator, std::span<const Input> inputs,
                             std::int64_t now) {
  const bool last = now == inputs[0].steps;
  if (!last && !std::ranges::binary_search(summary_.marks, now)) return;
  predictions_.resize(inputs.size());
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (!classifies_ || inputs[i].label < 0) continue;
    predictions_[i].push_back(simulator.prediction(i));
    if (last) summary_.scores.add(inputs[i].label, predictions_[i]);
  }
  if (!last) return;
  predictions_.clear();
  summary_.activity.add(simulator, static_cast<int>(inputs.size()), now);
}

}  // namespace snn::app
