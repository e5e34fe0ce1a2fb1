// The CUDA back end: memory, streams and graphs.
#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "core/backend.hpp"
#include "cuda/synapses.cuh"
#include "snn/detail/own_model.hpp"

namespace snn::cuda {
namespace {

/// Destroying a library's handle, or freeing memory, waits for the whole GPU. That would spoil a
/// capture in another thread.
std::recursive_mutex& capture_mutex() {
  static auto* const mutex = new std::recursive_mutex;  // It outlives every back end.
  return *mutex;
}

class Graph final : public CapturedGraph {
 public:
  Graph(cudaGraph_t graph, cudaStream_t stream) : stream_(stream) {
    const cudaError_t status =
        cudaGraphInstantiate(&executable_, graph, cudaGraphInstantiateFlagUseNodePriority);
    cudaGraphDestroy(graph);
    check(status, "instantiate a graph");
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() override { cudaGraphExecDestroy(executable_); }

  void launch() override { check(cudaGraphLaunch(executable_, stream_), "launch a graph"); }

 private:
  cudaGraphExec_t executable_ = nullptr;
  cudaStream_t stream_;
};

struct SideStream {
  cudaStream_t stream = nullptr;
  bool busy = false;
};

/// See Backend::on_queue. Side streams fill the gaps that the main stream leaves, but small jobs go
/// before it. Earlier queues go before later ones, since the first layers usually take longest.
struct Queue {
  explicit Queue(int index) {
    int low = 0;
    int high = 0;
    check(cudaDeviceGetStreamPriorityRange(&low, &high), "describe the GPU");
    const auto create = [](cudaStream_t& stream, int priority) {
      check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority),
            "create a stream");
    };
    create(main, min(high + 1 + index, low));
    for (SideStream& side : sides)
      create(side.stream, &side == &sides.front() || &side == &sides.back() ? high : low);
  }
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() {
    for (const SideStream& side : sides) cudaStreamDestroy(side.stream);
    cudaStreamDestroy(main);
  }

