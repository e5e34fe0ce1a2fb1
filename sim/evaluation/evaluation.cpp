#include "snn/evaluation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "core/step_labels.hpp"
#include "datasets/front_end/front_end.hpp"
#include "sim/evaluation/activity.hpp"
#include "sim/evaluation/regression.hpp"
#include "sim/player.hpp"
#include "sim/step_log.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using Marks = std::vector<std::int64_t>;

/// The first of 1, 2, 5, 10, 20, 50 ... that is at least `min`.
std::int64_t round_number(std::int64_t min) {
  for (std::int64_t power = 1;; power *= 10) {
    for (const std::int64_t digit : {1, 2, 5}) {
      if (digit * power >= min) return digit * power;
    }
  }
}

/// After how many steps to look at the predictions: up to 20 round multiples of `factor`, and the
/// end of the longest labelled input last. Inputs without labels need none.
Marks marks_for(const Model& model, const Inputs& inputs) {
  const std::int64_t factor = common_time_factor(model.network);
  std::int64_t longest = 0;
  for (std::size_t i = 0; i < inputs.names().size(); ++i) {
    if (inputs.label(i) < 0) continue;
    longest = std::max(longest, inputs.open(i).steps);
    if (!differ_in_length(model, inputs)) break;
  }
  const std::int64_t stride = factor * round_number((longest + 20 * factor - 1) / (20 * factor));
  Marks marks;
  for (std::int64_t mark = 0; mark < longest; mark += stride)
    marks.push_back(std::min(mark + stride, longest));
  return marks;
}

/// Follows a simulator that has SimulatorOptions::count_spikes through its batches.
class Evaluator {
 public:
  Evaluator(const Model& model, const Inputs& inputs)
      : activity_(model),
        result_{.trained_on = inputs.trained_on(),
                .dt_ms = recorded_step_ms(model.network.input),
                .outputs = summarize(model.network).back().shape.size(),
                .classes = inputs.classes()} {
    if (model.decoding == Decoding::values) {
      regression_.emplace(model);
    } else if (model.decoding == Decoding::each_step) {
      result_.by_step = true;
      time_factor_ = summarize(model.network).back().time_factor;
      region_ = {model, time_factor_};
    } else {
      result_.marks = marks_for(model, inputs);
      result_.correct_at_marks.resize(result_.marks.size());
    }
  }

  /// Where a chunk that starts at `now` must end, if that is before `end`.
  [[nodiscard]] std::int64_t next_stop(std::int64_t now, std::int64_t end) const {
    const auto mark = std::ranges::upper_bound(result_.marks, now);
    return mark == result_.marks.end() ? end : std::min(end, *mark);
  }

  /// The chunk was the steps from `first` to before `now`, counted from the reset.
  void after_chunk(const Simulator& simulator, std::span<const Input> inputs, std::int64_t first,
                   std::int64_t now) {
    const bool last = now == inputs[0].steps;
    if (regression_) {
      regression_->add(simulator, inputs, first, now);
    } else if (result_.by_step) {
      for (int i = 0; i < std::ssize(inputs); ++i)
        score_steps(inputs[i], predicted_classes(simulator.output(i)), first / time_factor_);
    } else if (last || std::ranges::binary_search(result_.marks, now)) {
      for (int i = 0; i < std::ssize(inputs); ++i) {
        if (inputs[i].label >= 0) score(inputs[i], simulator.prediction(i), now);
      }
    }
    if (last) activity_.add(simulator, static_cast<int>(inputs.size()), now);
  }

  Evaluation finish() {
    result_.samples = activity_.samples();
    result_.steps = activity_.steps();
    result_.input_spikes = activity_.input_spikes();
    result_.layers = activity_.layers();
    result_.neurobench = activity_.neurobench();
    if (regression_) result_.regression = regression_->result();
    return result_;
  }

 private:
  /// The prediction at the end of an input also holds at all later marks.
  void score(const Input& input, int prediction, std::int64_t now) {
    const bool last = now == input.steps;
    const int correct = prediction == input.label ? 1 : 0;
    for (std::size_t i = 0; i < result_.marks.size(); ++i) {
      if (last ? result_.marks[i] >= now : result_.marks[i] == now)
        result_.correct_at_marks[i] += correct;
    }
    if (last) count(input.label, prediction);
  }

  /// The predictions are those of the output's steps from `step` on.
  void score_steps(const Input& input, const std::vector<int>& predictions, std::int64_t step) {
    for (const int prediction : predictions) {
      const int label =
          label_of_step(input.step_labels, input.label, step, time_factor_, input.steps);
      if (label >= 0 && region_.holds(step)) count(label, prediction);
      ++step;
    }
  }

  void count(int label, int prediction) {
    ++result_.labelled;
    ++result_.confusion[{label, prediction}];
    result_.correct += prediction == label ? 1 : 0;
    result_.unanswered += prediction == no_prediction ? 1 : 0;
  }

  Activity activity_;
  Evaluation result_;
  std::optional<Regression> regression_;
  int time_factor_ = 1;  ///< Of the output, whose scored steps are in the region.
  ScoredRegion region_;
};

/// Every chunk but the last must be a multiple of `factor`.
int chunk_for(std::span<const Input> batch, int limit, int factor) {
  for (const Input& input : batch) {
    limit = std::min(limit, std::max(input.longest_chunk() / factor, 1) * factor);
  }
  return limit;
}

