#include "train/targets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "losses/registry.hpp"
#include "snn/error.hpp"
#include "train/sequences.hpp"

namespace snn {
namespace {

[[noreturn]] void refuse(const Sample& sample, const std::string& problem) {
  throw InputError(fmt::format("sample \"{}\" {}", sample.name, problem));
}

void check_sample(const Sample& sample, Goal wanted, int outputs) {
  const bool by_step = !sample.step_labels.empty();
  const int label =
      by_step ? max(sample.label, std::ranges::max(sample.step_labels)) : sample.label;
  if (label >= outputs) {
    refuse(sample, fmt::format("has the label {}; with {} outputs, labels go from 0 to {}.", label,
                               outputs, outputs - 1));
  }
  if (by_step && wanted != Goal::step_labels && wanted != Goal::values && sample.label < 0) {
    refuse(
        sample,
        "has a label at each step, and this loss takes one for the whole sample.\n  Use the loss "
        "{type: cross_entropy, over_time: each_step}.");
  }
  for (const CountTarget& goal : sample.counts) {
    if (goal.neuron < 0 || goal.neuron >= outputs) {
      refuse(sample, fmt::format("has a spike count for output {} of {}.", goal.neuron, outputs));
    }
  }
  if (wanted == Goal::spike_train && !sample.has_target) {
    refuse(sample,
           "has no target spike train, which this loss needs.\n  Give it one, or use the "
           "num_spikes loss with labels.");
  }
  const bool needs_label = wanted == Goal::label || (wanted == Goal::step_labels && !by_step) ||
                           (wanted == Goal::label_or_counts && sample.counts.empty());
  if (needs_label && sample.label < 0) {
    refuse(sample,
           "has no label, which this loss needs.\n  Give it one, or use the spike_time loss with "
           "target spike trains, or mse with values.");
  }
}

}  // namespace

Targets::Targets(const Graph& graph, Backend& backend, const std::vector<const Sample*>& samples)
    : output_(graph.timing(graph.output)),
      layout_{nullptr, DType::bits, output_.steps, graph.options.batch, output_.shape.size()} {
  const LossSpec spec = graph.options.loss.value_or(LossSpec{});
  const Goal goal = definition_of(spec.type).goal(spec, samples.front()->has_target);
  std::vector<int> labels;
  for (const Sample* sample : samples) {
    check_sample(*sample, goal, layout_.features);
    labels.push_back(sample->label);
  }
  labels_ = {backend, labels};
  load_class_weights(backend, spec.class_weights.weights);
  if (goal == Goal::label_or_counts) load_counts(backend, samples);
  if (goal == Goal::values) load_values(graph, backend, samples);
  if (goal == Goal::step_labels) load_step_labels(graph, spec, backend, samples);
  if (goal != Goal::spike_train) return;
  std::vector<std::vector<Spike>> targets;
  targets.reserve(samples.size());
  for (const Sample* sample : samples)
    std::ranges::sort(targets.emplace_back(sample->target), {}, &Spike::t_us);
  trains_.emplace(backend, output_).assign({targets.begin(), targets.end()}, layout_.features);
  spikes_ = {backend, layout_.bytes() / sizeof(Word)};
  layout_.data = spikes_.data();
}

void Targets::load_class_weights(Backend& backend, const std::vector<double>& by_label) {
  if (by_label.empty()) return;
  std::vector<float> stored(layout_.features);
  for (int n = 0; n < layout_.features; ++n)
    stored[stored_index(output_.shape, n)] = static_cast<float>(by_label.at(n));
  class_weights_ = {backend, stored};
}

void Targets::load_counts(Backend& backend, const std::vector<const Sample*>& samples) {
  if (std::ranges::all_of(samples, [](const Sample* s) { return s->counts.empty(); })) return;
  const auto step = [&](std::int64_t us) {
    return nearest_step(static_cast<double>(us) / 1000, output_);
  };
  std::vector<ops::CountGoal> goals(samples.size() * layout_.features, {0, 0, -1});
  for (std::size_t s = 0; s < samples.size(); ++s) {
    for (const CountTarget& goal : samples[s]->counts) {
      ops::CountGoal& own = goals[s * layout_.features + stored_index(output_.shape, goal.neuron)];
      if (own.count >= 0 || step(goal.stop_us) <= step(goal.start_us)) {
        refuse(
            *samples[s],
            fmt::format("has a count for output {} from {} to {} us.\n  Each output can have one "
                        "count, in a window that holds at least one step of the sample.",
                        goal.neuron, goal.start_us, goal.stop_us));
      }
      own = {step(goal.start_us), step(goal.stop_us), static_cast<float>(goal.count)};
    }
  }
  counts_ = {backend, goals};
}

void Targets::load_step_labels(const Graph& graph, const LossSpec& spec, Backend& backend,
                               const std::vector<const Sample*>& samples) {
  std::vector<int> stored;
  for (const Sample* sample : samples) {
    const int length = sample_length(*sample, graph.input_spec);
    if (!sample->step_labels.empty() && std::ssize(sample->step_labels) < length) {
      refuse(*sample, fmt::format("has {} labels for {} steps.\n  Give -1 for a step without one.",
                                  sample->step_labels.size(), length));
    }
    for (const int label : scored_labels(*sample, spec, graph))
      stored.push_back(label < 0 ? -1 : stored_index(output_.shape, label));
  }
  step_labels_ = {backend, stored};
}

void Targets::load_values(const Graph& graph, Backend& backend,
                          const std::vector<const Sample*>& samples) {
  if (const int factor = graph[graph.output].time_factor;
      factor > 1 && graph.input_spec.signal.forecast) {
    throw InputError(fmt::format(
        "a forecast has a target for each step, but the last layer sends once in {} steps.\n"
        "  Remove the decimate layer. For longer steps, raise input.dt_ms.",
        factor));
  }
  const Index outputs = layout_.features;
  values_by_step_ = std::ranges::any_of(
      samples, [&](const Sample* s) { return std::ssize(s->values) > outputs; });
  const Index each = values_by_step_ ? outputs * output_.steps : outputs;
  std::vector<float> values;
  for (const Sample* sample : samples) {
    const Index given = std::ssize(sample->values);
    const int steps =
        ceil_div(sample_length(*sample, graph.input_spec), graph[graph.output].time_factor);
    // A sequence that is longer than the input is cut, with its values.
    const bool cut = sample->numbers.layout().steps > graph.input_spec.steps && given > each &&
                     given % outputs == 0;
    if (given != outputs && given != each && given != outputs * steps && !cut) {
      refuse(
          *sample,
          fmt::format("has {} values.\n  This loss needs {}, one for each output, or {} such rows.",
                      given, outputs, steps));
    }
    values.resize(values.size() + each);
    float* own = &values.back() + 1 - each;
    for (Index i = 0; i < each; ++i) {
      own[i - i % outputs + stored_index(output_.shape, static_cast<int>(i % outputs))] =
          sample->values[i % given];
    }
  }
  values_ = {backend, values};
}

}  // namespace snn