  cudaStream_t main = nullptr;
  /// The last is that of after_all_streams().
  std::array<SideStream, Backend::side_streams + 1> sides;
};

class CudaBackend final : public Backend,
                          public Recurrence,
                          public FusedScans,
                          public SynapseScans {
 public:
  explicit CudaBackend(int device) : device_(device) {
    check(cudaSetDevice(device), "select the GPU");
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "describe the GPU");
    name_ = "cuda:" + std::to_string(device) + " (" + properties.name + ")";
    identity_.assign(properties.uuid.bytes, sizeof(properties.uuid.bytes));
    const int capability = 10 * properties.major + properties.minor;
    if (capability < 75) {
      throw DeviceError(name_ + " has compute capability " + std::to_string(properties.major) +
                        "." + std::to_string(properties.minor) + ", and 7.5 or later is needed");
    }
    mixed_precision_ = compiled_architecture() >= 80;
    queue_ = &queue_at(0);
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "create an event");
    stream_ = {queue_->main,
               properties.multiProcessorCount,
               static_cast<int>(properties.sharedMemPerBlockOptin),
               properties.l2CacheSize,
               &libraries_,
               capability == 90 && compiled_architecture() == 90,
               compiled_architecture() >= 90,
               properties.accessPolicyMaxWindowSize};
  }
  CudaBackend(const CudaBackend&) = delete;
  CudaBackend& operator=(const CudaBackend&) = delete;
  ~CudaBackend() override {
    const std::scoped_lock lock(capture_mutex());
    libraries_ = {};
    cudaEventDestroy(event_);
    queues_.clear();
  }

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::string identity() const override { return identity_; }
  [[nodiscard]] bool has_mixed_precision() const override { return mixed_precision_; }
  [[nodiscard]] int teams() const override { return 4 * stream_.multiprocessors; }
  [[nodiscard]] std::string advice() const override {
    if (libraries_.missing == nullptr) return {};
    return std::string("wide convolutions run several times slower than they could, because ") +
           libraries_.missing + ". See docs/install.md.";
  }

  [[nodiscard]] std::size_t free_bytes() const override {
    select();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure memory");
    return free;
  }

  void* allocate(std::size_t bytes, Place place) override {
    select();
    void* data = nullptr;
    bytes = max<std::size_t>(bytes, 1);
    if (place == Place::host) {
      check(cudaMallocHost(&data, bytes), "pin the data set in the host's memory");
      return data;
    }
    const cudaError_t status = cudaMalloc(&data, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw DeviceError(name_ + " is out of memory: " + std::to_string(bytes >> 20U) +
                        " MiB more are needed and " + std::to_string(free_bytes() >> 20U) +
                        " MiB are free.\n  Use a smaller batch, or free some memory.");
    }
    check(status, "allocate memory");
    return data;
  }
  void release(void* data, Place place) noexcept override {
    const std::scoped_lock lock(capture_mutex());
    (place == Place::host ? cudaFreeHost : cudaFree)(data);
  }
  void upload(void* to, const void* from, std::size_t bytes) override {
    copy(to, from, bytes);
    synchronize();
  }
  void download(void* to, const void* from, std::size_t bytes) override { upload(to, from, bytes); }
  void synchronize() override {
    join();
    check(cudaStreamSynchronize(queue_->main), "finish its work");
  }

  void zero(void* data, std::size_t bytes) override {
    if (bytes > 0 && (reinterpret_cast<std::uintptr_t>(data) | bytes) % sizeof(uint4) == 0) {
      clear(stream(), static_cast<uint4*>(data), static_cast<Index>(bytes / sizeof(uint4)));
    } else {
      check(cudaMemsetAsync(data, 0, bytes, stream().handle), "clear memory");
    }
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes == 0) return;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream().handle), "copy memory");
  }

  void run(const ops::SynapseForward& op) override { synapse(stream(), op); }
  void run(const ops::SynapseBackward& op) override { synapse(stream(), op); }
  void run(const ops::PrepareGradient& op) override { synapse(stream(), op); }
  void run(const ops::SynapseGradient& op) override { synapse(stream(), op); }
  void run(const ops::Gather& op) override { gather(stream(), op); }
  void run(const ops::NeuronForward& op) override { neuron_forward(stream(), op); }
  void run(const ops::PooledNeuronForward& op) override { neuron_forward(stream(), op); }
  void run(const ops::ListActiveInputs& op) override { synapse(stream(), op); }
  void run(const ops::DenseNeuronForward& op) override { synapse(stream(), op); }
  void run(const ops::NeuronBackward& op) override { neuron_backward(stream(), op); }
  void run(const ops::CellForward& op) override {
    is_own(op.cells) ? run_own(op, op.cells, &detail::OwnModel::forward, &detail::OwnScan::gpu)
                     : cell_forward(stream(), op);
  }
  void run(const ops::CellBackward& op) override {
    is_own(op.cells) ? run_own(op, op.cells, &detail::OwnModel::backward, &detail::OwnScan::gpu)
                     : cell_backward(stream(), op);
  }
  void run(const ops::Portable& op) override { run_portable(stream(), op); }

  [[nodiscard]] FusedScans* fused_scans(const ops::NeuronKernel& kernel) override {
    return fused::has_model(kernel) ? this : nullptr;
  }
  void run(const ops::FusedScanForward& op) override { fused::forward(stream(), op); }
  void run(const ops::FusedScanBackward& op) override { fused::backward(stream(), op); }

  [[nodiscard]] SynapseScans* synapse_scans(const ConvDescriptor& descriptor,
                                            const ops::NeuronForward& neurons) override {
    return synapse_scans::suits(descriptor, neurons) ? this : nullptr;
  }
  [[nodiscard]] std::size_t patch_bytes(const ops::FusedSynapses& synapses) const override {
    return synapse_scans::patch_bytes(synapses);
  }
  [[nodiscard]] int gradient_parts(const ConvDescriptor& descriptor, int batch) const override {
    return synapse_scans::gradient_parts(stream_, descriptor, batch);
  }
  [[nodiscard]] bool takes_pooled_neurons(const PooledLayer& layer) const override {
    return synapse_scans::takes_pooled_neurons(stream_, layer);
  }
  void run(const ops::FusedSynapseForward& op) override { synapse_scans::forward(stream(), op); }
  void run(const ops::FusedSynapseBackward& op) override { synapse_scans::backward(stream(), op); }

  [[nodiscard]] std::size_t reordered_bytes(const ConvDescriptor& descriptor,
                                            DType type) const override {
    return wide::reordered_bytes(descriptor, type);
  }
  void reorder(const ConvDescriptor& descriptor, const ops::Weights& weights) override {
    wide::reorder(stream(), descriptor, weights);
  }

  [[nodiscard]] bool takes_sums(const ops::SynapseForward& op) const override {
    return synapse_takes_sums(stream_, op);
  }
  [[nodiscard]] bool can_add(const ops::SynapseBackward& op) const override {
    return wide::can_add(op);
  }
  [[nodiscard]] std::size_t spread_bytes(const ops::SynapseForward& op) const override {
    return synapse_spread_bytes(stream_, op);
  }
  [[nodiscard]] bool prepares(const ops::SynapseGradient& op) const override {
    return synapse_prepares(stream_, op);
  }
  [[nodiscard]] bool reads_input(const ops::SynapseGradient& op) const override {
    return synapse_reads_input(stream_, op);
  }
  [[nodiscard]] std::size_t list_bytes(const ops::DenseNeuronForward& op) const override {
    return dense_scan::fits(stream_, op) ? dense_scan::list_bytes(op.product.input) : 0;
  }

  [[nodiscard]] Recurrence* recurrence(const RecurrentLayer& layer) override {
    return recurrent::fits(stream_, layer) ? this : nullptr;
  }
  [[nodiscard]] bool fuses_backward(const ConvDescriptor& dense, DType weights) const override {
    return weights == DType::bf16 && dense.out_channels <= ops::FusedBackward::max_outputs;
  }
  [[nodiscard]] bool prefers_stored_gradient(const ops::NeuronKernel& cells,
                                             const Tensor& currents) const override {
    constexpr int min_steps = 160;  // Over fewer, stretches gain less than a product costs.
    return currents.steps >= min_steps && cells.model != detail::OwnModel::index &&
           suits_stretches(stream_, cells, currents);
  }
  [[nodiscard]] bool takes_fused_backward(const RecurrentLayer& layer) const override {
    return recurrent::takes_fused_backward(stream_, layer);
  }
  [[nodiscard]] bool is_slower_than_product(const RecurrentLayer& layer,
                                            float density) const override {
    return recurrent::is_slower_than_product(layer, density);
  }
  void run(const ops::RecurrentForward& op) override {
    is_own(op.scan.cells)
        ? run_own(op, op.scan.cells, &detail::OwnModel::forward, &detail::OwnScan::gpu_recurrent)
        : recurrent::run(stream(), op);
  }
  void run(const ops::RecurrentBackward& op) override {
    is_own(op.scan.cells)
        ? run_own(op, op.scan.cells, &detail::OwnModel::backward, &detail::OwnScan::gpu_recurrent)
        : recurrent::run(stream(), op);
  }
  void run(const ops::RecurrentResponsesForward& op) override { recurrent::run(stream(), op); }
  void run(const ops::RecurrentResponsesBackward& op) override { recurrent::run(stream(), op); }
  [[nodiscard]] std::size_t workspace_bytes(const Tensor& spikes) const override {
    return recurrent::workspace_bytes(spikes);
  }

  [[nodiscard]] std::size_t workspace_bytes(const ops::SynapseForward& op) const override {
    return synapse_workspace(stream_, op);
  }
  [[nodiscard]] std::size_t workspace_bytes(const ops::SynapseBackward& op) const override {
    return synapse_workspace(op);
  }
  [[nodiscard]] std::size_t workspace_bytes(const ops::SynapseGradient& op) const override {
    return synapse_workspace(stream_, op);
  }

  void on_side_stream(int side_stream, const std::function<void()>& enqueue) override {
    SideStream& own = queue_->sides.at(side_stream);
    follow(own.stream, queue_->main);
    own.busy = true;
    stream_.handle = own.stream;
    const auto resume = [this](Stream* stream) { stream->handle = queue_->main; };
    const std::unique_ptr<Stream, decltype(resume)> guard(&stream_, resume);
    enqueue();
  }

  void after_all_streams(const std::function<void()>& enqueue) override {
    for (int side_stream = 0; side_stream < side_streams; ++side_stream) {
      if (queue_->sides[side_stream].busy)
        follow(queue_->sides.back().stream, queue_->sides[side_stream].stream);
    }
    on_side_stream(side_streams, enqueue);
  }

  void join() override {
    for (int side_stream = 0; side_stream <= side_streams; ++side_stream) join(side_stream);
  }
  void join(int side_stream) override {
    SideStream& own = queue_->sides.at(side_stream);
    if (std::exchange(own.busy, false)) follow(queue_->main, own.stream);
  }

  void on_queue(int queue, const std::function<void()>& enqueue) override {
    const auto enter = [this](Queue* next) {
      queue_ = next;
      stream_.handle = next->main;
    };
    const std::unique_ptr<Queue, decltype(enter)> guard(queue_, enter);
    enter(&queue_at(queue));
    enqueue();
  }
  [[nodiscard]] bool has_queues() const override { return true; }
  void wait_for_queue(int queue) override { follow(queue_->main, queue_at(queue).main); }

  void wait_for(void* stream) override { follow(queue_->main, static_cast<cudaStream_t>(stream)); }

  void hand_to(void* stream) override {
    join();
    follow(static_cast<cudaStream_t>(stream), queue_->main);
  }

  [[nodiscard]] bool is_captured() const override {
    select();
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    check(cudaStreamIsCapturing(queue_->main, &status), "describe a stream");
    return status != cudaStreamCaptureStatusNone;
  }

  std::unique_ptr<Collective> connect(Group& group) override {
    return connect_nccl(*this, stream(), group);
  }

  std::unique_ptr<CapturedGraph> capture(std::function<void()> enqueue) override {
    const std::scoped_lock lock(capture_mutex());
    join();
    check(cudaStreamBeginCapture(stream().handle, cudaStreamCaptureModeRelaxed), "capture a graph");
    cudaGraph_t graph = nullptr;
    try {
      enqueue();
    } catch (...) {
      for (Queue& queue : queues_) {
        for (SideStream& side_stream : queue.sides) side_stream.busy = false;
      }
      if (cudaStreamEndCapture(stream_.handle, &graph) == cudaSuccess) cudaGraphDestroy(graph);
      throw;
    }
    check(cudaStreamEndCapture(stream_.handle, &graph), "capture a graph");
    return std::make_unique<Graph>(graph, stream_.handle);
  }

 private:
  /// The current GPU belongs to the thread, and others may have changed it.
  void select() const { check(cudaSetDevice(device_), "select the GPU"); }

  const Stream& stream() {
    select();
    return stream_;
  }

  Queue& queue_at(int index) {
    select();
    while (std::ssize(queues_) <= index) queues_.emplace_back(static_cast<int>(queues_.size()));
    return queues_[index];
  }

  static bool is_own(const ops::Cells& cells) {
    return cells.kernel.model == detail::OwnModel::index;
  }

  template <class Op>
  void run_own(const Op& op, const ops::Cells& cells, detail::OwnScan detail::OwnModel::* direction,
               detail::OwnScan::OnGpu detail::OwnScan::* scan) {
    detail::OwnModel own;
    std::memcpy(&own, &cells.kernel.constants, sizeof(own));
    const auto enqueue = (own.*direction).*scan;
    const std::string about = std::string("neuron model \"") + own.name + "\" ";
    if (enqueue == nullptr) {
      throw DeviceError(about + "has no GPU code.\n  Register it in a .cu file, or use the CPU.");
    }
    const auto status = static_cast<cudaError_t>(enqueue(&op, stream().handle, own.dt_ms));
    if (status == cudaSuccess) return;
    throw DeviceError(about + "did not start on " + name_ + ": " + cudaGetErrorString(status) +
                      ".\n  Compile it for this GPU, as with -DCMAKE_CUDA_ARCHITECTURES=native.");
  }

  /// Makes what comes next on one stream wait for what another has so far.
  void follow(cudaStream_t later, cudaStream_t earlier) {
    select();
    check(cudaEventRecord(event_, earlier), "order streams");
    check(cudaStreamWaitEvent(later, event_), "order streams");
  }

  int device_;
  std::string name_;
  std::string identity_;
  bool mixed_precision_ = false;
  std::deque<Queue> queues_;
  Queue* queue_ = nullptr;  // The present one.
  cudaEvent_t event_ = nullptr;
  Libraries libraries_;
  Stream stream_;  // The main stream, or within on_side_stream() a side stream.
};

Backend* open(int device) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver || status == cudaErrorSystemDriverMismatch) {
    throw DeviceError(
        "the NVIDIA driver's library does not match its kernel module, or is too old; restart the "
        "machine if the driver was just updated, and otherwise update it");
  }
  if (status == cudaErrorNoDevice) {
    throw DeviceError("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  check(status, "start");
  if (device >= count) {
    throw DeviceError("there is no GPU " + std::to_string(device) +
                      "; the last is cuda:" + std::to_string(count - 1));
  }
  return new CudaBackend(device);
}

}  // namespace
}  // namespace snn::cuda

extern "C" __attribute__((visibility("default")))
const snn::ModuleInfo snn_cuda_module{SNN_VERSION, CUDART_VERSION, SNN_CUDA_CODE, snn::cuda::open};
