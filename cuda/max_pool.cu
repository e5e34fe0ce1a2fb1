// Max pooling of spikes and of bf16, a run of channels in each thread.
#include <cmath>
#include <type_traits>

#include "core/ops/max_pool.hpp"
#include "cuda/kernels.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda {
namespace {

constexpr int threads = 256;

/// Gives each thread a run of channels in one pixel of a tensor.
class Runs {
 public:
  struct Place {
    Index row;
    int index;  ///< Of the run in its row.
    int y, x, run;
    bool padding;
  };

  /// `size` is the features in a run.
  Runs(const Tensor& t, int size, int width, int channels)
      : count_(t.rows() * (t.pitch() / size)),
        real_(t.features / size),
        of_pixel_(channels / size),
        row_(t.pitch() / size),
        pixel_(of_pixel_),
        width_(width) {}

  [[nodiscard]] Index blocks() const { return ceil_div<Index>(count_, threads); }
  [[nodiscard]] __device__ int of_pixel() const { return of_pixel_; }

  /// Returns false past the end.
  __device__ bool find(Place& place) const {
    const Index own = Index{blockIdx.x} * threads + threadIdx.x;
    const int2 row = row_.split(static_cast<int>(own));
    const int2 pixel = pixel_.split(row.y);
    const int2 position = width_.split(pixel.x);
    place = {row.x, row.y, position.x, position.y, pixel.y, row.y >= real_};
    return own < count_;
  }

 private:
  Index count_;
  int real_, of_pixel_;
  Divisor row_, pixel_, width_;
};

/// Calls visit(its place in the row, in runs) for each input of a window, in PyTorch's order.
template <class Visit>
__device__ __forceinline__ void for_each_input(const ConvDescriptor& w, int y, int x, int runs,
                                               int run, const Visit& visit) {
  const int top = y * w.y.stride - w.y.padding;
  const int left = x * w.x.stride - w.x.padding;
  for (int i = max(top, 0); i < min(top + w.y.kernel, w.y.in); ++i) {
    for (int j = max(left, 0); j < min(left + w.x.kernel, w.x.in); ++j)
      visit((i * w.x.in + j) * runs + run);
  }
}

/// The same in squares of three by three, whose loads are in flight together. Some inputs repeat.
template <class Visit>
__device__ __forceinline__ void cover_inputs(const ConvDescriptor& w, int y, int x, int runs,
                                             int run, const Visit& visit) {
  const int top = y * w.y.stride - w.y.padding;
  const int left = x * w.x.stride - w.x.padding;
  const int bottom = min(top + w.y.kernel, w.y.in) - 1;
  const int right = min(left + w.x.kernel, w.x.in) - 1;
#pragma unroll 1
  for (int i = max(top, 0); i <= bottom; i += 3) {
#pragma unroll 1
    for (int j = max(left, 0); j <= right; j += 3) {
#pragma unroll
      for (int k = 0; k < 9; ++k)
        visit((min(i + k / 3, bottom) * w.x.in + min(j + k % 3, right)) * runs + run);
    }
  }
}

/// The spikes that win a window go to `winners`, if that is there, and otherwise the pooled spikes
/// go to `output`.
template <class Unit>
__global__ void __launch_bounds__(threads)
    pool_spikes(const ops::MaxPool op, const Tensor winners, const Runs runs) {
  Runs::Place p;
  if (!runs.find(p)) return;
  const Unit* input = op.input.row<Unit>(p.row);
  const auto inputs = [&](const auto& visit) {
    if (!p.padding) for_each_input(op.window, p.y, p.x, runs.of_pixel(), p.run, visit);
  };
  Word any = 0;
  inputs([&](int i) { any |= input[i]; });
  if (winners.data == nullptr) {
    op.output.row<Unit>(p.row)[p.index] = any;
    return;
  }
  Word open = any;
  Word silent = ~any;  // Here the first input wins.
  inputs([&](int i) {
    winners.row<Unit>(p.row)[i] = (input[i] & open) | silent;
    open &= ~Word{input[i]};
    silent = 0;
  });
}

__global__ void __launch_bounds__(threads) pool_numbers(const ops::MaxPool op, const Runs runs) {
  Runs::Place p;
  if (!runs.find(p) || p.padding) return;
  Eight best;
#pragma unroll
  for (float& value : best.v) value = -INFINITY;
  for_each_input(op.window, p.y, p.x, runs.of_pixel(), p.run, [&](int i) {
    const Eight x = op.input.row<Packed<DType::bf16>>(p.row)[i].unpack();
#pragma unroll
    for (int k = 0; k < 8; ++k)
      best.v[k] = x.v[k] > best.v[k] || isnan(x.v[k]) ? x.v[k] : best.v[k];
  });
  store_eight(op.output.row<void>(p.row), op.output.type, Index{8} * p.index, 8, true, best);
}

/// A bit for each channel in which the thread's input wins a window.
template <class Unit>
__device__ __forceinline__ Word wins(const ops::MaxPoolBackward& op, const Runs::Place& p, int runs,
                                     int y, int x) {
  const Unit* input = op.input.row<Unit>(p.row);
  Word lost = 0;
  if constexpr (std::is_integral_v<Unit>) {
    const Word own = input[p.index];
    cover_inputs(op.window, y, x, runs, p.run, [&](int i) {
      const Word other = input[i];
      lost |= i < p.index ? other | ~own : other & ~own;
    });
  } else {
    const Eight own = input[p.index].unpack();
    for_each_input(op.window, y, x, runs, p.run, [&](int i) {
      const Eight other = input[i].unpack();
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        if (i < p.index ? other.v[k] >= own.v[k] : other.v[k] > own.v[k]) lost |= 1U << k;
      }
    });
  }
  return ~lost;
}

