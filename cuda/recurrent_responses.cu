// A recurrent layer of response models through all its steps; see recurrent_steps.cuh. Each step
// loads what the next one needs before it waits for the other neurons.
#include <type_traits>

#include "cuda/recurrent.cuh"
#include "cuda/recurrent_plain.cuh"
#include "cuda/recurrent_small.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {
namespace {

template <class Circuit>
constexpr bool has_code = compiled || std::is_same_v<Circuit, PlainCircuit>;

/// What a neuron has stored of its own past.
class Past {
 public:
  __device__ Past(const ops::NeuronForward& op, const Column& column) : op_(op), column_(column) {
    for (int t = -min(op.spike_lag, +word_bits); t < 0; ++t) add(stored_spike(t));
  }

  [[nodiscard]] __device__ bool stored_spike(int t) const {
    return t >= -op_.spikes.history && op_.spikes.bit(column_.row(op_.spikes, t), column_.neuron());
  }
  __device__ void add(bool spike) { recent_ = 2 * recent_ + (spike ? 1 : 0); }

  /// That of step t, which comes next, without its own current.
  [[nodiscard]] __device__ __forceinline__ Drive<Scalar> drive(int t) const {
    const Tensor& currents = op_.current;
    const int then = t - op_.current_lag;
    const bool stored = then >= -currents.history && then < t;
    const int lag = op_.spike_lag;
    return {0, 0, stored ? currents.row<float>(column_.row(currents, then))[column_.neuron()] : 0,
            lag > word_bits ? stored_spike(t - lag) : lag > 0 && (recent_ >> (lag - 1) & 1U) != 0};
  }

 private:
  const ops::NeuronForward& op_;
  Column column_;
  Word recent_ = 0;  // Spikes, the newest in bit 0.
};

template <class Model, class Circuit>
__global__ void __launch_bounds__(Circuit::max_threads, 1)
    responses_forward(const __grid_constant__ ops::RecurrentResponsesForward op,
                      const __grid_constant__ typename Model::Constants c) {
  if constexpr (has_code<Circuit>) {
    const ops::NeuronForward& scan = op.scan;
    const Circuit circuit(scan.current, op.weights, false, op.workspace);
    const Column& column = circuit.column();
    const StoredState<typename Model::template State<Scalar>> stored(
        circuit.live() ? scan.state : nullptr, scan.current, column);
    auto state = stored.load();
    const Series series(scan.current, column);
    Past past(scan, column);
    unsigned count = 0;
    circuit.send(0, past.stored_spike(-1) ? 1 : 0);
#pragma unroll 1
    for (int t = 0; t < scan.current.steps; ++t) {
      Drive<Scalar> drive = past.drive(t);
      const float input = series.number(op.input, t);
      series.announce(op.input, t + stretch);
      drive.current = input + circuit.receive(t) + op.offset;
      const Response<Scalar> out = Model::step(c, state, drive);
      circuit.send(t + 1, out.spike ? 1 : 0);
      past.add(out.spike);
      if (!circuit.live()) continue;
      count += series.fire(scan.spikes, t, out.spike && circuit.real());
      series.write(scan.current, DType::f32, t, drive.current);
      if (scan.slope.data != nullptr)
        series.set(scan.slope, t, Model::template slope<Scalar>(c, out.voltage));
      if (scan.voltage.data != nullptr) series.write(scan.voltage, DType::f32, t, out.voltage);
    }
    stored.save(state);
    if (scan.spike_count != nullptr && lane() == 0)
      atomicAdd(reinterpret_cast<unsigned long long*>(scan.spike_count), count);
  }
}

template <class Model, class Circuit>
__global__ void __launch_bounds__(Circuit::max_threads, 1)
    responses_backward(const __grid_constant__ ops::RecurrentResponsesBackward op,
                       const __grid_constant__ typename Model::Constants c) {
  if constexpr (has_code<Circuit>) {
    const ops::NeuronBackward& scan = op.scan;
    const int steps = scan.slope.steps;
    const Circuit circuit(scan.slope, op.weights, true, op.workspace);
    const Column& column = circuit.column();
    const StoredState<typename Model::template Adjoint<Scalar>> stored(
        circuit.live() ? scan.state : nullptr, scan.slope, column);
    auto adjoint = stored.load();
    const Series series(scan.slope, column);
    const float d_rate = scan.d_rate != nullptr ? scan.d_rate[column.sample] : 0;
    float d_feedback = series.number(op.d_feedback, 0);
    float slope = series.number(scan.slope, steps - 1);
    float d_spike = series.number(scan.d_spikes, steps - 1 + scan.latency);
#pragma unroll 1
    for (int t = steps - 1; t >= 0; --t) {
      const float d_voltage = Model::d_voltage(c, adjoint, slope, d_spike + d_feedback + d_rate);
      const float d = Model::adjoint(c, adjoint, d_voltage);
      circuit.send(steps - 1 - t, d);
      slope = series.number(scan.slope, t - 1);
      d_spike = series.number(scan.d_spikes, t - 1 + scan.latency);
      series.announce(scan.slope, t - stretch);
      series.announce(scan.d_spikes, t - stretch);
      if (circuit.live()) series.set(scan.d_current, t, d);
      d_feedback = circuit.receive(steps - 1 - t);
    }
    stored.save(adjoint);
    if (circuit.live() && op.d_feedback.data != nullptr) series.set(op.d_feedback, 0, d_feedback);
  }
}

template <class Model, class Circuit>
auto kernel_for(const ops::RecurrentResponsesForward& /*op*/) {
  return responses_forward<Model, Circuit>;
}
template <class Model, class Circuit>
auto kernel_for(const ops::RecurrentResponsesBackward& /*op*/) {
  return responses_backward<Model, Circuit>;
}

/// An integer model is a cell where it is recurrent.
template <class Op>
void run_layer(const Stream& stream, const Op& op, const Tensor& like) {
  const ops::NeuronKernel& kernel = op.scan.kernel;
  ResponseModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (!Model::integer) {
      if (!by_tensor_cores(stream, like.features, op.weights.type)) {
        check(launch_plain(kernel_for<Model, PlainCircuit>(op), like, stream.handle, op, c),
              "launch a kernel");
      } else if (like.features <= max_small) {
        launch(stream, kernel_for<Model, SmallCircuit>(op), like.batch, like.pitch(), op, c);
      } else {
        launch_circuit(stream, kernel_for<Model, Circuit>(op), like, op, c);
      }
    }
  });
}

}  // namespace

void run(const Stream& stream, const ops::RecurrentResponsesForward& op) {
  run_layer(stream, op, op.scan.current);
}
void run(const Stream& stream, const ops::RecurrentResponsesBackward& op) {
  run_layer(stream, op, op.scan.slope);
}

}  // namespace snn::cuda::recurrent
