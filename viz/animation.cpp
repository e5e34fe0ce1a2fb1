#include "viz/animation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include "core/private_paths.hpp"

namespace snn::viz {
namespace {

constexpr int frame_width = 1024;
constexpr int frame_height = 400;
constexpr int gap = 6;
constexpr int heading = 20;  // The height of a line of text above something.
constexpr Box input_card{gap, 26, 268, frame_height - 26 - gap};
constexpr Box score_card{frame_width - gap - 200, input_card.y, 200, input_card.height};
constexpr Box layer_area{input_card.x + input_card.width + gap, input_card.y,
                         score_card.x - input_card.x - input_card.width - gap,
                         input_card.height + gap};
constexpr int curve_height = 104;  // Of the cards above and below the input of a sequence.
constexpr Box signal_card{input_card.x, input_card.y, input_card.width, curve_height};
constexpr Box timeline_card{input_card.x, input_card.y + input_card.height - curve_height,
                            input_card.width, curve_height};
constexpr std::int64_t max_gif_frames = 80;
constexpr int max_bars = 20;
constexpr std::size_t max_layers = 16;

/// Draws a card, and returns the room on it.
Box draw_card(Canvas& canvas, const Box& card, const std::string& title) {
  canvas.fill(card, Ink::card);
  canvas.write(card.x + gap, card.y + gap, title, Ink::text, card.width - 2 * gap);
  return {card.x + gap, card.y + heading, card.width - 2 * gap, card.height - heading - gap};
}

/// Hides what comes after `now` of the run's `steps`.
void draw_present(Canvas& canvas, const Box& room, std::int64_t now, std::int64_t steps) {
  const auto played = static_cast<int>(now * room.width / steps);
  canvas.fill({room.x + played, room.y, room.width - played, room.height}, Ink::plot);
  if (now < steps) canvas.fill({room.x + played, room.y, 1, room.height}, Ink::muted);
}

/// The lowest and the highest of the finite numbers among every `stride`-th.
struct Extremes {
  float low = INFINITY;
  float high = -INFINITY;

  void add(std::span<const float> numbers, std::size_t stride) {
    for (std::size_t i = 0; i < numbers.size(); i += stride) {
      if (!std::isfinite(numbers[i])) continue;
      low = std::min(low, numbers[i]);
      high = std::max(high, numbers[i]);
    }
  }
};

/// Joins every `stride`-th number, of which `count` would fill the room from left to right.
void draw_curve(Canvas& canvas, const Box& room, std::span<const float> numbers, std::size_t stride,
                double count, const Extremes& range, Ink ink) {
  std::optional<int> last;
  for (std::size_t i = 0; i * stride < numbers.size(); ++i) {
    const float number = numbers[i * stride];
    if (!std::isfinite(number)) {
      last.reset();
      continue;
    }
    const double share =
        range.high > range.low ? (1.0 * number - range.low) / (1.0 * range.high - range.low) : 0.5;
    const int y = room.y + static_cast<int>((1 - share) * (room.height - 1));
    const auto column = [&](std::size_t at) {
      return std::min(static_cast<int>(static_cast<double>(at) / count * room.width),
                      room.width - 1);
    };
    const int from = last.value_or(y);
    canvas.fill({room.x + column(i), std::min(from, y), 1, std::abs(from - y) + 1}, ink);
    canvas.fill({room.x + column(i), y, column(i + 1) - column(i), 1}, ink);
    last = y;
  }
}

/// Its first channel.
void draw_waveform(Canvas& canvas, const Box& card, const Run& run, std::int64_t now) {
  const Waveform& waveform = *run.waveform;
  const Box room =
      draw_card(canvas, card, waveform.channels() > 1 ? "signal, channel 0" : "signal");
  std::vector<float> own;
  for (std::size_t i = 0; i < waveform.extremes().size(); i += 2 * waveform.shown())
    own.insert(own.end(), {waveform.extremes()[i], waveform.extremes()[i + 1]});
  Extremes range;
  range.add(own, 1);
  canvas.fill(room, Ink::plot);
  draw_curve(canvas, room, own, 1, 2 * static_cast<double>(run.steps) / waveform.steps_per_column(),
             range, shade(Ink::blue));
  draw_present(canvas, room, now, run.steps);
}

/// The class, or the first output.
void draw_timeline(Canvas& canvas, const Box& card, const Run& run, std::int64_t now) {
  const Timeline& timeline = *run.timeline;
  const std::string title = timeline.classes ? "class" : run.classes[0];
  const Box room =
      draw_card(canvas, card, title + (timeline.score.steps > 0 ? ", and truth in green" : ""));
  Extremes range;
  range.add(timeline.answers, timeline.width);
  range.add(timeline.truth, timeline.width);
  const double count = static_cast<double>(run.steps) / static_cast<double>(timeline.stride);
  canvas.fill(room, Ink::plot);
  // Where the two agree, the truth shows as an edge below the answer.
  const Box upper{room.x, room.y + 1, room.width, room.height - 3};
  const Box lower{upper.x, upper.y + 1, upper.width, upper.height};
  draw_curve(canvas, lower, timeline.truth, timeline.width, count, range, shade(Ink::green));
  draw_curve(canvas, upper, timeline.answers, timeline.width, count, range, shade(Ink::orange));
  draw_present(canvas, room, now, run.steps);
}

class Panel {
 public:
  Panel(const Track& track, const Box& card, bool input)
      : track_(track), card_(card), input_(input) {}

