// Where the spikes of a row go, for the event-driven kernels.
#pragma once

#include <climits>
#include <cstring>

#include "cpu/isa/simd.hpp"

namespace snn::cpu::SNN_ISA {

/// The channels of one input pixel that fired, as offsets within the weights.
struct Fired {
  const Index* rows;
  int count;
};

/// Consecutive outputs that one input reaches through consecutive weights.
struct Segment {
  Index output, weight, length;
};

/// The segments of each input pixel. A thread can use only the last one that it made.
class FanOut {
 public:
  /// `longest` limits the segments. With `regrouped` they refer to the weights that regroup()
  /// writes, in which neighbouring taps join into one segment.
  FanOut(const ConvDescriptor& w, Index longest, bool regrouped)
      : w_(w), y_(w.y.reversed()), regrouped_(regrouped) {
    thread_local Scratch<Segment> segments;
    thread_local Scratch<Index> starts;
    segments_ =
        segments.reserve(Index{w.x.in} * w.x.kernel * ceil_div<Index>(w.out_channels, longest));
    starts_ = starts.reserve(w.x.in + 1);
    starts_[0] = 0;
    for (int column = 0; column < w.x.in; ++column) list_segments(column, longest);
  }

  /// Copies the weights as [in channel, tap, out channel], with the taps of each row of the kernel
  /// in the order of for_each_column().
  void regroup(const float* weights, float* to) const {
    const Index outputs = w_.out_channels;
    for (Index c = 0; c < w_.in_channels; ++c) {
      for (Index ky = 0; ky < w_.y.kernel; ++ky) {
        for_each_column([&](int kx) {
          const Index tap = ky * w_.x.kernel + kx;
          std::memcpy(to, weights + (tap * w_.in_channels + c) * outputs, outputs * sizeof(float));
          to += outputs;
        });
      }
    }
  }

  /// Calls visit(segment, fired) for each pixel that has spikes in some words of a row, in order.
  template <class Visit>
  SNN_INLINE void for_each(const Word* words, int first_word, int last_word,
                           const Visit& visit) const {
    thread_local Scratch<Index> scratch;
    const int channels = w_.in_channels;
    const Index pitch = Index{w_.out_channels} * (regrouped_ ? w_.taps() : 1);
    Index* rows = scratch.reserve(channels);
    constexpr int no_more = INT_MAX;
    int word = first_word - 1;
    Word rest = 0;
    const auto next_spike = [&] {
      while (rest == 0) {
        if (++word >= last_word) return no_more;
        rest = words[word];
      }
      const int feature = word * word_bits + __builtin_ctz(rest);
      rest &= rest - 1;
      return feature;
    };
    for (int feature = next_spike(); feature != no_more;) {
      const int pixel = feature / channels;
      const int first = pixel * channels;
      int count = 0;
      for (; feature < first + channels; feature = next_spike())
        rows[count++] = (feature - first) * pitch;
      visit_pixel(pixel, Fired{rows, count}, visit);
    }
  }

 private:
  /// Visits the kernel's columns so that those which one input uses follow each other, from its
  /// first output to its last.
  template <class Visit>
  void for_each_column(const Visit& visit) const {
    const Axis& x = w_.x;
    const int period = x.transposed ? 1 : x.stride;
    for (int phase = 0; phase < min(period, x.kernel); ++phase) {
      for (int k = phase; k < x.kernel; k += period) visit(x.transposed ? k : x.kernel - 1 - k);
    }
  }

  void list_segments(int column, Index longest) {
    const Index outputs = w_.out_channels;
    const Axis x = w_.x.reversed();
    Index end = starts_[column];
    Index place = 0;
    for_each_column([&](int kx) {
      const Index weight = (regrouped_ ? place++ : Index{kx} * w_.in_channels) * outputs;
      const Index target = x.source(column, kx);
      for (Index n = 0; target >= 0 && n < outputs;) {
        const Segment next{target * outputs + n, weight + n, 0};
        if (end == starts_[column] || !continues(segments_[end - 1], next, longest))
          segments_[end++] = next;
        Index& length = segments_[end - 1].length;
        const Index taken = min(longest - length, outputs - n);
        length += taken;
        n += taken;
      }
    });
    starts_[column + 1] = end;
  }

  static bool continues(const Segment& last, const Segment& next, Index longest) {
    return last.output + last.length == next.output && last.weight + last.length == next.weight &&
           last.length < longest;
  }

  template <class Visit>
  SNN_INLINE void visit_pixel(int pixel, Fired fired, const Visit& visit) const {
    const int row = pixel / w_.x.in;
    const int column = pixel % w_.x.in;
    const Segment* first = segments_ + starts_[column];
    const Segment* last = segments_ + starts_[column + 1];
    const Index output_pitch = Index{w_.x.out} * w_.out_channels;
    const Index weight_pitch =
        Index{w_.x.kernel} * w_.out_channels * (regrouped_ ? 1 : w_.in_channels);
    for (int ky = 0; ky < y_.kernel; ++ky) {
      const Index target = y_.source(row, ky);
      if (target < 0) continue;
      for (const Segment* s = first; s != last; ++s) {
        visit(Segment{s->output + target * output_pitch, s->weight + ky * weight_pitch, s->length},
              fired);
      }
    }
  }

  ConvDescriptor w_;
  Axis y_;  ///< From the inputs to the outputs.
  bool regrouped_;
  Segment* segments_;  ///< Those of one row of the kernel, for each column of the input.
  Index* starts_;      ///< Of each column's, and then their end.
};

}  // namespace snn::cpu::SNN_ISA
