#include "cpu/isa/products.hpp"

#include <Eigen/Core>
#include <cstring>

#include "cpu/isa/runs.hpp"
#include "cpu/isa/transposed.hpp"
#include "cpu/isa/wide.hpp"
#include "cpu/isa/winograd.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using View = Eigen::Map<Matrix, 0, Eigen::OuterStride<>>;
using ConstView = Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>;

constexpr Index dense_block = 128;     // Rows in one product of a dense layer.
constexpr Index small_weights = 6144;  // These stay in the first-level cache.
constexpr int pixel_block = 256;       // Pixels in one product of a convolution.

View view(float* data, Index rows, Index columns, Index pitch) {
  return {data, rows, columns, Eigen::OuterStride<>(pitch)};
}

ConstView const_view(const void* data, Index rows, Index columns, Index pitch) {
  return {static_cast<const float*>(data), rows, columns, Eigen::OuterStride<>(pitch)};
}

ConstView rows_of(const Tensor& t, Index first, Index count, Index stride = 1) {
  return const_view(t.row<float>(first), count, t.features, stride * t.pitch());
}

ConstView weights_of(const ConvDescriptor& w, const ops::Weights& weights) {
  return const_view(weights.data, w.fan_in(), w.out_channels, w.out_channels);
}

/// The one place where Eigen's product is instantiated for each pair of layouts.
template <class A, class B>
void add_product(View out, const A& a, const B& b) {
  out.noalias() += a * b;
}

/// Calls body(first pixel, pixels, patches) with room for the inputs of those output pixels.
template <class Body>
void for_each_pixel_block(const ConvDescriptor& w, const Body& body) {
  thread_local Scratch<float> scratch;
  float* patches = scratch.reserve(Index{pixel_block} * w.fan_in());
  for (int first = 0; first < w.out_pixels(); first += pixel_block) {
    body(first, min(pixel_block, w.out_pixels() - first), patches);
  }
}

ConstView unfold(const ConvDescriptor& w, const int* sources, const float* image, int first,
                 int pixels, float* patches) {
  const Index channels = w.in_channels;
  sources += Index{first} * w.taps();
  for (Index i = 0; i < Index{pixels} * w.taps(); ++i) {
    if (sources[i] < 0) {
      std::memset(patches + i * channels, 0, channels * sizeof(float));
    } else {
      std::memcpy(patches + i * channels, image + sources[i] * channels, channels * sizeof(float));
    }
  }
  return const_view(patches, pixels, w.fan_in(), w.fan_in());
}

/// An input that is not 0, and where its row of the weights starts.
struct Term {
  float input;
  Index weights;
};

/// Lists those of one output pixel, whose taps read `sources`, and returns their number.
Index list_terms(const ConvDescriptor& w, const int* sources, const float* image, Term* terms) {
  const Index channels = w.in_channels;
  const Index outputs = w.out_channels;
  const Index taps = w.taps();
  Index count = 0;
  for (Index tap = 0; tap < taps; ++tap) {
    if (sources[tap] < 0) continue;
    const float* in = image + sources[tap] * channels;
    for (Index c = 0; c < channels; ++c) {
      const float x = in[c];
      terms[count] = {x, (tap * channels + c) * outputs};
      count += static_cast<Index>(x != 0);
    }
  }
  return count;
}

/// Weights as [tap, out channel, in channel]. Valid until the thread's next call.
const float* swap_channels(const ConvDescriptor& w, const ops::Weights& weights) {
  thread_local Scratch<float> scratch;
  float* swapped = scratch.reserve(w.weights());
  const auto* from = static_cast<const float*>(weights.data);
  for (Index tap = 0; tap < w.taps(); ++tap) {
    for (Index c = 0; c < w.in_channels; ++c) {
      for (Index n = 0; n < w.out_channels; ++n) {
        swapped[(tap * w.out_channels + n) * w.in_channels + c] = *from++;
      }
    }
  }
  return swapped;
}

/// Sends the gradient of some consecutive output pixels back through one tap. `sources` starts at
/// that tap of the first.
template <int Pixels>
void send_back(const ConvDescriptor& w, const int* sources, const float* swapped,
               const float* d_current, float* d_image) {
  const Index taps = w.taps();
  const Index channels = w.in_channels;
  const Index outputs = w.out_channels;
  for_each_run<2>(channels, [&]<class R>(Index c, R) {
    R totals[Pixels]{};
    for (Index n = 0; n < outputs; ++n) {
      const R weights = R::at(swapped + n * channels + c);
#pragma GCC unroll 8
      for (int p = 0; p < Pixels; ++p) totals[p].add_scaled(d_current[p * outputs + n], weights);
    }
#pragma GCC unroll 8
    for (int p = 0; p < Pixels; ++p) {
      if (sources[p * taps] >= 0) totals[p].add_to(d_image + sources[p * taps] * channels + c);
    }
  });
}

/// A product takes steps of one sample where samples are long, and otherwise rows as they come.
void dense_backward(const ops::SynapseBackward& op) {
  const Tensor& d = op.d_input;
  const ConvDescriptor& w = op.descriptor;
  if (w.weights() <= small_weights && d.rows() >= dense_block) {
    const TransposedWeights weights(op.weights, w.in_channels, w.out_channels);
    for_each_row(d, w.weights(), [&](Index row) {
      weights.apply(op.d_current.row<float>(row), d.row<float>(row));
    });
    return;
  }
  const Index stride = d.steps >= dense_block / 2 ? d.batch : 1;
  const Index length = d.rows() / stride;
  const Index blocks = ceil_div(length, dense_block);
  parallel_for(blocks * stride, d.rows() * op.descriptor.weights(), [&](Index task) {
    const Index begin = length * (task % blocks) / blocks;
    const Index rows = length * (task % blocks + 1) / blocks - begin;
    const Index first = begin * stride + task / blocks;
    for (Index i = 0; i < rows; ++i)
      std::memset(d.row<float>(first + i * stride), 0, d.row_bytes());
    add_product(view(d.row<float>(first), rows, d.features, stride * d.pitch()),
                rows_of(op.d_current, first, rows, stride),
                weights_of(op.descriptor, op.weights).transpose());
  });
}

}  // namespace

