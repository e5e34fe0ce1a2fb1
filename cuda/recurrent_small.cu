// A recurrent layer of few neurons, whose steps are bound by latency. A block has one sample, and a
// thread has one neuron, with its weights in registers. A step then needs only one barrier.
#include "cuda/cell_tile.cuh"
#include "cuda/kernels.cuh"
#include "cuda/recurrent_series.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {
namespace {

__device__ __forceinline__ int own_neuron() { return static_cast<int>(threadIdx.x); }

/// The weights to this thread's neuron or, transposed, from it.
class OwnWeights {
 public:
  __device__ __forceinline__ OwnWeights(const ops::Weights& weights, int neurons, bool transposed)
      : real_(own_neuron() < neurons) {
    const int pitch = ops::Weights::pitch(DType::bf16, neurons);
    const auto* own =
        static_cast<const std::uint16_t*>(weights.data) + threadIdx.x * (transposed ? pitch : 1);
#pragma unroll
    for (int k = 0; k < max_small; ++k) {
      const unsigned bits = real_ && k < neurons ? own[k * (transposed ? 1 : pitch)] : 0;
      weights_[k] = __uint_as_float(bits << 16U);
    }
  }

  /// Whether the thread has a neuron, and not the padding of a word.
  [[nodiscard]] __device__ bool real() const { return real_; }

  /// The whole block calls it at each step. Returns the weighted sum of every neuron's `value`.
  [[nodiscard]] __device__ __forceinline__ float multiply(int step, float value) const {
    // Nobody is two steps ahead of a reader, so two buffers are enough.
    __shared__ __align__(16) float sent[2][max_small];
    float* now = sent[step & 1];
    now[threadIdx.x] = real_ ? value : 0;
    __syncthreads();
    const auto threads = static_cast<int>(blockDim.x);
    float4 sums{};
#pragma unroll
    for (int first = 0; first < max_small; first += word_bits) {
      if (first >= threads) break;
#pragma unroll
      for (int k = first; k < first + word_bits; k += 4) {
        const float4 x = *reinterpret_cast<const float4*>(now + k);
        sums = {fmaf(weights_[k], x.x, sums.x), fmaf(weights_[k + 1], x.y, sums.y),
                fmaf(weights_[k + 2], x.z, sums.z), fmaf(weights_[k + 3], x.w, sums.w)};
      }
    }
    return (sums.x + sums.y) + (sums.z + sums.w);
  }

 private:
  float weights_[max_small];
  bool real_;
};

/// One stretch of this thread's neuron in a tensor. It is loaded while the stretch before it is
/// computed, and then moves to shared memory, which a loop can index. `Use` keeps tensors apart.
template <class T, int Use>
class Ahead {
 public:
  __device__ __forceinline__ void load(const Series& series, const Tensor& t, int first) {
#pragma unroll
    for (int j = 0; j < stretch; ++j) loaded_[j] = series.read<T>(t, first + j);
  }
  /// Makes the loaded stretch the present one, and starts to load the one at `next`.
  __device__ __forceinline__ void advance(const Series& series, const Tensor& t, int next) {
#pragma unroll
    for (int j = 0; j < stretch; ++j) present(j) = loaded_[j];
    load(series, t, next);
  }
  [[nodiscard]] __device__ __forceinline__ float operator[](int j) const {
    return __uint_as_float(present(j) << (32 - 8 * sizeof(T)));
  }

 private:
  __device__ static Word& present(int j) {
    __shared__ Word memory[stretch][max_small];
    return memory[j][threadIdx.x];
  }

  Word loaded_[stretch];
};

template <class Model>
class CurrentsAhead {
 public:
  __device__ __forceinline__ CurrentsAhead(const Series& series, const ops::Cells& cells,
                                           int first) {
    real_.load(series, cells.real, first);
    if constexpr (Model::currents == 2) imag_.load(series, cells.imag, first);
  }
  __device__ __forceinline__ void advance(const Series& series, const ops::Cells& cells, int next) {
    real_.advance(series, cells.real, next);
    if constexpr (Model::currents == 2) imag_.advance(series, cells.imag, next);
  }
  [[nodiscard]] __device__ __forceinline__ Currents<Scalar> operator[](int j) const {
    if constexpr (Model::currents == 2) return {real_[j], imag_[j]};
    return {real_[j]};
  }

