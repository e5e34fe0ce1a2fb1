#pragma once

#include <string>

#include "graph/nodes/parametrization.hpp"
#include "neurons/catalog.hpp"

namespace snn {

struct WeightDesign {
  ConvDescriptor descriptor;
  bool dense = true;  ///< Whether users see a matrix, and not kernels.
  int groups = 1;     ///< If the descriptor has none, the product gets zeros between them.
  double scale = 1;   ///< See LayerSpec, also for the next two.
  bool norm = false;
  int bits = 0;
  std::string prefix{};     ///< Of the names of the parameters.
  bool orthogonal = false;  ///< Of a square matrix, as is the next.
  bool zero_diagonal = false;
};

/// A weight for each connection, perhaps with weight norm, groups and quantization.
class LearnedWeights : public Parametrization {
 public:
  /// `dynamics` are those of the neurons that the weights lead to.
  LearnedWeights(Graph& graph, const Shape& in, const WeightDesign& design,
                 const Dynamics& dynamics);

  [[nodiscard]] bool learned() const final { return about_.learned; }
  [[nodiscard]] bool is_matrix() const final { return about_.shape.size() == 2; }
  [[nodiscard]] int groups() const final { return groups_; }
  [[nodiscard]] Quantizer quantizer() const final { return quantizer_; }
  [[nodiscard]] ParameterId direct() const override;
  [[nodiscard]] bool elementwise() const override {
    return direct() != ParameterId::none && bits_ == 0 && !zero_diagonal_;
  }

  void initialize(Parameters& parameters, const Random& random) const override;
  void prepare(Context& ctx) const final;
  void write(Context& ctx, ops::LowPrecisionCopy weight_copy) const override;
  void learn(Context& ctx, float* d_weight_copy) const override;
  void resolve(Context& ctx, Parameters& parameters) const final;

 protected:
  [[nodiscard]] const Parameter& about() const { return about_; }
  [[nodiscard]] ParameterId weight() const { return weight_; }
  /// With its step, where that is fitted.
  [[nodiscard]] Quantizer quantizer(const Context& ctx) const;
  /// Clears the gradient of the weights that lava-dl's quantizer clamps, and of a zero diagonal.
  void mask(Context& ctx, float* d_weights) const;

 private:
  [[nodiscard]] ops::CopyWeights copy_op(Context& ctx, ops::LowPrecisionCopy weight_copy) const;

  ops::WeightLayout layout_{};
  int groups_ = 1;
  Parameter about_;
  std::string gain_name_;
  float initial_range_ = 0;
  bool orthogonal_;
  bool zero_diagonal_;
  int bits_;
  Quantizer chip_;
  Quantizer quantizer_;
  bool masked_;
  ParameterId weight_ = ParameterId::none;
  ParameterId gain_ = ParameterId::none;
  ParameterId step_ = ParameterId::none;
  SlotId norms_ = SlotId::none;
  SlotId squares_ = SlotId::none;
};

}  // namespace snn
