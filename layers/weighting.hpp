#pragma once

#include "layers/layer.hpp"

namespace snn {

/// The parameters from which a synapse's weights are made. The synapse owns the result: the mirror.
class Weighting {
 public:
  Weighting() = default;
  Weighting(const Weighting&) = delete;
  Weighting& operator=(const Weighting&) = delete;
  virtual ~Weighting() = default;

  [[nodiscard]] virtual bool learned() const = 0;
  /// What is applied to each weight on its way into the mirror.
  [[nodiscard]] virtual Quantizer quantizer() const = 0;
  /// The parameter that is laid out as the mirror is, and has its gradient; or none.
  [[nodiscard]] virtual ParameterId direct() const { return ParameterId::none; }
  /// Whether the mirror is no more than the direct() parameter through the quantizer().
  [[nodiscard]] virtual bool elementwise() const { return false; }
  /// Whether the mirror differs between passes with the same parameters.
  [[nodiscard]] virtual bool varies() const { return false; }

  virtual void initialize(Parameters& parameters, const Random& random) const = 0;
  /// What write() needs, after the parameters have changed.
  virtual void prepare(Pass& /*pass*/) const {}
  virtual void write(Pass& pass, ops::Mirror mirror) const = 0;
  /// Writes the gradients of the parameters. It may change `d_mirror`.
  virtual void learn(Pass& pass, float* d_mirror) const = 0;
  /// See Layer::resolve.
  virtual void resolve(Pass& /*pass*/, Parameters& /*parameters*/) const {}
};

}  // namespace snn
