// The seam between the network and a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/group.hpp"
#include "core/ops/cells.hpp"
#include "core/ops/portable.hpp"

namespace snn {

namespace ops {
struct FusedScanForward;
struct FusedScanBackward;
struct FusedSynapses;
struct FusedSynapseForward;
struct FusedSynapseBackward;
}  // namespace ops

/// Work that was captured once and can be enqueued again and again.
class CapturedGraph {
 public:
  virtual ~CapturedGraph() = default;
  virtual void launch() = 0;
};

struct RecurrentLayer {
  enum class Kind : std::uint8_t { cells, responses, own };

  Kind kind;
  int neurons, batch;
  DType weights;
  bool training;
};

/// Kernels that take a recurrent layer through all its steps. Without them it goes step by step.
class Recurrence {
 public:
  virtual ~Recurrence() = default;
  [[nodiscard]] virtual std::size_t workspace_bytes(const Tensor& spikes) const = 0;
  /// Whether the layer's RecurrentBackward can take its gradient through a dense layer that suits
  /// Backend::fuses_backward.
  [[nodiscard]] virtual bool takes_fused_backward(const RecurrentLayer& /*layer*/) const {
    return false;
  }
  /// Whether the forward kernel is slower than a product and a scan, when this share of the neurons
  /// fires. Those can take its place where the spikes are already known.
  [[nodiscard]] virtual bool is_slower_than_product(const RecurrentLayer& /*layer*/,
                                                    float /*density*/) const {
    return false;
  }
  virtual void run(const ops::RecurrentForward& op) = 0;
  virtual void run(const ops::RecurrentBackward& op) = 0;
  virtual void run(const ops::RecurrentResponsesForward& op) = 0;
  virtual void run(const ops::RecurrentResponsesBackward& op) = 0;
};

/// The kernels of core/ops/fused_cells.hpp.
class FusedScans {
 public:
  virtual ~FusedScans() = default;
  virtual void run(const ops::FusedScanForward& op) = 0;
  virtual void run(const ops::FusedScanBackward& op) = 0;
};

/// A convolution with its neurons, and the pool with neurons that follows it.
struct PooledLayer {
  ConvDescriptor descriptor;
  ops::NeuronKernel neurons;
  ConvDescriptor window;
  ops::NeuronKernel of_pool;
  int batch;
};

/// The kernels of core/ops/fused_synapses.hpp.
class SynapseScans {
 public:
  virtual ~SynapseScans() = default;
  [[nodiscard]] virtual std::size_t patch_bytes(const ops::FusedSynapses& synapses) const = 0;
  [[nodiscard]] virtual int gradient_parts(const ConvDescriptor& descriptor, int batch) const = 0;
  /// Whether there can be FusedSynapseBackward::pooled, in a scan that carries no state.
  [[nodiscard]] virtual bool takes_pooled_neurons(const PooledLayer& layer) const = 0;
  virtual void run(const ops::FusedSynapseForward& op) = 0;
  virtual void run(const ops::FusedSynapseBackward& op) = 0;
};

/// Where memory is. A GPU can read the host's, slowly.
enum class Place : std::uint8_t { device, host };

/// zero(), copy() and run() only enqueue work, in order. upload() and download() wait for it.
class Backend {
 public:
  static constexpr int side_streams = 4;

  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// Whether the 16-bit types, and so mixed precision, can be used.
  [[nodiscard]] virtual bool has_mixed_precision() const = 0;
  /// The GPU's UUID, or empty for the CPU.
  [[nodiscard]] virtual std::string identity() const { return {}; }
  /// How many teams (core/ops/portable.hpp) keep the device busy. Sums are cut into so many parts,
  /// so it must not depend on the number of threads.
  [[nodiscard]] virtual int teams() const { return 256; }
  /// What the work so far has missed, such as a library that would have made it faster; or empty.
  [[nodiscard]] virtual std::string advice() const { return {}; }
  /// How much more can be allocated.
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;

  /// Aligned to 256 bytes, and not cleared. Throws DeviceError if memory runs out.
  virtual void* allocate(std::size_t bytes, Place place) = 0;
  virtual void release(void* data, Place place) noexcept = 0;
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  virtual void synchronize() = 0;

