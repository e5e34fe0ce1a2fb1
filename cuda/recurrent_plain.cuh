// The circuit of a recurrent layer without tensor cores, and the scans of cell models through it;
// see recurrent_steps.cuh. It serves fp32, layers whose weights do not fit on the chip, and users'
// models, so nothing here may depend on a compute capability.
//
// Its blocks are those of recurrent.cuh. They exchange whole floats, and read their weights through
// the caches.
#pragma once

#include "cuda/recurrent_steps.cuh"

namespace snn::cuda::recurrent {

class PlainCircuit {
 public:
  static constexpr int max_threads = threads;
  static constexpr int ahead = 1;

  SNN_INLINE static int members(int neurons) { return ceil_div(neurons, +block_neurons); }
  SNN_INLINE static int shared_bytes(int neurons) {
    return 4 * (warps + members(neurons)) * threads;
  }
  static std::size_t workspace_bytes(const Tensor& like) {
    return ticket_bytes +
           sizeof(uint2) * 2 * ceil_div(like.batch, +samples) * members(like.features) * threads;
  }

  __device__ PlainCircuit(const Tensor& like, const ops::Weights& weights, bool transposed,
                          void* workspace)
      : weights_(weights),
        transposed_(transposed),
        neurons_(like.features),
        seat_(like, workspace),
        count_(members(neurons_) * threads),
        exchange_buffer_(reinterpret_cast<uint2*>(static_cast<char*>(workspace) + ticket_bytes) +
                         Index{2} * seat_.group * count_) {}

  [[nodiscard]] __device__ bool live() const { return seat_.live; }
  [[nodiscard]] __device__ bool real() const { return live() && column().neuron() < neurons_; }
  [[nodiscard]] __device__ const Column& column() const { return seat_.column; }

  /// Each number travels with its step, so that a reader needs no fence.
  __device__ __forceinline__ void send(unsigned step, float value) const {
    const int place =
        seat_.member * threads + own() % block_neurons * samples + own() / block_neurons;
    asm volatile("st.volatile.global.v2.u32 [%0], {%1, %2};" ::"l"(posted(step) + place),
                 "r"(__float_as_uint(real() ? value : 0)), "r"(step + 1)
                 : "memory");
  }

  [[nodiscard]] __device__ __forceinline__ float receive(unsigned step) const {
    collect(step);
    __syncthreads();
    transposed_ ? multiply_rows() : multiply_columns();
    __syncthreads();
    float total = 0;
    for (int part = 0; part < (transposed_ ? 1 : warps); ++part)
      total += partials()[part * threads + own()];
    return total;
  }

 private:
  static constexpr int warps = threads / 32;

  __device__ static int own() { return static_cast<int>(threadIdx.x); }
  /// [part, sample, neuron of the block]
  __device__ static float* partials() {
    extern __shared__ uint4 partial_sums[];
    return reinterpret_cast<float*>(partial_sums);
  }
  /// [neuron, sample], as is what has been posted.
  __device__ static float* heard() { return partials() + warps * threads; }
  [[nodiscard]] __device__ uint2* posted(unsigned step) const {
    return exchange_buffer_ + step % 2 * count_;
  }

  __device__ __forceinline__ void collect(unsigned step) const {
    constexpr int in_flight = 4;
    const auto* pairs = reinterpret_cast<const uint4*>(posted(step));
    for (int first = own(); first < count_ / 2; first += in_flight * threads) {
      const auto place = [&](int k) {
        return first + k * threads < count_ / 2 ? first + k * threads : first;
      };
      uint4 m[in_flight];
      for (bool whole = false; !whole;) {
        whole = true;
#pragma unroll
        for (int k = 0; k < in_flight; ++k) {
          asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                       : "=r"(m[k].x), "=r"(m[k].y), "=r"(m[k].z), "=r"(m[k].w)
                       : "l"(pairs + place(k))
                       : "memory");
        }
#pragma unroll
        for (const uint4& pair : m) whole = whole && pair.y == step + 1 && pair.w == step + 1;
      }
#pragma unroll
      for (int k = 0; k < in_flight; ++k)
        reinterpret_cast<uint2*>(heard())[place(k)] = {m[k].x, m[k].z};
    }
  }

  /// Neurons past the last take its weights, and their results are never used.
  [[nodiscard]] __device__ __forceinline__ float weight(int from, int to) const {
    const int at = min(from, neurons_ - 1) * ops::Weights::pitch(weights_.type, neurons_) +
                   min(to, neurons_ - 1);
    if (weights_.type == DType::f32) return __ldg(static_cast<const float*>(weights_.data) + at);
    const unsigned half = __ldg(static_cast<const std::uint16_t*>(weights_.data) + at);
    return __uint_as_float(half << 16U);
  }

  /// Adds what neuron k sent, times weight_of(i), to the sums [i, sample].
  template <int Count, class WeightOf>
  __device__ __forceinline__ static void add_term(float (&sums)[Count], int k,
                                                  const WeightOf& weight_of) {
    const Eight x = reinterpret_cast<const Packed<DType::f32>*>(heard())[k].unpack();
#pragma unroll
    for (int i = 0; i < Count / samples; ++i) {
      const float w = weight_of(i);
#pragma unroll
      for (int s = 0; s < samples; ++s)
        sums[i * samples + s] = fmaf(w, x.v[s], sums[i * samples + s]);
    }
  }

