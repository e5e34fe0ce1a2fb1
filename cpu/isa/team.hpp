// Makes kernels of portable operations.
#pragma once

#include <array>
#include <atomic>

#include "cpu/isa/simd.hpp"

namespace snn::cpu::SNN_ISA {

/// One thread and its SIMD lanes; see core/ops/portable.hpp.
struct Team {
  template <class F>
  SNN_INLINE static void each(int count, const F& f) {
#pragma omp simd
    for (int i = 0; i < count; ++i) f(i);
  }

  template <class F>
  SNN_INLINE static void each_in_turn(int count, const F& f) {
    for (int i = 0; i < count; ++i) f(i);
  }

  template <class F>
  SNN_INLINE static void once(const F& f) {
    f();
  }

  static void sync() {}
  static void copy(const std::uint64_t* from, int count, std::uint64_t* to) {
    std::memcpy(to, from, count * sizeof(*from));
  }
  // NOLINTNEXTLINE(readability-non-const-parameter): the built-in writes through it.
  static void atomic_or(Word* word, Word bits) { __atomic_fetch_or(word, bits, __ATOMIC_RELAXED); }
  static void atomic_increment(float& count) {
    std::atomic_ref(count).fetch_add(1, std::memory_order_relaxed);
  }
  static void atomic_subtract(std::uint64_t& count, std::uint64_t amount) {
    std::atomic_ref(count).fetch_sub(amount, std::memory_order_relaxed);
  }

  template <class F>
  SNN_INLINE static float sum(int count, const F& f) {
    float parts[16]{};
    int i = 0;
    for (; i + 16 <= count; i += 16) each(16, [&](int k) { parts[k] += f(i + k); });
    float total = 0;
    for (; i < count; ++i) total += f(i);
    for (const float part : parts) total += part;
    return total;
  }

  template <class F>
  SNN_INLINE static float maximum(int count, const F& f) {
    float highest = f(0);
    for (int i = 1; i < count; ++i) highest = max(highest, f(i));
    return highest;
  }

  template <class Term, class Put>
  SNN_INLINE static void accumulate(int count, int terms, const Term& term, const Put& put) {
    constexpr int block = 256;
    for (int first = 0; first < count; first += block) {
      const int size = min(block, count - first);
      float totals[block]{};
      for (int k = 0; k < terms; ++k) each(size, [&](int i) { totals[i] += term(first + i, k); });
      each(size, [&](int i) { put(first + i, totals[i]); });
    }
  }

  static void correlate(const float* taps, int length, Index step, const float* x, int count,
                        float* y) {
    constexpr Index vectors = 8;
    Index i = 0;
    for (; i + vectors * lanes <= count; i += vectors * lanes) {
      Simd::Real totals[vectors]{};
      for (int j = 0; j < length; ++j) {
        for (Index v = 0; v < vectors; ++v) {
          totals[v] = Simd::fma(taps[j], Simd::load(x + i + v * lanes + step * j), totals[v]);
        }
      }
      for (Index v = 0; v < vectors; ++v) Simd::store(y + i + v * lanes, totals[v]);
    }
    accumulate(
        static_cast<int>(count - i), length,
        [&](int k, int j) { return taps[j] * x[i + k + step * j]; },
        [&](int k, float total) { y[i + k] = total; });
  }
};

template <class Op>
void run_on_team(const Op& op) {
  parallel_for(op.tasks(), op.tasks() * op.width(), [&](Index task) {
    const Op local = op;  // Stores cannot alias a local, so loops vectorize.
    Team team;
    local(team, task);
  });
}

template <class Op>
void run_erased(const void* op) {
  run_on_team(*static_cast<const Op*>(op));
}

template <class... Ops>
constexpr std::array<PortableKernel, sizeof...(Ops)> kernels_of(ops::List<Ops...> /*ops*/) {
  return {{{&typeid(Ops), run_erased<Ops>}...}};
}

}  // namespace snn::cpu::SNN_ISA
