// Playing the same inputs through a model and through what became of it.
#pragma once

#include <cstdint>
#include <vector>

#include "snn/exchange.hpp"
#include "snn/inputs.hpp"

namespace snn::exchange {

/// The inputs that were given, or else generated events.
class ReplayInputs {
 public:
  /// `given` must outlive this.
  ReplayInputs(const Inputs& given, const Model& model);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Input open(std::size_t index) const;
  /// Those whose spikes are compared: all single inputs, or some from all over a set.
  [[nodiscard]] std::vector<std::size_t> chosen() const;
  [[nodiscard]] bool generated() const { return given_.names().empty(); }
  [[nodiscard]] bool frames() const { return given_.options().frames && !generated(); }

 private:
  const Inputs& given_;
  InputSpec input_;
};

struct Comparison {
  bool exact = false;    ///< Whether numbers must be equal, and not only close.
  bool retimed = false;  ///< Whether the two are chains whose latencies may differ.
};

/// For each layer of neurons that both have, and last for the output.
std::vector<Agreement> compare_spikes(const Model& model, const Model& other, const Comparison& how,
                                      const ReplayInputs& inputs, const Device& device);

Answers answer_all(const Model& model, const ReplayInputs& inputs, const Device& device);

}  // namespace snn::exchange
