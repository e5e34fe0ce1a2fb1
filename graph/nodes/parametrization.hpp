#pragma once

#include "graph/context.hpp"

namespace snn {

/// The parameters from which a product's weights are made. The product owns the result: the
/// low-precision copy.
class Parametrization {
 public:
  Parametrization() = default;
  Parametrization(const Parametrization&) = delete;
  Parametrization& operator=(const Parametrization&) = delete;
  virtual ~Parametrization() = default;

  [[nodiscard]] virtual bool learned() const = 0;
  /// Whether users see the weights as a matrix, and not as kernels.
  [[nodiscard]] virtual bool is_matrix() const { return true; }
  /// Each group of the outputs reads one group of the input channels.
  [[nodiscard]] virtual int groups() const { return 1; }
  /// What is applied to each weight on its way into the low-precision copy.
  [[nodiscard]] virtual Quantizer quantizer() const = 0;
  /// The parameter that is laid out as the low-precision copy is, and has its gradient; or none.
  [[nodiscard]] virtual ParameterId direct() const { return ParameterId::none; }
  /// Whether the low-precision copy is no more than the direct() parameter through the quantizer().
  [[nodiscard]] virtual bool elementwise() const { return false; }
  /// Whether the low-precision copy differs between passes with the same parameters.
  [[nodiscard]] virtual bool varies() const { return false; }

  virtual void initialize(Parameters& /*parameters*/, const Random& /*random*/) const {}
  /// What write() needs, after the parameters have changed.
  virtual void prepare(Context& /*ctx*/) const {}
  virtual void write(Context& ctx, ops::LowPrecisionCopy weight_copy) const = 0;
  /// Writes the gradients of the parameters. It may change `d_weight_copy`.
  virtual void learn(Context& ctx, float* d_weight_copy) const = 0;
  /// See Node::resolve.
  virtual void resolve(Context& /*ctx*/, Parameters& /*parameters*/) const {}
};

}  // namespace snn