  /// A lane has two neurons, and the warps share out the terms.
  __device__ __forceinline__ void multiply_columns() const {
    const int neuron = seat_.member * block_neurons + lane();
    float sums[2 * samples]{};
#pragma unroll 4
    for (int k = own() / 32; k < neurons_; k += warps)
      add_term(sums, k, [&](int i) { return weight(k, neuron + 32 * i); });
#pragma unroll
    for (int i = 0; i < 2 * samples; ++i)
      partials()[own() / 32 * threads + i % samples * block_neurons + i / samples * 32 + lane()] =
          sums[i];
  }

  /// A warp has four neurons, and its lanes share out the terms. They then add up their sums, and
  /// at each turn keep half of them.
  __device__ __forceinline__ void multiply_rows() const {
    const int first = own() / 32 * 4;
    float sums[4 * samples]{};
#pragma unroll 2
    for (int k = lane(); k < neurons_; k += 32)
      add_term(sums, k, [&](int i) { return weight(seat_.member * block_neurons + first + i, k); });
#pragma unroll
    for (int half = 16; half > 0; half /= 2) {
      const bool upper = (lane() & half) != 0;
#pragma unroll
      for (int i = 0; i < half; ++i) {
        sums[i] = (upper ? sums[i + half] : sums[i]) +
                  __shfl_xor_sync(all_lanes, upper ? sums[i] : sums[i + half], half);
      }
    }
    partials()[lane() % samples * block_neurons + first + lane() / samples] = sums[0];
  }

  const ops::Weights& weights_;
  bool transposed_;
  int neurons_;
  Seat seat_;
  int count_;  // Of the numbers that a group posts in a step.
  uint2* exchange_buffer_;
};

template <class Model>
__global__ void __launch_bounds__(threads, 1)
    plain_forward(const SNN_GRID_CONSTANT ops::RecurrentForward op,
                  const SNN_GRID_CONSTANT typename Model::Constants c) {
  run_steps<Model, PlainCircuit>(op, c);
}

template <class Model>
__global__ void __launch_bounds__(threads, 1)
    plain_backward(const SNN_GRID_CONSTANT ops::RecurrentBackward op,
                   const SNN_GRID_CONSTANT typename Model::Constants c) {
  using Scan = CellScan<Model, Scalar>;
  const ops::CellBackward& own = op.scan;
  const int steps = own.cells.real.steps;
  const PlainCircuit circuit(own.cells.real, op.weights, true, op.workspace);
  const Column& column = circuit.column();
  const StoredState<typename Scan::Adjoint> stored(circuit.live() ? own.state : nullptr,
                                                   own.cells.real, column);
  Scan scan{c, params_of<Model>(own.cells, c, column.neuron()), stored.load()};
  const Series series(own.cells.real, column);
  const float d_rate = own.d_rate != nullptr ? own.d_rate[column.sample] : 0;
  float d_feedback = series.number(op.d_feedback, 0);
#pragma unroll 1
  for (int first = (steps - 1) / stretch * stretch; first >= 0; first -= stretch) {
    const CurrentsAhead<Model, stretch> given(own.cells, series, first, circuit.real());
    const int length = min(+stretch, steps - first);
    float d_output = series.number(own.d_output, first + length - 1 + own.latency);
    scan.template backward<false>(
        snapshot<typename Scan::State>(own.cells, column, first).load(), length,
        [&](int j) { return given.of[j]; }, [&](int) { return d_output + d_rate + d_feedback; },
        [&](int j, const Currents<Scalar>& d) {
          circuit.send(steps - 1 - first - j, d.real);
          d_output = series.number(own.d_output, first + j - 1 + own.latency);
          if (circuit.live()) series.set(own.d_real, first + j, d.real);
          if (circuit.live() && Model::currents == 2) series.set(own.d_imag, first + j, d.imag);
          d_feedback = circuit.receive(steps - 1 - first - j);
        });
  }
  if (!circuit.live()) return;
  if (op.d_feedback.data != nullptr) series.set(op.d_feedback, 0, d_feedback);
  stored.save(scan.adjoint);
  add_neuron_parameters<Model>(own, column, scan.d_neuron_parameters);
}

template <class Op, class Constants>
cudaError_t launch_plain(void (*kernel)(Op, Constants), const Tensor& like, cudaStream_t stream,
                         const Op& op, const Constants& c) {
  cudaMemsetAsync(op.workspace, 0, PlainCircuit::workspace_bytes(like), stream);
  return launch_groups(kernel, like, threads, PlainCircuit::shared_bytes(like.features), stream, op,
                       c);
}

template <class Model>
cudaError_t scan_layer(cudaStream_t stream, const ops::RecurrentForward& op,
                       const typename Model::Constants& c) {
  return launch_plain(plain_forward<Model>, op.scan.cells.real, stream, op, c);
}

template <class Model>
cudaError_t scan_layer(cudaStream_t stream, const ops::RecurrentBackward& op,
                       const typename Model::Constants& c) {
  return launch_plain(plain_backward<Model>, op.scan.cells.real, stream, op, c);
}

}  // namespace snn::cuda::recurrent
