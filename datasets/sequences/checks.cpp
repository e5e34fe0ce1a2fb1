// The checks of what samples say about themselves.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "datasets/front_end/front_end.hpp"
#include "datasets/pipeline/account.hpp"
#include "datasets/sequences/sequence_set.hpp"
#include "datasets/signals/columns.hpp"
#include "datasets/signals/units.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn {
namespace {

void check_values(Sample& sample, const InputSpec& input, int outputs) {
  const std::int64_t steps = sample.numbers.layout().steps;
  const std::int64_t count = std::ssize(sample.values);
  const bool forecasts = input.signal.forecast && sample.sequence.unscaled;
  if (forecasts && !sample.sequence.values_by_step) {
    throw InputError(fmt::format("{}: lacks one of the columns of input.signal.forecast: {}",
                                 sample.name, fmt::join(input.signal.forecast->columns, ", ")));
  }
  if (forecasts && count != steps * outputs) {
    throw InputError(fmt::format(
        "input.signal.forecast has {}, but the network has {}\n  Give the last layer a neuron for "
        "each, or choose others in its columns.",
        format_count(count / steps, "column"), format_count(outputs, "output")));
  }
  sample.sequence.values_by_step = count == steps * outputs;
  if (count == 0 || count == outputs || sample.sequence.values_by_step) return;
  throw InputError(fmt::format(
      "{}: has {}\n  Give one for each of {}, or such a row for each of its {}.", sample.name,
      format_count(count, "value"), format_count(outputs, "output"), format_count(steps, "step")));
}

/// Compares what each sample states with the first sample that stated it.
class Likeness {
 public:
  explicit Likeness(const InputSpec& input) : input_(input) {}

  void require(const Sample& sample) {
    const Sequence& own = sample.sequence;
    if (own.rate_hz > 0) require_rate(sample, first(with_rate_, sample));
    if (!own.columns.empty()) require_columns(sample, first(with_columns_, sample));
    with_unit_.resize(std::max(with_unit_.size(), own.units.size()));
    for (std::size_t i = 0; i < own.units.size(); ++i) {
      if (!own.units[i].empty()) require_unit(sample, first(with_unit_[i], sample));
    }
  }

 private:
  static const Sample& first(const Sample*& known, const Sample& sample) {
    if (known == nullptr) known = &sample;
    return *known;
  }

  static void require_rate(const Sample& own, const Sample& usual) {
    if (own.sequence.rate_hz == usual.sequence.rate_hz) return;
    throw InputError(
        fmt::format("{}: was read at {:g} Hz, and {} at {:g} Hz\n  Set input.sample_rate_hz.",
                    own.name, own.sequence.rate_hz, usual.name, usual.sequence.rate_hz));
  }

  static void require_columns(const Sample& own, const Sample& usual) {
    if (std::ranges::equal(own.sequence.columns, usual.sequence.columns, same_column)) return;
    throw InputError(
        fmt::format("{}: has the columns {}, and {} has {}\n  Name them in input.signal.columns.",
                    own.name, fmt::join(own.sequence.columns, ", "), usual.name,
                    fmt::join(usual.sequence.columns, ", ")));
  }

  void require_unit(const Sample& own, const Sample& usual) const {
    if (own.sequence.units == usual.sequence.units) return;
    const auto found = find_conflict(as_stated(input_, own.sequence.columns, own.sequence.units),
                                     as_stated(input_, {}, usual.sequence.units));
    if (!found) return;
    throw InputError(fmt::format(
        "{}: has column {} in {}, and {} has it in {}\n  Convert the readings to one unit.",
        own.name, found->column, found->first, usual.name, found->second));
  }

  const InputSpec& input_;
  const Sample* with_rate_ = nullptr;
  const Sample* with_columns_ = nullptr;
  std::vector<const Sample*> with_unit_;
};

}  // namespace

void gather_warnings(Dataset& dataset) {
  std::map<std::string, SomeFiles> by_text;
  for (std::vector<Sample>* samples : dataset.splits()) {
    for (Sample& sample : *samples) {
      for (const std::string& warning : std::exchange(sample.warnings, {}))
        by_text[warning.substr(warning.rfind(": ") + 1)].add(sample.name);
    }
  }
  for (const auto& [text, files] : by_text)
    dataset.warnings.push_back(files.describe() + ":" + text);
}

void check_sequences(Dataset& dataset, const InputSpec& input, const Shape& output) {
  Likeness likeness(input);
  for (std::vector<Sample>* samples : dataset.splits()) {
    for (Sample& sample : *samples) {
      const Numbers::Layout& layout = sample.numbers.layout();
      const int steps = layout.held ? input.steps : layout.steps;
      if (!sample.step_labels.empty() && std::ssize(sample.step_labels) != steps) {
        throw InputError(fmt::format(
            "{}: has {} for {}\n  Give one for each step, or one for the sample.", sample.name,
            format_count(std::ssize(sample.step_labels), "label"), format_count(steps, "step")));
      }
      if (sample.sequence.unscaled && layout.shape.size() != feature_count(input)) {
        throw InputError(fmt::format(
            "{}: has {} features, but the input takes {}\n  Make it again for this input.",
            sample.name, layout.shape.size(), feature_count(input)));
      }
      check_values(sample, input, output.size());
      likeness.require(sample);
    }
  }
}

}  // namespace snn
