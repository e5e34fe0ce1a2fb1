#include "datasets/sequences/fitting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/text.hpp"
#include "datasets/files/text_lines.hpp"
#include "datasets/front_end/front_end.hpp"
#include "datasets/signals/columns.hpp"
#include "datasets/signals/units.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// Of each column of some rows, by Welford's method.
class Moments {
 public:
  explicit Moments(std::size_t columns) : means_(columns), squares_(columns) {}

  template <class Values>
  void add(const Values& values, std::int64_t rows) {
    for (std::int64_t at = 0; rows > 0; --rows) {
      ++count_;
      for (std::size_t i = 0; i < means_.size(); ++i) {
        const double x = values[at++];
        const double change = x - means_[i];
        means_[i] += change / count_;
        squares_[i] += change * (x - means_[i]);
        are_spikes = are_spikes && (x == 0 || std::abs(x) == 1);
        are_shares = are_shares && x >= 0 && x <= 1;
      }
    }
  }

  /// Fills each that is empty. A constant column is only centred.
  void fill(std::vector<double>& mean, std::vector<double>& deviation) const {
    // The front end computes in float, so more digits would only lengthen the config.
    const auto shortest = [](double x) {
      return parse_number(fmt::to_string(static_cast<float>(x))).value_or(1);
    };
    const bool has_mean = !mean.empty();
    const bool has_deviation = !deviation.empty();
    for (std::size_t i = 0; i < means_.size(); ++i) {
      const double spread = std::sqrt(squares_[i] / std::max(count_, 1.0));
      const bool varies = spread > std::max(1e-7 * std::abs(means_[i]), 1e-29);
      if (!has_mean) mean.push_back(shortest(means_[i]));
      if (!has_deviation) deviation.push_back(varies ? shortest(spread) : 1);
    }
  }

  bool are_spikes = true;
  bool are_shares = true;

 private:
  std::vector<double> means_;
  std::vector<double> squares_;
  double count_ = 0;
};

void fill_if_empty(auto& own, const auto& from) {
  if (own.empty()) own = from;
}

void fit_forecast(Forecast& forecast, std::span<const Sample> training, int steps) {
  const std::size_t columns = training[0].values.size() / training[0].numbers.layout().steps;
  Moments moments(columns);
  for (const Sample& sample : training)
    moments.add(sample.values, std::min(sample.numbers.layout().steps, steps));
  moments.fill(forecast.mean, forecast.deviation);
}

}  // namespace

bool same_features(const InputSpec& a, const InputSpec& b) {
  const auto of = [](const InputSpec& input) {
    const FrontEnd& own = input.front_end;
    return std::tuple(input.kind, features_of(input), feature_count(input), signal_channels(input),
                      own.rate_hz, own.low_hz, own.high_hz, own.window_ms, own.floor_db,
                      rows_per_step(input));
  };
  return of(a) == of(b);
}

bool name_other_columns(const InputSpec& a, const InputSpec& b) {
  return find_conflict(a.signal, b.signal) ||
         (!a.signal.columns.empty() && !b.signal.columns.empty() &&
          !std::ranges::equal(a.signal.columns, b.signal.columns, same_column));
}

bool is_fitted(const InputSpec& input) {
  if (!input.takes_sequences() || input.front_end.standardize == false) return true;
  const std::optional<Forecast>& forecast = input.signal.forecast;
  return !input.mean.empty() && !input.deviation.empty() &&
         (!forecast || (!forecast->mean.empty() && !forecast->deviation.empty()));
}

void require_fitted(const InputSpec& input) {
  if (is_fitted(input)) return;
  throw InputError(
      "the model does not have the mean and the deviation that standardize its input\n  A Trainer "
      "stores them. In a loop of your own, make the network from fitted_input() in C++, or from "
      "Dataset.config in Python. If it needs none, set input.standardize to false.");
}

