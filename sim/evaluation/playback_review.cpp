// The warnings about inputs that have been played, for snn-sim and Python alike.
#include <fmt/format.h>

#include <string_view>

#include "datasets/pipeline/account.hpp"
#include "snn/evaluation.hpp"
#include "snn/format.hpp"

namespace snn {

struct PlaybackReview::Impl {
  InputSpec input;
  bool classifies = true;
  std::vector<std::string> remarks{};  ///< The readers' own warnings.
  SomeFiles cropped{};
  SomeFiles early{};
  SomeFiles empty{};
  SomeFiles cut_short{};
  SomeFiles long_arrays{};
  SomeFiles unanswered{};
  std::int64_t outside_events = 0;
  // Of the inputs that are cut short.
  std::int64_t steps = 0;
  std::int64_t late_events = 0;
  std::int64_t all_events = 0;
};

PlaybackReview::PlaybackReview(const Model& model)
    : impl_(std::make_unique<Impl>(Impl{model.network.input, model.decoding != Decoding::values})) {
}

PlaybackReview::PlaybackReview(PlaybackReview&&) noexcept = default;
PlaybackReview& PlaybackReview::operator=(PlaybackReview&&) noexcept = default;
PlaybackReview::~PlaybackReview() = default;

void PlaybackReview::add_opened(const Input& input) {
  for (const std::string& warning : input.warnings()) impl_->remarks.push_back(warning);
  const std::int64_t outside = input.counts().outside;
  if (outside > 0) impl_->cropped.add(input.name);
  impl_->outside_events += outside;
}

void PlaybackReview::add_played(const Input& input) {
  add_opened(input);
  if (!input.is_frames() || input.length() > input.steps) impl_->steps = input.steps;
  if (input.is_frames()) {
    if (input.length() > input.steps) impl_->long_arrays.add(input.name);
    return;
  }
  const EventCounts events = input.counts();
  const std::int64_t inside = events.binned + events.merged + events.late;
  if (events.unused > 0) impl_->early.add(input.name);
  if (inside == 0) impl_->empty.add(input.name);
  // Recordings often run a little longer than the samples that a model was trained on.
  if (10 * events.late > inside) {
    impl_->cut_short.add(input.name);
    impl_->late_events += events.late;
    impl_->all_events += inside;
  }
}

void PlaybackReview::add_prediction(const Input& input, int prediction) {
  if (impl_->classifies && prediction == no_prediction) impl_->unanswered.add(input.name);
}

std::vector<std::string> PlaybackReview::warnings() const {
  const Impl& seen = *impl_;
  std::vector<std::string> lines = seen.remarks;
  const auto warn = [&](const SomeFiles& inputs, std::string_view problem) {
    if (inputs.count > 0) lines.push_back(fmt::format("{}: {}", inputs.describe(), problem));
  };
  const Shape& shape = seen.input.shape;
  warn(seen.cropped, fmt::format("dropped {} outside the model's input (width {}, height {}, {}).",
                                 format_count(seen.outside_events, "event"), shape.width,
                                 shape.height, format_count(shape.channels, "channel")));
  warn(seen.early, "dropped events before time 0. Pass --start first_event to play them.");
  warn(seen.empty, "no events to play.");
  warn(seen.cut_short,
       fmt::format("{} of {} came after the {:g} ms played. Raise --steps, pass --whole or correct "
                   "--time-unit to play them.",
                   format_count(seen.late_events), format_count(seen.all_events, "event"),
                   static_cast<double>(seen.steps) * seen.input.dt_ms));
  warn(seen.long_arrays,
       fmt::format("has more {} than the {} played. Raise --steps or pass --whole.",
                   seen.input.takes_sequences() ? "steps" : "frames", seen.steps));
  warn(seen.unanswered, "no prediction, because no output fired or all outputs tie.");
  return lines;
}

}  // namespace snn
