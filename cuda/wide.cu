// Wide and grouped convolutions, as work for NVIDIA's libraries: a matrix product if the kernel is
// one pixel, and otherwise cuDNN. The workspace holds the library's own, the weights in cuDNN's
// order, and copies of those tensors that are spikes or have padding, which cuDNN does not take.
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

/// Copies rows in runs of eight, between pitches that are given in runs.
template <bool Spikes>
__global__ void __launch_bounds__(256) repack(const void* from, unsigned from_pitch, uint4* to,
                                              unsigned to_pitch, int rows, const Divisor runs) {
  const int2 place = runs.split(static_cast<int>(blockIdx.x * 256 + threadIdx.x));
  if (place.x >= rows) return;
  const unsigned source = place.x * from_pitch + place.y;
  to[place.x * to_pitch + place.y] =
      Spikes ? spread_spikes(static_cast<const std::uint8_t*>(from)[source])
             : static_cast<const uint4*>(from)[source];
}

Index aligned(Index bytes) { return ceil_div<Index>(bytes, 256) * 256; }

/// A tensor as the libraries take it: in bf16, in which a spike is 1, and without padding.
class Plain {
 public:
  /// It uses `space` if the tensor is not so already.
  Plain(const Tensor& tensor, char* space) : tensor_(tensor), space_(space) {}

  [[nodiscard]] Index bytes() const {
    return copied() ? aligned(2 * tensor_.rows() * tensor_.features) : 0;
  }
  [[nodiscard]] void* data() const { return copied() ? space_ : tensor_.data; }

  void read(const Stream& stream) const {
    if (!copied()) return;
    copy(stream, tensor_.type == DType::bits ? repack<true> : repack<false>, tensor_.data,
         tensor_.pitch(), space_, tensor_.features);
  }
  void write_back(const Stream& stream) const {
    if (copied())
      copy(stream, repack<false>, space_, tensor_.features, tensor_.data, tensor_.pitch());
  }

 private:
  [[nodiscard]] bool copied() const {
    return tensor_.type == DType::bits || tensor_.features != tensor_.pitch();
  }

  template <class Kernel>
  void copy(const Stream& stream, Kernel kernel, const void* from, int from_pitch, void* to,
            int to_pitch) const {
    const int runs = tensor_.features / 8;
    launch_overlapping(stream, kernel, ceil_div<Index>(tensor_.rows() * runs, 256), 256, from,
                       from_pitch / 8, static_cast<uint4*>(to), to_pitch / 8,
                       static_cast<int>(tensor_.rows()), Divisor(runs));
  }

  Tensor tensor_;
  char* space_;
};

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

/// One pass of a convolution, and the parts of its workspace.
class Job {
 public:
  Job(const ConvDescriptor& w, cudnn::Result result, const Tensor& input, const Tensor& output,
      void* workspace, bool adds = false)
      : w_(w),
        adds_(adds),
        result_(result),
        rows_(input.rows()),
        gain_(input.scale()),
        workspace_(static_cast<char*>(workspace)),
        input_(input, workspace_ + library_bytes + weight_bytes()),
        output_(output, workspace_ + library_bytes + weight_bytes() + input_.bytes()) {}

  [[nodiscard]] std::size_t bytes() const {
    return library_bytes + weight_bytes() + input_.bytes() + output_.bytes();
  }

