// Copies within the memory that a device can reach. On a GPU, one launch for many of them costs far
// less than a copy of the driver's for each.
#pragma once

#include <cstddef>

#include "core/tensor.hpp"

namespace snn::ops {

struct Move {
  const Word* from = nullptr;  ///< Null writes zeros.
  Word* to = nullptr;
  Index words = 0;
  Index period = 0;  ///< Words that lie so far apart move in turn, the first first.

  /// The ranges must not overlap.
  static Move of(const void* source, void* target, std::size_t bytes) {
    const auto count = static_cast<Index>(bytes / sizeof(Word));
    return {static_cast<const Word*>(source), static_cast<Word*>(target), count, count};
  }
  /// Makes the last steps of a signal the history of its next chunk.
  static Move carrying(const Tensor& signal) {
    const Tensor history = signal.window(-signal.history, signal.history);
    Move move = of(history.window(signal.steps, 0).data, history.data, history.bytes());
    move.period = min(move.words, static_cast<Index>(signal.bytes() / sizeof(Word)));
    return move;
  }
};

/// They must not depend on each other.
struct Moves {
  static constexpr int capacity = 32;
  static constexpr int task_words = 256;
  static constexpr int in_flight = 8;

  int count = 0;
  Index ends[capacity]{};  ///< Of each move's tasks.
  Move of[capacity]{};

  void add(const Move& move) {
    ends[count] = tasks() + ceil_div<Index>(move.period, is_plain(move) ? plain_words : task_words);
    of[count++] = move;
  }
  [[nodiscard]] SNN_INLINE Index tasks() const { return count > 0 ? ends[count - 1] : 0; }
  [[nodiscard]] SNN_INLINE static int width() { return task_words; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    int i = 0;
    while (task >= ends[i]) ++i;
    const Move move = of[i];
    const bool plain = is_plain(move);
    const Index first = (task - (i > 0 ? ends[i - 1] : 0)) * (plain ? plain_words : task_words);
    const Index stride = plain ? task_words : move.period;
    const Index end = plain ? min(first + plain_words, move.words) : move.words;
    team.each(static_cast<int>(min<Index>(task_words, move.period - first)), [&](int own) {
      for (Index at = first + own; at < end; at += in_flight * stride) {
        Word words[in_flight];
        for (int k = 0; k < in_flight; ++k)
          words[k] = move.from != nullptr && at + k * stride < end ? move.from[at + k * stride] : 0;
        for (int k = 0; k < in_flight; ++k) {
          if (at + k * stride < end) move.to[at + k * stride] = words[k];
        }
      }
    });
  }

 private:
  static constexpr int plain_words = in_flight * task_words;

  SNN_INLINE static bool is_plain(const Move& move) { return move.period == move.words; }
};

/// Passes the first steps of a gradient on to the chunk before. With S signal words and W waiting
/// words: signal[S, S + W) = waiting, and then waiting = signal[0, W).
struct HandBack {
  Word* signal;
  Word* waiting;
  Index signal_words, waiting_words;

  [[nodiscard]] SNN_INLINE Index tasks() const {
    return ceil_div<Index>(min(signal_words, waiting_words), width());
  }
  [[nodiscard]] SNN_INLINE static int width() { return 256; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index first = task * width();
    team.each(static_cast<int>(min<Index>(width(), signal_words - first)), [&](int own) {
      for (Index at = first + own; at < waiting_words; at += signal_words) {
        const Word earlier = signal[at];
        signal[signal_words + at] = waiting[at];
        waiting[at] = earlier;
      }
    });
  }
};

}  // namespace snn::ops