/// A thread has a word or a byte of spikes, or eight numbers.
template <class Unit>
__global__ void __launch_bounds__(threads)
    pool_backward(const ops::MaxPoolBackward op, const Runs runs, const Divisor y_stride,
                  const Divisor x_stride) {
  constexpr int eights = std::is_same_v<Unit, Word> ? 4 : 1;
  using Gradients = Packed<DType::bf16>;
  Runs::Place p;
  if (!runs.find(p) || p.padding) return;
  // The windows that hold an input are [x, y].
  const auto windows = [](const Axis& axis, int input, const Divisor& stride) {
    return int2{stride.quotient(max(input + axis.padding - axis.kernel + axis.stride, 0)),
                min(stride.quotient(input + axis.padding), axis.out - 1)};
  };
  const int2 ys = windows(op.window.y, p.y, y_stride);
  const int2 xs = windows(op.window.x, p.x, x_stride);
  Eight totals[eights]{};
  for (int y = ys.x; y <= ys.y; ++y) {
    for (int x = xs.x; x <= xs.y; ++x) {
      const int window = (y * op.window.x.out + x) * runs.of_pixel() + p.run;
      Gradients packed[eights];
#pragma unroll
      for (int e = 0; e < eights; ++e)
        packed[e] = op.d_output.row<Gradients>(p.row)[window * eights + e];
      const Word won = wins<Unit>(op, p, runs.of_pixel(), y, x);
#pragma unroll
      for (int k = 0; k < 8 * eights; ++k) {
        if ((won >> k & 1U) != 0) totals[k / 8].v[k % 8] += packed[k / 8].unpack().v[k % 8];
      }
    }
  }
#pragma unroll
  for (int e = 0; e < eights; ++e)
    op.d_input.row<Gradients>(p.row)[p.index * eights + e] = Gradients::pack(totals[e]);
}

bool has_words(const ConvDescriptor& window, const Tensor& input) {
  return input.type == DType::bits && window.in_channels % word_bits == 0;
}

bool has_runs(const ConvDescriptor& window, const Tensor& input) {
  return window.in_channels % 8 == 0 && window.y.dilation == 1 && window.x.dilation == 1 &&
         (input.type == DType::bits || input.type == DType::bf16);
}

void pool(const Stream& stream, const ops::MaxPool& op, const Tensor& winners) {
  const bool words = has_words(op.window, op.input);
  const Runs runs(op.output, words ? word_bits : 8, op.window.x.out, op.window.in_channels);
  if (op.input.type == DType::bf16) {
    launch(stream, pool_numbers, runs.blocks(), threads, op, runs);
  } else {
    launch(stream, words ? pool_spikes<Word> : pool_spikes<std::uint8_t>, runs.blocks(), threads,
           op, winners, runs);
  }
}

}  // namespace

bool run_max_pool(const Stream& stream, const ops::Portable& erased) {
  if (const auto* op = erased.as<ops::MaxPool>();
      op != nullptr && has_runs(op->window, op->input)) {
    pool(stream, *op, {});
    return true;
  }
  if (const auto* op = erased.as<ops::MarkWinners>();
      op != nullptr && op->input.type == DType::bits && has_runs(op->window, op->input)) {
    const Tensor windows{nullptr, DType::bits, op->input.steps, op->input.batch,
                         op->window.out_pixels() * op->window.in_channels};
    pool(stream, {op->window, op->input, windows}, op->winners);
    return true;
  }
  const auto* op = erased.as<ops::MaxPoolBackward>();
  if (op == nullptr || op->d_input.type != DType::bf16 || !has_runs(op->window, op->input))
    return false;
  const bool words = has_words(op->window, op->input);
  const Runs runs(op->d_input, words ? word_bits : 8, op->window.x.in, op->window.in_channels);
  const auto by_eights = op->input.type == DType::bits ? pool_backward<std::uint8_t>
                                                       : pool_backward<Packed<DType::bf16>>;
  launch(stream, words ? pool_backward<Word> : by_eights, runs.blocks(), threads, *op, runs,
         Divisor(op->window.y.stride), Divisor(op->window.x.stride));
  return true;
}

}  // namespace snn::cuda
