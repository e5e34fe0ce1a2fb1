// Wide and grouped convolutions, as work for NVIDIA's libraries: a matrix product if the kernel is
// one pixel, and otherwise cuDNN. The workspace holds the library's own, the weights in cuDNN's
// order, and any spikes spread out to bf16.
#include "cuda/cudnn.cuh"

namespace snn::cuda::wide {
namespace {

/// to[column, row] = factor * from[row, column], from bf16.
__global__ void __launch_bounds__(256)
    transpose(const void* from, int rows, int columns, float factor, void* to, DType type) {
  __shared__ float tile[32][33];
  const int tiles = ceil_div(columns, 32);
  const int first_row = static_cast<int>(blockIdx.x) / tiles * 32;
  const int first_column = static_cast<int>(blockIdx.x) % tiles * 32;
  const auto lane = static_cast<int>(threadIdx.x % 32);
  const auto warp = static_cast<int>(threadIdx.x / 32);
#pragma unroll
  for (int i = warp; i < warp + 32; i += 8) {
    if (first_row + i < rows && first_column + lane < columns) {
      tile[i][lane] =
          load_real(from, DType::bf16, Index{first_row + i} * columns + first_column + lane);
    }
  }
  __syncthreads();
#pragma unroll
  for (int i = warp; i < warp + 32; i += 8) {
    if (first_column + i < columns && first_row + lane < rows)
      store_real(to, type, Index{first_column + i} * rows + first_row + lane,
                 factor * tile[lane][i]);
  }
}

void launch_transpose(const Stream& stream, const void* from, int rows, int columns, float factor,
                      void* to, DType type) {
  launch(stream, transpose, Index{ceil_div(rows, 32)} * ceil_div(columns, 32), 256, from, rows,
         columns, factor, to, type);
}

/// Whether each pixel is a row of a matrix, without padding between the pixels.
bool is_matrix_product(const ConvDescriptor& w) {
  const auto pointwise = [](const Axis& a) {
    return a.kernel == 1 && a.stride == 1 && a.padding == 0;
  };
  return pointwise(w.y) && pointwise(w.x) && w.groups == 1 && w.in_channels % word_bits == 0 &&
         w.out_channels % word_bits == 0 && blas::available();
}

/// Enough for the parts in which the libraries take a long sum.
constexpr std::size_t library_bytes = 20 << 20;

Index aligned(Index bytes) { return ceil_div<Index>(bytes, 256) * 256; }

/// One pass of a convolution, and the parts of its workspace.
class Job {
 public:
  Job(const ConvDescriptor& w, cudnn::Result result, const Tensor& input, void* workspace)
      : w_(w), result_(result), input_(input), workspace_(static_cast<char*>(workspace)) {}

  [[nodiscard]] std::size_t bytes() const {
    return library_bytes + weight_bytes() + (spreads() ? 16 * input_.bytes() : 0);
  }

  /// The input in bf16, in which a spike is 1.
  [[nodiscard]] Tensor numbers(const Stream& stream) const {
    if (!spreads()) return input_;
    const Tensor spread{workspace_ + library_bytes + weight_bytes(), DType::bf16, input_.steps,
                        input_.batch, input_.features};
    convert(stream, input_, 0, spread);
    return spread;
  }

  void multiply(const Stream& stream, const Tensor& input, const Tensor& output,
                const void* weights) const {
    const auto by_pixel = [&](const Tensor& t, int channels) {
      return Tensor{t.data, t.type, static_cast<int>(t.rows()) * w_.in_pixels(), 1, channels};
    };
    const Tensor x = by_pixel(input, w_.in_channels);
    const Tensor y = by_pixel(output, w_.out_channels);
    const Tensor matrix{const_cast<void*>(weights),
                        result_ == cudnn::Result::weights ? DType::f32 : DType::bf16,
                        w_.in_channels, 1, w_.out_channels};
    const auto run = [&](const Tensor& a, const Tensor& b, const Tensor& c,
                         blas::Transposed which) {
      blas::multiply(stream, {a, b, c, which, input_.scale()}, workspace_, library_bytes);
    };
    if (result_ == cudnn::Result::output) run(x, matrix, y, blas::Transposed::neither);
    if (result_ == cudnn::Result::input) run(y, matrix, x, blas::Transposed::right);
    if (result_ == cudnn::Result::weights) run(x, y, matrix, blas::Transposed::left);
  }

