#pragma once

#include <functional>

#include "graph/executor.hpp"
#include "snn/network.hpp"
#include "train/probe.hpp"

namespace snn {

/// Keeps an executor ready for a caller who may ask for any steps, batch and kind of input at any
/// time, and checks the order of that caller's calls.
class CustomLoop {
 public:
  struct Request {
    int steps = 1;
    int batch = 1;
    bool real_input = false;
    bool input_gradient = false;
    bool training = false;
    std::vector<int> lengths{};  ///< See Executor::set_lengths.
    std::vector<std::string> hidden{};
    bool carry_state = false;  ///< If so, the `fill` of forward() also sets the state.
  };

  CustomLoop(NetworkSpec spec, const Device& device, const NetworkOptions& options);

  [[nodiscard]] const NetworkSpec& spec() const { return spec_; }
  [[nodiscard]] Executor& executor() { return executor_; }
  /// Each throws InputError if there has been no such pass.
  [[nodiscard]] const Request& last() const;
  [[nodiscard]] Tensor value(ValueId id);
  [[nodiscard]] Tensor output() { return value(executor_.graph().output); }
  [[nodiscard]] Tensor d_input();
  [[nodiscard]] std::vector<Tensor> state();
  [[nodiscard]] std::vector<Tensor> d_state() const;
  /// One of Request::hidden.
  [[nodiscard]] ValueId hidden(const std::string& name) const;
  /// Throws InputError, with that `problem`, if the caller is capturing the work in a CUDA graph.
  void refuse_capture(std::string_view problem) const;

  /// `fill` writes the input. If it returns false, so does this, and no pass is run.
  bool forward(const Request& request, const std::function<bool(const Tensor&)>& fill);
  /// `fill` writes the gradients of the outputs.
  void backward(const std::function<void(Context&)>& fill);
  [[nodiscard]] bool has_gradients() const { return has_gradients_; }
  /// Runs a step of an optimizer, whose number tells its captured step from those of others.
  void update(int optimizer, const ops::Clock& clock, const std::function<void()>& enqueue);

  /// To be called when parameters are written, and before they are read.
  void parameters_changed();
  void refresh();

  /// In the last pass in training.
  [[nodiscard]] std::vector<LayerValue> firing_rates() const;
  /// Of the input of the last pass, whose results are lost.
  [[nodiscard]] Probe probe();

  std::int64_t count = 0;  ///< Passes in training so far.
  int optimizers = 0;      ///< Made so far.

 private:
  enum class Phase : std::uint8_t { none, scored, trained, backpropagated, outdated };

  [[nodiscard]] Graph graph_for(const Request& request) const;
  void plan(const Request& request);
  /// As in plan_training(), stages must leave half of the free memory. The caller may need it.
  void replan(const Request& request);
  void review_densities();
  void set_clock();

  NetworkSpec spec_;
  NetworkOptions options_;
  bool mixed_;
  Executor executor_;
  int filled_ = 0;  ///< The batch slots in use; 0 before a plan for a request.
  Request last_;
  Request counted_{.batch = 0};  ///< The pass that the spike counts are from.
  Phase phase_ = Phase::none;
  bool stale_ = false;
  bool has_gradients_ = false;
  std::int64_t forwards_ = 0;
  // A caller's CUDA graph must draw new dropout each time that it is launched.
  Buffer<ops::Clock> launched_;  ///< Its step counts the new passes that such graphs have run.
  int captured_ = 0;             ///< How many new passes have been captured.
  std::int64_t next_new_ = 0;    ///< A pass with a lower count repeats one of those.
};

}  // namespace snn
