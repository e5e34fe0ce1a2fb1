// What the kernels share that take a recurrent layer through all its steps, a neuron of one sample
// in each thread. A Circuit connects the threads, and provides
//   max_threads, ahead        of a block; and the steps by which loads run ahead going forward
//   column(), live(), real()  the thread's place; whether it may write; whether it has a neuron
//   send(step, value)         posts this neuron's number
//   receive(step)             this neuron's row of the weights times what all neurons sent
#pragma once

#include "cuda/cell_tile.cuh"
#include "cuda/recurrent_series.cuh"

namespace snn::cuda::recurrent {

/// Where a sample needs several blocks, each has 64 neurons of 8 samples. The blocks of the same
/// samples are the members of a group.
inline constexpr int samples = 8;
inline constexpr int block_neurons = 64;
inline constexpr int threads = samples * block_neurons;
inline constexpr int ticket_bytes = 256;  ///< At the start of the workspace.

/// Blocks take their places in the order in which they start. So the earliest group is always
/// wholly running, and cannot wait for a block that has no room to run.
struct Ticket {
  int group, member;

  /// The whole block calls it. The last ticket of a launch puts the counter back to 0.
  __device__ Ticket(const Tensor& like, void* workspace) {
    __shared__ int ticket;
    if (threadIdx.x == 0)
      ticket = static_cast<int>(atomicInc(static_cast<unsigned*>(workspace), gridDim.x - 1));
    __syncthreads();
    const int members = ceil_div(like.features, +block_neurons);
    group = ticket / members;
    member = ticket % members;
  }
};

/// The place of a thread that has one neuron.
struct Seat : Ticket {
  /// Warps beyond the batch or the layer repeat another's work, and must write nothing.
  bool live;
  Column column;

  __device__ Seat(const Tensor& like, void* workspace)
      : Ticket(like, workspace),
        live(sample() < like.batch && word() < like.words()),
        column(min(sample(), like.batch - 1), min(word(), like.words() - 1)) {}

  [[nodiscard]] __device__ int sample() const {
    return group * samples + static_cast<int>(threadIdx.x / block_neurons);
  }
  [[nodiscard]] __device__ int word() const {
    return 2 * member + static_cast<int>(threadIdx.x / 32 % 2);
  }
};

template <class Op, class Constants>
cudaError_t launch_groups(void (*kernel)(Op, Constants), const Tensor& like, int block_threads,
                          int shared_bytes, cudaStream_t stream, const Op& op, const Constants& c) {
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  const int blocks = ceil_div(like.batch, +samples) * ceil_div(like.features, +block_neurons);
  kernel<<<blocks, block_threads, shared_bytes, stream>>>(op, c);
  return cudaGetLastError();
}

/// The currents of some steps, which are loaded while the steps before them are computed.
template <class Model, int Steps>
struct CurrentsAhead {
  Currents<Scalar> of[Steps];

  __device__ __forceinline__ CurrentsAhead(const ops::Cells& cells, const Series& series, int first,
                                           [[maybe_unused]] bool real) {
#pragma unroll
    for (int j = 0; j < Steps; ++j) {
      of[j] = {series.read<float>(cells.real, first + j),
               Model::currents == 2 ? series.read<float>(cells.imag, first + j) : 0};
      if constexpr (requires { Model::needs_zero_padding; }) of[j].real = real ? of[j].real : 0;
    }
  }
};

/// Writes what a step leaves behind, and returns the warp's number of spikes.
template <class Circuit>
__device__ __forceinline__ int record(const ops::CellForward& op, const Circuit& circuit,
                                      const Series& series, int t, float current,
                                      const Firing<Scalar>& step) {
  const int count = series.fire(op.spikes, t, step.spike && circuit.real());
  series.write(op.cells.real, DType::f32, t, current);
  if (op.voltage.data != nullptr) series.write(op.voltage, DType::f32, t, step.voltage);
  return count;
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
  Ahead next(cells, series, 0, circuit.real());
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
    next = {cells, series, first + Circuit::ahead, circuit.real()};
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

}  // namespace snn::cuda::recurrent