  /// `weights` are in our order: in bf16, or in f32 if they are the result.
  bool run(const Stream& stream, const Tensor& output, const ops::Weights& weights) const {
    if (is_matrix_product(w_)) {
      multiply(stream, numbers(stream), output, weights.data);
      return true;
    }
    if (stream.libraries->missing != nullptr) return false;
    const bool ready = weights.reordered != nullptr && input_.scale() == 1;
    void* reordered = ready ? weights.reordered : workspace_ + library_bytes;
    if (result_ != cudnn::Result::weights && !ready) {
      launch_transpose(stream, weights.data, w_.fan_in(), w_.out_channels, input_.scale(),
                       reordered, DType::bf16);
    }
    if (!cudnn::run(stream,
                    {w_, result_, numbers(stream), output, reordered, workspace_, library_bytes}))
      return false;
    if (result_ == cudnn::Result::weights) {
      launch_transpose(stream, reordered, w_.out_channels, w_.fan_in(), input_.scale(),
                       const_cast<void*>(weights.data), DType::f32);
    }
    return true;
  }

 private:
  [[nodiscard]] bool spreads() const { return input_.type == DType::bits; }
  [[nodiscard]] Index weight_bytes() const { return aligned(2 * w_.weights()); }
  const ConvDescriptor& w_;
  cudnn::Result result_;
  const Tensor& input_;
  char* workspace_;
};

bool is_wide(const ConvDescriptor& w, const Tensor& input, DType arithmetic) {
  return arithmetic == DType::bf16 && input.type != DType::f32 && !w.dense() && !w.y.transposed &&
         w.in_channels % 8 == 0 && w.out_channels % 8 == 0 &&
         (w.groups > 1 || (w.in_channels >= 32 && Index{w.in_channels} * w.out_channels >= 4096));
}

}  // namespace

// Currents in other types are sums that must be exact, or that the caller reads.
bool suits(const ops::SynapseForward& op) {
  return is_wide(op.descriptor, op.input, op.weights.type) &&
         (op.current.type == DType::bf16 || op.current.type == DType::f16);
}
bool suits(const ops::SynapseBackward& op) {
  return is_wide(op.descriptor, op.d_input, op.weights.type);
}
bool suits(const ops::SynapseGradient& op) {
  return is_wide(op.descriptor, op.input, op.d_current.type);
}

std::size_t workspace_bytes(const ops::SynapseForward& op) {
  return Job(op.descriptor, cudnn::Result::output, op.input, nullptr).bytes();
}
std::size_t workspace_bytes(const ops::SynapseBackward& op) {
  return Job(op.descriptor, cudnn::Result::input, op.d_input, nullptr).bytes();
}
std::size_t workspace_bytes(const ops::SynapseGradient& op) {
  return Job(op.descriptor, cudnn::Result::weights, op.input, nullptr).bytes();
}

std::size_t reordered_bytes(const ConvDescriptor& descriptor, DType type) {
  const bool by_cudnn = is_wide(descriptor, {.type = type}, type) && !is_matrix_product(descriptor);
  return by_cudnn ? 2 * descriptor.weights() : 0;
}

void reorder(const Stream& stream, const ConvDescriptor& descriptor, const ops::Weights& weights) {
  launch_transpose(stream, weights.data, descriptor.fan_in(), descriptor.out_channels, 1,
                   weights.reordered, DType::bf16);
}

bool run(const Stream& stream, const ops::SynapseForward& op) {
  Tensor sums = op.current;
  sums.type = DType::bf16;
  const Job job(op.descriptor, cudnn::Result::output, op.input, op.workspace);
  if (!job.run(stream, sums, op.weights)) return false;
  if (op.current.type != sums.type) convert(stream, sums, 0, op.current);
  return true;
}

bool run(const Stream& stream, const ops::SynapseBackward& op) {
  const Job job(op.descriptor, cudnn::Result::input, op.d_input, op.workspace);
  return job.run(stream, op.d_current, op.weights);
}

bool run(const Stream& stream, const ops::SynapseGradient& op) {
  const Job job(op.descriptor, cudnn::Result::weights, op.input, op.workspace);
  return job.run(stream, op.d_current, {op.d_weights});
}

}  // namespace snn::cuda::wide
