#include "deploy/exchange/replay.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/leaky.hpp"

namespace snn::exchange {
namespace {

constexpr int replay_chunk = 128;

}  // namespace

void Trace::append(const Array& array) {
  neurons = std::ssize(array.values) / array.shape.front();
  for (std::int64_t i = 0; i < std::ssize(array.values); ++i) {
    if (array.values[i] != 0) sent.emplace_back(steps * neurons + i, array.values[i]);
  }
  steps += array.shape.front();
}

std::vector<Trace> record(Simulator& simulator, Input input, const std::vector<Agreement>& rows,
                          int chunk) {
  std::vector<Trace> traces(rows.size());
  simulator.reset();
  for (std::int64_t first = 0; first < input.steps; first += chunk) {
    advance(simulator, {&input, 1},
            static_cast<int>(std::min<std::int64_t>(chunk, input.steps - first)));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::string& layer = rows[row].layer;
      traces[row].append(layer.empty() ? simulator.output(0) : simulator.spikes(layer, 0));
    }
  }
  return traces;
}

void tally(const Trace& ours, const Trace& theirs, std::int64_t steps, float factor, bool exact,
           Agreement& row) {
  const std::int64_t shift = row.lag * ours.neurons;
  const std::int64_t end = steps * ours.neurons;
  float largest = 0;
  for (const auto& [place, value] : ours.sent) largest = std::max(largest, std::abs(value));
  const float tolerance = exact ? 0 : 1e-4F * largest * factor;
  auto next = theirs.sent.begin();
  const auto pass = [&](std::int64_t place) {
    for (; next != theirs.sent.end() && next->first < place; ++next) ++row.either;
  };
  for (const auto& [place, value] : ours.sent) {
    if (place + shift >= end) break;
    pass(place + shift);
    const bool met = next != theirs.sent.end() && next->first == place + shift;
    const float other = met ? (next++)->second : 0;
    ++row.spikes;
    ++row.either;
    row.same += std::abs(other - factor * value) <= tolerance ? 1 : 0;
  }
  pass(std::min(end, end + shift));
}

namespace {

/// For each layer of `ours`, the position of that of `theirs` with its name, or -1.
std::vector<int> counterparts(const std::vector<ResolvedLayer>& ours,
                              const std::vector<ResolvedLayer>& theirs) {
  std::vector<int> places;
  for (const ResolvedLayer& layer : ours) {
    const auto found = std::ranges::find(theirs, layer.name(), &ResolvedLayer::name);
    const bool paired = found != theirs.end() && has_state(layer) && has_state(*found);
    places.push_back(paired ? static_cast<int>(found - theirs.begin()) : -1);
  }
  return places;
}

bool loses_first_step(const ResolvedLayer& layer) {
  return layer.dynamics && layer.dynamics->loses_first_step;
}

/// Delays the input of one of the two, so that biases have the same head start in both. SLAYER's
/// neurons lose step 0, so beside others both get their input a step later still.
void line_up(Model& model, Model& other) {
  const std::vector<ResolvedLayer> ours = resolve_layers(model);
  const std::vector<ResolvedLayer> theirs = resolve_layers(other);
  const std::vector<int> places = counterparts(ours, theirs);
  int lead = 0;
  int silence = 0;
  for (std::size_t i = ours.size(); i-- > 0;) {
    if (places[i] < 0) continue;
    if (is_biased(ours[i]))
      lead = static_cast<int>(std::lround(arrivals(theirs)[places[i]] - arrivals(ours)[i]));
    if (loses_first_step(ours[i]) && !loses_first_step(theirs[places[i]])) silence = 1;
  }
  model = with_late_input(model, silence + std::max(lead, 0));
  other = with_late_input(other, silence + std::max(-lead, 0));
}

/// A file has no scale, so what an integer layer sends in place of spikes comes back in 64ths.
float factor_between(const std::vector<ResolvedLayer>& ours, std::size_t index, bool retimed) {
  while (index > 0 && !ours[index].dynamics) --index;
  const std::optional<Dynamics>& dynamics = ours[index].dynamics;
  const bool scaled = retimed && dynamics && dynamics->integer && !dynamics->fires();
  return scaled ? static_cast<float>(dynamics->scale / 64) : 1;
}

}  // namespace

std::size_t compared_inputs(const Inputs& inputs) {
  constexpr std::size_t max_of_a_set = 16;
  const std::size_t all = inputs.names().size();
  return inputs.has_set() ? std::min(all, max_of_a_set) : all;
}

std::vector<Agreement> compare_spikes(const Model& model, const Model& other, const Comparison& how,
                                      const Inputs& inputs, const Device& device) {
  std::array models{model, other};
  if (how.retimed) line_up(models[0], models[1]);
  const std::vector<ResolvedLayer> ours = resolve_layers(models[0]);
  const std::vector<ResolvedLayer> theirs = resolve_layers(models[1]);
  const auto lag = [&](std::size_t own, std::size_t their) {
    return how.retimed
               ? static_cast<int>(std::lround(arrivals(theirs)[their] - arrivals(ours)[own]))
               : 0;
  };
  const std::vector<int> places = counterparts(ours, theirs);
  std::vector<Agreement> rows;
  std::vector<std::string> names;
  std::vector<float> factors;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (places[i] < 0) continue;
    rows.push_back({.layer = ours[i].name(), .lag = lag(i, places[i])});
    names.push_back(ours[i].name());
    factors.push_back(factor_between(ours, i, how.retimed));
  }
  rows.push_back({.layer = "", .lag = lag(ours.size(), theirs.size())});
  factors.push_back(factor_between(ours, ours.size() - 1, how.retimed));

  const SimulatorOptions sizes{
      .chunk = replay_chunk, .record = names, .frames = inputs.options().frames};
  std::array simulators{Simulator(models[0], device, sizes), Simulator(models[1], device, sizes)};
  const std::size_t count = compared_inputs(inputs);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t index = i * inputs.names().size() / count;
    Input input = inputs.open(index);
    const std::int64_t steps = input.steps;
    const std::vector<Trace> first = record(simulators[0], std::move(input), rows, replay_chunk);
    const std::vector<Trace> second = record(simulators[1], inputs.open(index), rows, replay_chunk);
    for (std::size_t row = 0; row < rows.size(); ++row)
      tally(first[row], second[row], steps, factors[row], how.exact, rows[row]);
  }
  return rows;
}

}  // namespace snn::exchange
