#include "datasets/sequences/sequence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/front_end/front_end.hpp"
#include "datasets/sequences/fitting.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// For each step, the entry of the row in its middle.
template <class T>
std::vector<T> by_step(std::vector<T> rows, std::size_t width, double rows_in_step,
                       std::size_t steps) {
  if (rows.empty() || (rows_in_step == 1 && rows.size() == steps * width)) return rows;
  std::vector<T> chosen;
  for (std::size_t step = 0; step < steps; ++step) {
    const auto middle = static_cast<std::size_t>((static_cast<double>(step) + 0.5) * rows_in_step);
    const T* row = &rows[std::min(middle, rows.size() / width - 1) * width];
    chosen.insert(chosen.end(), row, row + width);
  }
  return chosen;
}

template <class T>
std::vector<T> some_rows(const std::vector<T>& all, std::int64_t width, int first, int count) {
  if (all.empty()) return {};
  return {all.begin() + first * width, all.begin() + (first + count) * width};
}

std::vector<float> rows_of(const Numbers& numbers, int first, int count) {
  const std::int64_t width = numbers.layout().shape.size();
  std::vector<float> rows(count * width);
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = numbers[first * width + i];
  return rows;
}

void move_targets_ahead(Sample& sample, const Forecast& forecast, int steps) {
  const std::size_t columns = sample.values.size() / sample.numbers.layout().steps;
  for (const std::vector<double>* given : {&forecast.mean, &forecast.deviation}) {
    if (given->size() <= 1 || given->size() == columns) continue;
    throw InputError(
        fmt::format("input.signal.forecast has {} means or deviations for {} columns\n  Give one "
                    "for each, or one for all.",
                    given->size(), columns));
  }
  sample.values =
      some_rows(sample.values, static_cast<std::int64_t>(columns), forecast.horizon, steps);
  const auto of = [](const std::vector<double>& given, std::size_t i, double usual) {
    return given.empty() ? usual : given[i % given.size()];
  };
  for (std::size_t i = 0; i < sample.values.size(); ++i) {
    float& x = sample.values[i];
    x = static_cast<float>((x - of(forecast.mean, i, 0)) / of(forecast.deviation, i, 1));
  }
}

/// Standardized readings are of the order of 1, unless they have other units than in training.
void check_scale(Sample& sample, const InputSpec& input) {
  constexpr double furthest = 20;
  if (features_of(input) != Features::none || input.mean.empty() || input.deviation.empty()) return;
  const Numbers::Layout& layout = sample.numbers.layout();
  double distance = 0;
  for (std::int64_t i = 0; i < layout.size(); ++i) {
    const std::size_t feature = i % layout.shape.size();
    distance += std::abs(sample.numbers[i] - input.mean[feature % input.mean.size()]) /
                input.deviation[feature % input.deviation.size()];
  }
  distance /= static_cast<double>(layout.size());
  if (distance < furthest) return;
  sample.warnings.push_back(
      fmt::format("{}: lies {:.0f} deviations from the mean of the training data. Check its units.",
                  sample.name, distance));
}

}  // namespace

Sample read_sequence(SignalReader reader, const InputSpec& input) {
  InputSpec at_rate = input;
  at_rate.front_end.rate_hz = reader.rate_hz();
  FeatureExtractor extractor(at_rate);
  std::vector<float> features;
  std::vector<int> classes;
  std::vector<float> targets;
  std::uint64_t numbers = 0;
  for (SignalBlock block; reader.read(block);) {
    extractor.push(block.rows, features);
    classes.insert(classes.end(), block.classes.begin(), block.classes.end());
    targets.insert(targets.end(), block.targets.begin(), block.targets.end());
    limits::check(reader.name(), features.size(), limits::sample_numbers, "numbers in one sample");
    limits::check(reader.name(), numbers += block.rows.size(), limits::signal_numbers,
                  "numbers in one signal");
  }
  extractor.finish(features);
  const int width = feature_count(input);
  const std::size_t steps = features.size() / width;
  if (steps == 0)
    throw InputError(fmt::format("{}: has no samples of a signal\n  Copy it again, or remove it.",
                                 reader.name()));
  if (!std::ranges::all_of(features, [](float x) { return std::isfinite(x); }))
    throw InputError(
        fmt::format("{}: its numbers are too large for features in 32 bits\n  Scale them down.",
                    reader.name()));

  const bool has_targets = !targets.empty();
  const double rows_in_step = rows_per_step(at_rate) * reader.file_rows_per_row();
  const std::optional<Forecast>& forecast = input.signal.forecast;
  const std::size_t columns =
      forecast && !forecast->columns.empty() ? forecast->columns.size() : signal_channels(input);
  return {.name = reader.name(),
          .values = by_step(std::move(targets), columns, rows_in_step, steps),
          .segment = {reader.recording()},
          .warnings = reader.warnings(),
          .numbers = {{.shape = {width}, .steps = static_cast<int>(steps)}, features},
          .sequence = {.unscaled = true,
                       .rate_hz = reader.rate_hz(),
                       .columns = reader.columns(),
                       .classes = reader.classes(),
                       .step_classes = by_step(std::move(classes), 1, rows_in_step, steps),
                       .values_by_step = has_targets,
                       .units = reader.units()}};
}

