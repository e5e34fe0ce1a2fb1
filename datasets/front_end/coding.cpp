// From features to the input of each step. docs/front-ends.md has the equations.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "datasets/front_end/front_end.hpp"
#include "datasets/front_end/plan.hpp"
#include "snn/error.hpp"

namespace snn {

struct Encoder::Impl {
  front_end::CodingPlan plan;
  Coding coding;
  std::size_t inputs;
  std::vector<float> row;  ///< The last features, standardized.
  /// For each feature: the level that delta coding has reached, or the spike that rate coding owes.
  std::vector<float> state;
  std::int64_t steps = 0;

  void code_feature(std::size_t i, std::span<float> step) {
    switch (coding) {
      case Coding::direct:
        step[i] = row[i];
        break;
      case Coding::delta: {
        const float spikes = plan.delta(row[i], state[i]);
        step[spikes < 0 ? row.size() + i : i] = std::abs(spikes);
        break;
      }
      case Coding::rate:
        step[i] = plan.rate(row[i], state[i]);
        break;
      case Coding::latency:
        step[i] = plan.latency(row[i], steps);
        break;
    }
  }

  void add_step(std::vector<float>& input) {
    input.resize(input.size() + inputs);
    const std::span<float> step = std::span(input).last(inputs);
    for (std::size_t i = 0; i < row.size(); ++i) code_feature(i, step);
    if (coding == Coding::latency && inputs > row.size() && steps == 0) step.back() = 1;
    ++steps;
  }

  void standardize(std::span<const float> features) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = (features[i] - plan.mean[i]) / plan.deviation[i];
      if (std::isfinite(row[i])) continue;
      throw InputError(
          fmt::format("feature {} is {} at step {}\n  Give a signal that is finite, and scale it "
                      "if it is huge.",
                      i, row[i], steps));
    }
  }
};

Encoder::Encoder(const InputSpec& input) {
  front_end::check(input);
  const Coding coding = input.front_end.coding;
  const float start = coding == Coding::rate ? front_end::CodingRule::first_owed : 0;
  impl_ = std::make_unique<Impl>(Impl{.plan = front_end::coding_plan(input),
                                      .coding = coding,
                                      .inputs = static_cast<std::size_t>(input.shape.size()),
                                      .row = std::vector<float>(feature_count(input)),
                                      .state = std::vector<float>(feature_count(input), start)});
}

Encoder::Encoder(Encoder&& other) noexcept = default;
Encoder& Encoder::operator=(Encoder&& other) noexcept = default;
Encoder::~Encoder() = default;

void Encoder::push(std::span<const float> features, std::vector<float>& input) {
  Impl& s = *impl_;
  if (features.size() % s.row.size() != 0) throw Error("an encoder was given a part of a row.");
  for (; !features.empty(); features = features.subspan(s.row.size())) {
    if (s.coding == Coding::latency && s.steps > 0) {
      throw InputError(
          "latency coding takes one row of numbers for each sample, and this one has more\n"
          "  Use delta or rate coding for a series. For an array of samples, set input.axes to "
          "nc.");
    }
    s.standardize(features);
    s.add_step(input);
  }
}

void Encoder::finish(std::vector<float>& input) {
  if (impl_->steps != 1) return;
  while (impl_->steps < impl_->plan.held_steps) impl_->add_step(input);
}

Numbers encode(std::span<const float> features, const InputSpec& input) {
  Encoder encoder(input);
  std::vector<float> rows;
  encoder.push(features, rows);
  const std::size_t pushed = rows.size();
  encoder.finish(rows);
  const std::size_t inputs = input.shape.size();
  const bool held = rows.size() > pushed && input.front_end.coding == Coding::direct;
  if (held) rows.resize(pushed);
  const std::size_t steps =
      std::min<std::size_t>(rows.size() / inputs, std::numeric_limits<int>::max());
  return {{.shape = input.shape, .steps = static_cast<int>(steps), .held = held}, rows};
}

}  // namespace snn