  /// As it is after `now` steps of the run's `steps`. Maps show the last `window` of them.
  void draw(Canvas& canvas, std::int64_t now, std::int64_t steps, std::int64_t window) {
    const Activity& activity = track_.activity;
    const Ink ramp = input_ ? Ink::orange : Ink::green;
    std::string title = track_.name + " " + to_string(activity.shape());
    if (std::ssize(title) * Canvas::letter > card_.width - 2 * gap) title = track_.name;
    Box room = draw_card(canvas, card_, title);
    if (has_maps(activity.shape())) {
      const std::int64_t last = (now - 1) / track_.time_factor + 1;
      const std::int64_t length =
          activity.signal() == Signal::analog ? 1 : (window - 1) / track_.time_factor + 1;
      const double aspect = input_ ? 1 : 1.0 * room.width / room.height;
      Box picture = room;
      if (input_) picture.height = std::min(room.width, room.height * 4 / 5);
      canvas.fit(maps_of(activity, std::max<std::int64_t>(last - length, 0), last, aspect, input_),
                 picture, ramp);
      if (!input_) return;
      room.y += picture.height + gap;
      room.height -= picture.height + gap;
    }
    if (!raster_) {
      raster_ = raster_of(activity, room.width, room.height, input_);
      for (int y = 0; track_.bands && y < raster_->height / 2; ++y) {
        std::swap_ranges(&raster_->at(0, y), &raster_->at(0, y + 1),
                         &raster_->at(0, raster_->height - 1 - y));
      }
    }
    canvas.stretch(*raster_, room, ramp);
    draw_present(canvas, room, now, steps);
  }

