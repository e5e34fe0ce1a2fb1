// Large dense layers through cuBLASLt, which is loaded when first needed and may be absent. Spikes
// are spread out to bf16 in the workspace, a block at a time. The library is several times slower
// unless sizes are multiples of 8, so the products take in the padding.
#include <cublasLt.h>
#include <dlfcn.h>

#include <map>
#include <mutex>
#include <string>

#include "cuda/synapses.cuh"

namespace snn::cuda::blas {
namespace {

constexpr Index library_bytes = 4 << 20;  // The start of the workspace is the library's own.
constexpr int threads = 256;

void* open_library() {
  static void* const library =
      dlopen(("libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR)).c_str(), RTLD_NOW);
  return library;
}

template <class Function, class... Arguments>
void call(const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<Function*>(dlsym(open_library(), name));
  const int status = function != nullptr ? function(arguments...) : CUBLAS_STATUS_NOT_SUPPORTED;
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw DeviceError(std::string(name) + " failed with status " + std::to_string(status));
  }
}

#define SNN_BLAS(function, ...) call<decltype(function)>(#function, __VA_ARGS__)

int padded(int count) { return ceil_div(count, 8) * 8; }

/// Row-major, and so to the library its transpose.
struct Matrix {
  const void* data;
  cublasLtMatrixLayoutOpaque_t layout{};

  Matrix(const void* first, DType type, Index rows, Index columns, Index pitch) : data(first) {
    SNN_BLAS(cublasLtMatrixLayoutInit_internal, &layout, sizeof(layout),
             type == DType::f32 ? CUDA_R_32F : CUDA_R_16BF, columns, rows, pitch);
  }
  explicit Matrix(const Tensor& t)
      : Matrix(t.data, t.type, t.rows(), padded(t.features), t.pitch()) {}
  Matrix(const ConvDescriptor& w, const ops::Weights& weights)
      : Matrix(weights.data, weights.type, padded(w.in_channels), padded(w.out_channels),
               padded(w.out_channels)) {}
};

/// One for each GPU, which threads may share. It is never destroyed: a static Device can outlive
/// the library's own state, and cublasLtDestroy would then free that a second time.
cublasLtHandle_t shared_handle() {
  static std::mutex mutex;
  static auto& handles = *new std::map<int, cublasLtHandle_t>;
  int device = 0;
  check(cudaGetDevice(&device), "select the GPU");
  const std::scoped_lock lock(mutex);
  cublasLtHandle_t& handle = handles[device];
  if (handle == nullptr) SNN_BLAS(cublasLtCreate, &handle);
  return handle;
}

/// c = factor * a * b + keep * c.
void multiply(const Stream& stream, Matrix a, Matrix b, Matrix c, Transposed transposed,
              float factor, void* workspace, Index workspace_bytes = library_bytes,
              float keep = 0) {
  cublasLtMatmulDescOpaque_t product{};
  SNN_BLAS(cublasLtMatmulDescInit_internal, &product, sizeof(product), CUBLAS_COMPUTE_32F,
           CUDA_R_32F);
  if (transposed != Transposed::neither) {
    const cublasOperation_t operation = CUBLAS_OP_T;
    SNN_BLAS(
        cublasLtMatmulDescSetAttribute, &product,
        transposed == Transposed::left ? CUBLASLT_MATMUL_DESC_TRANSB : CUBLASLT_MATMUL_DESC_TRANSA,
        &operation, sizeof(operation));
  }
  SNN_BLAS(cublasLtMatmul, shared_handle(), &product, &factor, b.data, &b.layout, a.data, &a.layout,
           &keep, c.data, &c.layout, const_cast<void*>(c.data), &c.layout, nullptr, workspace,
           workspace_bytes, stream.handle);
}

__global__ void __launch_bounds__(threads) clear_padding(const Tensor t) {
  const Index row = Index{blockIdx.x} * threads + threadIdx.x;
  for (int i = t.features; i % 8 != 0 && row < t.rows(); ++i) t.set(row, i, 0);
}

/// The memory for one block: little, unless the weights themselves are large.
Index block_bytes(const ConvDescriptor& w) { return max<Index>(25 << 20, 4 * w.weights()); }

/// `total` in equal blocks of at most `largest`, each a multiple of `unit`.
int block_of(Index total, Index largest, Index unit) {
  const Index blocks = ceil_div(total, max(largest / unit, Index{1}) * unit);
  return static_cast<int>(ceil_div(ceil_div(total, blocks), unit) * unit);
}

/// From bf16, the library writes only bf16 and f32.
bool converts_sums(const ops::SynapseForward& op) {
  return op.current.type == DType::i16 || op.current.type == DType::f16;
}

Index forward_row_bytes(const ops::SynapseForward& op) {
  return 2 * op.input.pitch() + (converts_sums(op) ? 4 * op.current.pitch() : 0);
}

/// Whether the gradient has to be made in the workspace, because its own memory has no padding.
bool staged(const ConvDescriptor& w) { return w.in_channels % 8 != 0 || w.out_channels % 8 != 0; }

Index gradient_input_bytes(const ops::SynapseGradient& op) {
  return 2 * op.input.rows() + (staged(op.descriptor) ? 4 * padded(op.descriptor.out_channels) : 0);
}

std::size_t workspace_for(const ConvDescriptor& w, Index count, Index bytes_each, Index unit) {
  return library_bytes +
         min(ceil_div(count, unit) * unit * bytes_each, max(block_bytes(w), unit * bytes_each));
}

char* after_library(void* workspace) { return static_cast<char*>(workspace) + library_bytes; }

constexpr Index row_unit = 128;

}  // namespace

void multiply(const Stream& stream, const MatrixProduct& product, void* workspace,
              std::size_t workspace_bytes) {
  multiply(stream, Matrix(product.a), Matrix(product.b), Matrix(product.c), product.transposed,
           product.factor, workspace, static_cast<Index>(workspace_bytes), product.adds ? 1 : 0);
}

bool suits(const ConvDescriptor& descriptor, const Tensor& input, DType arithmetic) {
  return descriptor.dense() && arithmetic == DType::bf16 && descriptor.out_channels > word_bits &&
         input.rows() * descriptor.weights() >= (Index{1} << 27);
}

bool available() { return open_library() != nullptr; }

std::size_t workspace_bytes(const ops::SynapseForward& op) {
  return workspace_for(op.descriptor, op.input.rows(), forward_row_bytes(op), row_unit);
}

std::size_t workspace_bytes(const ops::SynapseBackward& /*op*/) { return library_bytes; }

std::size_t workspace_bytes(const ops::SynapseGradient& op) {
  return workspace_for(op.descriptor, op.input.features, gradient_input_bytes(op), word_bits);
}

void forward(const Stream& stream, const ops::SynapseForward& op) {
  const int block =
      block_of(op.input.rows(), block_bytes(op.descriptor) / forward_row_bytes(op), row_unit);
  for (Index first = 0; first < op.input.rows(); first += block) {
    const auto rows = static_cast<int>(min<Index>(block, op.input.rows() - first));
    const auto part = [&](const Tensor& t, void* data, DType type) {
      return Tensor{data, type, rows, 1, t.features};
    };
    const Tensor input = part(op.input, after_library(op.workspace), DType::bf16);
    const Tensor current = part(op.current, op.current.row<void>(first), op.current.type);
    const Tensor sums =
        converts_sums(op) ? part(current, input.row<void>(rows), DType::f32) : current;
    convert(stream, part(op.input, op.input.row<void>(first), op.input.type), 0, input);
    multiply(stream, Matrix(input), Matrix(op.descriptor, op.weights), Matrix(sums),
             Transposed::neither, op.input.scale(), op.workspace);
    if (current.type != sums.type) convert(stream, sums, 0, current);
  }
}

void backward(const Stream& stream, const ops::SynapseBackward& op) {
  if (op.d_current.features % 8 != 0) {
    launch(stream, clear_padding, ceil_div<Index>(op.d_current.rows(), threads), threads,
           op.d_current);
  }
  multiply(stream, Matrix(op.d_current), Matrix(op.descriptor, op.weights), Matrix(op.d_input),
           Transposed::right, 1, op.workspace);
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const int outputs = op.descriptor.out_channels;
  const int block =
      block_of(op.input.features, block_bytes(op.descriptor) / gradient_input_bytes(op), word_bits);
  for (int first = 0; first < op.input.features; first += block) {
    const Tensor input{after_library(op.workspace), DType::bf16, op.input.steps, op.input.batch,
                       min(block, op.input.features - first)};
    convert(stream, op.input, first, input);
    float* d_weights = op.d_weights + Index{first} * outputs;
    float* made = staged(op.descriptor) ? input.row<float>(input.rows()) : d_weights;
    multiply(stream, Matrix(input), Matrix(op.d_current),
             Matrix(made, DType::f32, padded(input.features), padded(outputs), padded(outputs)),
             Transposed::left, op.input.scale(), op.workspace);
    if (made == d_weights) continue;
    check(cudaMemcpy2DAsync(d_weights, outputs * sizeof(float), made,
                            padded(outputs) * sizeof(float), outputs * sizeof(float),
                            input.features, cudaMemcpyDeviceToDevice, stream.handle),
          "copy memory");
  }
}

}  // namespace snn::cuda::blas
