#include "sim/streaming/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "snn/evaluation.hpp"
#include "snn/format.hpp"

namespace snn {

StreamSource::StreamSource(const Model& model, const Inputs& inputs, std::size_t index,
                           const std::string& format, const std::function<void()>& check_stop)
    : model_(model), options_(inputs.options()), left_(options_.steps) {
  const InputSpec& spec = model.network.input;
  const std::string& name = inputs.names()[index];
  if (!is_pipe(name)) {
    left_ = known_.emplace(inputs.open(index)).steps;
    return;
  }
  const ByteSource bytes = pipe_.emplace(name, check_stop).bytes();
  if (options_.frames) {
    known_.emplace(bytes, spec).name = name;
    left_ = known_->steps = left_.value_or(known_->length().value_or(spec.steps));
  } else {
    live_.emplace(bytes, spec, format);
  }
}

int StreamSource::gather(int steps) {
  if (left_) steps = static_cast<int>(std::min<std::int64_t>(steps, *left_));
  if (known_ || steps == 0) return steps;
  const int found = live_->gather(steps);
  warn_of_live_events();
  return left_ ? steps : found;  // With --steps, silence follows the last event, as in a file.
}

void StreamSource::play(Simulator& simulator, int steps) {
  if (live_) {
    const Sample sample = live_->take(steps);
    simulator.advance({&sample, 1}, steps);
  } else {
    advance(simulator, {&*known_, 1}, steps);
  }
  if (left_) *left_ -= steps;
}

int StreamSource::longest_chunk() const {
  return live_ ? std::numeric_limits<int>::max() : known_->longest_chunk();
}

void StreamSource::report() const {
  if (live_) {
    options_.note(describe_live_events());
  } else if (left_ == 0) {  // If playback was stopped, the rest would count as late.
    PlaybackReview review(model_);
    review.add_played(*known_);
    for (const std::string& warning : review.warnings()) options_.note("Warning: " + warning);
  }
}

/// A stream may have no end at which to give warnings, so each comes when it first applies.
void StreamSource::warn_of_live_events() {
  constexpr std::int64_t long_silence_us = 10'000'000;
  const auto warn = [&](const std::string& warning) {
    if (warnings_.insert(warning).second) options_.note("Warning: " + warning);
  };
  std::ranges::for_each(live_->warnings(), warn);
  const std::string& name = pipe_->name();
  if (counts().late > 0) warn(name + ": dropping events that arrive after their time was played.");
  if (counts().outside > 0) warn(name + ": dropping events outside the model's input.");
  if (counts().unused > 0) warn(name + ": dropping events before time 0.");
  if (live_->first_us() > long_silence_us) {
    warn(name +
         ": starts with over 10 s of silence. Pass --start first_event, or the right --time-unit.");
  }
}

std::string StreamSource::describe_live_events() const {
  const EventCounts events = counts();
  if (events.read == 0) return fmt::format("Warning: {}: no events to play.", pipe_->name());
  std::string line = fmt::format("{}: {} read, {} played", pipe_->name(),
                                 format_count(events.read, "event"), format_count(played_events()));
  const auto add = [&](std::int64_t count, std::string_view what) {
    if (count > 0) line += fmt::format(", {} {}", format_count(count), what);
  };
  add(live_->reordered(), "put back in order");
  add(events.late, "too late");
  add(events.unused, "before time 0");
  add(events.outside, "outside the input");
  add(events.cropped + events.refractory, "filtered out");
  add(events.read - played_events() - events.dropped(), "left waiting");
  return line + ".";
}

}  // namespace snn
