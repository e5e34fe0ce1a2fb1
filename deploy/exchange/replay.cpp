#include "deploy/exchange/replay.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/random.hpp"
#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/leaky.hpp"
#include "deploy/exchange/timing.hpp"

namespace snn::exchange {
namespace {

/// Of generated events, for each input and step. One of them makes most networks fire.
constexpr std::array<double, 6> densities{0.003, 0.01, 0.03, 0.1, 0.2, 0.4};
constexpr int most_generated_steps = 200;
constexpr std::size_t most_of_a_set = 16;

Input generate(const InputSpec& input, std::size_t index) {
  const Random random = Random(0, Purpose::parameters).stream(index);
  Sample sample{"generated"};
  std::uint64_t draw = 0;
  for (int step = 0; step < input.steps; ++step) {
    const auto t_us = static_cast<std::uint32_t>(std::ceil(1000 * input.dt_ms * (step + 0.1)));
    for (int i = 0; i < input.shape.size(); ++i) {
      if (random.uniform(draw++) < densities.at(index))
        sample.input.push_back({t_us, static_cast<std::uint32_t>(i)});
    }
  }
  return {sample, input};
}

/// Plays one input at a time.
class Player {
 public:
  Player(const Model& model, const Device& device, std::vector<std::string> record, bool frames)
      : simulator_(model, device, {.chunk = chunk, .record = std::move(record), .frames = frames}) {
  }

  template <class AfterChunk>
  void play(Input& input, const AfterChunk& after_chunk) {
    simulator_.reset();
    for (std::int64_t first = 0; first < input.steps; first += chunk) {
      advance(simulator_, {&input, 1},
              static_cast<int>(std::min<std::int64_t>(chunk, input.steps - first)));
      after_chunk(first);
    }
  }
  [[nodiscard]] const Simulator& simulator() const { return simulator_; }

 private:
  static constexpr int chunk = 128;
  Simulator simulator_;
};

/// What a layer sent that was not 0: step * neurons + neuron, and the value.
struct Trace {
  std::vector<std::pair<std::int64_t, float>> sent;
  std::int64_t neurons = 1;
};

std::vector<Trace> record(Player& player, Input& input, const std::vector<Agreement>& rows) {
  std::vector<Trace> traces(rows.size());
  player.play(input, [&](std::int64_t first) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::string& layer = rows[row].layer;
      const Array array =
          layer.empty() ? player.simulator().output(0) : player.simulator().spikes(layer, 0);
      Trace& trace = traces[row];
      trace.neurons = std::ssize(array.values) / array.shape.front();
      for (std::int64_t i = 0; i < std::ssize(array.values); ++i) {
        if (array.values[i] != 0)
          trace.sent.emplace_back(first * trace.neurons + i, array.values[i]);
      }
    }
  });
  return traces;
}

/// Over the steps that both have played. Theirs should be `factor` times ours.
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

ReplayInputs::ReplayInputs(const Inputs& given, const Model& model)
    : given_(given), input_(model.network.input) {
  input_.steps = given.options().steps.value_or(std::min(input_.steps, most_generated_steps));
}

std::size_t ReplayInputs::size() const {
  return generated() ? densities.size() : given_.names().size();
}

Input ReplayInputs::open(std::size_t index) const {
  return generated() ? generate(input_, index) : given_.open(index);
}

std::vector<std::size_t> ReplayInputs::chosen() const {
  std::vector<std::size_t> indices(given_.has_set() ? std::min(size(), most_of_a_set) : size());
  for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = i * size() / indices.size();
  return indices;
}

std::vector<Agreement> compare_spikes(const Model& model, const Model& other, const Comparison& how,
                                      const ReplayInputs& inputs, const Device& device) {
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

  std::array players{Player(models[0], device, names, inputs.frames()),
                     Player(models[1], device, names, inputs.frames())};
  for (const std::size_t index : inputs.chosen()) {
    Input input = inputs.open(index);
    const std::vector<Trace> first = record(players[0], input, rows);
    input = inputs.open(index);
    const std::vector<Trace> second = record(players[1], input, rows);
    for (std::size_t row = 0; row < rows.size(); ++row)
      tally(first[row], second[row], input.steps, factors[row], how.exact, rows[row]);
  }
  return rows;
}

Answers answer_all(const Model& model, const ReplayInputs& inputs, const Device& device) {
  Player player(model, device, {}, inputs.frames());
  Answers answers;
  int labelled = 0;
  int right = 0;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    Input input = inputs.open(index);
    player.play(input, [](std::int64_t) {});
    answers.predictions.push_back(player.simulator().prediction(0));
    labelled += input.label >= 0 ? 1 : 0;
    right += input.label >= 0 && answers.predictions.back() == input.label ? 1 : 0;
  }
  if (labelled > 0) answers.accuracy = 1.0 * right / labelled;
  return answers;
}

}  // namespace snn::exchange
