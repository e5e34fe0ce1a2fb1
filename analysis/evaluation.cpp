#include "snn/evaluation.hpp"

#include <algorithm>

#include "analysis/activity.hpp"
#include "analysis/scores.hpp"
#include "analysis/sizes.hpp"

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
class Judge {
 public:
  Judge(const Model& model, const Inputs& inputs)
      : activity_(model),
        marks_(marks_for(inputs, common_time_factor(model.network))),
        scores_(marks_.size()),
        classifies_(model.decoding != Decoding::values) {}

  /// Where a chunk that starts at `now` must end, if that is before `end`.
  [[nodiscard]] std::int64_t next_stop(std::int64_t now, std::int64_t end) const {
    const auto mark = std::ranges::upper_bound(marks_, now);
    return mark == marks_.end() ? end : std::min(end, *mark);
  }

  /// `now` is the steps played since the reset.
  void after_chunk(const Simulator& simulator, std::span<const Input> inputs, std::int64_t now) {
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
            .correct_at_marks = scores_.correct_at_marks()};
  }

 private:
  Activity activity_;
  Marks marks_;
  Scores scores_;
  bool classifies_;
  std::vector<std::vector<int>> predictions_;  ///< By sample of the batch, and by mark.
};

/// Every chunk but the last must be a multiple of `factor`.
int chunk_for(std::span<const Input> batch, int most, int factor) {
  for (const Input& input : batch) {
    most = std::min(most, std::max(input.longest_chunk() / factor, 1) * factor);
  }
  return most;
}

/// `judge` may be null.
void play(const Model& model, const Inputs& inputs, const Device& device,
          const BatchOptions& options, Judge* judge) {
  SimulatorOptions sizes = choose_sizes(model, inputs, device, options);
  sizes.count_spikes = judge != nullptr;
  Simulator simulator(model, device, sizes);
  const int factor = common_time_factor(model.network);
  for (std::size_t first = 0; first < inputs.names().size(); first += sizes.batch) {
    std::vector<Input> batch = inputs.open(first, sizes.batch);
    const int chunk = chunk_for(batch, sizes.chunk, factor);
    simulator.reset();
    for (std::int64_t now = 0; now < batch[0].steps;) {
      std::int64_t next = std::min(now + chunk, batch[0].steps);
      if (judge != nullptr) next = judge->next_stop(now, next);
      advance(simulator, batch, static_cast<int>(next - now));
      now = next;
      if (options.on_chunk) options.on_chunk(simulator, first, batch);
      if (judge != nullptr) judge->after_chunk(simulator, batch, now);
    }
    if (options.on_batch) options.on_batch(simulator, first, batch);
  }
}

}  // namespace

void play_batches(const Model& model, const Inputs& inputs, const Device& device,
                  const BatchOptions& options) {
  play(model, inputs, device, options, nullptr);
}

Evaluation evaluate(const Model& model, const Inputs& inputs, const Device& device,
                    const BatchOptions& options) {
  const Model countable = with_countable_input(model);
  Judge judge(countable, inputs);
  play(countable, inputs, device, options, &judge);
  return judge.result();
}

}  // namespace snn
