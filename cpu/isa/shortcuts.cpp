// Faster kernels for some portable operations, whose own loops no compiler vectorizes.
#include <array>
#include <cstring>

#include "core/ops/attention.hpp"
#include "core/ops/batch_norm.hpp"
#include "core/ops/dropout.hpp"
#include "core/ops/max_pool.hpp"
#include "core/ops/norm.hpp"
#include "core/ops/signals.hpp"
#include "cpu/isa/masks.hpp"
#include "cpu/isa/products.hpp"
#include "cpu/isa/team.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

constexpr Index piece = 512;  // Features that are taken at a time.

void run(const ops::Sum& op) {
  alignas(64) static constexpr float zeros[piece]{};
  const Index features = op.output.features;
  for_each_row(op.output, features, [&](Index row) {
    alignas(64) float room[2][piece];
    const float offset = op.offset;
    for (Index first = 0; first < features; first += piece) {
      const Index count = min(piece, features - first);
      const auto term = [&](const Tensor& t, int k) {
        return t.data != nullptr ? numbers_of(t, row, first, count, room[k]) : zeros;
      };
      const float* a = term(op.first, 0);
      const float* b = term(op.second, 1);
      float* to = op.output.row<float>(row) + first;
#pragma omp simd
      for (Index i = 0; i < count; ++i) to[i] = a[i] + offset + b[i];
    }
  });
}

void run(const ops::ApplyMask& op) {
  if (op.output.type == DType::bits) {
    run_on_team(op);
    return;
  }
  const Index features = op.output.features;
  for_each_row(op.output, features, [&](Index row) {
    const Word* mask = op.mask.row<Word>(row % op.mask.rows());
    const float* x = op.input.row<float>(row);
    auto* y = op.output.row<float>(row);
    const Simd::Real gain = Simd::real(op.mask.gain);
    for (Index i = 0; i < features; i += lanes) {
      const Simd::Mask kept = Simd::from_bits(mask[i / word_bits] >> (i % word_bits));
      Simd::store(y + i, Simd::load(x + i) * (kept ? gain : Simd::Real{}));
    }
  });
}

/// Calls pixel(first feature) for each pixel of a row, or clears the row if it does not count.
template <class Pixel>
SNN_INLINE void write_pixels(const ops::Batch& batch, const Tensor& result, Index row,
                             Index channels, const Pixel& pixel) {
  if (!batch.counts(row, result)) {
    std::memset(result.row<float>(row), 0, result.row_bytes());
    return;
  }
  for (Index first = 0; first < result.features; first += channels) pixel(first);
}

void run(const ops::ShiftChannels& op) {
  thread_local Scratch<float> scratch;
  const Index channels = op.channels;
  float* shifts = scratch.reserve(channels);
  for (Index c = 0; c < channels; ++c) shifts[c] = op.sign * op.quantizer(op.numbers[c]);
  for_each_row(op.output, op.output.features, [&](Index row) {
    const float* x = op.input.row<float>(row);
    auto* y = op.output.row<float>(row);
    write_pixels(op.batch, op.output, row, channels, [&](Index first) {
#pragma omp simd
      for (Index c = 0; c < channels; ++c) y[first + c] = x[first + c] + shifts[c];
    });
  });
}

void run(const ops::ApplyNorm& op) {
  using Row = ops::NormTable::Row;
  const bool backward = op.d_output.data != nullptr;
  for_each_row(op.result, op.result.features, [&](Index row) {
    const Index channels = op.table.channels;
    const float* scales = op.table[Row::scale];
    const float* slopes = op.table[backward ? Row::d_slope : Row::scale];
    const float* offsets = op.table[backward ? Row::d_offset : Row::shift];
    const float* x = op.input.row<float>(row);
    const float* d = backward ? op.d_output.row<float>(row) : nullptr;
    auto* y = op.result.row<float>(row);
    write_pixels(op.batch, op.result, row, channels, [&](Index first) {
      const auto line = [&](Index c) { return slopes[c] * x[first + c] + offsets[c]; };
      if (backward) {
#pragma omp simd
        for (Index c = 0; c < channels; ++c) y[first + c] = scales[c] * d[first + c] + line(c);
      } else {
#pragma omp simd
        for (Index c = 0; c < channels; ++c) y[first + c] = line(c);
      }
    });
  });
}

/// The largest input of one window in some channels, and its tap, by the rule of ops::winner().
struct Winners {
  alignas(64) float values[piece];
  alignas(64) int taps[piece];

  /// `sources` are the window's input pixels.
  Winners(const ConvDescriptor& w, const int* sources, const Tensor& input, Index row, Index first,
          Index count) {
    alignas(64) float room[piece];
    bool any = false;
    for (int tap = 0; tap < w.taps(); ++tap) {
      if (sources[tap] < 0) continue;
      const float* x =
          numbers_of(input, row, Index{sources[tap]} * w.in_channels + first, count, room);
      if (!any) std::memcpy(values, x, count * sizeof(float));
      for (Index c = 0; c < count && !any; ++c) taps[c] = tap;
      any = true;
#pragma omp simd
      for (Index c = 0; c < count; ++c) {
        const bool wins = x[c] > values[c] || __builtin_isnan(x[c]) != 0;
        values[c] = wins ? x[c] : values[c];
        taps[c] = wins ? tap : taps[c];
      }
    }
  }
};

