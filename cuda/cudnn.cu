#include "cuda/cudnn.cuh"

#ifdef SNN_HAS_CUDNN
#include <cudnn.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace snn::cuda::cudnn {
namespace {

void* open_library() {
  static void* const library =
      dlopen(("libcudnn.so." + std::to_string(CUDNN_MAJOR)).c_str(), RTLD_NOW);
  return library;
}

#define SNN_CUDNN(function) reinterpret_cast<decltype(function)*>(dlsym(open_library(), #function))

void require(cudnnStatus_t status, const char* action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  throw DeviceError(std::string("cuDNN failed to ") + action + ": " +
                    SNN_CUDNN(cudnnGetErrorString)(status));
}

using Sizes = std::vector<std::int64_t>;

/// An object of cuDNN's backend API. It keeps alive the objects that it refers to.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t created = nullptr;
    require(SNN_CUDNN(cudnnBackendCreateDescriptor)(type, &created), "make a descriptor");
    handle_.reset(created, SNN_CUDNN(cudnnBackendDestroyDescriptor));
  }

  [[nodiscard]] cudnnBackendDescriptor_t handle() const {
    return static_cast<cudnnBackendDescriptor_t>(handle_.get());
  }

  template <class T>
  Descriptor& set(Name name, cudnnBackendAttributeType_t type, const std::vector<T>& values) {
    require(SNN_CUDNN(cudnnBackendSetAttribute)(handle(), name, type, values.size(), values.data()),
            "describe a convolution");
    return *this;
  }
  Descriptor& set(Name name, const Sizes& values) { return set(name, CUDNN_TYPE_INT64, values); }
  void keep(const Descriptor& other) {
    used_.insert(used_.end(), other.used_.begin(), other.used_.end());
    used_.push_back(other.handle_);
  }
  Descriptor& refer(Name name, const Descriptor& other) {
    keep(other);
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::vector{other.handle()});
  }

  /// Returns false if cuDNN cannot do what has been described.
  [[nodiscard]] bool try_to_finalize() const {
    return SNN_CUDNN(cudnnBackendFinalize)(handle()) == CUDNN_STATUS_SUCCESS;
  }
  Descriptor& finalize() {
    require(SNN_CUDNN(cudnnBackendFinalize)(handle()), "describe a convolution");
    return *this;
  }

  /// Fills in `values`, and drops those that the attribute does not have.
  template <class T>
  [[nodiscard]] std::vector<T> get(Name name, cudnnBackendAttributeType_t type,
                                   std::vector<T> values) const {
    std::int64_t count = 0;
    require(SNN_CUDNN(cudnnBackendGetAttribute)(handle(), name, type, values.size(), &count,
                                                values.data()),
            "choose an engine");
    values.resize(min<std::size_t>(count, values.size()));
    return values;
  }

 private:
  std::vector<std::shared_ptr<void>> used_;
  std::shared_ptr<void> handle_;
};

enum Id : std::uint8_t { input_id = 1, weights_id, output_id };

/// The sizes are in the order N, C, H, W, and the channels lie last.
Descriptor channels_last(Id id, const Sizes& sizes) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, std::vector{CUDNN_DATA_BFLOAT16})
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES,
           {sizes[1] * sizes[2] * sizes[3], 1, sizes[3] * sizes[1], sizes[1]})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16})
      .finalize();
}

Descriptor operation_of(const Convolution& job) {
  struct Names {
    cudnnBackendDescriptorType_t type;
    Descriptor::Name alpha, beta, window, input, weights, output;
  };
#define SNN_NAMES(TYPE, KIND, X, W, Y)                       \
  Names {                                                    \
    CUDNN_BACKEND_OPERATION_CONVOLUTION_##TYPE##_DESCRIPTOR, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_ALPHA,     \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_BETA,      \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_CONV_DESC, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##X,       \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##W,       \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##Y        \
  }
  constexpr std::array by_result{SNN_NAMES(FORWARD, FORWARD, X, W, Y),
                                 SNN_NAMES(BACKWARD_DATA, BWD_DATA, DX, W, DY),
                                 SNN_NAMES(BACKWARD_FILTER, BWD_FILTER, X, DW, DY)};
#undef SNN_NAMES
  const Names& names = by_result.at(static_cast<std::size_t>(job.result));
  const ConvDescriptor& w = job.descriptor;
  Descriptor window(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  window.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, std::vector{CUDNN_DATA_FLOAT})
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
           std::vector{CUDNN_CROSS_CORRELATION})
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {w.y.padding, w.x.padding})
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {w.y.padding, w.x.padding})
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {w.y.dilation, w.x.dilation})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {w.y.stride, w.x.stride})
      .finalize();
  const Index rows = job.rows;
  const Sizes kernels{w.out_channels, w.in_channels / w.groups, w.y.kernel, w.x.kernel};
  return Descriptor(names.type)
      .refer(names.input, channels_last(input_id, {rows, w.in_channels, w.y.in, w.x.in}))
      .refer(names.weights, channels_last(weights_id, kernels))
      .refer(names.output, channels_last(output_id, {rows, w.out_channels, w.y.out, w.x.out}))
      .refer(names.window, window)
      .set(names.alpha, CUDNN_TYPE_FLOAT, std::vector{1.0F})
      .set(names.beta, CUDNN_TYPE_FLOAT, std::vector{job.adds ? 1.0F : 0.0F})
      .finalize();
}