InputSpec at_rate_of(const Sample& sample, InputSpec input) {
  input.front_end.rate_hz = sample.sequence.rate_hz;
  return input;
}

double step_us(const Sample& sample, const InputSpec& input) {
  // Segments are whole microseconds, and must not pass 63 bits.
  return std::clamp(1000 * recorded_step_ms(at_rate_of(sample, input)), 1.0, 0x1p32);
}

Sample part_of(const Sample& whole, const InputSpec& input, int first, int steps) {
  Numbers::Layout layout = whole.numbers.layout();
  const int length = std::exchange(layout.steps, steps);
  layout.divisor = 1;
  const Sequence& own = whole.sequence;
  const std::int64_t start_us = std::max<std::int64_t>(whole.segment.from_us, 0);
  const auto time_us = [&](int step) {
    return start_us + std::llround(step * step_us(whole, input));
  };
  const std::int64_t width = std::ssize(whole.values) / length;
  return {
      .name = whole.name,
      .label = whole.label,
      .values = own.values_by_step ? some_rows(whole.values, width, first, steps) : whole.values,
      .segment = {whole.segment.recording, time_us(first),
                  std::min<std::int64_t>(time_us(first + steps), whole.segment.to_us)},
      .group = whole.group,
      .numbers = {layout, rows_of(whole.numbers, first, steps)},
      .step_labels = some_rows(whole.step_labels, 1, first, steps),
      .sequence = {.unscaled = own.unscaled,
                   .input = own.input,
                   .rate_hz = own.rate_hz,
                   .columns = own.columns,
                   .classes = own.classes,
                   .step_classes = some_rows(own.step_classes, 1, first, steps),
                   .values_by_step = own.values_by_step,
                   .units = own.units}};
}

int horizon_of(const Sample& sample, const InputSpec& input) {
  const bool waits = sample.sequence.unscaled && input.signal.forecast && !sample.values.empty();
  return waits ? input.signal.forecast->horizon : 0;
}

void finish_sequence(Sample& sample, std::shared_ptr<const InputSpec> input) {
  const int horizon = horizon_of(sample, *input);
  const int steps = sample.numbers.layout().steps - horizon;
  if (steps < 1) {
    throw InputError(fmt::format(
        "{}: has only {} steps, so none has a target {} steps ahead\n  Remove it, or lower the "
        "forecast's horizon.",
        sample.name, steps + horizon, horizon));
  }
  if (input->signal.forecast && !sample.values.empty())
    move_targets_ahead(sample, *input->signal.forecast, steps);
  try {
    sample.numbers = encode(rows_of(sample.numbers, 0, steps), *input);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", sample.name, error.what()));
  }
  // One row that is held has its label for as long.
  const Numbers::Layout& layout = sample.numbers.layout();
  for (std::vector<int>* labels : {&sample.step_labels, &sample.sequence.step_classes}) {
    if (!labels->empty())
      labels->resize(layout.held ? input->steps : layout.steps, labels->front());
  }
  sample.sequence.unscaled = false;
  sample.sequence.columns = sample.sequence.units = {};
  sample.sequence.input = std::move(input);
}

Sample sequence_sample(SignalReader reader, const InputSpec& input) {
  Sample sample = read_sequence(std::move(reader), input);
  if (!is_fitted(input)) return sample;
  check_scale(sample, input);
  if (sample.numbers.layout().steps <= horizon_of(sample, input)) sample.values.clear();
  const Numbers features = horizon_of(sample, input) > 0 ? sample.numbers : Numbers();
  finish_sequence(sample, std::make_shared<const InputSpec>(fit_front_end(input, {&sample, 1}, 0)));
  if (!features.empty())
    sample.sequence.to_end = encode(rows_of(features, 0, features.layout().steps), input);
  return sample;
}

}  // namespace snn
