// The cases of lava-dl's reference vectors.
#pragma once

#include <string>
#include <vector>

#include "core/hdf5/file.hpp"

namespace snn::test {

class LavaCase {
 public:
  /// Those of one file of the reference data, named without its suffix.
  static std::vector<LavaCase> all(const std::string& file);

  [[nodiscard]] const std::string& name() const { return group_; }
  [[nodiscard]] bool has(const std::string& dataset) const {
    return file_.has(group_ + "/" + dataset);
  }
  [[nodiscard]] Array operator[](const std::string& dataset) const {
    return file_.read_array(group_ + "/" + dataset);
  }
  [[nodiscard]] std::string text_of(const std::string& dataset) const {
    return file_.read_text(group_ + "/" + dataset);
  }
  [[nodiscard]] std::vector<std::string> datasets() const { return file_.datasets(group_); }

  /// Attributes. They are empty, or the fallback, if absent.
  [[nodiscard]] std::vector<double> numbers(const std::string& key) const;
  [[nodiscard]] double number(const std::string& key, double fallback = 0) const;
  [[nodiscard]] std::string text(const std::string& key) const;

  /// The attributes that a model has keys for, with everything learned that lava-dl would learn.
  [[nodiscard]] NeuronSpec neuron(const std::string& model) const;

 private:
  LavaCase(hdf5::File file, std::string group) : file_(std::move(file)), group_(std::move(group)) {}

  hdf5::File file_;
  std::string group_;
};

}  // namespace snn::test