void give_answers(const Simulator& simulator, const Model& model, std::span<const Input> batch,
                  std::span<StepLog> logs, const BatchOptions& options) {
  for (int i = 0; i < std::ssize(batch); ++i) {
    Answer answer = answer_of(simulator, i, model);
    answer.input = batch[i].name;
    answer.label = batch[i].label;
    answer.events = batch[i].counts();
    logs[i].move_to(answer, &batch[i]);
    if (options.on_answer) options.on_answer(answer);
    if (options.review == nullptr) continue;
    options.review->add_played(batch[i]);
    options.review->add_prediction(batch[i], answer.prediction);
  }
}

/// `options` has the simulator's batch and chunk. `evaluator` may be null.
void play(Simulator& simulator, const Model& model, const Inputs& inputs,
          const BatchOptions& options, Recorder recorder, Evaluator* evaluator) {
  const int together = differ_in_length(model, inputs) ? 1 : options.batch;
  const StepLog empty_log(model);
  const int factor = common_time_factor(model.network);
  for (std::size_t first = 0; first < inputs.names().size(); first += together) {
    std::vector<Input> batch = inputs.open(first, together);
    const int chunk = chunk_for(batch, options.chunk, factor);
    simulator.reset();
    std::vector logs(batch.size(), empty_log);
    for (std::int64_t start = 0; start < batch[0].steps;) {
      std::int64_t stop = std::min(start + chunk, batch[0].steps);
      if (evaluator != nullptr) stop = evaluator->next_stop(start, stop);
      advance(simulator, batch, static_cast<int>(stop - start));
      recorder.append(simulator, first, batch.size());
      for (int i = 0; options.on_answer && i < std::ssize(batch); ++i) logs[i].add(simulator, i);
      if (options.on_chunk) options.on_chunk(simulator, first, batch);
      if (evaluator != nullptr) evaluator->after_chunk(simulator, batch, start, stop);
      start = stop;
    }
    if (options.on_batch) options.on_batch(simulator, first, batch);
    give_answers(simulator, model, batch, logs, options);
  }
  recorder.finish();
}

void play(const Model& model, const Inputs& inputs, const Device& device, BatchOptions options,
          Evaluator* evaluator) {
  Recorder recorder(model, inputs, options.record, options.record_file);
  options.record = recorder.layers();
  SimulatorOptions sizes = choose_sizes(model, inputs, device, options);
  sizes.count_spikes = sizes.count_inputs = evaluator != nullptr;
  Simulator simulator(model, device, sizes);
  options.batch = sizes.batch;
  options.chunk = sizes.chunk;
  play(simulator, model, inputs, options, std::move(recorder), evaluator);
}

/// An Input gives numbers as the first layer gets them, so they must not be scaled again.
Model for_scaled_numbers(Model model) {
  InputSpec& input = model.network.input;
  if (input.takes_numbers()) {
    input = {.shape = input.shape,
             .dt_ms = input.dt_ms,
             .steps = input.steps,
             .kind = InputKind::arrays};
  }
  return model;
}

Sample sample_of(std::variant<Sample, Array> taken, const Shape& shape) {
  const Array* frames = std::get_if<Array>(&taken);
  if (frames == nullptr) return std::get<Sample>(std::move(taken));
  return {.numbers = {{shape, static_cast<int>(frames->shape[0])}, frames->values}};
}

}  // namespace

void play_batches(Simulator& simulator, const Model& model, const Inputs& inputs,
                  const BatchOptions& options) {
  if (options.batch < 1 || options.chunk < 1)
    throw InputError("give the batch and the chunk of the simulator, each 1 or more.");
  play(simulator, model, inputs, options, {model, inputs, options.record, options.record_file},
       nullptr);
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
  return evaluator.finish();
}

PlaybackSpeed time_playback(const Model& model, const Inputs& inputs, const Device& device,
                            const BatchOptions& options) {
  if (inputs.options().frames) throw InputError("only the playback of samples can be timed.");
  const SimulatorOptions sizes = choose_sizes(model, inputs, device, options);
  Simulator simulator(for_scaled_numbers(model), device, sizes);
  std::vector<Input> opened = inputs.open(0, inputs.names().size());
  int steps = 1;
  for (const Input& input : opened) steps = std::max(steps, static_cast<int>(input.steps));
  if (1e3 * steps * model.network.input.dt_ms > std::numeric_limits<std::uint32_t>::max())
    throw InputError("--benchmark plays up to 71 minutes; lower --steps.");
  std::vector<Sample> samples;
  for (Input& input : opened) {
    samples.push_back(sample_of(input.take(steps), model.network.input.shape));
    if (options.review != nullptr) options.review->add_played(input);
  }
  opened.clear();

  const auto play_all = [&] {
    for (std::size_t first = 0; first < samples.size(); first += sizes.batch) {
      const auto batch = std::span(samples).subspan(
          first, std::min<std::size_t>(sizes.batch, samples.size() - first));
      simulator.reset();
      for (int left = steps; left > 0; left -= sizes.chunk)
        simulator.advance(batch, std::min(left, sizes.chunk));
    }
  };
  play_all();  // To warm up.
  std::int64_t rounds = 0;
  std::chrono::duration<double> time{};
  for (const auto start = std::chrono::steady_clock::now(); time.count() < 1; ++rounds) {
    play_all();
    time = std::chrono::steady_clock::now() - start;
  }
  const double round_s = time.count() / static_cast<double>(rounds);
  const double rate = static_cast<double>(samples.size()) / round_s;
  const std::int64_t batches = (std::ssize(samples) + sizes.batch - 1) / sizes.batch;
  return {rate, rate * steps * recorded_step_ms(model.network.input) / 1e3,
          1e6 * round_s / static_cast<double>(batches * steps), sizes.batch, sizes.chunk};
}

}  // namespace snn