  /// `weights` are in our order: in bf16, or in f32 if they are the result.
  [[nodiscard]] bool run(const Stream& stream, const ops::Weights& weights) const {
    const bool ready = weights.reordered != nullptr && gain_ == 1;
    const cudnn::Convolution job{w_,
                                 result_,
                                 rows_,
                                 input_.data(),
                                 output_.data(),
                                 ready ? weights.reordered : workspace_ + library_bytes,
                                 workspace_,
                                 library_bytes,
                                 adds_};
    if (!is_matrix_product(w_) && !cudnn::prepare(stream, job)) return false;
    if (result_ != cudnn::Result::input) input_.read(stream);
    if (result_ != cudnn::Result::output) output_.read(stream);
    if (is_matrix_product(w_)) {
      multiply(stream, weights.data);
      return true;
    }
    if (result_ != cudnn::Result::weights && !ready) {
      launch_transpose(stream, weights.data, w_.fan_in(), w_.out_channels, gain_, job.weights,
                       DType::bf16);
    }
    cudnn::run(stream, job);
    if (result_ == cudnn::Result::input) input_.write_back(stream);
    if (result_ == cudnn::Result::output) output_.write_back(stream);
    if (result_ == cudnn::Result::weights) {
      launch_transpose(stream, job.weights, w_.out_channels, w_.fan_in(), gain_,
                       const_cast<void*>(weights.data), DType::f32);
    }
    return true;
  }

 private:
  [[nodiscard]] Index weight_bytes() const { return aligned(2 * w_.weights()); }

  void multiply(const Stream& stream, const void* weights) const {
    const auto by_pixel = [&](const Plain& t, int channels) {
      return Tensor{t.data(), DType::bf16, static_cast<int>(rows_) * w_.in_pixels(), 1, channels};
    };
    const Tensor x = by_pixel(input_, w_.in_channels);
    const Tensor y = by_pixel(output_, w_.out_channels);
    const Tensor matrix{const_cast<void*>(weights),
                        result_ == cudnn::Result::weights ? DType::f32 : DType::bf16,
                        w_.in_channels, 1, w_.out_channels};
    const auto run = [&](const Tensor& a, const Tensor& b, const Tensor& c,
                         blas::Transposed which) {
      blas::multiply(stream, {a, b, c, which, gain_, adds_}, workspace_, library_bytes);
    };
    if (result_ == cudnn::Result::output) run(x, matrix, y, blas::Transposed::neither);
    if (result_ == cudnn::Result::input) run(y, matrix, x, blas::Transposed::right);
    if (result_ == cudnn::Result::weights) run(x, y, matrix, blas::Transposed::left);
  }

  const ConvDescriptor& w_;
  bool adds_;
  cudnn::Result result_;
  Index rows_;
  float gain_;
  char* workspace_;
  Plain input_, output_;
};

Job job_of(const ops::SynapseForward& op) {
  return {op.descriptor, cudnn::Result::output, op.input, op.current, op.workspace};
}
Job job_of(const ops::SynapseBackward& op) {
  return {op.descriptor, cudnn::Result::input, op.d_input, op.d_current, op.workspace, op.adds};
}
Job job_of(const ops::SynapseGradient& op) {
  return {op.descriptor, cudnn::Result::weights, op.input, op.d_current, op.workspace};
}

bool is_wide(const ConvDescriptor& w, const Tensor& input, DType arithmetic) {
  return arithmetic == DType::bf16 && input.type != DType::f32 && !w.dense() && !w.y.transposed &&
         w.in_channels % 8 == 0 && w.out_channels % 8 == 0 &&
         (w.groups > 1 || (w.in_channels > 32 && w.out_channels >= 32) ||
          (w.in_channels >= 32 && Index{w.in_channels} * w.out_channels >= 4096));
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

bool can_add(const ops::SynapseBackward& op) {
  return suits(op) && op.d_input.features == op.d_input.pitch();
}

std::size_t workspace_bytes(const ops::SynapseForward& op) { return job_of(op).bytes(); }
std::size_t workspace_bytes(const ops::SynapseBackward& op) { return job_of(op).bytes(); }
std::size_t workspace_bytes(const ops::SynapseGradient& op) { return job_of(op).bytes(); }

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
  if (!job_of(op).run(stream, op.weights)) return false;
  if (op.current.type != sums.type) convert(stream, sums, 0, op.current);
  return true;
}

bool run(const Stream& stream, const ops::SynapseBackward& op) {
  return job_of(op).run(stream, op.weights);
}

bool run(const Stream& stream, const ops::SynapseGradient& op) {
  return job_of(op).run(stream, {op.d_weights});
}

}  // namespace snn::cuda::wide
