// Which columns of a table are the channels, the times, the labels and the targets.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datasets/signals/signal_table.hpp"

namespace snn {

struct SignalColumns {
  /// Throws InputError unless the table has the channels that the input takes.
  SignalColumns(const SignalTable& table, const InputSpec& input);

  std::vector<std::size_t> channels;
  bool mixed = false;  ///< Whether the mean of the channels is the only one.
  std::optional<std::size_t> time;
  /// These two are empty if the table lacks them, as one that is only played may.
  std::optional<std::size_t> labels;
  std::vector<std::size_t> targets;
};

/// Whether one of the headings is a usual one for the times or the labels.
bool names_times_or_labels(const std::vector<std::string>& headings);

/// Whether two headings name the same column. One of them may lack the unit, or spell it otherwise.
bool same_column(const std::string& a, const std::string& b);

}  // namespace snn
