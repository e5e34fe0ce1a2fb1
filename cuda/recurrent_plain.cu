// The library's cell models through the circuit of recurrent_plain.cuh.
#include "cuda/kernels.cuh"
#include "cuda/recurrent_plain.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {
namespace {

template <class Op>
void run_plain(const Stream& stream, const Op& op) {
  const ops::NeuronKernel& kernel = op.scan.cells.kernel;
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::recurs) check(scan_layer<Model>(stream.handle, op, c), "launch a kernel");
  });
}

}  // namespace

// In bf16 the steps have tensor cores when they go one by one, which beat this on much work.
bool plain_pays(const Stream& stream, const RecurrentLayer& layer) {
  const double work = static_cast<double>(ceil_div(layer.batch, +samples) * samples) *
                      layer.neurons * layer.neurons;
  return PlainCircuit::members(layer.neurons) <= stream.multiprocessors &&
         PlainCircuit::shared_bytes(layer.neurons) + static_shared_bytes <= stream.shared_bytes &&
         work <= (layer.weights == DType::f32 ? 0x1p28 : 0x1p26);
}

std::size_t plain_workspace_bytes(const Tensor& spikes) {
  return PlainCircuit::workspace_bytes(spikes);
}

void forward_plain(const Stream& stream, const ops::RecurrentForward& op) { run_plain(stream, op); }
void backward_plain(const Stream& stream, const ops::RecurrentBackward& op) {
  run_plain(stream, op);
}

}  // namespace snn::cuda::recurrent
