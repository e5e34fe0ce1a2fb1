// Sums the rows of the weights whose inputs fired.
#pragma once

#include <type_traits>
#include <utility>

#include "cpu/isa/fan_out.hpp"
#include "cpu/isa/runs.hpp"

namespace snn::cpu::SNN_ISA {

inline constexpr int segment_vectors = 12;  // What the registers hold.

/// How the weights of a pixel's spikes are added to an output. Stored results depend on it.
enum class Order : std::uint8_t {
  summed_first,
  one_by_one,  ///< As wide_forward() does.
};

/// Returns `out` with the weights of the channels that fired added.
template <Order Sum, class R>
SNN_INLINE R with_rows(const R& out, const float* weights, Fired fired) {
  R total = R::at(weights + fired.rows[0]);
  if constexpr (Sum == Order::one_by_one) total = out + total;
  for (int i = 1; i < fired.count; ++i) total.add(weights + fired.rows[i]);
  return Sum == Order::one_by_one ? total : out + total;
}

/// Some registers of a segment. The last ends with the segment, so it may overlap the one before.
template <Order Sum, int Vectors>
SNN_INLINE void add_vectors(const float* weights, Fired fired, Index length, float* out) {
  const auto offset = [&](int v) { return v + 1 < Vectors ? Index{v} * lanes : length - lanes; };
  Simd::Real totals[Vectors];
#pragma GCC unroll 16
  for (int v = 0; v < Vectors; ++v) {
    totals[v] = Simd::load(weights + fired.rows[0] + offset(v));
    if constexpr (Sum == Order::one_by_one) totals[v] += Simd::load(out + offset(v));
  }
  for (int i = 1; i < fired.count; ++i) {
    const float* row = weights + fired.rows[i];
#pragma GCC unroll 16
    for (int v = 0; v < Vectors; ++v) totals[v] += Simd::load(row + offset(v));
  }
  if constexpr (Sum == Order::summed_first) {
#pragma GCC unroll 16
    for (int v = 0; v < Vectors; ++v) totals[v] += Simd::load(out + offset(v));
  }
#pragma GCC unroll 16
  for (int v = 0; v < Vectors; ++v) Simd::store(out + offset(v), totals[v]);
}

template <class Body, int... Counts>
SNN_INLINE void with_vectors(Index vectors, const Body& body,
                             std::integer_sequence<int, Counts...>) {
  (void)((vectors == Counts + 1 && (body(std::integral_constant<int, Counts + 1>{}), true)) || ...);
}

/// Calls body(the number of registers that `length` floats take, as a constant).
template <class Body>
SNN_INLINE void with_vectors(Index length, const Body& body) {
  with_vectors(ceil_div<Index>(length, lanes), body,
               std::make_integer_sequence<int, segment_vectors>{});
}

/// Adds the weights of the channels that fired to a segment of the outputs, in one pass.
template <Order Sum>
SNN_INLINE void add_rows(const float* weights, Fired fired, Index length, float* out) {
  if (length < lanes) {
    for_each_run<1>(length, [&]<class R>(Index n, R) {
      with_rows<Sum>(R::at(out + n), weights + n, fired).store(out + n);
    });
    return;
  }
  with_vectors(length, [&](auto vectors) __attribute__((always_inline)) {
    add_vectors<Sum, vectors>(weights, fired, length, out);
  });
}

}  // namespace snn::cpu::SNN_ISA