  virtual void zero(void* data, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void run(const ops::SynapseForward& op) = 0;
  virtual void run(const ops::SynapseBackward& op) = 0;
  virtual void run(const ops::PrepareGradient& op) = 0;
  virtual void run(const ops::SynapseGradient& op) = 0;
  virtual void run(const ops::Gather& op) = 0;
  virtual void run(const ops::NeuronForward& op) = 0;
  virtual void run(const ops::PooledNeuronForward& op) = 0;
  virtual void run(const ops::ListActiveInputs& /*op*/) {}
  virtual void run(const ops::DenseNeuronForward& op) {
    run(op.product);
    run(op.neurons);
  }
  virtual void run(const ops::NeuronBackward& op) = 0;
  virtual void run(const ops::CellForward& op) = 0;
  virtual void run(const ops::CellBackward& op) = 0;
  virtual void run(const ops::Portable& op) = 0;

  /// Null unless there are kernels for all its steps that are quicker than going step by step.
  [[nodiscard]] virtual Recurrence* recurrence(const RecurrentLayer& /*layer*/) { return nullptr; }

  /// Null unless there are fused scans for this cell model.
  [[nodiscard]] virtual FusedScans* fused_scans(const ops::NeuronKernel& /*kernel*/) {
    return nullptr;
  }

  /// Null unless there are kernels for these neurons together with a convolution of spikes. It
  /// reads no data.
  [[nodiscard]] virtual SynapseScans* synapse_scans(const ConvDescriptor& /*descriptor*/,
                                                    const ops::NeuronForward& /*neurons*/) {
    return nullptr;
  }

  /// The size of ops::Weights::reordered, or 0 if the products have no use for it.
  [[nodiscard]] virtual std::size_t reordered_bytes(const ConvDescriptor& /*descriptor*/,
                                                    DType /*type*/) const {
    return 0;
  }
  /// Writes that copy.
  virtual void reorder(const ConvDescriptor& /*descriptor*/, const ops::Weights& /*weights*/) {}

  /// Whether these products can do more than their own work, whatever the rows. They read no data.
  [[nodiscard]] virtual bool takes_sums(const ops::SynapseForward& /*op*/) const { return false; }
  [[nodiscard]] virtual bool can_add(const ops::SynapseBackward& /*op*/) const { return false; }

  /// The size of the copy as numbers that this product makes of its spikes, if it makes one.
  [[nodiscard]] virtual std::size_t spread_bytes(const ops::SynapseForward& /*op*/) const {
    return 0;
  }

  /// Whether this gradient needs its ops::PrepareGradient.
  [[nodiscard]] virtual bool prepares(const ops::SynapseGradient& /*op*/) const { return false; }
  /// Whether a gradient reads the input again after its ops::PrepareGradient. This depends on the
  /// density.
  [[nodiscard]] virtual bool reads_input(const ops::SynapseGradient& /*op*/) const { return true; }

  /// The size of DenseNeuronForward::lists, for any density and fewer steps; 0 if that operation
  /// is never faster than its two parts. It reads no data.
  [[nodiscard]] virtual std::size_t list_bytes(const ops::DenseNeuronForward& /*op*/) const {
    return 0;
  }

  /// Whether a scan can take its gradient through this dense layer; see ops::FusedBackward.
  [[nodiscard]] virtual bool fuses_backward(const ConvDescriptor& /*dense*/,
                                            DType /*weights*/) const {
    return false;
  }

  /// Whether these cells go backward faster from a stored gradient than from an ops::FusedBackward.
  [[nodiscard]] virtual bool prefers_stored_gradient(const ops::NeuronKernel& /*cells*/,
                                                     const Tensor& /*currents*/) const {
    return false;
  }

  /// Enough for any density, and for fewer rows. They read no data.
  [[nodiscard]] virtual std::size_t workspace_bytes(const ops::SynapseForward& op) const = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes(const ops::SynapseBackward& op) const = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes(const ops::SynapseGradient& op) const = 0;

  /// What `enqueue` adds follows the main work so far and the earlier work of its side stream, and
  /// may overlap whatever else comes before the next join(). Side stream 0 is for small jobs, which
  /// go first.
  virtual void on_side_stream(int side_stream, const std::function<void()>& enqueue) = 0;
  /// The same on a side stream of its own, which follows the work so far of every side stream.
  virtual void after_all_streams(const std::function<void()>& enqueue) { enqueue(); }
  /// Makes the main stream wait for every side stream, or for one.
  virtual void join() = 0;
  virtual void join(int /*side_stream*/) {}
  /// A queue is a main stream with side streams of its own, and queue 0 is the usual one. Within
  /// `enqueue`, every call refers to the given queue. Without queues, work runs in the order given.
  virtual void on_queue(int /*queue*/, const std::function<void()>& enqueue) { enqueue(); }
  [[nodiscard]] virtual bool has_queues() const { return false; }
  /// Makes the main stream wait for the work so far on another queue's main stream.
  virtual void wait_for_queue(int /*queue*/) {}
  /// See Device.
  virtual void wait_for(void* /*stream*/) {}
  virtual void hand_to(void* /*stream*/) {}
  /// Whether wait_for() has drawn the work into a graph that the caller is capturing. Nothing may
  /// then allocate, wait, capture or launch a graph.
  [[nodiscard]] virtual bool is_captured() const { return false; }

  /// A direct link between the devices of a group, which all differ. Null if one of them has none.
  virtual std::unique_ptr<Collective> connect(Group& /*group*/) { return nullptr; }

  /// `enqueue` must only enqueue, must end joined, and must stay valid as long as the graph.
  virtual std::unique_ptr<CapturedGraph> capture(std::function<void()> enqueue) = 0;
};

/// What the CUDA module exports as `snn_cuda_module`.
struct ModuleInfo {
  const char* version;           ///< Ranvier's. It stays first, since the rest may change with it.
  int cuda_version;              ///< As in 13000.
  const char* code;              ///< The architectures, in words.
  Backend* (*open)(int device);  ///< Throws DeviceError.
};

}  // namespace snn
