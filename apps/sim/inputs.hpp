#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "apps/common/options.hpp"
#include "datasets/pipeline/feed.hpp"
#include "snn/dataset.hpp"
#include "snn/spec.hpp"

namespace snn::app {

struct Input {
  std::string name;
  int label = -1;
  std::unique_ptr<SpikeFeed> feed{};
};

/// Turns the INPUT arguments of snn-sim into samples. Each is an event file or, failing that,
/// "train:N", "validation:N" or "test:N" of the data that the model was trained on.
class InputReader {
 public:
  /// Throws InputError for an input that names nothing, without reading the files that exist.
  InputReader(const SimOptions& options, InputSpec input, const Shape& output);

  /// Reads files in parallel; of several errors, the first input's is thrown.
  std::vector<Input> open(std::span<const std::string> names);

 private:
  /// Null if `name` is to be read as a file.
  const Sample* find_in_dataset(const std::string& name);
  const Dataset& dataset(const std::string& name);

  std::filesystem::path model_;
  std::filesystem::path data_folder_;
  InputSpec input_;
  Shape output_;
  std::optional<ImageSpec> images_;
  std::optional<Dataset> dataset_;
};

}  // namespace snn::app
