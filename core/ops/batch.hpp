// Choosing the samples of a step and binning their events, all on the device.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/tensor.hpp"
#include "snn/event.hpp"

namespace snn::ops {

/// What changes from step to step. It lives on the device, so that a captured step can be replayed.
struct Clock {
  std::int64_t step = 0;  ///< Updates finished so far.
  int cursor = 0;         ///< Position of the batch in Batch::order.
  float learning_rate = 0;
  float step_size = 0;         ///< The learning rate with this step's bias corrections.
  float root_scale = 0;        ///< The bias correction of the root of the second moment.
  std::int64_t last_step = 0;  ///< Updates in the whole run; 0 if that is not known.
  int first_batch_slot =
      0;  ///< Where the batch slots here start, in a batch that is worked in parts.
  std::int64_t update = 0;  ///< The one under way, from 1. `step` moves on beside it.
  float rate = 0;           ///< Of that update: `learning_rate`, unless a RateCurve replaces it.
};

struct Batch {
  const int* order = nullptr;  ///< Samples in turn, -1 for an empty batch slot. Null: 0, 1, 2 ...
  const Clock* clock = nullptr;
  /// By sample, in steps of the input; later steps are padding. Null: no sample has any.
  const int* lengths = nullptr;
  int time_factor = 1;  ///< Of the tensors that it is used with, as is the next.
  int first_step = 0;

  [[nodiscard]] SNN_INLINE int sample(int b) const {
    return order != nullptr ? order[clock->cursor + b] : b;
  }
  /// How many of a tensor's `steps` count in a batch slot: none if it is empty.
  [[nodiscard]] SNN_INLINE int length(int b, int steps) const {
    const int own = sample(b);
    if (own < 0) return 0;
    return lengths == nullptr ? steps
                              : clamped(ceil_div(lengths[own], time_factor) - first_step, 0, steps);
  }
  /// Whether a step of a batch slot counts.
  [[nodiscard]] SNN_INLINE bool counts(int step, int b) const { return length(b, step + 1) > step; }
  [[nodiscard]] SNN_INLINE bool counts(Index row, const Tensor& like) const {
    return counts(static_cast<int>(row / like.batch), static_cast<int>(row % like.batch));
  }
};

/// Unlike an upload, it does not make the host wait.
struct SetClock {
  Clock* clock;
  Clock value;

  [[nodiscard]] SNN_INLINE static Index tasks() { return 1; }
  [[nodiscard]] SNN_INLINE static int width() { return 1; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index /*task*/) const {
    team.once([&] { *clock = value; });
  }
};

/// Moves the clock on to the next batch.
struct Advance {
  Clock* clock;
  int samples;
  int updates;
  int batch_slots = 0;  ///< Added to Clock::first_batch_slot.

  [[nodiscard]] SNN_INLINE static Index tasks() { return 1; }
  [[nodiscard]] SNN_INLINE static int width() { return 1; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index /*task*/) const {
    team.once([&] {
      clock->cursor += samples;
      clock->step += updates;
      clock->first_batch_slot += batch_slots;
    });
  }
};

/// The second label of a sample that is blended with another, as by mixup.
struct MixedLabel {
  int label;     ///< The partner's, as users count outputs.
  float weight;  ///< The partner's share; 0 for a sample that is not blended.
};

/// Where the events or the numbers of a sample are, in words of 64 bits.
struct SampleRange {
  Index first = 0;
  Index count = 0;
};

/// Copies the samples of a batch from the host to the device, that of batch slot b to b * capacity.
/// Its few teams mostly wait, and leave the device to other work.
struct StageSamples {
  const std::uint64_t* words;
  const SampleRange* ranges;
  Batch batch;
  int batch_slots;
  Index capacity;
  std::uint64_t* staged;

  static constexpr int teams = 64;
  [[nodiscard]] SNN_INLINE static Index tasks() { return teams; }
  [[nodiscard]] SNN_INLINE static int width() { return 256; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const int slices = ceil_div(+teams, batch_slots);
    for (Index job = task; job < Index{batch_slots} * slices; job += teams) {
      const int b = static_cast<int>(job / slices);
      const int sample = batch.sample(b);
      if (sample < 0) continue;
      const Index count = ranges[sample].count;
      const Index first = count * (job % slices) / slices;
      const Index last = count * (job % slices + 1) / slices;
      team.copy(words + ranges[sample].first + first, static_cast<int>(last - first),
                staged + b * capacity + first);
    }
  }
};

struct Bins {
  double dt_us;
  Binning rule;

  [[nodiscard]] SNN_INLINE Index step(double t_us) const {
    const double x = t_us / dt_us;
    return static_cast<Index>(rule == Binning::round ? rint(x) : floor(x));
  }
};

/// Writes a batch's events, which are in order of time, as bits or as counts in f32. Events outside
/// the tensor's steps are left out. A task has some steps of one sample.
struct BinEvents {
  const Spike* events;
  const SampleRange* ranges;  ///< By sample.
  Index capacity;             ///< If not 0, `events` are those of StageSamples.
  Batch batch;
  Bins bins;
  Index first_step;
  int slices;  ///< Tasks for each sample.
  Tensor spikes;

  [[nodiscard]] SNN_INLINE Index tasks() const { return Index{spikes.batch} * slices; }
  [[nodiscard]] SNN_INLINE static int width() { return 128; }

  /// The events of the sample of a task.
  struct Recording {
    int batch_slot, sample;
    const Spike* events;
    Index count;
  };

  [[nodiscard]] SNN_INLINE Recording recording(Index task) const {
    const int b = static_cast<int>(task / slices);
    const int sample = batch.sample(b);
    if (sample < 0) return {b, sample, events, 0};
    return {b, sample, events + (capacity > 0 ? b * capacity : ranges[sample].first),
            ranges[sample].count};
  }

  /// Adds an event, if it falls in the steps [begin, end).
  template <class Team>
  SNN_INLINE void add(const Spike& event, int batch_slot, int begin, int end) const {
    const Index t = bins.step(event.t_us) - first_step;
    if (t < begin || t >= end) return;
    const Index row = t * spikes.batch + batch_slot;
    if (spikes.type == DType::bits) {
      Team::atomic_or(spikes.row<Word>(row) + (event.index >> 5U), 1U << (event.index & 31U));
    } else {
      Team::atomic_increment(spikes.row<float>(row)[event.index]);
    }
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Recording own = recording(task);
    const int slice = static_cast<int>(task) % slices;
    const auto begin = static_cast<int>(Index{spikes.steps} * slice / slices);
    const auto end = static_cast<int>(Index{spikes.steps} * (slice + 1) / slices);
    const auto words = static_cast<int>(spikes.row_bytes() / sizeof(Word));
    for (int t = begin; t < end; ++t) {
      Word* row = spikes.row<Word>(Index{t} * spikes.batch + own.batch_slot);
      team.each(words, [&](int w) { row[w] = 0; });
    }
    const Index first = first_from(own, begin);
    const auto count = static_cast<int>(first_from(own, end) - first);
    team.sync();
    team.each_in_turn(count,
                      [&](int i) { add<Team>(own.events[first + i], own.batch_slot, begin, end); });
  }

 private:
  /// The first event that is not before step t.
  [[nodiscard]] SNN_INLINE Index first_from(const Recording& own, int t) const {
    Index low = 0;
    for (Index high = own.count; low < high;) {
      const Index middle = (low + high) / 2;
      if (bins.step(own.events[middle].t_us) - first_step < t) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

}  // namespace snn::ops
