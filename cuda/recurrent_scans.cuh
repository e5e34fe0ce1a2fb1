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

  /// Starts to bring one into the cache. Reading it from memory would hold up the loads that come
  /// after it, and so the exchange.
  __device__ __forceinline__ static void announce(const ops::CellBackward& op, const Series& series,
                                                  int first) {
    const int step = first + lane() % stretch;
    series.announce(op.cells.real, step);
    if constexpr (Model::currents == 2) series.announce(op.cells.imag, step);
    series.announce(op.d_output, step + op.latency);
    constexpr int words = sizeof(state) / sizeof(float);
    if (first >= 0)
      prefetch(op.cells.snapshots + series.at(first / stretch * words + lane() % words));
  }

  __device__ __forceinline__ Currents<Scalar> operator()(int j) const { return {real[j], imag[j]}; }
};

/// A step back is linear in the feedback that it receives. So it is taken before that has come,
/// once without any and once with a feedback of 1 alone, and only has to be added up afterwards.
template <class Model>
class EarlyStep {
 public:
  using Scan = CellScan<Model, Scalar>;

  __device__ __forceinline__ EarlyStep(Scan& scan, const typename Scan::Step& step, float d_output)
      : scan_(scan) {
    d_ =
        Model::adjoint(scan.c, scan.params, step, d_output, scan.adjoint, scan.d_neuron_parameters);
    typename Scan::Adjoint adjoint{};
    unit_d_ = Model::adjoint(scan.c, scan.params, step, 1.0F, adjoint, unit_parameters_);
    memcpy(unit_adjoint_, &adjoint, sizeof(adjoint));
    pin(d_.real);
    pin(unit_d_.real);
    each_sum([](float& sum, float& unit) {
      pin(sum);
      pin(unit);
    });
  }

  /// Returns the gradient of the currents.
  __device__ __forceinline__ Currents<Scalar> finish(float d_feedback) {
    each_sum([&](float& sum, float unit) { sum = fmaf(unit, d_feedback, sum); });
    return {fmaf(unit_d_.real, d_feedback, d_.real), d_.imag};
  }

 private:
  static constexpr int adjoint_words = sizeof(typename Scan::Adjoint) / sizeof(float);

  /// The compiler would rather work it out when it is needed.
  __device__ __forceinline__ static void pin(float& x) { asm volatile("" : "+f"(x)); }

  template <class Visit>
  __device__ __forceinline__ void each_sum(const Visit& visit) {
    if constexpr (adjoint_words > 0) {
      float words[adjoint_words];
      memcpy(words, &scan_.adjoint, sizeof(words));
#pragma unroll
      for (int k = 0; k < adjoint_words; ++k) visit(words[k], unit_adjoint_[k]);
      memcpy(&scan_.adjoint, words, sizeof(words));
    }
#pragma unroll
    for (int k = 0; k < Model::neuron_parameters; ++k)
      visit(scan_.d_neuron_parameters[k], unit_parameters_[k]);
    if constexpr (Model::currents == 2) visit(d_.imag, unit_d_.imag);
  }

  Scan& scan_;
  Currents<Scalar> d_, unit_d_;
  float unit_adjoint_[max(adjoint_words, 1)];
  float unit_parameters_[max(+Model::neuron_parameters, 1)]{};
};

/// Recomputes a whole stretch, and then calls visit(j, step), latest first.
template <int J = 0, class Model, class Visit>
__device__ __forceinline__ void retrace(const CellScan<Model, Scalar>& scan,
                                        typename Model::template State<Scalar> state,
                                        const Stretch<Model>& given, const Visit& visit) {
  if constexpr (J < stretch) {
    const auto step = Model::step(scan.c, scan.params, state, given(J));
    retrace<J + 1>(scan, state, given, visit);
    visit(J, step);
  }
}

/// Takes the stretch from step `first` on, and reads the one before it into `next`. `d_feedback` is
/// that of the layer's last step.
template <bool Whole, class Model, class Circuit>
__device__ __forceinline__ void backward_stretch(const ops::CellBackward& op,
                                                 const Circuit& circuit, const Series& series,
                                                 CellScan<Model, Scalar>& scan,
                                                 Stretch<Model>& next, int first, float d_rate,
                                                 float d_feedback) {
  const Stretch<Model> given = next;
  const auto read_next = [&] { next = {op, circuit.column(), series, first - stretch}; };
  const auto later = [&](int j) { return op.d_real.steps - 1 - first - j; };
  const auto d_output = [&](int j) { return __uint_as_float(given.d_output[j] << 16U) + d_rate; };
  const auto receive = [&](int j) {
    return (Whole && j < stretch - 1) || later(j) > 0 ? circuit.receive(later(j) - 1) : d_feedback;
  };
  const auto d_real = series.from<std::uint16_t>(op.d_real, first);
  const auto d_imag = series.from<std::uint16_t>(op.d_imag, first);
  const auto put = [&](int j, const Currents<Scalar>& d) {
    circuit.send(later(j), d.real);
    if (!circuit.live()) return;
    *d_real.at(j) = pack_pair(DType::bf16, d.real, 0);
    if constexpr (Model::currents == 2) *d_imag.at(j) = pack_pair(DType::bf16, d.imag, 0);
  };
  if constexpr (Whole && Circuit::waits) {
    retrace(scan, given.state, given, [&](int j, const auto& step) {
      if (j == 5) Stretch<Model>::announce(op, series, first - stretch);
      if (j == 1) read_next();  // By now most of the registers are free.
      EarlyStep<Model> early(scan, step, d_output(j));
      put(j, early.finish(receive(j)));
    });
  } else {
    read_next();
    scan.template backward<Whole>(
        given.state, later(0) + 1, given, [&](int j) { return d_output(j) + receive(j); }, put);
  }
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
    Stretch<Model> next(op.scan, column, series, first);
    if (first + stretch > steps) {
      backward_stretch<false>(op.scan, circuit, series, scan, next, first, d_rate, d_feedback);
      first -= stretch;
    }
#pragma unroll 1
    for (; first >= 0; first -= stretch)
      backward_stretch<true>(op.scan, circuit, series, scan, next, first, d_rate, d_feedback);
    if (carries) d_feedback = circuit.receive(steps - 1);
    if (!circuit.live()) return;
    if (carries) op.d_feedback.set(column.sample, column.neuron(), d_feedback);
    stored.save(scan.adjoint);
    add_neuron_parameters<Model>(op.scan, column, scan.d_neuron_parameters);
  }
}

}  // namespace snn::cuda::recurrent
