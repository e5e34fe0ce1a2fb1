// The kernels that take a recurrent layer of cells through a circuit of tensor cores; see
// recurrent_steps.cuh.
#pragma once

#include "cuda/kernels.cuh"
#include "cuda/needs_bf16.cuh"
#include "cuda/recurrent_steps.cuh"

namespace snn::cuda::recurrent {

template <class Model, class Circuit>
__global__ void __launch_bounds__(Circuit::max_threads, 1)
    layer_forward(const __grid_constant__ ops::RecurrentForward op,
                  const __grid_constant__ typename Model::Constants c) {
  if constexpr (compiled) run_steps<Model, Circuit>(op, c);
}

/// What a stretch reads. Nothing touches it, and so waits for it, while the one before is computed.
template <class Model>
struct Stretch {
  typename Model::template State<Scalar> state;
  float real[stretch], imag[stretch];
  Word d_output[stretch];  // A bf16 each.

  __device__ __forceinline__ Stretch(const ops::CellBackward& op, const Column& column,
                                     const Series& series, int first)
      : state(snapshot<decltype(state)>(op.cells, column, max(first, 0)).load()) {
#pragma unroll
    for (int j = 0; j < stretch; ++j) {
      real[j] = series.read<float>(op.cells.real, first + j);
      imag[j] = Model::currents == 2 ? series.read<float>(op.cells.imag, first + j) : 0;
      d_output[j] = series.read<std::uint16_t>(op.d_output, first + j + op.latency);
    }
  }
};

/// `d_feedback` is that of the last step. What the first step sends is left for the caller to
/// receive.
template <bool Whole, class Model, class Circuit>
__device__ __forceinline__ void backward_stretch(const ops::CellBackward& op,
                                                 const Circuit& circuit, const Series& series,
                                                 CellScan<Model, Scalar>& scan,
                                                 const Stretch<Model> given, int first,
                                                 float d_rate, float& d_feedback) {
  const int steps = op.d_real.steps;
  scan.template backward<Whole>(
      given.state, steps - first,
      [&](int j) { return Currents<Scalar>{given.real[j], given.imag[j]}; },
      [&](int j) { return __uint_as_float(given.d_output[j] << 16U) + d_rate + d_feedback; },
      [&](int j, const Currents<Scalar>& d) {
        circuit.send(steps - 1 - first - j, d.real);
        if (circuit.live()) {
          series.write(op.d_real, DType::bf16, first + j, d.real);
          if constexpr (Model::currents == 2)
            series.write(op.d_imag, DType::bf16, first + j, d.imag);
        }
        if (j > 0) d_feedback = circuit.receive(steps - 1 - first - j);
      });
}

template <class Model, class Circuit>
__global__ void __launch_bounds__(Circuit::max_threads, 1)
    layer_backward(const __grid_constant__ ops::RecurrentBackward op,
                   const __grid_constant__ typename Model::Constants c) {
  if constexpr (compiled) {
    using Scan = CellScan<Model, Scalar>;

    const ops::Cells& cells = op.scan.cells;
    const int steps = cells.real.steps;
    const Circuit circuit(cells.real, op.weights, true, op.workspace);
    const Column& column = circuit.column();
    const StoredState<typename Scan::Adjoint> stored(circuit.live() ? op.scan.state : nullptr,
                                                     cells.real, column);
    Scan scan{c, params_of<Model>(cells, c, column.neuron()), stored.load()};
    const bool carries = op.d_feedback.data != nullptr;
    float d_feedback =
        carries && circuit.live() ? op.d_feedback.real(column.sample, column.neuron()) : 0;
    const float d_rate = op.scan.d_rate != nullptr ? op.scan.d_rate[column.sample] : 0;

    const Series series(cells.real, column);
    int first = (steps - 1) / stretch * stretch;
    for (Stretch<Model> next(op.scan, column, series, first); first >= 0; first -= stretch) {
      const Stretch<Model> now = next;
      next = {op.scan, column, series, first - stretch};
      if (first + stretch < steps) d_feedback = circuit.receive(steps - 1 - first - stretch);
      if (first + stretch <= steps) {
        backward_stretch<true>(op.scan, circuit, series, scan, now, first, d_rate, d_feedback);
      } else {
        backward_stretch<false>(op.scan, circuit, series, scan, now, first, d_rate, d_feedback);
      }
    }
    if (carries) d_feedback = circuit.receive(steps - 1);
    if (!circuit.live()) return;
    if (carries) op.d_feedback.set(column.sample, column.neuron(), d_feedback);
    stored.save(scan.adjoint);
    add_neuron_parameters<Model>(op.scan, column, scan.d_neuron_parameters);
  }
}

}  // namespace snn::cuda::recurrent
