// What a trainer keeps of its data set, to tell whether a model or a checkpoint agrees with it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "snn/checkpoint.hpp"
#include "snn/dataset.hpp"

namespace snn {

class DataRecord {
 public:
  /// Throws InputError if a recording is in two splits, if there is only one class to learn, or if
  /// the config needs validation samples and there are none.
  DataRecord(const Config& config, const Dataset& data);

  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }
  /// Of this data set and of every model that the parameters come from.
  [[nodiscard]] const Provenance& provenance() const { return provenance_; }

  /// Both throw InputError if a held-out sample has been trained on.
  void inherit(const Provenance& earlier);
  void resume(const Checkpoint& checkpoint);

 private:
  std::vector<std::string> classes_;
  Provenance provenance_;
  std::array<std::vector<Sample>, 3> held_out_;  ///< Their names and segments alone.
  std::size_t training_samples_;
  bool held_out_by_content_;
};

/// The config without its files or its generator, as it is stored for data from memory.
Config without_data_source(Config config);
bool has_data_source(const DataSpec& data);

}  // namespace snn
