#pragma once

#include <optional>
#include <vector>

#include "graph/nodes/neurons.hpp"

namespace snn {

/// Neurons of a cell model (neurons/cell.hpp). A neuron parameter is stored if it is learned or
/// differs between channels.
class Cells final : public Neurons {
 public:
  /// `imag` is the second current of a model that has one.
  Cells(Plan& plan, ValueId real, std::optional<ValueId> imag, const Design& design);

  void forward_steps(Pass& pass, int first, int count) const override;
  void begin_backward(Pass& pass) const override;
  void backward_steps(Pass& pass, const Incoming& incoming, int first, int count) const override;
  void end_backward(Pass& pass) const override;
  void initialize(Parameters& parameters, const Random& random) const override;

  /// The scans of the whole pass, or of one step: then there is a snapshot for each.
  [[nodiscard]] ops::CellForward forward_op(Pass& pass, int first, int count) const;
  [[nodiscard]] ops::CellBackward backward_op(Pass& pass, const Incoming& incoming, int first,
                                              int count) const;

 private:
  struct Stored {
    int neuron_parameter;
    ParameterId id;
    int count;
    bool learned;
  };

  [[nodiscard]] ops::Cells cells(Pass& pass, int first, int count) const;
  /// [neuron parameter, batch, features]; null if none is learned.
  [[nodiscard]] float* d_neuron_parameters(Pass& pass) const;
  [[nodiscard]] Index neuron_parameter_floats(const Pass& pass) const;

  ValueId real_;
  std::optional<ValueId> imag_;
  std::vector<Stored> stored_;
  SlotId snapshots_;
  SlotId d_neuron_parameters_ = SlotId::none;
  SlotId d_features_;
};

}  // namespace snn