void pool_spikes(const ops::MaxPool& op, const int* sources, Index row) {
  const ConvDescriptor& w = op.window;
  const Index channels = w.in_channels;
  Word* words = op.output.row<Word>(row);
  std::memset(words, 0, op.output.row_bytes());
  for (Index pixel = 0; pixel < w.out_pixels(); ++pixel, sources += w.taps()) {
    for (Index c = 0; c < channels; c += word_bits) {
      const auto count = min<Index>(word_bits, channels - c);
      Mask any = 0;
      for (int tap = 0; tap < w.taps(); ++tap) {
        if (sources[tap] >= 0)
          any |= mask_of(op.input.row<Word>(row), sources[tap] * channels + c, count);
      }
      const Index first = pixel * channels + c;
      any <<= first % word_bits;
      for (Word* to = words + first / word_bits; any != 0; any >>= word_bits)
        *to++ |= static_cast<Word>(any);
    }
  }
}

void run(const ops::MaxPool& op) {
  const ConvDescriptor& w = op.window;
  const int* sources = source_table(w);
  const Index channels = w.in_channels;
  for_each_row(op.output, op.input.features, [&](Index row) {
    if (op.output.type == DType::bits) {
      pool_spikes(op, sources, row);
      return;
    }
    for (Index pixel = 0; pixel < w.out_pixels(); ++pixel) {
      for (Index first = 0; first < channels; first += piece) {
        const Index count = min(piece, channels - first);
        const Winners winners(w, sources + pixel * w.taps(), op.input, row, first, count);
        std::memcpy(op.output.row<float>(row) + pixel * channels + first, winners.values,
                    count * sizeof(float));
      }
    }
  });
}

void send_to_winners(const ops::MaxPoolBackward& op, const int* sources, Index row, Index pixel) {
  const ConvDescriptor& w = op.window;
  const Index channels = w.in_channels;
  for (Index first = 0; first < channels; first += piece) {
    const Index count = min(piece, channels - first);
    const Winners winners(w, sources, op.input, row, first, count);
    const float* d_output = op.d_output.row<float>(row) + pixel * channels + first;
    for (int tap = 0; tap < w.taps(); ++tap) {
      if (sources[tap] < 0) continue;
      float* to = op.d_input.row<float>(row) + sources[tap] * channels + first;
#pragma omp simd
      for (Index c = 0; c < count; ++c) {
        const float d = d_output[c];
        to[c] += winners.taps[c] == tap ? d : 0;
      }
    }
  }
}

void run(const ops::MaxPoolBackward& op) {
  const ConvDescriptor& w = op.window;
  const int* sources = source_table(w);
  for_each_row(op.d_input, op.input.features, [&](Index row) {
    std::memset(op.d_input.row<float>(row), 0, op.d_input.row_bytes());
    // From the last window, so that each input sums its gradients in the order of the taps.
    for (Index pixel = w.out_pixels(); pixel-- > 0;)
      send_to_winners(op, sources + pixel * w.taps(), row, pixel);
  });
}

// Each product has the same sizes whatever the chunk, and so the same rounding.
void attend(const ops::Attention& op, Index task) {
  using Head = ops::Attention::Head;
  thread_local Scratch<float> scratch;
  const Index row = task / op.heads;
  const Index d = op.head_size;
  const Index tokens = op.tokens();
  const Index operand = tokens * d + mask_bits;
  float* first = scratch.reserve(2 * operand + 2 * d * d);
  float* second = first + operand;
  float* matrix = second + operand;
  float* flipped = matrix + d * d;
  const auto fetch = [&](const Head& head, float* to) {
    for (int n = 0; n < tokens; ++n) {
      const float* from = numbers_of(*head.tensor, row, head.at(n, 0), d, to + n * d);
      if (from != to + n * d) std::memcpy(to + n * d, from, d * sizeof(float));
    }
    return to;
  };
  const auto sum = [&](const Head& a, const Head& b) {
    multiply({d, d, tokens, true, fetch(a, first), d, fetch(b, second), d, matrix, d, false},
             nullptr);
    for (Index i = 0; i < d; ++i) {
      for (Index k = 0; k < d; ++k) flipped[k * d + i] = matrix[i * d + k];
    }
  };
  const auto map = [&](const Head& a, bool transposed, const Head& to) {
    float* result = to.tensor->row<float>(row) + to.first;
    multiply({tokens, d, d, false, fetch(a, first), d, transposed ? matrix : flipped, d, result,
              to.stride, false},
             nullptr);
    for (Index n = 0; n < tokens; ++n) scale(result + n * to.stride, d, op.scale);
  };
  op.products(static_cast<int>(task % op.heads), sum, map);
}

void run(const ops::Attention& op) {
  parallel_for(op.tasks(), op.tasks() * op.width(), [&](Index task) { attend(op, task); });
}

template <class... Ops>
constexpr std::array<PortableKernel, sizeof...(Ops)> shortcuts_for{
    {{&typeid(Ops), [](const void* op) { run(*static_cast<const Ops*>(op)); }}...}};

}  // namespace

constinit const std::span<const PortableKernel> shortcut_kernels =
    shortcuts_for<ops::ApplyMask, ops::ApplyNorm, ops::Attention, ops::MaxPool,
                  ops::MaxPoolBackward, ops::ShiftChannels, ops::Sum>;

}  // namespace snn::cpu::SNN_ISA