 private:
  const Track& track_;
  Box card_;
  bool input_;
  std::optional<Plane> raster_;
};

std::vector<Panel> lay_out(const Run& run) {
  Box input = input_card;
  input.y += run.waveform ? curve_height + gap : 0;
  input.height -= input.y - input_card.y + (run.timeline ? curve_height + gap : 0);
  std::vector<Panel> panels{{run.tracks.front(), input, true}};
  const std::size_t layers = run.tracks.size() - 1;
  const auto count = static_cast<int>(std::min(layers, max_layers));
  const bool stacked = count <= 3 && !has_maps(run.tracks[1].activity.shape());
  const int rows = stacked ? count : static_cast<int>(std::lround(std::sqrt(count * 0.8)));
  for (int row = 0; row < rows; ++row) {
    const int first = (row * count + rows - 1) / rows;
    const int columns = ((row + 1) * count + rows - 1) / rows - first;
    for (int i = 0; i < columns; ++i) {
      const int x = layer_area.width * i / columns;
      const int y = layer_area.height * row / rows;
      const Box card{layer_area.x + x, layer_area.y + y,
                     layer_area.width * (i + 1) / columns - x - gap,
                     layer_area.height * (row + 1) / rows - y - gap};
      // Of a very deep network, evenly spaced layers and the last.
      panels.emplace_back(run.tracks[(first + i + 1) * layers / count], card, false);
    }
  }
  return panels;
}

/// Larger is better.
float merit(float score, Decoding decoding) {
  return std::isnan(score) ? -INFINITY : decoding == Decoding::first_spike ? -score : score;
}

/// The outputs that get a bar: all, or those that end best.
std::vector<int> choose_outputs(const Run& run) {
  std::vector<int> outputs(run.scores.outputs());
  std::iota(outputs.begin(), outputs.end(), 0);
  const std::span<const float> last = run.scores.at(run.steps - 1);
  std::ranges::stable_sort(outputs, {},
                           [&](int i) { return -merit(last[i], run.scores.decoding()); });
  outputs.resize(std::min<std::size_t>(outputs.size(), max_bars));
  std::ranges::sort(outputs);
  return outputs;
}

void draw_scores(Canvas& canvas, const Run& run, const std::vector<int>& outputs,
                 std::int64_t now) {
  const Decoding decoding = run.scores.decoding();
  constexpr std::array titles{"scores", "peaks",        "first spike, ms",
                              "means",  "mean softmax", "outputs"};
  const Box room = draw_card(
      canvas, score_card,
      run.scores.is_forecast() ? "forecast" : titles.at(static_cast<std::size_t>(decoding)));
  float low = 0;
  float high = 0;
  for (const float score : run.scores.points()) {
    if (!std::isfinite(score)) continue;
    low = std::min(low, score);
    high = std::max(high, score);
  }
  const auto place = [&](float x) {
    return static_cast<int>((x - low) / (high - low) * room.width);
  };
  const std::span<const float> scores = run.scores.at(now - 1);
  std::vector<double> merits;
  for (const float score : scores) merits.push_back(merit(score, decoding));
  const bool classifies = decoding != Decoding::values && merits.size() > 1;
  const int leader = classifies ? predicted_class(merits) : no_prediction;
  const int pitch = std::min(room.height / static_cast<int>(outputs.size()), 32);
  int y = room.y + 2;
  for (const int i : outputs) {
    const bool first = i == leader;
    const std::string number = std::isnan(scores[i]) ? "-" : fmt::format("{:.4g}", scores[i]);
    const int number_width = Canvas::letter * static_cast<int>(number.size());
    const Ink ink = first ? Ink::text : Ink::muted;
    canvas.write(room.x, y, run.classes[i], ink, room.width - number_width - Canvas::letter);
    canvas.write(room.x + room.width - number_width, y, number, ink, number_width);
    Box bar{room.x, y + Canvas::letter + 2, room.width, std::max(pitch / 2 - 6, 3)};
    canvas.fill(bar, Ink::plot);
    if (std::isfinite(scores[i]) && high > low) {
      bar.x += std::min(place(0), place(scores[i]));
      bar.width = std::abs(place(scores[i]) - place(0));
      canvas.fill(bar, first ? shade(Ink::orange) : shade(Ink::blue, 0.6F));
    }
    y += pitch;
  }
}

/// The class that a timeline has after `now` steps, or -1.
int class_at(const Run& run, const std::vector<float>& points, std::int64_t now) {
  const float point = points.empty() ? NAN : points.at((now - 1) / run.timeline->stride);
  return std::isnan(point) ? -1 : static_cast<int>(point);
}

void draw_header(Canvas& canvas, const Run& run, std::int64_t now) {
  const bool by_step = run.scores.decoding() == Decoding::each_step;
  const int label = by_step ? class_at(run, run.timeline->truth, now) : run.label;
  const int prediction = by_step ? class_at(run, run.timeline->answers, now) : run.prediction;
  std::string status = fmt::format("{:.6g} ms", static_cast<double>(now) * run.dt_ms);
  if (label >= 0 && label < std::ssize(run.classes)) {
    status = fmt::format("label {:.24}   {:>10}", run.classes[label], status);
  }
  if ((by_step || now == run.steps) && run.scores.decoding() != Decoding::values) {
    status = prediction == no_prediction
                 ? fmt::format("no prediction   {}", status)
                 : fmt::format("prediction {:.24}   {}", run.classes[prediction], status);
  }
  const int status_width = Canvas::letter * static_cast<int>(status.size());
  canvas.write(2 * gap, 10, shareable_name(run.name), Ink::text,
               frame_width - status_width - 6 * gap);
  canvas.write(frame_width - 2 * gap - status_width, 10, status, Ink::text, status_width);
}

}  // namespace

Animation::Animation() : gif_(frame_width, frame_height) {}

void Animation::add(const Run& run) {
  std::vector<Panel> panels = lay_out(run);
  const std::vector<int> outputs = choose_outputs(run);
  const std::int64_t frames = std::min(run.steps, max_gif_frames);
  // No step falls between two frames, and a short run still gathers enough events to be seen.
  const std::int64_t window =
      std::max((run.steps + frames - 1) / frames, std::min<std::int64_t>(run.steps / 20, 15));
  for (std::int64_t frame = 1; frame <= frames; ++frame) {
    const std::int64_t now = frame * run.steps / frames;
    Canvas canvas(frame_width, frame_height);
    draw_header(canvas, run, now);
    for (Panel& panel : panels) panel.draw(canvas, now, run.steps, window);
    if (run.waveform) draw_waveform(canvas, signal_card, run, now);
    if (run.timeline) draw_timeline(canvas, timeline_card, run, now);
    draw_scores(canvas, run, outputs, now);
    gif_.add(canvas, frame == frames ? 150 : 6);
  }
}

}  // namespace snn::viz
