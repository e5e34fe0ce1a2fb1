// Signals and their labels in the arrays of NumPy, HDF5 and MATLAB files, or in memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "datasets/numbers/array_file.hpp"
#include "datasets/signals/signal_table.hpp"

namespace snn {

/// What the arrays say of one sample as a whole.
struct SampleTruth {
  int label = -1;
  std::vector<float> values{};  ///< Of a regression: one row, or one for each instant.
  std::string group{};
};

class SignalArrays {
 public:
  /// What the file is expected to hold. That decides an array such as (5000, 4), which may be one
  /// series of 4 channels, or 5,000 samples of one row.
  enum class Holds : std::uint8_t { one, one_or_many };

  /// Reads the arrays of that split, if the file has several.
  SignalArrays(const InputFile& file, const InputSpec& input, Holds holds, std::size_t split = 0,
               bool sliced = false);
  /// One signal.
  SignalArrays(const DenseArray& array, const InputSpec& input);

  [[nodiscard]] std::size_t samples() const { return signal_ ? signal_->n.size : 1; }
  /// It does not refer to this object.
  [[nodiscard]] std::unique_ptr<SignalTable> table(std::size_t sample) const;
  [[nodiscard]] SampleTruth truth(std::size_t sample) const;

  /// An array as [samples, instants, channels]. An axis that it lacks has the size 1.
  struct View {
    DenseArray array;
    std::string order{};  ///< Those of the letters n, t and c that it has.
    DenseArray::Axis n{}, t{}, c{};

    [[nodiscard]] Column column(std::size_t sample, std::int64_t channel) const;
  };

 private:
  void add_signal(const ArrayFile::Item& item, const InputSpec& input, bool may_be_many);
  void add_columns(const ArrayFile& file, const ArrayFile::Parts& used);
  void add_labels(const DenseArray& array);
  [[nodiscard]] std::optional<View> for_each_sample(const ArrayFile::Item* item) const;
  [[nodiscard]] Column labels_of(std::size_t sample) const;
  [[nodiscard]] std::int64_t length_of(std::size_t sample) const;

  std::string name_;
  bool many_ = false;
  double scale_ = 1;
  double rate_hz_ = 0;
  std::optional<View> signal_, labels_, lengths_, groups_;
  bool labels_are_values_ = false;
  std::string labels_heading_;
  std::vector<std::pair<std::string, Column>> columns_;  ///< Arrays of one axis, by name.
};

}  // namespace snn