InputSpec with_fit_of(InputSpec input, const InputSpec& from) {
  if (!input.takes_sequences()) return input;
  InputSpec own = input;
  FrontEnd& front_end = own.front_end;
  if (front_end.rate_hz == 0) front_end.rate_hz = from.front_end.rate_hz;
  InputSpec other = from;
  if (other.front_end.rate_hz == 0) other.front_end.rate_hz = front_end.rate_hz;
  if (!same_features(own, other)) return input;
  fill_if_empty(own.signal.columns, from.signal.columns);
  if (const auto found = find_conflict(own.signal, from.signal)) {
    throw InputError(fmt::format(
        "input.signal has column {} in {}, but the model takes it in {}\n  Convert the readings, "
        "and remove its units.",
        found->column, found->first, found->second));
  }
  fill_units(own.signal, from.signal);
  if (!front_end.standardize && own.mean.empty() && own.deviation.empty() &&
      from.front_end.standardize == false) {
    front_end.standardize = false;
  } else if (front_end.standardize == false) {
    return own;
  }
  fill_if_empty(own.mean, from.mean);
  fill_if_empty(own.deviation, from.deviation);
  std::optional<Forecast>& forecast = own.signal.forecast;
  if (forecast && from.signal.forecast && forecast->columns == from.signal.forecast->columns) {
    fill_if_empty(forecast->mean, from.signal.forecast->mean);
    fill_if_empty(forecast->deviation, from.signal.forecast->deviation);
  }
  return own;
}

bool same_front_end(const InputSpec& a, const InputSpec& b) {
  const auto settings = [](const InputSpec& input) {
    FrontEnd own = input.front_end;
    own.standardize.reset();
    own.features = features_of(input);
    own.rate_hz = own.features == Features::none ? 0 : own.rate_hz;
    return std::tuple(own, rows_per_step(input), input.mean, input.deviation,
                      input.signal.forecast);
  };
  return settings(a) == settings(b);
}

InputSpec fit_front_end(InputSpec input, std::span<const Sample> training, int steps) {
  FrontEnd& own = input.front_end;
  if (training.empty()) return input;
  if (own.rate_hz == 0) own.rate_hz = training[0].sequence.rate_hz;
  fill_if_empty(input.signal.columns, training[0].sequence.columns);
  SignalSpec stated = as_stated(input, {}, {});
  for (const Sample& sample : training)
    add_units(stated, as_stated(input, {}, sample.sequence.units));
  fill_units(input.signal, stated);
  if (is_fitted(input)) return input;

  Moments moments(feature_count(input));
  for (const Sample& sample : training)
    moments.add(sample.numbers, std::min(sample.numbers.layout().steps, steps));
  const bool is_ranged = own.coding == Coding::rate || own.coding == Coding::latency;
  const bool is_open =
      !own.standardize && !input.signal.forecast && input.mean.empty() && input.deviation.empty();
  if (is_open && features_of(input) == Features::none &&
      (moments.are_spikes || (is_ranged && moments.are_shares))) {
    own.standardize = false;
    return input;
  }
  moments.fill(input.mean, input.deviation);
  if (input.signal.forecast) fit_forecast(*input.signal.forecast, training, steps);
  return input;
}

InputSpec fitted_input(InputSpec input, const Dataset& data) {
  const InputSpec* checked = nullptr;
  for (const std::vector<Sample>* samples : data.splits()) {
    for (const Sample& sample : *samples) {
      const InputSpec* own = sample.sequence.input.get();
      if (own == nullptr || own == checked || !input.takes_sequences()) continue;
      if (const auto found = find_conflict(own->signal, input.signal)) {
        throw InputError(fmt::format(
            "{}: has column {} in {}, and the rest of the data has it in {}\n  Convert the "
            "readings to one unit.",
            sample.name, found->column, found->first, found->second));
      }
      add_units(input.signal, own->signal);
      if (checked == nullptr) input = with_fit_of(std::move(input), *own);
      checked = own;
      if (same_front_end(input, *own)) continue;
      throw InputError(fmt::format(
          "{}: was made by another front end, or with another standardization, than this input's\n"
          "  Load all the samples as one data set, with this config.",
          sample.name));
    }
  }
  return input;
}

}  // namespace snn
