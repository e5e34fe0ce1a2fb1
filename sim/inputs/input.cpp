// One input, whether its length is known or it is still arriving.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/numbers.hpp"
#include "core/text.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/front_end/signal_feed.hpp"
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

InputSpec for_live_events(const InputSpec& spec, const std::string& name) {
  if (!spec.takes_numbers()) return spec;
  if (spec.takes_sequences())
    throw InputError(name + ": this model takes a signal, and not events\n  Use a LiveSignal.");
  throw InputError(
      fmt::format("{}: this model takes whole images, arrays or recordings, and not live events\n"
                  "  Play a file. With --frames, a pipe may give the first layer's input as .npy.",
                  name));
}

SignalReader open_live_signal(const ByteSource& source, const InputSpec& spec,
                              const std::string& format) {
  if (!spec.takes_sequences())
    throw InputError(source.name + ": this model takes no sound or series.");
  ByteStream bytes = ByteStream::live(source.name, source.read);
  if (bytes.peek(1).empty())
    bytes.fail("it ended before its first byte\n  Check the program that writes to it.");
  return {std::move(bytes), spec, lower_case(trim(format, "."))};
}

/// What a first pass through a file finds.
struct SignalSurvey {
  std::int64_t steps = 0;
  bool has_truth = false;  ///< Labels or targets at each step.
  std::vector<std::string> warnings;

  SignalSurvey(const InputFile& file, const InputSpec& spec) {
    SignalFeed feed({file, spec}, spec);
    feed.on_block = [&](const SignalBlock& block, std::span<const float>) {
      has_truth = has_truth || !block.classes.empty() || !block.targets.empty();
    };
    for (int found = 0; (found = feed.gather(256)) > 0; steps += found) feed.take(found);
    warnings = feed.reader().warnings();
  }
};

}  // namespace

/// It has one of the three feeds, or numbers.
struct Input::Impl {
  std::optional<SpikeFeed> events;
  std::optional<FrameFeed> frames;
  std::optional<SignalFeed> signal;
  std::int64_t signal_steps = 0;
  std::string source;
  Sequence sequence;
  int sample_steps = 0;
  Numbers numbers;
  EventCounts framed;
  InputSpec spec;        ///< Of the numbers.
  std::int64_t now = 0;  ///< In the numbers.
  std::vector<std::string> warnings;

  void hold(const Sample& sample, const InputSpec& input) {
    check_kind(sample, input);
    numbers = sample.sequence.to_end.empty() ? sample.numbers : sample.sequence.to_end;
    sequence = sample.sequence;
    framed = sample.framed;
    spec = input;
    warnings = sample.warnings;
    if (sample.outside == 0) return;
    warnings.push_back(fmt::format("{}: dropped {} outside the model's input.", sample.name,
                                   format_count(sample.outside, "event")));
  }
};

Input::Input(const Sample& sample, const InputSpec& spec)
    : name(sample.name),
      label(sample.label),
      values(sample.values),
      step_labels(sample.step_labels),
      steps(spec.steps),
      impl_(std::make_unique<Impl>()) {
  impl_->source = name;
  impl_->sample_steps = spec.steps;
  if (spec.takes_numbers() || !sample.numbers.empty()) {
    impl_->hold(sample, spec);
    if (spec.takes_sequences()) steps = std::min(steps, length().value_or(steps));
    return;
  }
  check_spikes(sample, spec);
  impl_->events.emplace(sample, spec);
}

