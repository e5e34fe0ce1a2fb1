// The features of a sound or a series. Each kind takes the rows of a step with add(), and then
// gives that step's features with end_step().
#pragma once

#include "datasets/front_end/arithmetic.hpp"

namespace snn::embedded {

/// Each row is a step.
struct PlainFeatures {
  int channels;

  void add(const float* row, float* features) const {
    for (int c = 0; c < channels; ++c) features[c] = row[c];
  }
  static void end_step(int /*rows*/, float* /*features*/) {}
};

struct FilterBank {
  int channels;
  int bands;
  const front_end::BandPass* filters;
  float floor;
  front_end::Biquad* states;  ///< [channels, bands]

  void add(const float* row, float* /*features*/) const {
    for (int c = 0; c < channels; ++c) {
      for (int b = 0; b < bands; ++b) states[c * bands + b].filter(filters[b], row[c]);
    }
  }
  void end_step(int rows, float* features) const {
    for (int i = 0; i < channels * bands; ++i) features[i] = states[i].end_step(rows, floor);
  }
};

/// The spectrum of `size` real numbers, from a radix-2 transform of half as many complex ones.
struct RealFft {
  int size;            ///< A power of two, from 4.
  const float* turns;  ///< The real and the imaginary part of exp(-2 pi i k / size), k <= size / 2.
  float* z;            ///< `size` numbers of working memory.

  /// x(n) gives the numbers.
  template <class Number>
  void transform(const Number& x) const {
    const int points = size / 2;
    for (int n = 0, reversed = 0; n < points; ++n) {
      z[2 * reversed] = x(2 * n);
      z[2 * reversed + 1] = x(2 * n + 1);
      int bit = points / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
    }
    for (int half = 1; half < points; half *= 2) {
      for (int k = 0; k < half; ++k) butterflies(half, k);
    }
  }

  /// Those of a stage that have the same factor.
  void butterflies(int half, int k) const {
    const float cosine = turns[k * (size / half)];
    const float sine = turns[k * (size / half) + 1];
    for (int i = 2 * k; i < size; i += 4 * half) {
      float* a = z + i;
      float* b = a + 2 * half;
      const float real = cosine * b[0] - sine * b[1];
      const float imag = cosine * b[1] + sine * b[0];
      const float a_real = a[0];
      const float a_imag = a[1];
      a[0] = a_real + real;
      a[1] = a_imag + imag;
      b[0] = a_real - real;
      b[1] = a_imag - imag;
    }
  }

  /// The squared magnitude of a bin from 0 to size / 2. It separates the spectra of the even and
  /// the odd numbers, and joins them.
  [[nodiscard]] float power(int bin) const {
    const float* a = z + (2 * bin & (size - 1));
    const float* b = z + ((size - 2 * bin) & (size - 1));
    const float odd_real = a[1] + b[1];
    const float odd_imag = b[0] - a[0];
    const float cosine = turns[2 * bin];
    const float sine = turns[2 * bin + 1];
    const float real = (a[0] + b[0]) + (cosine * odd_real - sine * odd_imag);
    const float imag = (a[1] - b[1]) + (cosine * odd_imag + sine * odd_real);
    return 0.25F * (real * real + imag * imag);
  }
};

struct LogMel {
  struct Band {
    int first;  ///< Bin.
    int count;
  };

  int channels;
  int length;  ///< Of the window.
  const float* window;
  RealFft fft;
  int band_count;
  const Band* bands;
  const float* weights;  ///< Of all bands, one after the other.
  float floor;
  float* recent;  ///< A ring of the last `length` rows.
  int* oldest;

  void add(const float* row, float* /*features*/) const {
    for (int c = 0; c < channels; ++c) recent[*oldest * channels + c] = row[c];
    *oldest = *oldest + 1 < length ? *oldest + 1 : 0;
  }

  void end_step(int /*rows*/, float* features) const {
    for (int c = 0; c < channels; ++c) {
      fft.transform([&, first = *oldest](int n) {
        const int place = first + n < length ? first + n : first + n - length;
        return n < length ? window[n] * recent[place * channels + c] : 0;
      });
      const float* own = weights;
      for (const Band* band = bands; band != bands + band_count; own += band++->count) {
        const auto power = [&](int k) { return fft.power(band->first + k); };
        *features++ = front_end::mel_level(own, band->count, power, floor);
      }
    }
  }
};

}  // namespace snn::embedded
