// What a front end takes from the training data: its standardization, rate, columns and units.
#pragma once

#include <span>

#include "snn/dataset.hpp"

namespace snn {

/// Whether a mean and a deviation that suit one input suit the other, for the same signal.
bool same_features(const InputSpec& a, const InputSpec& b);
/// Or other units. If so, a new task does not take over the standardization.
bool name_other_columns(const InputSpec& a, const InputSpec& b);

/// Whether no mean or deviation is left to be fitted.
bool is_fitted(const InputSpec& input);
/// Throws InputError unless it is. A model's input must be, before a signal is played through it.
void require_fitted(const InputSpec& input);

/// Fills in what `input` leaves open from `from`, if both have the same features. Throws InputError
/// if they name other units.
InputSpec with_fit_of(InputSpec input, const InputSpec& from);
/// Whether both make the same sample of a signal.
bool same_front_end(const InputSpec& a, const InputSpec& b);

/// Fills in the rest from unscaled training samples, of which the first `steps` steps count.
InputSpec fit_front_end(InputSpec input, std::span<const Sample> training, int steps);

}  // namespace snn
