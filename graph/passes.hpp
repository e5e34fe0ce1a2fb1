// The passes that prepare a graph for one device and one set of GraphOptions.
#pragma once

#include "core/backend.hpp"
#include "graph/context.hpp"

namespace snn {

/// Runs the passes below, in their order. Throws InputError if the graph cannot run with its
/// options.
MemoryPlan compile(Graph& graph, Backend& backend);

// Every graph needs these.

/// Settles GraphOptions::chunk. A graph that trains on less than a sample at a time recomputes: it
/// gets the nodes that gather its output over the chunks, and that cut a whole input into them.
void split_into_chunks(Graph& graph);
/// Appends GraphOptions::loss.
void add_loss(Graph& graph);
/// Lets each node ask for its state and history, and keeps what the caller reads.
void declare_memory(Graph& graph);
/// Finds the values and nodes that the backward pass reaches.
void mark_gradients(Graph& graph);

// These only make a graph faster or smaller. The graph without them is their test oracle.

/// Up to this many steps, a layer's neurons are fused whatever its size.
inline constexpr int few_steps = 16;

/// Lets neurons read numbers as they are, where their layer has no weights.
void remove_copies(Graph& graph);
/// In mixed precision, stores currents in 16 bits where their neurons allow it, and so too the
/// numbers between convolutions.
void narrow_types(Graph& graph);
/// Lets a product take the sums for the batch norm that reads it, if the back end can.
void fuse_norm_sums(Graph& graph, const Backend& backend);
/// Gives cells with few steps, and the batch norm before them, one scan if the back end has it.
void fuse_cells(Graph& graph, Backend& backend);
/// Lets neurons take their gradient through the pooling or narrow dense layer that reads them.
void fuse_backward(Graph& graph, const Backend& backend);
/// Gives a convolution of spikes and its response neurons one scan each way, if the back end has
/// it.
void fuse_synapses(Graph& graph, Backend& backend);
/// Gives a pool of spikes and its response neurons one forward operation. Going backward, they may
/// join the scan of fuse_synapses() before them.
void fuse_pools(Graph& graph);
/// Gives a dense layer on spikes and its response neurons one forward operation, if the back end
/// may gain by that.
void fuse_dense(Graph& graph, const Backend& backend);
/// Gives a recurrent layer one kernel for all its steps, where the back end has one. Where that
/// kernel can, it takes its gradient through a narrow dense layer, as after fuse_backward().
void fuse_recurrence(Graph& graph, Backend& backend);
/// Where a convolution would turn many spikes into numbers going forward, and again going backward,
/// keeps the numbers. A copy that is small enough to stay in the cache is not worth its memory.
void keep_spread_spikes(Graph& graph, const Backend& backend);
/// Lets the terms of a sum, and a product before a bias, read the gradient of the result and not
/// copies of it. Where a value has two readers and the first is a product, that adds its gradient
/// to the other's in place.
void share_gradients(Graph& graph, const Backend& backend);
/// Cuts a graph that recomputes between layers, where nothing but spikes passes. These are kept for
/// the whole sample, so each stage can be computed again by itself. A first stage that learns
/// nothing is not computed again at all. Other cuts are made only if the back end can run stages
/// side by side. compile() undoes them if they take too much memory.
void split_into_stages(Graph& graph, const Backend& backend);

/// Runs the passes without memory, to learn the size and the lifetime of each slot. Only
/// Mode::training has a backward pass.
MemoryPlan trace(const Graph& graph, Backend& backend, Mode mode);
/// Gives each slot an offset. Slots that are never live together share memory.
void place_slots(const Graph& graph, MemoryPlan& plan);

}  // namespace snn
