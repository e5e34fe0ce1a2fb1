// The optimizers' arithmetic.
#pragma once

#include <cfloat>
#include <cmath>
#include <type_traits>

#include "core/ops/batch.hpp"
#include "core/ops/reduce.hpp"
#include "core/ops/schedule.hpp"
#include "core/ops/weights.hpp"
#include "snn/training_spec.hpp"

namespace snn::ops {

/// Works out the learning rate and the bias corrections of the coming update.
struct BiasCorrection {
  Clock* clock;
  OptimizerType type;
  double beta1, beta2;
  RateCurve curve;

  [[nodiscard]] SNN_INLINE static Index tasks() { return 1; }
  [[nodiscard]] SNN_INLINE static int width() { return 1; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index /*task*/) const {
    team.once([&] {
      const std::int64_t step = clock->update = clock->step + 1;
      const double first = 1 - power(beta1, step);
      const double root = sqrt(1 - power(beta2, step));
      const bool nadam = type == OptimizerType::nadam;
      clock->rate =
          static_cast<float>(curve.at(clock->step, clock->last_step, clock->learning_rate));
      clock->step_size = static_cast<float>(clock->rate * (nadam ? root : 1) / first);
      clock->root_scale = static_cast<float>(nadam ? 1 : 1 / root);
    });
  }

  SNN_INLINE static double power(double base, std::int64_t exponent) {
    double result = 1;
    for (; exponent > 0; exponent /= 2, base *= base) result *= exponent % 2 == 1 ? base : 1;
    return result;
  }
};

/// Sets the values to 0 where the mask is 0.
struct Prune {
  const float* mask;
  float* values;
  Index count;

  [[nodiscard]] SNN_INLINE Index tasks() const { return ceil_div<Index>(count, task_elements); }
  [[nodiscard]] SNN_INLINE static int width() { return task_elements; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index first = task * task_elements;
    team.each(elements_of_task(count, task), [&](int i) {
      const float value = values[first + i];
      values[first + i] = mask[first + i] != 0 ? value : 0;
    });
  }
};

/// One update of one parameter. docs/equations.md has the equations.
struct Update {
  OptimizerType type;
  float keep1, take1;  ///< first = keep1 * first + take1 * gradient
  float keep2, take2;
  float epsilon, weight_decay, clip_norm;
  const Clock* clock;
  const float* squared_norm;  ///< Of the whole gradient; null without clipping.
  Index count;
  float* values;
  const float* gradients;
  float* first;
  float* second;   ///< Null for SGD.
  float* largest;  ///< Of `second` so far; null without AMSGrad.
  float lowest, highest;
  LowPrecisionCopy weight_copy;  ///< Optional.
  float rate_factor = 1;         ///< On the learning rate.
  /// 0, or the first update in which a gradient was not finite. Negative while updates are skipped.
  std::int64_t* fault;

  /// With clipping, a gradient that is not finite is a fault only after so many updates in a row.
  static constexpr int max_skipped = 10;

  [[nodiscard]] SNN_INLINE Index tasks() const { return ceil_div<Index>(count, task_elements); }
  [[nodiscard]] SNN_INLINE static int width() { return task_elements; }

  /// What is the same for every element of a step.
  struct Factors {
    float clip, coupled_decay, shrink, step_size, root_scale, of_moment, of_gradient;
  };

  [[nodiscard]] SNN_INLINE Factors factors() const {
    const bool decoupled = type == OptimizerType::adamw;
    const bool nadam = type == OptimizerType::nadam;
    return {squared_norm != nullptr ? min(1.0F, clip_norm / (sqrtf(*squared_norm) + 1e-6F)) : 1.0F,
            decoupled ? 0 : weight_decay,
            decoupled ? 1 - clock->rate * weight_decay : 1,
            rate_factor * (second != nullptr ? clock->step_size : clock->rate),
            clock->root_scale,
            nadam ? keep1 : 1,
            nadam ? take1 : 0};
  }

  /// A gradient that overflows has no direction to keep, so clipping drops it.
  [[nodiscard]] SNN_INLINE bool skips() const {
    return squared_norm != nullptr && !(*squared_norm <= FLT_MAX);
  }

  /// Given a sum of gradients times 0.
  SNN_INLINE void watch(float zero) const {
    if (zero == 0 && squared_norm == nullptr) return;
    const std::int64_t known = *fault;
    if (!skips()) {
      if (known < 0) *fault = 0;
      if (zero != 0 && known == 0) *fault = clock->update;
    } else if (zero != 0 && known <= 0) {
      const std::int64_t since = known < 0 ? -known : clock->update;
      *fault = clock->update - since >= max_skipped ? since : -since;
    }
  }

  /// Updates element i of the arrays, which need not be the operation's own.
  template <bool Adaptive, bool Amsgrad>
  SNN_INLINE void apply(const Factors& f, Index i, float gradient, float* w, float* m, float* v,
                        float* largest_v) const {
    const float g = f.clip * gradient + f.coupled_decay * w[i];
    const float moment = keep1 * m[i] + take1 * g;
    float direction = f.of_moment * moment + f.of_gradient * g;
    if constexpr (Adaptive) {
      float scale = v[i] = keep2 * v[i] + take2 * g * g;
      if constexpr (Amsgrad) largest_v[i] = scale = max(largest_v[i], scale);
      direction /= sqrtf(scale) * f.root_scale + epsilon;
    }
    m[i] = moment;
    w[i] = min(max(f.shrink * w[i] - f.step_size * direction, lowest), highest);
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    if (second == nullptr) {
      update<false, false>(team, task);
    } else if (largest == nullptr) {
      update<true, false>(team, task);
    } else {
      update<true, true>(team, task);
    }
  }

  template <bool Adaptive, bool Amsgrad, class Team>
  SNN_INLINE void update(Team& team, Index task) const {
    const Update op = *this;  // A local copy, which the stores below cannot alias.
    const Factors f = factors();
    const Index begin = task * task_elements;
    const int elements = elements_of_task(count, task);
    team.each(skips() ? 0 : elements, [&](int k) {
      op.apply<Adaptive, Amsgrad>(f, begin + k, op.gradients[begin + k], op.values, op.first,
                                  op.second, op.largest);
    });
    const float zero = team.sum(elements, [&](int k) { return 0 * op.gradients[begin + k]; });
    team.once([&] { op.watch(zero); });
    if (op.weight_copy.data == nullptr) return;
    team.each(elements, [&](int k) { op.weight_copy.store(begin + k, op.values[begin + k]); });
  }
};

/// Several updates in one launch.
struct Updates {
  static constexpr int capacity = 16;  ///< A kernel's arguments must stay under 4 KiB.

  int count = 0;
  Index ends[capacity]{};  ///< Of each update's tasks.
  Update of[capacity]{};

  void add(const Update& update) {
    ends[count] = tasks() + update.tasks();
    of[count++] = update;
  }
  [[nodiscard]] SNN_INLINE Index tasks() const { return count > 0 ? ends[count - 1] : 0; }
  [[nodiscard]] SNN_INLINE static int width() { return task_elements; }

  /// Returns the update that a task belongs to, and makes `task` count within that update.
  SNN_INLINE const Update& find(Index& task) const {
    int i = 0;
    while (task >= ends[i]) ++i;
    task -= i > 0 ? ends[i - 1] : 0;
    return of[i];
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Update& update = find(task);
    update(team, task);
  }
};

}  // namespace snn::ops
