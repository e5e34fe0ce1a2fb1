// The cell models through the circuit of recurrent_small.cuh.
#include "cuda/recurrent_small.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {
namespace {

/// What a stretch reads. Nothing touches it, and so waits for it, while the one before is computed.
template <class Model>
struct Stretch {
  typename Model::template State<Scalar> state;
  float real[stretch], imag[stretch];
  Word d_output[stretch];  // A bf16 each.

  __device__ __forceinline__ Stretch(const ops::CellBackward& op, const Column& column,
                                     const Series& series, int first)
      : state(snapshot<decltype(state)>(op.cells, column, max(first, 0)).load()) {
    const auto reals = series.from<float>(op.cells.real, first);
    const auto imags = series.from<float>(op.cells.imag, first);
    const auto d_outputs = series.from<std::uint16_t>(op.d_output, first + op.latency);
#pragma unroll
    for (int j = 0; j < stretch; ++j) {
      real[j] = reals.read(j);
      imag[j] = Model::currents == 2 ? imags.read(j) : 0;
      d_output[j] = d_outputs.read(j);
    }
  }

  __device__ __forceinline__ Currents<Scalar> operator()(int j) const { return {real[j], imag[j]}; }
};

/// Takes the stretch from step `first` on, and reads the one before it into `next`. `d_feedback` is
/// that of the layer's last step.
template <bool Whole, class Model>
__device__ __forceinline__ void backward_stretch(const ops::CellBackward& op,
                                                 const SmallCircuit& circuit, const Series& series,
                                                 CellScan<Model, Scalar>& scan,
                                                 Stretch<Model>& next, int first, float d_rate,
                                                 float d_feedback) {
  const Stretch<Model> given = next;
  next = {op, circuit.column(), series, first - stretch};
  const auto later = [&](int j) { return op.d_real.steps - 1 - first - j; };
  const auto d_output = [&](int j) { return __uint_as_float(given.d_output[j] << 16U) + d_rate; };
  const auto receive = [&](int j) {
    return (Whole && j < stretch - 1) || later(j) > 0 ? circuit.receive(later(j) - 1) : d_feedback;
  };
  const auto d_real = series.from<std::uint16_t>(op.d_real, first);
  const auto d_imag = series.from<std::uint16_t>(op.d_imag, first);
  const auto put = [&](int j, const Currents<Scalar>& d) {
    circuit.send(later(j), d.real);
    *d_real.at(j) = pack_pair(DType::bf16, d.real, 0);
    if constexpr (Model::currents == 2) *d_imag.at(j) = pack_pair(DType::bf16, d.imag, 0);
  };
  scan.template backward<Whole>(
      given.state, later(0) + 1, given, [&](int j) { return d_output(j) + receive(j); }, put);
}

template <class Model>
__global__ void __launch_bounds__(SmallCircuit::max_threads, 1)
    layer_backward(const __grid_constant__ ops::RecurrentBackward op,
                   const __grid_constant__ typename Model::Constants c) {
  if constexpr (compiled) {
    using Scan = CellScan<Model, Scalar>;

    const ops::Cells& cells = op.scan.cells;
    const int steps = cells.real.steps;
    const SmallCircuit circuit(cells.real, op.weights, true, op.workspace);
    const Column& column = circuit.column();
    const StoredState<typename Scan::Adjoint> stored(op.scan.state, cells.real, column);
    Scan scan{c, params_of<Model>(cells, c, column.neuron()), stored.load()};
    const bool carries = op.d_feedback.data != nullptr;
    float d_feedback = carries ? op.d_feedback.real(column.sample, column.neuron()) : 0;
    const float d_rate = op.scan.d_rate != nullptr ? op.scan.d_rate[column.sample] : 0;

    const Series series(cells.real, column);
    int first = (steps - 1) / stretch * stretch;
    Stretch<Model> next(op.scan, column, series, first);
    if (first + stretch > steps) {
      backward_stretch<false>(op.scan, circuit, series, scan, next, first, d_rate, d_feedback);
      first -= stretch;
    }
#pragma unroll 1
    for (; first >= 0; first -= stretch)
      backward_stretch<true>(op.scan, circuit, series, scan, next, first, d_rate, d_feedback);
    if (carries) d_feedback = circuit.receive(steps - 1);
    if (carries) op.d_feedback.set(column.sample, column.neuron(), d_feedback);
    stored.save(scan.adjoint);
    add_neuron_parameters<Model>(op.scan, column, scan.d_neuron_parameters);
  }
}

}  // namespace

void forward_small(const Stream& stream, const ops::RecurrentForward& op) {
  const ops::Cells& cells = op.scan.cells;
  CellModels::dispatch(cells.kernel.model, &cells.kernel.constants,
                       [&]<class Model>(Model, auto c) {
                         if constexpr (Model::recurs)
                           launch(stream, layer_forward<Model, SmallCircuit>, cells.real.batch,
                                  cells.real.pitch(), op, c);
                       });
}

void backward_small(const Stream& stream, const ops::RecurrentBackward& op) {
  const ops::Cells& cells = op.scan.cells;
  CellModels::dispatch(
      cells.kernel.model, &cells.kernel.constants, [&]<class Model>(Model, auto c) {
        if constexpr (Model::recurs)
          launch(stream, layer_backward<Model>, cells.real.batch, cells.real.pitch(), op, c);
      });
}

}  // namespace snn::cuda::recurrent
