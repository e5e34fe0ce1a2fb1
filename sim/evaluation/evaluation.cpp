#include "snn/evaluation.hpp"

#include <algorithm>

#include "sim/evaluation/activity.hpp"
#include "sim/evaluation/regression.hpp"
#include "sim/evaluation/scores.hpp"
#include "sim/evaluation/sizes.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using Marks = std::vector<std::int64_t>;

/// Inputs without labels need no marks, and then are not cut up for them.
Marks marks_for(const Inputs& inputs, int factor) {
  std::int64_t longest = 0;
  for (std::size_t i = 0; i < inputs.names().size(); ++i) {
    if (inputs.label(i) < 0) continue;
    longest = std::max(longest, inputs.open(i).steps);
    if (!inputs.options().whole) break;
  }
  return longest > 0 ? marks_within(longest, factor) : Marks{};
}

/// Follows a simulator that has SimulatorOptions::count_spikes through its batches.
class Evaluator {
 public:
  Evaluator(const Model& model, const Inputs& inputs)
      : activity_(model),
        classifies_(model.decoding != Decoding::values),
        marks_(classifies_ ? marks_for(inputs, common_time_factor(model.network)) : Marks{}),
        scores_(marks_.size()) {
    if (!classifies_) regression_.emplace(model);
  }

  /// Where a chunk that starts at `now` must end, if that is before `end`.
  [[nodiscard]] std::int64_t next_stop(std::int64_t now, std::int64_t end) const {
    const auto mark = std::ranges::upper_bound(marks_, now);
    return mark == marks_.end() ? end : std::min(end, *mark);
  }

  /// The chunk was the steps from `first` to before `now`, counted from the reset.
  void after_chunk(const Simulator& simulator, std::span<const Input> inputs, std::int64_t first,
                   std::int64_t now) {
    if (regression_) regression_->add(simulator, inputs, first, now);
    const bool last = now == inputs[0].steps;
    if (!last && !std::ranges::binary_search(marks_, now)) return;
    predictions_.resize(inputs.size());
    for (int i = 0; i < std::ssize(inputs); ++i) {
      if (!classifies_ || inputs[i].label < 0) continue;
      predictions_[i].push_back(simulator.prediction(i));
      if (last) scores_.add(inputs[i].label, predictions_[i]);
    }
    if (!last) return;
    predictions_.clear();
    activity_.add(simulator, static_cast<int>(inputs.size()), now);
  }

  [[nodiscard]] Evaluation result() const {
    return {.samples = activity_.samples(),
            .steps = activity_.steps(),
            .input_spikes = activity_.input_spikes(),
            .layers = activity_.layers(),
            .labelled = scores_.samples(),
            .correct = marks_.empty() ? 0 : scores_.correct(),
            .confusion = scores_.pairs(),
            .marks = marks_,
            .correct_at_marks = scores_.correct_at_marks(),
            .unanswered = scores_.unanswered(),
            .regression = regression_ ? regression_->result() : std::nullopt};
  }

 private:
  Activity activity_;
  bool classifies_;
  Marks marks_;
  Scores scores_;
  std::optional<Regression> regression_;
  std::vector<std::vector<int>> predictions_;  ///< By sample of the batch, and by mark.
};

/// Every chunk but the last must be a multiple of `factor`.
int chunk_for(std::span<const Input> batch, int most, int factor) {
  for (const Input& input : batch) {
    most = std::min(most, std::max(input.longest_chunk() / factor, 1) * factor);
  }
  return most;
}

/// `options` has the simulator's batch and chunk. `evaluator` may be null.
void play(Simulator& simulator, const Model& model, const Inputs& inputs,
          const BatchOptions& options, Evaluator* evaluator) {
  // Inputs of different lengths are played one by one.
  const int together = inputs.options().whole ? 1 : options.batch;
  const int factor = common_time_factor(model.network);
  for (std::size_t first = 0; first < inputs.names().size(); first += together) {
    std::vector<Input> batch = inputs.open(first, together);
    const int chunk = chunk_for(batch, options.chunk, factor);
    simulator.reset();
    for (std::int64_t start = 0; start < batch[0].steps;) {
      std::int64_t stop = std::min(start + chunk, batch[0].steps);
      if (evaluator != nullptr) stop = evaluator->next_stop(start, stop);
      advance(simulator, batch, static_cast<int>(stop - start));
      if (options.on_chunk) options.on_chunk(simulator, first, batch);
      if (evaluator != nullptr) evaluator->after_chunk(simulator, batch, start, stop);
      start = stop;
    }
    if (options.on_batch) options.on_batch(simulator, first, batch);
  }
}

void play(const Model& model, const Inputs& inputs, const Device& device, BatchOptions options,
          Evaluator* evaluator) {
  SimulatorOptions sizes = choose_sizes(model, inputs, device, options);
  sizes.count_spikes = evaluator != nullptr;
  Simulator simulator(model, device, sizes);
  options.batch = sizes.batch;
  options.chunk = sizes.chunk;
  play(simulator, model, inputs, options, evaluator);
}

}  // namespace

void play_batches(Simulator& simulator, const Model& model, const Inputs& inputs,
                  const BatchOptions& options) {
  if (options.batch < 1 || options.chunk < 1)
    throw InputError("give the batch and the chunk of the simulator, each 1 or more.");
  play(simulator, model, inputs, options, nullptr);
}

void play_batches(const Model& model, const Inputs& inputs, const Device& device,
                  const BatchOptions& options) {
  play(model, inputs, device, options, nullptr);
}

Evaluation evaluate(const Model& model, const Inputs& inputs, const Device& device,
                    const BatchOptions& options) {
  const Model countable = with_countable_input(model);
  Evaluator evaluator(countable, inputs);
  play(countable, inputs, device, options, &evaluator);
  Evaluation result = evaluator.result();
  result.trained_on = inputs.trained_on();
  return result;
}

}  // namespace snn
