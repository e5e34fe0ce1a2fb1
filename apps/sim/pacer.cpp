#include "sim/pacer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/format.hpp"
#include "common/program.hpp"

namespace snn::app {

void Pacer::pace(double seconds, Clock::duration work) {
  using Seconds = std::chrono::duration<double>;
  constexpr double noticeable_s = 0.1;
  played_s_ += seconds;
  work_s_ += Seconds(work).count();
  behind_s_ = std::max(behind_s_ + Seconds(work).count() - seconds, 0.0);
  most_behind_s_ = std::max(most_behind_s_, behind_s_);
  if (!warned_ && behind_s_ > noticeable_s) {
    warned_ = true;
    print_note(fmt::format(
        "Warning: --realtime cannot keep up: playback is {} behind. No event is skipped.",
        format_duration(behind_s_)));
  }
  sleep_until(start_ + std::chrono::ceil<Clock::duration>(Seconds(played_s_)));
}

void Pacer::report() const {
  if (!warned_) return;
  print_note(fmt::format("Warning: --realtime fell up to {} behind; {} of events took {} to play.",
                         format_duration(most_behind_s_), format_duration(played_s_),
                         format_duration(work_s_)));
}

}  // namespace snn::app