/// Whether an engine repeats its results, sums in fp32, and starts without compiling a kernel.
bool is_sound(const Descriptor& config, bool needs_tensor_cores) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  static_cast<void>(config.get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                               std::vector{engine.handle()}));
  const auto notes =
      engine.get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                 std::vector<cudnnBackendNumericalNote_t>(CUDNN_NUMERICAL_NOTE_TYPE_COUNT));
  const auto behaviours =
      engine.get(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                 std::vector<cudnnBackendBehaviorNote_t>(CUDNN_BEHAVIOR_NOTE_TYPE_COUNT));
  constexpr std::array unsound{CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC,
                               CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION,
                               CUDNN_NUMERICAL_NOTE_FFT, CUDNN_NUMERICAL_NOTE_WINOGRAD};
  return std::ranges::find_first_of(notes, unsound) == notes.end() &&
         (!needs_tensor_cores || std::ranges::count(notes, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0) &&
         std::ranges::count(behaviours, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

/// cuDNN's handle for one back end, and the plan of each convolution so far.
class Session {
 public:
  Session() {
    if (open_library() == nullptr || SNN_CUDNN(cudnnCreate)(&handle_) != CUDNN_STATUS_SUCCESS)
      handle_ = nullptr;
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    plans_.clear();
    if (handle_ != nullptr) SNN_CUDNN(cudnnDestroy)(handle_);
  }

  [[nodiscard]] bool works() const { return handle_ != nullptr; }

  [[nodiscard]] const std::optional<Descriptor>& plan_for(const Convolution& job) {
    const ConvDescriptor& w = job.descriptor;
    Sizes key{static_cast<int>(job.result),
              job.rows,
              w.in_channels,
              w.out_channels,
              w.groups,
              job.adds ? 1 : 0};
    for (const Axis& a : {w.y, w.x})
      key.insert(key.end(), {a.in, a.kernel, a.stride, a.padding, a.dilation});
    if (!plans_.contains(key)) plans_.emplace(key, plan(job));
    return plans_.at(key);
  }

  void use(const Stream& stream) const {
    require(SNN_CUDNN(cudnnSetStream)(handle_, stream.handle), "take a stream");
  }

  void execute(const Descriptor& plan, const Convolution& job) const {
    Descriptor arrays(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    arrays.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {input_id, weights_id, output_id})
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
             std::vector{job.input, job.weights, job.output})
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, std::vector{job.workspace})
        .finalize();
    require(SNN_CUDNN(cudnnBackendExecute)(handle_, plan.handle(), arrays.handle()),
            "run a convolution");
  }

 private:
  /// The engines that cuDNN proposes, best first.
  [[nodiscard]] std::vector<Descriptor> proposals(const Convolution& job,
                                                  cudnnBackendHeurMode_t mode) const {
    constexpr int wanted = 32;
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.refer(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation_of(job))
        .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, std::vector{handle_});
    if (!graph.try_to_finalize()) return {};
    Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.refer(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, std::vector{mode});
    if (!heuristics.try_to_finalize()) return {};
    std::vector<Descriptor> configs;
    std::vector<cudnnBackendDescriptor_t> handles(wanted);
    for (auto& handle : handles) {
      handle = configs.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).handle();
      configs.back().keep(heuristics);
    }
    const std::size_t count =
        heuristics.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles)
            .size();
    configs.erase(configs.begin() + static_cast<Index>(count), configs.end());
    return configs;
  }

  [[nodiscard]] std::optional<Descriptor> plan_of(const Descriptor& config,
                                                  std::size_t workspace_bytes) const {
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.refer(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config)
        .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, std::vector{handle_});
    if (!plan.try_to_finalize()) return std::nullopt;
    const Sizes needed =
        plan.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, Sizes(1));
    return std::cmp_less_equal(needed.at(0), workspace_bytes) ? std::optional(plan) : std::nullopt;
  }

  [[nodiscard]] std::optional<Descriptor> plan(const Convolution& job) const {
    // For some strides, the heuristics propose an engine without tensor cores that is six times
    // slower.
    const std::vector<Descriptor> configs = proposals(job, CUDNN_HEUR_MODE_A);
    for (const bool needs_tensor_cores : {job.descriptor.groups == 1, false}) {
      for (const Descriptor& config : configs) {
        if (!is_sound(config, needs_tensor_cores)) continue;
        if (std::optional<Descriptor> found = plan_of(config, job.workspace_bytes)) return found;
      }
    }
    return std::nullopt;
  }

  cudnnHandle_t handle_ = nullptr;
  std::map<Sizes, std::optional<Descriptor>> plans_;
};

}  // namespace

bool prepare(const Stream& stream, const Convolution& convolution) {
  std::shared_ptr<void>& own = stream.libraries->cudnn;
  if (!own) own = std::make_shared<Session>();
  auto& session = *static_cast<Session*>(own.get());
  if (!session.works()) {
    stream.libraries->missing = "cuDNN 9 (libcudnn.so.9) could not be loaded";
    return false;
  }
  session.use(stream);
  if (session.plan_for(convolution)) return true;
  stream.libraries->missing = "cuDNN has no deterministic kernel for one of their shapes";
  return false;
}

void run(const Stream& stream, const Convolution& convolution) {
  auto& session = *static_cast<Session*>(stream.libraries->cudnn.get());
  session.execute(session.plan_for(convolution).value(), convolution);
}

}  // namespace snn::cuda::cudnn

#else

bool snn::cuda::cudnn::prepare(const Stream& stream, const Convolution& /*convolution*/) {
  stream.libraries->missing = "this build was made without cuDNN's headers";
  return false;
}

void snn::cuda::cudnn::run(const Stream& /*stream*/, const Convolution& /*convolution*/) {}

#endif
