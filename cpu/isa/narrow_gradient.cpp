// The weights' gradient of a narrow convolution of spikes. It lists the pixels at which each input
// channel fired. The gradient of that channel's weights then stays in registers while the list is
// read, where going spike by spike would load and store it for each.
#include <cstring>

#include "cpu/isa/narrow_gradient.hpp"
#include "cpu/isa/products.hpp"
#include "cpu/isa/runs.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

constexpr Index band_floats = 4096;  // Of d_current, which stay in the first-level cache.
constexpr int widest = 1024;  // A thread keeps a list for each channel, and a copy of the sums.

Index padded_outputs(const ConvDescriptor& w) { return ceil_div(w.out_channels, lanes) * lanes; }

/// Pixels of the input, each as the start of its taps in the table of targets.
struct Listed {
  const int* pixels;
  int count;
};

/// One thread's part of the gradient.
class ChannelSums {
 public:
  /// `targets` is [input pixel, tap]: where the output pixel starts in a copied row.
  ChannelSums(const ConvDescriptor& w, const int* targets)
      : w_(w),
        targets_(targets),
        pitch_(padded_outputs(w)),
        band_words_(
            ceil_div<Index>(max<Index>(band_floats / pitch_, 32) * w.in_channels, word_bits)),
        capacity_(band_words_ * word_bits / w.in_channels + 1) {
    thread_local Scratch<float> floats;
    thread_local Scratch<int> integers;
    const Index count = (Index{w.fan_in()} + w.out_pixels() + 1) * pitch_;
    totals_ = floats.reserve(count);
    std::memset(totals_, 0, count * sizeof(float));
    image_ = totals_ + w.fan_in() * pitch_;
    counts_ = integers.reserve(w.in_channels * (capacity_ + 1));
    lists_ = counts_ + w.in_channels;
  }

  void add_row(const Word* spikes, int words, const float* d_current) {
    copy_image(d_current);
    for (int first = 0; first < words; first += band_words_) {
      list_spikes(spikes, first, min(first + band_words_, words));
      for (Index c = 0; c < w_.in_channels; ++c) {
        if (counts_[c] > 0)
          add_channel({lists_ + c * capacity_, counts_[c]}, totals_ + c * w_.taps() * pitch_);
      }
    }
  }

  void write(float* d_weights, float gain) const {
    for (Index tap = 0; tap < w_.taps(); ++tap) {
      for (Index c = 0; c < w_.in_channels; ++c) {
        const float* from = totals_ + (c * w_.taps() + tap) * pitch_;
        for (Index n = 0; n < w_.out_channels; ++n) *d_weights++ = gain * from[n];
      }
    }
  }

 private:
  void copy_image(const float* from) {
    const Index outputs = w_.out_channels;
    const Index size = outputs * w_.out_pixels();
    if (pitch_ == outputs) {
      std::memcpy(image_, from, size * sizeof(float));
      return;
    }
    // Whole registers bring along some of the next pixel, into lanes whose sums are not used.
    float* to = image_;
    Index at = 0;
    for (; at + pitch_ <= size; at += outputs, to += pitch_) {
      for_each_run<2>(pitch_, [&]<class R>(Index n, R) { R::at(from + at + n).store(to + n); });
    }
    for (; at < size; at += outputs, to += pitch_)
      std::memcpy(to, from + at, outputs * sizeof(float));
  }

  void list_spikes(const Word* spikes, int first_word, int last_word) {
    const int channels = w_.in_channels;
    const int taps = w_.taps();
    const double inverse = 1.0 / channels;  // An integer division would take longer than the rest.
    std::memset(counts_, 0, channels * sizeof(int));
    for_each_spike(spikes, first_word, last_word, [&](int feature) {
      const auto pixel = static_cast<int>((feature + 0.5) * inverse);
      const int c = feature - pixel * channels;
      lists_[c * capacity_ + counts_[c]++] = pixel * taps;
    });
  }

  void add_channel(Listed listed, float* totals) const {
    int tap = 0;
    for (; tap + 3 <= w_.taps(); tap += 3) add_taps<3>(listed, tap, totals);
    for (; tap < w_.taps(); ++tap) add_taps<1>(listed, tap, totals);
  }

  template <int Taps>
  SNN_INLINE void add_taps(Listed listed, int tap, float* totals) const {
    Index n = 0;
    for (; n + 4 * lanes <= pitch_; n += 4 * lanes) add_block<Taps, 4>(listed, tap, n, totals);
    if (pitch_ - n == 3 * lanes) add_block<Taps, 3>(listed, tap, n, totals);
    if (pitch_ - n == 2 * lanes) add_block<Taps, 2>(listed, tap, n, totals);
    if (pitch_ - n == lanes) add_block<Taps, 1>(listed, tap, n, totals);
  }

  template <int Taps, int Vectors>
  SNN_INLINE void add_block(Listed listed, int tap, Index n, float* totals) const {
    const Index pitch = pitch_;
    const float* image = image_ + n;
    const int* targets = targets_ + tap;
    float* own = totals + tap * pitch + n;
    Simd::Real sums[Taps * Vectors]{};
    for (int i = 0; i < listed.count; ++i) {
      const int* reached = targets + listed.pixels[i];
#pragma GCC unroll 12
      for (int k = 0; k < Taps * Vectors; ++k)
        sums[k] += Simd::load(image + reached[k / Vectors] + k % Vectors * lanes);
    }
#pragma GCC unroll 12
    for (int k = 0; k < Taps * Vectors; ++k) {
      float* to = own + k / Vectors * pitch + k % Vectors * lanes;
      Simd::store(to, Simd::load(to) + sums[k]);
    }
  }

  ConvDescriptor w_;
  const int* targets_;
  Index pitch_;  ///< The output channels, in whole registers.
  int band_words_;
  Index capacity_;
  float* totals_;  ///< [in channel, tap, pitch].
  float* image_;   ///< A row of d_current as [pixel, pitch], and then a pixel of zeros.
  int* counts_;
  int* lists_;  ///< [in channel, capacity].
};

}  // namespace

bool suits_gradient_by_channel(const ConvDescriptor& w, Index spikes, Index rows) {
  const Index largest_offset =
      max(Index{w.out_pixels()} * padded_outputs(w), Index{w.in_pixels()} * w.taps());
  // Copying the whole of d_current must pay.
  return w.in_pixels() > 1 && max(w.in_channels, w.out_channels) <= widest &&
         largest_offset < (1 << 28) && 8 * spikes * w.taps() >= rows * w.out_pixels();
}

void gradient_by_channel(const ops::SynapseGradient& op, float* sums) {
  const ConvDescriptor& w = op.descriptor;
  thread_local Scratch<int> scratch;
  const Index links = Index{w.in_pixels()} * w.taps();
  const int* pixels = source_table(w.reversed());
  int* targets = scratch.reserve(links);
  for (Index i = 0; i < links; ++i)
    targets[i] = (pixels[i] < 0 ? w.out_pixels() : pixels[i]) * padded_outputs(w);

  const Index parts = gradient_parts(w);
  const Index rows = op.input.rows();
  parallel_for(parts, rows * w.weights(), [&](Index part) {
    ChannelSums own(w, targets);
    for (Index i = rows * part / parts; i < rows * (part + 1) / parts; ++i) {
      const Index row = row_by_sample(op.input, i);
      own.add_row(op.input.row<Word>(row), op.input.words(), op.d_current.row<float>(row));
    }
    own.write(sums + part * w.weights(), op.input.gain);
  });
}

}  // namespace snn::cpu::SNN_ISA
