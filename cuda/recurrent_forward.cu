// A recurrent layer, forward in time; see recurrent.cuh.
#include "cuda/recurrent.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {
namespace {

/// Writes what a step leaves behind, and returns the warp's number of spikes.
[[maybe_unused]] __device__ __forceinline__ int record(const ops::CellForward& op,
                                                       const Circuit& circuit, const Series& series,
                                                       int t, float current,
                                                       const Firing<Scalar>& step) {
  const Word word = __ballot_sync(all_lanes, static_cast<int>(step.spike && circuit.real()));
  if (lane() == 0) static_cast<Word*>(op.spikes.data)[series.at(t) / word_bits] = word;
  series.write(op.cells.real, DType::f32, t, current);
  if (op.voltage.data != nullptr) series.write(op.voltage, DType::f32, t, step.voltage);
  return __popc(word);
}

template <class Model>
__global__ void __launch_bounds__(threads, 1)
    layer_forward(const __grid_constant__ ops::RecurrentForward op,
                  const __grid_constant__ typename Model::Constants c) {
  if constexpr (compiled) {
    using Scan = CellScan<Model, Scalar>;
    const ops::Cells& cells = op.scan.cells;
    const Tensor& spikes = op.scan.spikes;
    const Circuit circuit(cells.real, op.weights, false, op.workspace);
    const Column& column = circuit.column();
    const Scan scan{c, params_of<Model>(cells, c, column.neuron())};
    const StoredState<typename Scan::State> stored(circuit.live() ? op.scan.state : nullptr,
                                                   cells.real, column);
    typename Scan::State state = stored.load();
    unsigned count = 0;
    const Series series(cells.real, column);
    const auto read = [&](int t) {
      return Currents<Scalar>{series.read<float>(cells.real, t),
                              Model::currents == 2 ? series.read<float>(cells.imag, t) : 0};
    };
    Currents<Scalar> now = read(0);
    Currents<Scalar> next = read(1);
    circuit.send(0, spikes.bit(column.row(spikes, -1), column.neuron()) ? 1 : 0);

#pragma unroll 2
    for (int t = 0; t < spikes.steps; ++t) {
      if (t % stretch == 0 && circuit.live())
        snapshot<typename Scan::State>(cells, column, t).save(state);
      Currents<Scalar> currents{now.real + op.offset, now.imag};
      now = next;
      next = read(t + 2);
      currents.real += circuit.receive(t);
      const typename Scan::Step step = Model::step(c, scan.params, state, currents);
      circuit.send(t + 1, step.spike ? 1 : 0);
      if (circuit.live()) count += record(op.scan, circuit, series, t, currents.real, step);
    }
    stored.save(state);
    if (op.scan.spike_count != nullptr && lane() == 0) {
      atomicAdd(reinterpret_cast<unsigned long long*>(op.scan.spike_count), count);
    }
  }
}

}  // namespace

bool fits(const Stream& stream, int neurons) {
  constexpr int partial_bytes = 9 * 1024;
  const Layout layout{neurons};
  return layout.members() <= stream.multiprocessors &&
         layout.shared_bytes() + partial_bytes <= stream.shared_bytes;
}

std::size_t workspace_bytes(const Tensor& spikes) {
  const Index places = Index{ceil_div(spikes.batch, +samples)} * samples;
  return Layout::ticket_bytes + places * Layout{spikes.features}.exchange_pieces() * sizeof(uint4);
}

void forward(const Stream& stream, const ops::RecurrentForward& op) {
  if (op.weights.type == DType::bf16 && op.scan.spikes.features <= max_small) {
    forward_small(stream, op);
    return;
  }
  // Events win while the weights stay in the first-level cache, or a step reads few of them.
  const auto neurons = static_cast<float>(op.scan.spikes.features);
  const bool sparse = neurons <= 256 || op.density * neurons * neurons < 24000;
  if (op.weights.type == DType::f32 || (sparse && op.scan.spikes.features <= max_by_events)) {
    forward_by_events(stream, op);
    return;
  }
  const ops::NeuronKernel& kernel = op.scan.cells.kernel;
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::recurs) launch_groups(stream, layer_forward<Model>, op, c);
  });
}

}  // namespace snn::cuda::recurrent