Input::Input(const std::filesystem::path& file, const InputSpec& spec, bool frames)
    : name(file.string()), steps(spec.steps), impl_(std::make_unique<Impl>()) {
  impl_->source = name;
  impl_->sample_steps = spec.steps;
  if (frames) {
    impl_->frames.emplace(file, spec.shape);
  } else if (spec.takes_sequences()) {
    const InputFile opened(file);
    SignalSurvey survey(opened, spec);
    if (survey.steps <= spec.steps || survey.has_truth) {
      *this = Input(load_sample(file, spec), spec);
      return;
    }
    impl_->signal.emplace(SignalReader(opened, spec), spec);
    impl_->signal_steps = survey.steps;
    impl_->warnings = std::move(survey.warnings);
  } else if (spec.takes_numbers()) {
    impl_->hold(load_sample(file, spec), spec);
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
  const int taken = checked_steps(count);
  if (impl_->frames) return impl_->frames->take(taken);
  if (impl_->events) return impl_->events->take(taken);
  if (impl_->signal) return impl_->signal->take(taken);
  return input_frames(impl_->numbers, impl_->spec, std::exchange(impl_->now, impl_->now + taken),
                      taken);
}

int Input::longest_chunk() const {
  return is_frames() ? std::numeric_limits<int>::max() : impl_->events->longest_chunk();
}

std::optional<std::int64_t> Input::length() const {
  if (impl_->frames) return impl_->frames->steps();
  if (impl_->events) return impl_->events->steps();
  if (impl_->signal) return impl_->signal_steps;
  const Numbers::Layout& layout = impl_->numbers.layout();
  return layout.held ? std::nullopt : std::optional<std::int64_t>(layout.steps);
}

bool Input::is_frames() const { return !impl_->events; }

const std::string& Input::source() const { return impl_->source; }

EventCounts Input::counts() const { return is_frames() ? impl_->framed : impl_->events->counts(); }

std::vector<std::string> Input::warnings() const {
  return is_frames() ? impl_->warnings : impl_->events->warnings();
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

void Input::label_steps(const std::vector<std::string>& classes, int outputs) {
  const Sequence& own = impl_->sequence;
  if (!step_labels.empty()) return;
  std::vector<int> labels;
  for (const std::string& known : own.classes) {
    const auto find = [&](bool any_case) {
      int found = 0;
      while (found < outputs &&
             normal_form(known, any_case) !=
                 normal_form(found < std::ssize(classes) ? classes[found] : std::to_string(found),
                             any_case))
        ++found;
      return found;
    };
    // As in training, letter case matters only for a single letter.
    const int exact = find(false);
    const int output = exact == outputs && known.size() > 1 ? find(true) : exact;
    if (output == outputs) {
      throw InputError(fmt::format(
          "{}: has the label \"{}\", but the model's classes are {}\n  Correct it, or remove the "
          "column of labels.",
          name, known,
          classes.empty() ? fmt::format("0 to {}", outputs - 1)
                          : fmt::to_string(fmt::join(classes, ", "))));
    }
    labels.push_back(output);
  }
  for (const int index : own.step_classes) step_labels.push_back(index < 0 ? -1 : labels.at(index));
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
                                   suffix_for(source.name, format),
                                   for_live_events(spec, source.name))) {}

LiveInput::LiveInput(LiveInput&&) noexcept = default;
LiveInput& LiveInput::operator=(LiveInput&&) noexcept = default;
LiveInput::~LiveInput() = default;

int LiveInput::gather(int steps) { return impl_->gather(checked_steps(steps)); }
Sample LiveInput::take(int steps) { return impl_->take(checked_steps(steps)); }
const EventCounts& LiveInput::counts() const { return impl_->counts(); }
std::int64_t LiveInput::reordered() const { return impl_->reordered(); }
std::optional<std::int64_t> LiveInput::first_us() const { return impl_->first_us(); }
const std::vector<std::string>& LiveInput::warnings() const { return impl_->warnings(); }

struct LiveSignal::Impl : SignalFeed {
  using SignalFeed::SignalFeed;
};

LiveSignal::LiveSignal(const ByteSource& source, const InputSpec& spec, const std::string& format)
    : impl_(std::make_unique<Impl>(open_live_signal(source, spec, format), spec)) {}

LiveSignal::LiveSignal(LiveSignal&&) noexcept = default;
LiveSignal& LiveSignal::operator=(LiveSignal&&) noexcept = default;
LiveSignal::~LiveSignal() = default;

int LiveSignal::gather(int steps) { return impl_->gather(checked_steps(steps)); }
Array LiveSignal::take(int steps) { return impl_->take(checked_steps(steps)); }
std::vector<std::string> LiveSignal::warnings() const { return impl_->reader().warnings(); }

}  // namespace snn
