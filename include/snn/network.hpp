// A network to train in a loop of one's own: forward, a gradient, backward, an optimizer's step.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "snn/array_view.hpp"
#include "snn/checkpoint.hpp"
#include "snn/dataset.hpp"
#include "snn/device.hpp"
#include "snn/model.hpp"
#include "snn/training_spec.hpp"

namespace snn {

using NamedViews = std::map<std::string, ArrayView>;

struct NetworkOptions {
  std::uint64_t seed = 0;  ///< Of the initial parameters, dropout and augmentation.
  Precision precision = Precision::automatic;
  GradientKernel gradient_kernel = GradientKernel::recursive;
  /// The training passes of the whole run, over which synaptic delays narrow. 0: after one.
  std::int64_t total_passes = 0;
  int recompute_steps = 0;  ///< See TrainingSpec, also for the next two.
  /// backward() adds the gradient of each sample's penalty.
  RatePenaltySpec rate_penalty{};
  AugmentSpec augment{};  ///< Of samples in training. Arrays stay as they are.
};

struct ForwardOptions {
  bool training = true;  ///< If not, dropout is off, norms use their running means, and there is no
                         ///< backward pass.
  /// Whether every number of an array that is not 0 is a spike; those are faster. By default the
  /// network looks, which makes the host wait, until it has once met a number other than 0 and 1.
  std::optional<bool> spikes{};
  bool input_gradient = false;  ///< Whether backward() also finds the gradient of the array.
  /// Further outputs, for Network::hidden(): "LAYER" for what a layer sends, and "LAYER/voltage"
  /// for its neurons' voltages before their reset. Another list plans the memory anew.
  std::vector<std::string> hidden{};
  bool carry_state = false;  ///< Whether Network::state() can be read after the pass.
  /// Where the pass starts, instead of rest: an earlier Network::state(). It implies carry_state.
  std::optional<ArrayView> state{};
};

/// The gradients of what a pass gives beside its output. Those that are not given are zero.
struct BackwardOptions {
  NamedViews d_hidden{};
  /// The Network::state_gradient() of the pass that continued this one.
  std::optional<ArrayView> d_state{};
};

struct ParameterInfo {
  enum class Kind : std::uint8_t {
    learned,
    fixed,      ///< Of a frozen layer, or a neuron's value that differs between channels.
    statistic,  ///< The network itself updates it, as with a running mean.
  };

  std::string name;
  std::vector<std::int64_t> shape;
  Kind kind = Kind::learned;
  float lowest = 0;  ///< An optimizer must keep it within these.
  float highest = 0;
};

/// Signals are [time, batch, channels, height, width], or [time, batch, features]. A pass starts
/// from rest or from a state, and may have any number of steps and samples.
///
/// Calls that take a view on the GPU only enqueue work (see Device::wait_for), but for a forward()
/// with new sizes or without `spikes`, and a rare one that looks at firing rates to choose kernels.
/// They can be captured in a CUDA graph; see docs/cpp.md.
class Network {
 public:
  /// Draws the initial parameters.
  Network(const NetworkSpec& spec, const Device& device, const NetworkOptions& options = {});
  Network(Network&& other) noexcept;
  Network& operator=(Network&& other) noexcept;
  ~Network();
  /// Starts with the model's parameters.
  static Network from_model(const Model& model, const Device& device,
                            const NetworkOptions& options = {});

  /// Plays InputSpec::steps steps of the samples' events or numbers.
  void forward(std::span<const Sample> samples, const ForwardOptions& options = {});
  void forward(const ArrayView& input, const ForwardOptions& options = {});
  /// Of the last pass. A flat layer gives [time, batch, features].
  [[nodiscard]] std::vector<std::int64_t> output_shape() const;
  [[nodiscard]] Array output() const;
  void output(const ArrayView& to) const;
  /// The same for one of ForwardOptions::hidden.
  [[nodiscard]] std::vector<std::int64_t> hidden_shape(const std::string& name) const;
  [[nodiscard]] Array hidden(const std::string& name) const;
  void hidden(const std::string& name, const ArrayView& to) const;
  /// Where the last pass ended, to be read before backward(): [batch, words], of f32. A row belongs
  /// to one sample, and is all zero at rest. What its words mean is private.
  [[nodiscard]] std::vector<std::int64_t> state_shape() const;
  [[nodiscard]] Array state() const;
  void state(const ArrayView& to) const;
  /// Spikes per neuron and step in the last pass in training, for each layer of neurons.
  [[nodiscard]] std::vector<LayerValue> firing_rates() const;

  /// Replaces the gradients, from that of the output of the last forward(). Once for each.
  void backward(const ArrayView& d_output, const BackwardOptions& options = {});
  [[nodiscard]] Array input_gradient() const;
  void input_gradient(const ArrayView& to) const;
  /// What backward() leaves for the pass before: [batch, numbers]. It may be scaled or added to
  /// another, but its numbers do not match the words of the state.
  [[nodiscard]] std::vector<std::int64_t> state_gradient_shape() const;
  [[nodiscard]] Array state_gradient() const;
  void state_gradient(const ArrayView& to) const;

  /// The passes in training so far, on which dropout and the width of synaptic delays depend.
  [[nodiscard]] std::int64_t passes() const;
  void set_passes(std::int64_t count);

  [[nodiscard]] const std::vector<ParameterInfo>& parameter_info() const;
  [[nodiscard]] Parameters parameters() const;
  void parameter(const std::string& name, const ArrayView& to) const;
  /// Those not given stay. Throws InputError, and sets none, if one is unknown or misshapen.
  void set_parameters(const Parameters& parameters);
  void set_parameter(const std::string& name, const ArrayView& from);
  /// Of the learned parameters.
  [[nodiscard]] Parameters gradients() const;
  void gradient(const std::string& name, const ArrayView& to) const;
  /// The same for many arrays, in far fewer launches. If one is refused, none is copied.
  void parameters(const NamedViews& arrays) const;
  void set_parameters(const NamedViews& arrays);
  void gradients(const NamedViews& arrays) const;

  /// Scales the weights of each layer without a weight_scale until it fires at about `rate` on the
  /// input of the last forward(), as TrainingSpec::initial_rate does. That pass's output is lost.
  void calibrate(double rate);

  /// For a Simulator, save_model() or export_model(). It is decoded as the model that the network
  /// came from; without one, its class is the output with the largest sum.
  [[nodiscard]] Model model() const;

 private:
  friend class Optimizer;
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// Updates a network's parameters on its device.
class Optimizer {
 public:
  explicit Optimizer(Network& network, const OptimizerSpec& spec = {});
  Optimizer(Optimizer&& other) noexcept;
  Optimizer& operator=(Optimizer&& other) noexcept;
  ~Optimizer();

  /// Applies the gradients of the last Network::backward().
  void step();
  void set_learning_rate(double rate);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace snn
