// Changing the sample rate of sound, through libsoxr.
#pragma once

#include <fmt/format.h>
#include <soxr.h>

#include <memory>
#include <utility>
#include <vector>

#include "snn/error.hpp"

namespace snn {

class Resampler {
 public:
  Resampler(double from_hz, double to_hz, std::size_t channels)
      : state_(soxr_create(from_hz, to_hz, channels, nullptr, nullptr, nullptr, nullptr),
               soxr_delete),
        channels_(channels) {
    if (!state_) throw Error(fmt::format("cannot resample from {:g} to {:g} Hz.", from_hz, to_hz));
  }

  /// Replaces the rows by those that they complete, or at the end by all that are left.
  void convert(std::vector<float>& rows, bool at_end) {
    const std::vector<float> given = std::exchange(rows, {});
    const std::size_t count = given.size() / channels_;
    for (std::size_t done = 0; done < count;)
      done += step(&given[done * channels_], count - done, rows).first;
    // A null input tells libsoxr that the signal has ended.
    const float none = 0;
    while (step(at_end ? nullptr : &none, 0, rows).second > 0) {
    }
  }

 private:
  /// Returns how many rows it took, and how many it gave.
  std::pair<std::size_t, std::size_t> step(const float* from, std::size_t count,
                                           std::vector<float>& to) {
    constexpr std::size_t room = 4096;
    const std::size_t size = to.size();
    to.resize(size + room * channels_);
    std::size_t taken = 0;
    std::size_t given = 0;
    if (const soxr_error_t error =
            soxr_process(state_.get(), from, count, &taken, &to[size], room, &given))
      throw Error(fmt::format("cannot resample: {}.", error));
    to.resize(size + given * channels_);
    return {taken, given};
  }

  std::unique_ptr<soxr, void (*)(soxr_t)> state_;
  std::size_t channels_;
};

}  // namespace snn
