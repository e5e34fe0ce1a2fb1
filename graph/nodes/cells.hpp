#pragma once

#include <optional>
#include <vector>

#include "graph/nodes/neurons.hpp"

namespace snn {

/// Neurons of a cell model (neurons/cell.hpp). A neuron parameter is stored if it is learned or
/// differs between channels.
class Cells final : public Neurons {
 public:
  Cells(Graph& graph, const std::vector<ValueId>& currents, const Design& design);

  void forward_steps(Context& ctx, int first, int count) const override;
  void begin_backward(Context& ctx) const override;
  void backward_steps(Context& ctx, const Incoming& incoming, int first, int count) const override;
  void end_backward(Context& ctx) const override;
  void initialize(Parameters& parameters, const Random& random) const override;

  /// The scans of the whole pass, or of one step: then there is a snapshot for each.
  [[nodiscard]] ops::CellForward forward_op(Context& ctx, int first, int count) const;
  [[nodiscard]] ops::CellBackward backward_op(Context& ctx, const Incoming& incoming, int first,
                                              int count) const;

  /// The model and its parameters on some currents, without snapshots.
  [[nodiscard]] ops::Cells reading(Context& ctx, const Tensor& current) const;

  struct Stored {
    int neuron_parameter;
    ParameterId id;
    int count;
    bool learned;
    std::string name;
  };
  [[nodiscard]] const std::vector<Stored>& stored() const { return stored_; }

 private:
  [[nodiscard]] ops::Cells cells(Context& ctx, int first, int count) const;
  /// [neuron parameter, batch, features]; null if none is learned.
  [[nodiscard]] float* d_neuron_parameters(Context& ctx) const;
  [[nodiscard]] Index neuron_parameter_floats(const Context& ctx) const;

  std::vector<Stored> stored_;
  SlotId snapshots_;
  SlotId d_neuron_parameters_ = SlotId::none;
  SlotId d_features_;
};

}  // namespace snn
