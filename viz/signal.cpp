#include "viz/signal.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "datasets/files/paths.hpp"
#include "datasets/front_end/plan.hpp"
#include "datasets/front_end/signal_feed.hpp"
#include "snn/error.hpp"

namespace snn::viz {
namespace {

constexpr int max_lanes = 8;
constexpr int max_lane_points = 1 << 14;  // Of all lanes together.
constexpr int traced_steps = 1024;        // At a time.

int piece_at(std::int64_t first, std::int64_t steps) {
  return static_cast<int>(std::min<std::int64_t>(traced_steps, steps - first));
}

/// Where the input is the standardized signal.
SignalTrace trace_from_input(Input& input, const InputSpec& spec, std::int64_t steps) {
  const front_end::CodingPlan plan = front_end::coding_plan(spec);
  SignalTrace trace{{spec, steps}};
  for (std::int64_t first = 0; first < steps; first += traced_steps) {
    std::vector<float> rows = std::get<Array>(input.take(piece_at(first, steps))).values;
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] = rows[i] * plan.deviation[i % plan.mean.size()] + plan.mean[i % plan.mean.size()];
    trace.waveform.add(rows);
  }
  return trace;
}

/// Empty if the file does not give this input, as when the sample is a slice of it.
std::optional<SignalTrace> trace_from_file(Input& input, const InputSpec& spec,
                                           std::int64_t steps) {
  const front_end::CodingPlan plan = front_end::coding_plan(spec);
  SignalTrace trace{{spec, steps}};
  if (features_of(spec) != Features::none && spec.front_end.coding != Coding::direct)
    trace.features.emplace(Shape{feature_count(spec)}, Signal::analog);
  SignalFeed feed({InputFile(input.source()), spec}, spec);
  feed.on_block = [&](const SignalBlock& block, std::span<const float> features) {
    trace.waveform.add(block.rows);
    for (std::size_t i = 0; i < features.size(); ++i) {
      if (!trace.features || trace.features->steps() == steps) return;
      const std::size_t own = i % plan.mean.size();
      trace.features->add(own, (features[i] - plan.mean[own]) / plan.deviation[own]);
      if (own + 1 == plan.mean.size()) trace.features->end_step();
    }
  };
  for (std::int64_t first = 0; first < steps; first += traced_steps) {
    const int count = piece_at(first, steps);
    if (feed.take(count).values != std::get<Array>(input.take(count)).values) return std::nullopt;
  }
  if (trace.features) trace.features->finish();
  return trace;
}

}  // namespace

Waveform::Waveform(const InputSpec& input, std::int64_t steps)
    : channels_(signal_channels(input)),
      shown_(std::min(channels_, max_lanes)),
      max_rows_(std::llround(static_cast<double>(steps) * rows_per_step(input))),
      rows_per_column_((max_rows_ - 1) / (max_lane_points / shown_) + 1),
      steps_per_column_(static_cast<double>(rows_per_column_) / rows_per_step(input)) {}

void Waveform::add(std::span<const float> rows) {
  for (; !rows.empty() && rows_ < max_rows_; rows = rows.subspan(channels_)) {
    if (rows_++ % rows_per_column_ == 0) {
      for (const float x : rows.first(shown_)) extremes_.insert(extremes_.end(), {x, x});
    }
    float* extreme = &*(extremes_.end() - 2 * shown_);
    for (const float x : rows.first(shown_)) {
      extreme[0] = std::min(extreme[0], x);
      extreme[1] = std::max(extreme[1], x);
      extreme += 2;
    }
  }
}

std::optional<SignalTrace> trace_signal(Input input, const InputSpec& spec, std::int64_t steps) {
  if (features_of(spec) == Features::none && spec.front_end.coding == Coding::direct)
    return trace_from_input(input, spec, steps);
  if (spec.front_end.coding == Coding::latency || rows_per_step(spec) == 0 ||
      !is_file(input.source()))
    return std::nullopt;
  try {
    return trace_from_file(input, spec, steps);
  } catch (const InputError&) {  // The file holds many samples, or is another of the same name.
    return std::nullopt;
  }
}

Timeline::Timeline(const Answer& answer, int time_factor)
    : classes(!answer.step_predictions.empty()), score(step_score(answer)) {
  const std::int64_t outputs = std::ssize(answer.counts);
  const std::int64_t steps =
      classes ? std::ssize(answer.step_predictions) : std::ssize(answer.step_values) / outputs;
  width = classes ? 1 : static_cast<int>(std::min<std::int64_t>(outputs, max_lanes));
  const std::int64_t skip = (steps - 1) / (max_lane_points / width) + 1;
  stride = skip * time_factor;
  const auto as_number = [](int label) { return label < 0 ? NAN : static_cast<float>(label); };
  for (std::int64_t end = skip; end < steps + skip; end += skip) {
    const std::int64_t step = std::min(end, steps) - 1;
    if (classes) answers.push_back(as_number(answer.step_predictions[step]));
    if (!answer.step_labels.empty()) truth.push_back(as_number(answer.step_labels[step]));
    for (std::int64_t i = step * outputs; !classes && i < step * outputs + width; ++i) {
      answers.push_back(answer.step_values[i]);
      if (!answer.step_targets.empty()) truth.push_back(answer.step_targets[i]);
    }
  }
}

}  // namespace snn::viz
