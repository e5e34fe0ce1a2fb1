// One input, whether its length is known or it is still arriving.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/pipeline/feed.hpp"
#include "datasets/pipeline/frames.hpp"
#include "datasets/pipeline/live_feed.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"
#include "snn/inputs.hpp"

namespace snn {
namespace {

/// A feed counts the spikes before any simulator has checked them.
void check_spikes(const Sample& sample, const InputSpec& spec) {
  const std::string name = sample.name.empty() ? "a sample" : sample.name;
  const auto* stray = std::ranges::find_if(
      sample.input, [&](Spike s) { return std::cmp_greater_equal(s.index, spec.shape.size()); });
  if (stray != sample.input.end()) {
    throw InputError(fmt::format("{} has a spike of neuron {}, but there are only {}.", name,
                                 stray->index, spec.shape.size()));
  }
  if (!std::ranges::is_sorted(sample.input, {}, &Spike::t_us)) {
    throw InputError(fmt::format("the spikes of {} are not in order of time.", name));
  }
}

int checked_steps(int steps) {
  if (steps >= 0) return steps;
  throw InputError(fmt::format("cannot take {} steps.", steps));
}

/// With its dot. A named pipe may have it in its name.
std::string suffix_for(const std::string& name, const std::string& format) {
  if (format.empty()) return is_event_file(name) ? suffix_of(name) : "";
  std::string suffix = fmt::format(".{}", lower_case(trim(format, ".")));
  if (is_event_file("events" + suffix)) return suffix;
  throw InputError(
      fmt::format("--format is \"{}\"; give bs1, bs2, bs3, bin, aedat or csv.\n"
                  "  Formats with a header are known by that.",
                  format));
}

}  // namespace

/// One of the two feeds is set.
struct Input::Impl {
  std::optional<SpikeFeed> events;
  std::optional<FrameFeed> frames;
  int sample_steps = 0;
};

Input::Input(const Sample& sample, const InputSpec& spec)
    : name(sample.name),
      label(sample.label),
      values(sample.values),
      steps(spec.steps),
      impl_(std::make_unique<Impl>()) {
  impl_->sample_steps = spec.steps;
  check_spikes(sample, spec);
  impl_->events.emplace(sample, spec);
}

Input::Input(const std::filesystem::path& file, const InputSpec& spec, bool frames)
    : name(file.string()), steps(spec.steps), impl_(std::make_unique<Impl>()) {
  impl_->sample_steps = spec.steps;
  if (frames) {
    impl_->frames.emplace(file, spec.shape);
  } else {
    impl_->events.emplace(file, spec);
  }
}

Input::Input(const ByteSource& frames, const InputSpec& spec)
    : name(frames.name), steps(spec.steps), impl_(std::make_unique<Impl>()) {
  impl_->frames.emplace(ByteStream::live(frames.name, frames.read), spec.shape);
}

Input::Input(Input&&) noexcept = default;
Input& Input::operator=(Input&&) noexcept = default;
Input::~Input() = default;

std::variant<Sample, Array> Input::take(int count) {
  if (is_frames()) return impl_->frames->take(checked_steps(count));
  return impl_->events->take(checked_steps(count));
}

int Input::longest_chunk() const {
  return is_frames() ? std::numeric_limits<int>::max() : impl_->events->longest_chunk();
}

std::optional<std::int64_t> Input::length() const {
  return is_frames() ? impl_->frames->steps() : impl_->events->steps();
}

bool Input::is_frames() const { return impl_->frames.has_value(); }

EventCounts Input::counts() const { return is_frames() ? EventCounts{} : impl_->events->counts(); }

std::vector<std::string> Input::warnings() const {
  return is_frames() ? std::vector<std::string>{} : impl_->events->warnings();
}

void Input::check_playable() const {
  const std::string shown = name.empty() ? "a sample" : name;
  // To play less than a sample is a choice, and may well end before the first event.
  if (!is_frames()) impl_->events->check(shown, std::max<std::int64_t>(steps, impl_->sample_steps));
  if (steps > max_played_steps && steps == length() && !is_frames()) {
    throw InputError(fmt::format(
        "{}: its last event is in step {}, but the limit is {}\n"
        "  Pass --start first_event, or the right --time-unit. A pipe is played for any time.",
        shown, format_count(steps), format_count(max_played_steps, "step")));
  }
  check_played_steps(steps, shown);
}

void advance(Simulator& simulator, std::span<Input> inputs, int steps) {
  std::vector<Sample> samples;
  std::vector<Array> frames;
  for (Input& input : inputs) {
    if (input.is_frames()) {
      frames.push_back(std::get<Array>(input.take(steps)));
    } else {
      samples.push_back(std::get<Sample>(input.take(steps)));
    }
  }
  if (frames.empty()) {
    simulator.advance(samples, steps);
  } else if (samples.empty()) {
    simulator.advance_frames(frames);
  } else {
    throw InputError("events and frames cannot be played side by side.");
  }
}

struct LiveInput::Impl : LiveFeed {
  using LiveFeed::LiveFeed;
};

LiveInput::LiveInput(const ByteSource& source, const InputSpec& spec, const std::string& format)
    : impl_(std::make_unique<Impl>(ByteStream::live(source.name, source.read),
                                   suffix_for(source.name, format), spec)) {}

LiveInput::LiveInput(LiveInput&&) noexcept = default;
LiveInput& LiveInput::operator=(LiveInput&&) noexcept = default;
LiveInput::~LiveInput() = default;

int LiveInput::gather(int steps) { return impl_->gather(checked_steps(steps)); }
Sample LiveInput::take(int steps) { return impl_->take(checked_steps(steps)); }
const EventCounts& LiveInput::counts() const { return impl_->counts(); }
std::int64_t LiveInput::reordered() const { return impl_->reordered(); }
std::optional<std::int64_t> LiveInput::first_us() const { return impl_->first_us(); }
const std::vector<std::string>& LiveInput::warnings() const { return impl_->warnings(); }

}  // namespace snn
