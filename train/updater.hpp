#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/ops/optimizer.hpp"
#include "graph/executor.hpp"
#include "snn/checkpoint.hpp"
#include "snn/config.hpp"
#include "train/schedule.hpp"

namespace snn {

class Updater {
 public:
  /// With `masked`, it has pruning masks, which at first keep every weight.
  Updater(const OptimizerSpec& spec, Executor& network, const ops::RateCurve& curve = {},
          bool masked = false);

  static std::size_t bytes(const OptimizerSpec& spec, const Executor& network, bool masked);

  /// Enqueues the rate and the bias corrections of the clock's next update, which update() needs.
  void compute_bias_correction();
  /// Enqueues an update from the network's gradients. Ends joined.
  void update();

  /// Laid out like the parameters, with 0 for a pruned weight. They are a part of state().
  [[nodiscard]] std::vector<float> masks() const;
  /// Also sets the pruned weights and their moments to 0. Since update() clears their gradients,
  /// no optimizer then moves them.
  void set_masks(const std::vector<float>& masks);

  struct Fault {
    std::string layer;
    std::int64_t update;  ///< From 1.
  };
  /// Where a gradient first was not finite, since the last call. It waits for the device.
  std::optional<Fault> take_fault();

  /// Of each layer that learns, in the last backward pass.
  [[nodiscard]] std::vector<LayerValue> gradient_norms() { return norms(network_.gradients()); }
  [[nodiscard]] std::vector<LayerValue> parameter_norms() { return norms(network_.parameters()); }

  [[nodiscard]] std::map<std::string, Parameters> state() const;
  void restore(const std::map<std::string, Parameters>& state);

 private:
  [[nodiscard]] ops::Update update_of(const Parameter& parameter);
  [[nodiscard]] ops::Update watch_of_norm();
  /// Enqueues the masks on a buffer that is laid out like the parameters.
  void prune(Buffer<float>& flat);
  /// Enqueues the sum of the squares of some numbers, into squares_[place].
  void sum_squares(const float* numbers, Index count, std::size_t place);
  /// By layer, of a buffer that is laid out like the parameters.
  [[nodiscard]] std::vector<LayerValue> norms(const Buffer<float>& flat);

  OptimizerSpec spec_;
  ops::RateCurve curve_;
  Executor& network_;
  std::map<std::string, Buffer<float>> moments_;
  Buffer<float> parts_;
  Buffer<float> squares_;        ///< One for each parameter.
  Buffer<std::int64_t> faults_;  ///< Likewise, and one for the norm; see ops::Update.
  Buffer<float> idle_;           ///< The value and the moment of watch_of_norm().
};

}  // namespace snn
