#pragma once

#include <optional>
#include <string>

#include "graph/context.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// From currents to spikes: what the layers of response models and of cell models share.
class Neurons : public Node {
 public:
  struct Design {
    NeuronSpec spec;
    NeuronContext context;
    Dynamics dynamics;
    bool penalized = false;  ///< Whether the penalty on firing rates applies.
  };

  /// The gradient of the output, as the scans take it.
  struct Incoming {
    Tensor d_output;
    int latency = 0;
    ops::FusedBackward fused_backward{};
  };

  /// `currents` has a second value for a model with a second current.
  static std::unique_ptr<Neurons> make(Graph& graph, const std::vector<ValueId>& currents,
                                       const Design& design);

  void declare(Graph& graph) override;
  void forward(Context& ctx) const override;
  void backward(Context& ctx) const final;

  /// For the scan of the layer before, which then runs this backward pass within its own.
  void leave_backward_to_scan() { left_to_scan_ = true; }

  // The parts of the two passes, for a recurrent layer to put together.
  /// For a layer whose scans take all the steps of a pass that starts from rest.
  void keep_state_in_scans() { state_ = adjoint_ = SlotId::none; }
  virtual void forward_steps(Context& ctx, int first, int count) const = 0;
  void end_forward(Context& ctx) const;
  [[nodiscard]] Incoming incoming(Context& ctx) const;
  virtual void begin_backward(Context& /*ctx*/) const {}
  virtual void backward_steps(Context& ctx, const Incoming& incoming, int first,
                              int count) const = 0;
  virtual void end_backward(Context& /*ctx*/) const {}

  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] const Dynamics& dynamics() const { return design_.dynamics; }
  /// Which neurons fired, if dynamics().fires().
  [[nodiscard]] ValueId spikes() const { return spikes_; }
  /// What they send, as they send it; output() trails that by the model's latency.
  [[nodiscard]] ValueId sent() const { return sent_; }
  /// Absent unless recorded.
  [[nodiscard]] Tensor voltage(Context& ctx) const;
  /// The same as an output of the node, if its Layer::sends_voltage.
  [[nodiscard]] std::optional<ValueId> sent_voltage() const { return sent_voltage_; }
  /// The model's State or Adjoint, a "step" for each word. Absent unless it outlasts a scan.
  [[nodiscard]] Tensor state(Context& ctx) const;
  [[nodiscard]] Tensor adjoint(Context& ctx) const;
  [[nodiscard]] ops::NeuronKernel kernel() const {
    return {dynamics().model, dynamics().constants};
  }
  /// Null without a penalty.
  [[nodiscard]] float* d_rate(Context& ctx) const;

 protected:
  Neurons(Graph& graph, const std::vector<ValueId>& currents, Design design);

 private:
  Design design_;
  ValueId spikes_{};
  ValueId sent_{};
  std::optional<ValueId> sent_voltage_;
  SlotId voltage_ = SlotId::none;
  SlotId state_ = SlotId::none;
  SlotId adjoint_ = SlotId::none;
  SlotId d_rate_ = SlotId::none;
  SlotId counts_ = SlotId::none;
  bool left_to_scan_ = false;
};

}  // namespace snn