const int* source_table(const ConvDescriptor& descriptor) {
  thread_local Scratch<int> scratch;
  int* table = scratch.reserve(Index{descriptor.out_pixels()} * descriptor.taps());
  int* next = table;
  for (int y = 0; y < descriptor.y.out; ++y) {
    for (int x = 0; x < descriptor.x.out; ++x) {
      for (int ky = 0; ky < descriptor.y.kernel; ++ky) {
        const int row = descriptor.y.source(y, ky);
        for (int kx = 0; kx < descriptor.x.kernel; ++kx) {
          const int column = descriptor.x.source(x, kx);
          *next++ = row < 0 || column < 0 ? -1 : row * descriptor.x.in + column;
        }
      }
    }
  }
  return table;
}

void multiply(const Gemm& gemm, const OneDnn* library) {
  if (library != nullptr && library->multiply(gemm)) return;
  View c = view(gemm.c, gemm.rows, gemm.columns, gemm.c_pitch);
  if (!gemm.accumulates) c.setZero();
  if (gemm.a_transposed) {
    const ConstView a = const_view(gemm.a, gemm.depth, gemm.rows, gemm.a_pitch);
    add_product(c, a.transpose(), const_view(gemm.b, gemm.depth, gemm.columns, gemm.b_pitch));
  } else {
    add_product(c, const_view(gemm.a, gemm.rows, gemm.depth, gemm.a_pitch),
                const_view(gemm.b, gemm.columns, gemm.depth, gemm.b_pitch).transpose());
  }
}

void multiply_forward(const ops::SynapseForward& op) {
  // Summed in the order of the inputs, not by Eigen, whose order depends on the number of rows:
  // a rounding must not depend on how time was cut into chunks.
  const ConvDescriptor& w = op.descriptor;
  const int* sources = source_table(w);
  const Index outputs = w.out_channels;
  const auto* weights = static_cast<const float*>(op.weights.data);
  for_each_row(op.input, w.weights(), [&](Index row) {
    thread_local Scratch<Term> scratch;
    Term* terms = scratch.reserve(w.fan_in());
    auto* out = op.current.row<float>(row);
    for (Index pixel = 0; pixel < w.out_pixels(); ++pixel, out += outputs) {
      const Index count =
          list_terms(w, sources + pixel * w.taps(), op.input.row<float>(row), terms);
      for_each_run<8>(outputs, [&]<class R>(Index n, R total) {
        for (Index i = 0; i < count; ++i)
          total.add_scaled(terms[i].input, R::at(weights + terms[i].weights + n));
        total.store(out + n);
      });
    }
    std::memset(out, 0, (op.current.pitch() - op.current.features) * sizeof(float));
  });
}

void synapse_backward(const ops::SynapseBackward& op) {
  const ConvDescriptor& w = op.descriptor;
  if (suits_winograd(w, op.d_input.rows())) {
    winograd_backward(op);
    return;
  }
  if (w.dense() || is_wide(w)) {
    (w.dense() ? dense_backward : wide_backward)(op);
    return;
  }
  const int* sources = source_table(w);
  const float* swapped = swap_channels(w, op.weights);
  for_each_row(op.d_input, w.weights(), [&](Index row) {
    auto* d_image = op.d_input.row<float>(row);
    std::memset(d_image, 0, op.d_input.row_bytes());
    constexpr int block = lanes == 16 ? 8 : 6;  // What the registers hold.
    for (Index tap = 0; tap < w.taps(); ++tap) {
      for (Index pixel = 0; pixel < w.out_pixels();) {
        const bool whole = pixel + block <= w.out_pixels();
        (whole ? send_back<block>
               : send_back<1>)(w, sources + pixel * w.taps() + tap,
                               swapped + tap * w.in_channels * w.out_channels,
                               op.d_current.row<float>(row) + pixel * w.out_channels, d_image);
        pixel += whole ? block : 1;
      }
    }
  });
}

void multiply_gradient(const ops::SynapseGradient& op, const int* sources, Index first, Index last,
                       int from, int to, float* d_weights) {
  const ConvDescriptor& w = op.descriptor;
  const Index outputs = w.out_channels;
  if (first == last) return;
  if (w.dense()) {
    const ConstView input =
        const_view(op.input.row<float>(first) + from, last - first, to - from, op.input.pitch());
    add_product(view(d_weights + from * outputs, to - from, outputs, outputs), input.transpose(),
                rows_of(op.d_current, first, last - first));
    return;
  }
  for (Index row = first; row < last; ++row) {
    for_each_pixel_block(w, [&](int pixel, int pixels, float* patches) {
      const ConstView input = unfold(w, sources, op.input.row<float>(row), pixel, pixels, patches);
      add_product(
          view(d_weights, w.fan_in(), outputs, outputs), input.transpose(),
          const_view(op.d_current.row<float>(row) + pixel * outputs, pixels, outputs, outputs));
    });
  }
}

}  // namespace snn::cpu::SNN_ISA
