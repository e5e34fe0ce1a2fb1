// The choice of kernel for a synapse. The densities are where the two sides cost the same on an
// H100; near them it matters little which is taken.
#include "core/ops/grouped.hpp"
#include "core/ops/reduce.hpp"
#include "core/ops/signals.hpp"
#include "cuda/synapses.cuh"

namespace snn::cuda {
namespace {

/// The density under which event-driven kernels win.
float break_even(const ConvDescriptor& w, const Tensor& input, DType arithmetic, bool gradient) {
  if (input.type != DType::bits || w.groups > 1) return 0;
  if (arithmetic == DType::f32) return 0.25F;
  if (!w.dense()) return gradient ? 1 / static_cast<float>(w.fan_in()) : 0.002F;
  if (gradient) return 0.01F;
  return blas::suits(w, input, arithmetic) ? 0.02F : 0.05F;
}

/// The event-driven gradient keeps the weights once for each input pixel.
bool events_fit(const ops::SynapseGradient& op) {
  constexpr Index max_floats = Index{1} << 22;
  return op.input.type == DType::bits && op.descriptor.groups == 1 && !wide::suits(op) &&
         (op.descriptor.in_pixels() == 1 ||
          op.descriptor.in_pixels() * op.descriptor.weights() <= max_floats);
}

/// The event-driven gradient takes as long as its busiest input. With many rows and few weights,
/// one that fires at a quarter of the steps already costs more than the whole product.
bool product_is_safer(const ops::SynapseGradient& op) {
  const bool few_weights = op.input.rows() >= 8192 && op.descriptor.weights() < 600'000;
  return spike_products::suits(op) && (few_weights || op.input.features <= 256);
}

/// A block has whole rows of a dense layer, so long ones need enough tiles to keep the GPU busy.
bool has_short_rows(const ConvDescriptor& w) {
  return !w.dense() || w.in_channels <= spike_products::short_row;
}

int rows_for_long_rows(const ConvDescriptor& w) { return ceil_div(1 << 19, w.out_channels); }

bool by_hopper(const Stream& stream, const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  return hopper::suits(stream, op) &&
         (has_short_rows(w) || op.input.rows() >= rows_for_long_rows(w));
}

/// Above this, too many fours of spikes need a second product.
template <class Op>
bool by_sparse_products(const Stream& stream, const Op& op) {
  return op.density < 0.05F && hopper::sparse::fits(stream, op);
}

template <class Op>
std::size_t sparse_workspace(const Stream& stream, const Op& op) {
  return hopper::sparse::fits(stream, op) ? hopper::sparse::workspace_bytes(op) : 0;
}

bool by_events(const ops::SynapseGradient& op) {
  return !product_is_safer(op) && !narrow::suits(op.descriptor, op.input, op.d_current.type) &&
         events_fit(op) &&
         op.density < break_even(op.descriptor, op.input, op.d_current.type, true);
}

/// Above this, lists of the spikes leave out too little of a product.
constexpr float max_listed_density = 0.02F;

bool by_listed_rows(const Stream& stream, const ops::SynapseGradient& op) {
  return op.density < max_listed_density && listed_rows::fits(stream, op);
}

bool by_dense_scan(const Stream& stream, const ops::DenseNeuronForward& op) {
  return op.product.density < max_listed_density && dense_scan::fits(stream, op);
}

/// Our own product has no parts along its inputs, so a long row of numbers keeps few blocks busy.
bool by_blas(const ops::SynapseForward& op) {
  const bool long_rows = op.descriptor.dense() && op.weights.type == DType::bf16 &&
                         op.input.type != DType::bits && op.descriptor.in_channels >= 256;
  return long_rows || blas::suits(op.descriptor, op.input, op.weights.type);
}

template <class Op>
bool by_library(const Stream& stream, const Op& op) {
  return wide::suits(op) && wide::run(stream, op);
}

template <class Op>
std::size_t library_workspace(const Op& op) {
  return wide::suits(op) ? wide::workspace_bytes(op) : 0;
}

std::size_t product_workspace(const Stream& stream, const ops::SynapseForward& op) {
  if (hopper::suits(stream, op)) {
    if (has_short_rows(op.descriptor))
      return max(sparse_workspace(stream, op), hopper::workspace_bytes(op));
    ops::SynapseForward few = op;
    few.input.steps =
        static_cast<int>(min<Index>(op.input.rows(), rows_for_long_rows(op.descriptor)));
    few.input.batch = 1;
    return max(sparse_workspace(stream, op), blas::workspace_bytes(few));
  }
  // Which of the first two suits depends on the rows, and a pass may have fewer.
  const bool own = spike_products::suits(op) && op.input.features <= spike_products::short_row;
  return own ? 0 : by_blas(op) ? blas::workspace_bytes(op) : library_workspace(op);
}

/// Where there is no library to add a gradient in place.
void add_by_workspace(const Stream& stream, const ops::SynapseBackward& op) {
  ops::SynapseBackward own = op;
  own.d_input.data = op.workspace;
  own.workspace = nullptr;
  own.adds = false;
  if (op.descriptor.groups > 1) {
    run_portable(stream, ops::GroupedProduct(own));
  } else if (!conv::backward(stream, own)) {
    products::backward(stream, own);
  }
  run_portable(stream, ops::Sum{own.d_input, op.d_input, op.d_input});
}

}  // namespace

void synapse(const Stream& stream, const ops::SynapseForward& op) {
  if (op.sums != nullptr) {
    if (!synapse_takes_sums(stream, op))
      throw DeviceError("a product cannot take the sums that were planned for it");
    hopper::forward(stream, op);
  } else if (narrow::suits(op.descriptor, op.input, op.weights.type)) {
    narrow::forward(stream, op);
  } else if (op.density < break_even(op.descriptor, op.input, op.weights.type, false)) {
    if (!events::forward_cached(stream, op)) events::forward(stream, op);
  } else if (by_sparse_products(stream, op)) {
    hopper::sparse::forward(stream, op);
  } else if (by_hopper(stream, op)) {
    hopper::forward(stream, op);
  } else if (spike_products::suits(op)) {
    spike_products::forward(stream, op);
  } else if (by_blas(op) && blas::available()) {
    blas::forward(stream, op);
  } else if (op.descriptor.groups > 1) {
    if (!by_library(stream, op)) run_portable(stream, ops::GroupedProduct(op));
  } else if (!by_library(stream, op) && !conv::forward(stream, op)) {
    products::forward(stream, op);
  }
}

void synapse(const Stream& stream, const ops::ListActiveInputs& op) {
  if (by_dense_scan(stream, op.forward)) dense_scan::prepare(stream, op.forward);
}

void synapse(const Stream& stream, const ops::DenseNeuronForward& op) {
  if (by_dense_scan(stream, op)) {
    dense_scan::forward(stream, op);
    return;
  }
  synapse(stream, op.product);
  neuron_forward(stream, op.neurons);
}

void synapse(const Stream& stream, const ops::SynapseBackward& op) {
  if (by_library(stream, op)) return;
  if (op.adds) {
    add_by_workspace(stream, op);
  } else if (op.descriptor.groups > 1) {
    run_portable(stream, ops::GroupedProduct(op));
  } else if (op.descriptor.dense() && op.descriptor.out_channels <= word_bits &&
             op.weights.type == DType::bf16) {
    narrow::backward(stream, op);
  } else if (blas::suits(op.descriptor, op.d_input, op.weights.type) && blas::available()) {
    blas::backward(stream, op);
  } else if (!conv::backward(stream, op)) {
    products::backward(stream, op);
  }
}

void synapse(const Stream& stream, const ops::PrepareGradient& op) {
  if (by_listed_rows(stream, op.gradient)) {
    listed_rows::prepare(stream, op.gradient);
  } else if (by_events(op.gradient)) {
    events::prepare(stream, op.gradient);
  }
}

void synapse(const Stream& stream, const ops::SynapseGradient& op) {
  if (!hopper::suits(stream, op) && by_library(stream, op)) return;
  if (op.descriptor.groups > 1) {
    const ops::GroupedGradient grouped{op};
    run_portable(stream, grouped);
    run_portable(stream, ops::SumRows{grouped.sums(), grouped.parts(), op.descriptor.weights(),
                                      op.d_weights});
  } else if (by_listed_rows(stream, op)) {
    listed_rows::gradient(stream, op);
  } else if (by_events(op)) {
    events::gradient(stream, op);
  } else if (narrow::suits(op.descriptor, op.input, op.d_current.type)) {
    narrow::gradient(stream, op);
  } else if (by_sparse_products(stream, op)) {
    hopper::sparse::gradient(stream, op);
  } else if (hopper::suits(stream, op)) {
    hopper::gradient(stream, op);
  } else if (spike_products::suits(op)) {
    spike_products::gradient(stream, op);
  } else if (blas::suits(op.descriptor, op.input, op.d_current.type) && blas::available()) {
    blas::gradient(stream, op);
  } else if (!conv::gradient(stream, op)) {
    products::gradient(stream, op);
  }
}

bool synapse_prepares(const Stream& stream, const ops::SynapseGradient& op) {
  // The plan's answer must cover a pass of fewer rows, for which the product is no longer safer.
  return listed_rows::fits(stream, op) || (events_fit(op) && events::prepares(op));
}

bool synapse_reads_input(const Stream& stream, const ops::SynapseGradient& op) {
  return !by_listed_rows(stream, op);
}

bool synapse_takes_sums(const Stream& stream, const ops::SynapseForward& op) {
  return hopper::suits(stream, op) && has_short_rows(op.descriptor) &&
         op.current.type == DType::bf16;
}

std::size_t synapse_spread_bytes(const Stream& stream, const ops::SynapseForward& op) {
  if (hopper::suits(stream, op)) return 0;
  ops::SynapseForward on_numbers = op;
  on_numbers.input.type = DType::bf16;
  const std::size_t with_copy = product_workspace(stream, op);
  return with_copy - min(with_copy, product_workspace(stream, on_numbers));
}

std::size_t synapse_workspace(const Stream& stream, const ops::SynapseForward& op) {
  return max(product_workspace(stream, op), events::workspace_bytes(op));
}

std::size_t synapse_workspace(const ops::SynapseBackward& op) {
  if (op.adds) return max(library_workspace(op), op.d_input.bytes());
  return max(products::workspace_bytes(op), blas::suits(op.descriptor, op.d_input, op.weights.type)
                                                ? blas::workspace_bytes(op)
                                                : library_workspace(op));
}

std::size_t synapse_workspace(const Stream& stream, const ops::SynapseGradient& op) {
  if (op.descriptor.groups > 1)
    return max(library_workspace(op), ops::GroupedGradient{op}.workspace_bytes());
  if (narrow::suits(op.descriptor, op.input, op.d_current.type))
    return narrow::workspace_bytes(stream, op);
  std::size_t bytes = events_fit(op) ? events::workspace_bytes(op) : 0;
  if (listed_rows::fits(stream, op)) bytes = max(bytes, listed_rows::workspace_bytes(stream, op));
  if (hopper::suits(stream, op))
    return max(bytes, max(hopper::workspace_bytes(stream, op), sparse_workspace(stream, op)));
  if (spike_products::suits(op)) return max(bytes, spike_products::workspace_bytes(stream, op));
  const std::size_t tiled = conv::workspace_bytes(stream, op);
  bytes = max(bytes, tiled > 0 ? tiled : products::workspace_bytes(stream, op));
  if (blas::suits(op.descriptor, op.input, op.d_current.type))
    bytes = max(bytes, blas::workspace_bytes(op));
  return max(bytes, library_workspace(op));
}

}  // namespace snn::cuda
