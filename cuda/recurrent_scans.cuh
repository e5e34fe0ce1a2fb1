// The kernels that take a recurrent layer of cells through all its steps, a neuron of one sample in
// each thread. A Circuit connects the threads, and provides
//   max_threads, ahead        of a block; and the steps by which loads run ahead going forward
//   column(), live(), real()  the thread's place; whether it may write; whether it has a neuron
//   send(step, value)         posts this neuron's number
//   receive(step)             this neuron's row of the weights times what all neurons sent
#pragma once

#include "cuda/cell_tile.cuh"
#include "cuda/kernels.cuh"
#include "cuda/needs_bf16.cuh"
#include "cuda/recurrent_series.cuh"

namespace snn::cuda::recurrent {

/// The currents of some steps, which are loaded while the steps before them are computed.
template <class Model, int Steps>
struct CurrentsAhead {
  Currents<Scalar> of[Steps];

  __device__ __forceinline__ CurrentsAhead(const ops::Cells& cells, const Series& series,
                                           int first) {
#pragma unroll
    for (int j = 0; j < Steps; ++j) {
      of[j] = {series.read<float>(cells.real, first + j),
               Model::currents == 2 ? series.read<float>(cells.imag, first + j) : 0};
    }
  }
};

/// Writes what a step leaves behind, and returns the warp's number of spikes.
template <class Circuit>
__device__ __forceinline__ int record(const ops::CellForward& op, const Circuit& circuit,
                                      const Series& series, int t, float current,
                                      const Firing<Scalar>& step) {
  const Word word = __ballot_sync(all_lanes, static_cast<int>(step.spike && circuit.real()));
  if (lane() == 0) static_cast<Word*>(op.spikes.data)[series.at(t) / word_bits] = word;
  series.write(op.cells.real, DType::f32, t, current);
  if (op.voltage.data != nullptr) series.write(op.voltage, DType::f32, t, step.voltage);
  return __popc(word);
}

template <class Model, class Circuit>
__device__ __forceinline__ void run_steps(const ops::RecurrentForward& op,
                                          const typename Model::Constants& c) {
  using State = typename Model::template State<Scalar>;
  using Ahead = CurrentsAhead<Model, Circuit::ahead>;
  const ops::Cells& cells = op.scan.cells;
  const Tensor& spikes = op.scan.spikes;
  const Circuit circuit(cells.real, op.weights, false, op.workspace);
  const Column& column = circuit.column();
  const auto params = params_of<Model>(cells, c, column.neuron());
  const StoredState<State> stored(circuit.live() ? op.scan.state : nullptr, cells.real, column);
  State state = stored.load();
  unsigned count = 0;
  const Series series(cells.real, column);
  Ahead next(cells, series, 0);
  circuit.send(0, spikes.bit(column.row(spikes, -1), column.neuron()) ? 1 : 0);
  const auto advance = [&](int t, Currents<Scalar> currents) {
    currents.real = currents.real + op.offset + circuit.receive(t);
    const auto step = Model::step(c, params, state, currents);
    circuit.send(t + 1, step.spike ? 1 : 0);
    if (circuit.live()) count += record(op.scan, circuit, series, t, currents.real, step);
  };

#pragma unroll 1
  for (int first = 0; first < spikes.steps; first += Circuit::ahead) {
    __builtin_assume(first % Circuit::ahead == 0);
    if (first % stretch == 0 && circuit.live()) snapshot<State>(cells, column, first).save(state);
    const Ahead now = next;
    next = {cells, series, first + Circuit::ahead};
#pragma unroll
    for (int j = 0; j < Circuit::ahead; ++j) {
      if (first + j >= spikes.steps) break;
      advance(first + j, now.of[j]);
    }
  }
  stored.save(state);
  if (op.scan.spike_count != nullptr && lane() == 0)
    atomicAdd(reinterpret_cast<unsigned long long*>(op.scan.spike_count), count);
}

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
