#pragma once

#include <string>

#include "graph/layer.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// The type in which the input current of these neurons is stored. Integer neurons get 16 bits only
/// if those hold every sum exactly; `largest` bounds the sum of the weights' magnitudes.
DType current_type(const Plan& plan, const Value& input, const Dynamics& dynamics, double largest);

/// From currents to spikes: what the layers of response models and of cell models share.
class Neurons : public Layer {
 public:
  struct Design {
    std::string layer;
    NeuronSpec spec;
    NeuronContext context;
    Dynamics dynamics;
    bool frozen = false;
    bool recorded = false;
    bool penalized = false;  ///< Whether the penalty on firing rates applies.
  };

  /// The gradient of the output, as the scans take it.
  struct Incoming {
    Tensor d_output;
    int latency = 0;
    ops::FusedBackward fused_backward{};
  };

  void forward(Pass& pass) const final;
  void backward(Pass& pass) const final;

  // The parts of the two passes, for a recurrent layer to put together.
  virtual void forward_steps(Pass& pass, int first, int count) const = 0;
  void end_forward(Pass& pass) const;
  [[nodiscard]] Incoming incoming(Pass& pass) const;
  virtual void begin_backward(Pass& /*pass*/) const {}
  virtual void backward_steps(Pass& pass, const Incoming& incoming, int first, int count) const = 0;
  virtual void end_backward(Pass& /*pass*/) const {}

  [[nodiscard]] const Dynamics& dynamics() const { return design_.dynamics; }
  /// Which neurons fired, if dynamics().fires().
  [[nodiscard]] ValueId spikes() const { return spikes_; }
  /// What they send, as they send it; output() trails that by the model's latency.
  [[nodiscard]] ValueId sent() const { return sent_; }
  /// Absent unless recorded.
  [[nodiscard]] Tensor voltage(Pass& pass) const;
  /// The model's State or Adjoint, a "step" for each word. Absent unless it outlasts a scan.
  [[nodiscard]] Tensor state(Pass& pass) const;
  [[nodiscard]] Tensor adjoint(Pass& pass) const;

 protected:
  Neurons(Plan& plan, const Value& current, Design design);

  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] ops::NeuronKernel kernel() const {
    return {dynamics().model, dynamics().constants};
  }
  /// Null without a penalty.
  [[nodiscard]] float* d_rate(Pass& pass) const;

 private:
  Design design_;
  ValueId spikes_{};
  ValueId sent_{};
  float chances_;  ///< To fire, in one sample.
  SlotId voltage_ = SlotId::none;
  SlotId state_ = SlotId::none;
  SlotId adjoint_ = SlotId::none;
  SlotId d_rate_ = SlotId::none;
  SlotId counts_ = SlotId::none;
};

}  // namespace snn