 private:
  Ahead<Word, 0> real_;
  Ahead<Word, 1> imag_;
};

__device__ Column own_column() { return {static_cast<int>(blockIdx.x), own_neuron() / word_bits}; }

template <class Model>
__global__ void __launch_bounds__(max_small, 1)
    small_forward(const __grid_constant__ ops::RecurrentForward op,
                  const __grid_constant__ typename Model::Constants c) {
  using State = typename Model::template State<Scalar>;
  const ops::Cells& cells = op.scan.cells;
  const Tensor& spikes = op.scan.spikes;
  const Column column = own_column();
  const Series series(cells.real, column);
  CurrentsAhead<Model> given(series, cells, 0);
  const OwnWeights weights(op.weights, spikes.features, false);
  const auto params = params_of<Model>(cells, c, column.neuron());
  const StoredState<State> stored(op.scan.state, cells.real, column);
  State state = stored.load();
  bool spike = spikes.bit(column.row(spikes, -1), column.neuron());
  unsigned count = 0;

#pragma unroll 1
  for (int t = 0; t < spikes.steps; ++t) {
    if (t % stretch == 0) {
      snapshot<State>(cells, column, t).save(state);
      given.advance(series, cells, t + stretch);
    }
    Currents<Scalar> currents = given[t % stretch];
    currents.real = currents.real + op.offset + weights.multiply(t, spike ? 1 : 0);
    const auto step = Model::step(c, params, state, currents);
    spike = step.spike && weights.real();
    const Word word = __ballot_sync(all_lanes, static_cast<int>(spike));
    count += __popc(word);
    if (lane() == 0) static_cast<Word*>(spikes.data)[series.at(t) / word_bits] = word;
    series.write(cells.real, DType::f32, t, currents.real);
    if (op.scan.voltage.data != nullptr) series.write(op.scan.voltage, DType::f32, t, step.voltage);
  }
  stored.save(state);
  if (op.scan.spike_count != nullptr && lane() == 0)
    atomicAdd(reinterpret_cast<unsigned long long*>(op.scan.spike_count), count);
}

template <class Model>
__global__ void __launch_bounds__(max_small, 1)
    small_backward(const __grid_constant__ ops::RecurrentBackward op,
                   const __grid_constant__ typename Model::Constants c) {
  using Scan = CellScan<Model, Scalar>;
  using State = typename Scan::State;
  const ops::Cells& cells = op.scan.cells;
  const int steps = cells.real.steps;
  const Column column = own_column();
  const Series series(cells.real, column);
  int first = (steps - 1) / stretch * stretch;
  CurrentsAhead<Model> given(series, cells, first);
  Ahead<std::uint16_t, 2> d_output;
  d_output.load(series, op.scan.d_output, first + op.scan.latency);
  State next = snapshot<State>(cells, column, first).load();

  const OwnWeights weights(op.weights, cells.real.features, true);
  const StoredState<typename Scan::Adjoint> stored(op.scan.state, cells.real, column);
  Scan scan{c, params_of<Model>(cells, c, column.neuron()), stored.load()};
  const bool carries = op.d_feedback.data != nullptr;
  float d_feedback = carries ? op.d_feedback.real(column.sample, column.neuron()) : 0;
  const float d_rate = op.scan.d_rate != nullptr ? op.scan.d_rate[column.sample] : 0;

#pragma unroll 1
  for (; first >= 0; first -= stretch) {
    const State state = next;
    next = snapshot<State>(cells, column, max(first - stretch, 0)).load();
    given.advance(series, cells, first - stretch);
    d_output.advance(series, op.scan.d_output, first - stretch + op.scan.latency);
    scan.template backward<false>(
        state, min(steps - first, +stretch), [&](int j) { return given[j]; },
        [&](int j) { return d_output[j] + d_rate + d_feedback; },
        [&](int j, const Currents<Scalar>& d) {
          const auto at = static_cast<Index>(series.at(first + j));
          store_bf16(op.scan.d_real.data, at, d.real);
          if constexpr (Model::currents == 2) store_bf16(op.scan.d_imag.data, at, d.imag);
          d_feedback = weights.multiply(first + j, d.real);
        });
  }
  if (carries) op.d_feedback.set(column.sample, column.neuron(), d_feedback);
  stored.save(scan.adjoint);
  add_neuron_parameters<Model>(op.scan, column, scan.d_neuron_parameters);
}

}  // namespace

void forward_small(const Stream& stream, const ops::RecurrentForward& op) {
  const ops::Cells& cells = op.scan.cells;
  CellModels::dispatch(
      cells.kernel.model, &cells.kernel.constants, [&]<class Model>(Model, auto c) {
        if constexpr (Model::recurs)
          launch(stream, small_forward<Model>, cells.real.batch, cells.real.pitch(), op, c);
      });
}

void backward_small(const Stream& stream, const ops::RecurrentBackward& op) {
  const ops::Cells& cells = op.scan.cells;
  CellModels::dispatch(
      cells.kernel.model, &cells.kernel.constants, [&]<class Model>(Model, auto c) {
        if constexpr (Model::recurs)
          launch(stream, small_backward<Model>, cells.real.batch, cells.real.pitch(), op, c);
      });
}

}  // namespace snn::cuda::recurrent
