// Sums in a fixed order.
#pragma once

#include "core/portable.hpp"

namespace snn::ops {

/// Elements in one task of an operation on a flat array.
inline constexpr int task_elements = 1024;

SNN_INLINE int elements_of_task(Index total, Index task) {
  return static_cast<int>(min<Index>(task_elements, total - task * task_elements));
}

/// out[c] = the sum over r of in[r * columns + c].
struct SumRows {
  const float* in;
  int rows;
  Index columns;
  float* out;

  [[nodiscard]] SNN_INLINE Index tasks() const { return ceil_div<Index>(columns, task_elements); }
  [[nodiscard]] SNN_INLINE static int width() { return task_elements; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index first = task * task_elements;
    team.accumulate(
        elements_of_task(columns, task), rows,
        [&](int i, int r) { return in[r * columns + first + i]; },
        [&](int i, float total) { out[first + i] = total; });
  }
};

/// to += from.
struct Add {
  const float* from;
  float* to;
  Index count;

  [[nodiscard]] SNN_INLINE Index tasks() const { return ceil_div<Index>(count, task_elements); }
  [[nodiscard]] SNN_INLINE static int width() { return task_elements; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index first = task * task_elements;
    team.each(elements_of_task(count, task), [&](int i) { to[first + i] += from[first + i]; });
  }
};

/// values *= factor.
struct Multiply {
  float* values;
  Index count;
  float factor;

  [[nodiscard]] SNN_INLINE Index tasks() const { return ceil_div<Index>(count, task_elements); }
  [[nodiscard]] SNN_INLINE static int width() { return task_elements; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    team.each(elements_of_task(count, task),
              [&](int i) { values[task * task_elements + i] *= factor; });
  }
};

/// parts[task] = the sum of squares of that task's elements.
struct SumSquares {
  const float* in;
  Index count;
  float* parts;

  [[nodiscard]] SNN_INLINE Index tasks() const { return ceil_div<Index>(count, task_elements); }
  [[nodiscard]] SNN_INLINE static int width() { return 128; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const float* x = in + task * task_elements;
    const float total = team.sum(elements_of_task(count, task), [&](int i) { return x[i] * x[i]; });
    team.once([&] { parts[task] = total; });
  }
};

}  // namespace snn::ops
