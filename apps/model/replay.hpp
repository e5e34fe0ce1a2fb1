// Playing the same inputs through a model and through what became of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "apps/common/inputs.hpp"

namespace snn::app {

/// The inputs that were given, else the model's own data, else generated events.
class ReplayInputs {
 public:
  ReplayInputs(const ModelOptions& options, const Model& model);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Input open(std::size_t index) const;
  /// Those whose spikes are compared: all single inputs, or some from all over a set.
  [[nodiscard]] std::vector<std::size_t> chosen() const;
  [[nodiscard]] bool generated() const { return reader_.names().empty(); }
  [[nodiscard]] bool frames() const { return frames_; }

 private:
  InputReader reader_;
  InputSpec input_;
  bool frames_;
};

struct Agreement {
  std::string layer;        ///< Empty for the network's output.
  std::int64_t spikes = 0;  ///< Of the model; without binary spikes, its values other than 0.
  std::int64_t same = 0;
  std::int64_t either = 0;  ///< Those of the model or of the other.
  int lag = 0;              ///< Steps by which the other is later.

  [[nodiscard]] double share() const {
    return either == 0 ? 1 : static_cast<double>(same) / static_cast<double>(either);
  }
};

struct Comparison {
  bool exact = false;    ///< Whether numbers must be equal, and not only close.
  bool retimed = false;  ///< Whether the two are chains whose latencies may differ.
};

/// For each layer of neurons that both have, and last for the output.
std::vector<Agreement> compare_spikes(const Model& model, const Model& other, const Comparison& how,
                                      const ReplayInputs& inputs, const Device& device);

struct Answers {
  std::vector<int> predictions;
  std::optional<double> accuracy;  ///< Of the inputs that have labels.
};
Answers answer_all(const Model& model, const ReplayInputs& inputs, const Device& device);

}  // namespace snn::app
