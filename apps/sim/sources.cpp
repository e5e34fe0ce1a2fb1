#include "sim/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "common/format.hpp"
#include "common/program.hpp"
#include "sim/report.hpp"

namespace snn::app {
namespace {

class KnownSource : public Source {
 public:
  /// The model must outlive this.
  KnownSource(Input input, const Model& model) : input_(std::move(input)), model_(model) {
    label = input_.label;
  }

  int gather(int steps) override {
    return static_cast<int>(std::min<std::int64_t>(steps, input_.steps - now_));
  }
  void play(Simulator& simulator, int steps) override {
    advance(simulator, {&input_, 1}, steps);
    now_ += steps;
  }
  [[nodiscard]] int longest_chunk() const override { return input_.longest_chunk(); }
  [[nodiscard]] std::int64_t played_events() const override {
    return input_.counts().binned + input_.counts().merged;
  }
  void report() const override {
    if (now_ < input_.steps) return;  // It was stopped, and the rest would count as late.
    PlaybackReview review(model_);
    review.add_played(input_);
    print_warnings(review);
  }

 private:
  Input input_;
  const Model& model_;
  std::int64_t now_ = 0;
};

class LiveSource : public Source {
 public:
  LiveSource(const ByteSource& bytes, const std::string& format, const InputSpec& input,
             std::optional<int> steps)
      : name_(bytes.name), feed_(bytes, input, format), left_(steps) {}

  int gather(int steps) override {
    if (left_) steps = std::min(steps, *left_);
    if (steps == 0) return 0;
    const int found = feed_.gather(steps);
    warn();
    if (!left_) return found;
    *left_ -= steps;
    return steps;  // With --steps, silence follows the last event, as it does in a file.
  }
  void play(Simulator& simulator, int steps) override {
    const Sample sample = feed_.take(steps);
    simulator.advance({&sample, 1}, steps);
  }
  [[nodiscard]] int longest_chunk() const override { return std::numeric_limits<int>::max(); }
  [[nodiscard]] std::int64_t played_events() const override {
    return feed_.counts().binned + feed_.counts().merged;
  }
  [[nodiscard]] std::int64_t late_events() const override { return feed_.counts().late; }

  void report() const override {
    const EventCounts& counts = feed_.counts();
    if (counts.read == 0) {
      print_note(fmt::format("Warning: {}: no events to play.", name_));
      return;
    }
    std::string line =
        fmt::format("{}: {} read, {} played", name_, format_count(counts.read, "event"),
                    format_count(played_events()));
    const auto add = [&](std::int64_t count, std::string_view what) {
      if (count > 0) line += fmt::format(", {} {}", format_count(count), what);
    };
    add(feed_.reordered(), "put back in order");
    add(counts.late, "too late");
    add(counts.unused, "before time 0");
    add(counts.outside, "outside the input");
    add(counts.cropped + counts.refractory, "filtered out");
    add(counts.read - played_events() - counts.dropped(), "left waiting");
    print_note(line + ".");
  }

 private:
  /// A stream may have no end at which to give warnings, so each comes when it first applies.
  void warn() {
    constexpr std::int64_t long_silence_us = 10'000'000;
    for (; told_ < feed_.warnings().size(); ++told_) {
      print_note("Warning: " + feed_.warnings()[told_]);
    }
    const auto once = [&](bool applies, bool& told, std::string_view problem) {
      if (applies && !std::exchange(told, true))
        print_note(fmt::format("Warning: {}: {}", name_, problem));
    };
    const EventCounts& counts = feed_.counts();
    once(counts.late > 0, told_late_, "dropping events that arrive after their time was played.");
    once(counts.outside > 0, told_outside_, "dropping events outside the model's input.");
    once(counts.unused > 0, told_early_, "dropping events before time 0.");
    once(feed_.first_us() > long_silence_us, told_silence_,
         "starts with over 10 s of silence. Pass --start first_event, or the right --time-unit.");
  }

  std::string name_;
  LiveInput feed_;
  std::optional<int> left_;
  std::size_t told_ = 0;
  bool told_late_ = false;
  bool told_outside_ = false;
  bool told_early_ = false;
  bool told_silence_ = false;
};

}  // namespace

std::unique_ptr<Source> open_source(const SimOptions& options, const Model& model,
                                    const Inputs& inputs, std::size_t index) {
  const InputSpec& input = model.network.input;
  const std::string& name = inputs.names()[index];
  if (!is_pipe(name)) {
    return std::make_unique<KnownSource>(inputs.open(index), model);
  }
  auto pipe = std::make_unique<Pipe>(name);
  std::unique_ptr<Source> source;
  if (options.frames) {
    Input array(pipe->bytes(), input);
    array.name = name;
    array.steps = options.steps ? *options.steps : array.length().value_or(input.steps);
    source = std::make_unique<KnownSource>(std::move(array), model);
  } else {
    source = std::make_unique<LiveSource>(pipe->bytes(), options.format, input, options.steps);
  }
  source->pipe = std::move(pipe);
  return source;
}

}  // namespace snn::app
