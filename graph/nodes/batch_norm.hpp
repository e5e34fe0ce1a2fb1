#pragma once

#include <optional>
#include <string>

#include "core/ops/batch_norm.hpp"
#include "graph/context.hpp"

namespace snn {

/// Gives each channel the mean 0 and the variance 1 over steps, samples and pixels, and then a
/// learned scale and shift. Outside training it uses running statistics.
class BatchNorm final : public Node {
 public:
  struct Design {
    double scale = 1;    ///< Where the learned scale starts.
    bool fixed = false;  ///< Whether it always uses the running statistics, which stay as they are.
    /// Where a learned bias of its input starts. The batch's mean cancels a bias, so the norm
    /// accounts for it without a pass over the currents.
    std::optional<double> bias{};
  };

  BatchNorm(Graph& graph, ValueId input, const Design& design, const std::string& prefix);

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

  // The parts of the two passes, for fused cells to put together.
  /// Fills in the table's scale and shift.
  void measure(Context& ctx) const;
  [[nodiscard]] ops::NormTable table(Context& ctx) const;
  /// Whether the backward pass needs its NormSums and finish_backward().
  [[nodiscard]] bool needs_backward_sums() const { return whole_batch != nullptr || learns; }
  [[nodiscard]] ops::NormParts backward_parts(Context& ctx) const { return parts(ctx, d_parts_); }
  void finish_backward(Context& ctx) const;

  /// Expects the product that writes its input to fill in early_parts().
  void leave_sums_to_product() { sums_by_product_ = true; }
  /// Without data unless this pass needs the sums of all the product's rows.
  [[nodiscard]] ops::NormParts early_parts(Context& ctx) const;

  /// How many parts keep a device busy with the sums over a value.
  static int part_count(Context& ctx, ValueId id);

 private:
  [[nodiscard]] ops::NormParts parts(Context& ctx, SlotId slot) const;
  /// Adds up rows of the table over the ranks.
  void share(Context& ctx, ops::NormTable::Row first, int rows = 1) const;

  int channels_;
  bool sums_by_product_ = false;
  ParameterId bias_ = ParameterId::none;
  ParameterId scale_, shift_, running_mean_, running_variance_;
  SlotId table_, parts_, d_parts_;
};

}  // namespace snn
