#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "sim/device_graph.hpp"
#include "snn/network.hpp"
#include "train/probe.hpp"

namespace snn {

/// Runs a graph for a caller who may ask for any steps, batch and kind of input at any time. It
/// plans again when a pass does not fit, and records the passes that repeat.
class Passes {
 public:
  struct Request {
    int steps = 1;
    int batch = 1;
    bool real_input = false;
    bool input_gradient = false;
    bool training = false;
  };

  Passes(NetworkSpec spec, const Device& device, const NetworkOptions& options);

  [[nodiscard]] const NetworkSpec& spec() const { return spec_; }
  [[nodiscard]] DeviceGraph& graph() { return graph_; }
  /// Each throws InputError if there has been no such pass.
  [[nodiscard]] const Request& last() const;
  [[nodiscard]] Tensor output();
  [[nodiscard]] Tensor d_input();

  /// `fill` writes the input. If it returns false, so does this, and nothing is played.
  bool forward(const Request& request, const std::function<bool(const Tensor&)>& fill);
  /// `fill_gradient` writes the gradient of the output.
  void backward(const std::function<void(const Tensor&)>& fill_gradient);
  [[nodiscard]] bool has_gradients() const { return has_gradients_; }
  /// Runs an optimizer's step, which `enqueue` must be the same for while `owner` is.
  void update(const void* owner, const ops::Clock& clock, const std::function<void()>& enqueue);
  void forget_owner();

  /// To be called when parameters are written, and before they are read.
  void parameters_changed();
  void refresh();

  /// In the last pass in training.
  [[nodiscard]] std::vector<LayerValue> firing_rates();
  /// Of the input of the last pass, whose results are lost.
  [[nodiscard]] Probe probe();

  std::int64_t count = 0;  ///< Passes in training so far.

 private:
  enum Job : std::uint8_t { refreshing, scoring, training, rewinding, updating, jobs };
  enum class Phase : std::uint8_t { none, scored, trained, rewound, outdated };

  struct Recording {
    int steps = 0;  ///< Of the last run. The second like it is recorded.
    std::unique_ptr<Program> program;
  };

  [[nodiscard]] PlanOptions options_for(const Request& request) const;
  void plan(const Request& request);
  void review_densities();
  void set_clock();
  void run(Job job, int steps, const std::function<void()>& enqueue);
  void forget_recordings();
  [[nodiscard]] double firing_rate(const Stage& stage, const Request& request);

  NetworkSpec spec_;
  NetworkOptions options_;
  bool mixed_;
  DeviceGraph graph_;
  Buffer<int> order_;
  int filled_ = 0;  ///< Places of `order_`.
  Request last_;
  Request counted_{.batch = 0};  ///< The pass that the spike counts are from.
  Phase phase_ = Phase::none;
  bool stale_ = false;
  bool has_gradients_ = false;
  std::int64_t forwards_ = 0;
  const void* owner_ = nullptr;
  std::array<Recording, jobs> recordings_;
};

}  // namespace snn
