// The constants of what comes before the first layer.
#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "core/bins.hpp"
#include "core/numbers.hpp"
#include "datasets/front_end/front_end.hpp"
#include "datasets/front_end/plan.hpp"
#include "datasets/pipeline/address.hpp"
#include "datasets/sequences/fitting.hpp"
#include "deploy/c/ends.hpp"

namespace snn::c {
namespace {

/// The shortest whole time that the refractory filter lets pass.
std::int64_t refractory_us(double ms) {
  auto us = static_cast<std::int64_t>(clamped(1e3 * ms - 1, 0.0, 0x1p31));
  while (us < INT32_MAX && static_cast<double>(us) / 1e3 < ms) ++us;
  return us;
}

void define_sensor(Program& program, const InputSpec& input) {
  const Preprocessing& p = input.preprocess;
  const Shape grid = grid_of(input.shape);
  const Region crop = p.crop.value_or(Region{0, 0, 0, 0});
  const auto span = [](int side, int downsample) {
    return min<Index>(Index{side} * downsample, 65536);
  };
  const Index columns = span(p.swap_xy ? grid.height : grid.width, p.downsample.width);
  const Index rows = span(p.swap_xy ? grid.width : grid.height, p.downsample.height);
  const std::int64_t pause_us = refractory_us(p.refractory_ms);
  const std::string last_kept =
      pause_us > 0 ? program.state("last_kept", "uint32_t", rows * columns, 4) : "nullptr";
  program.use("deploy/c/runtime/events.hpp");
  program.needs_code("sensor", 1500);
  program.define(
      "Sensor", "sensor",
      fmt::format(
          "{}, {}, {{{}, {}, {}, {}}}, {{{}, {}, {}, {}}}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}",
          bins_of(input).dt_us, input.binning == Binning::round, crop.x, crop.width,
          p.downsample.width, columns, crop.y, crop.height, p.downsample.height, rows, p.swap_xy,
          p.flip_x, p.flip_y, p.flip_polarity, input.merge_polarity || grid.channels == 1,
          grid.channels, grid.height, grid.width, pause_us, last_kept),
      0);
}

std::string log_mel_members(Program& program, const InputSpec& input) {
  const front_end::MelPlan plan = front_end::mel_plan(input);
  std::vector<float> turns;
  for (int k = 0; k <= plan.fft_size / 2; ++k) {
    const double angle = -2 * std::numbers::pi * k / plan.fft_size;
    turns.insert(turns.end(),
                 {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
  }
  std::string bands;
  std::vector<float> weights;
  for (const front_end::MelBand& band : plan.bands) {
    bands += fmt::format("\n    {{{}, {}}},", band.first, band.weights.size());
    weights.insert(weights.end(), band.weights.begin(), band.weights.end());
  }
  const int channels = signal_channels(input);
  // One by one, so that the names are numbered in the same order by every compiler.
  std::string members =
      fmt::format("{}, {}, {}", channels, plan.window.size(), program.floats("hann", plan.window));
  members += fmt::format(", {{{}, {}", plan.fft_size, program.floats("turns", turns));
  members += fmt::format(", {}}}", program.state("spectrum", "float", plan.fft_size, 4));
  members +=
      fmt::format(", {}, {}", plan.bands.size(),
                  program.define("LogMel::Band", "bands[]", bands, 8 * std::ssize(plan.bands)));
  members += fmt::format(", {}, {}", program.floats("triangles", weights), literal(plan.floor));
  members += ", " + program.state("recent", "float", channels * std::ssize(plan.window), 4);
  return members + ", " + program.state("oldest", "int", 1, 4);
}

std::string filter_bank_members(Program& program, const InputSpec& input) {
  const front_end::FilterPlan plan = front_end::filter_plan(input);
  std::string filters;
  for (const front_end::BandPass& band : plan.bands)
    filters += fmt::format("\n    {{{}, {}, {}}},", literal(band.gain), literal(band.a1),
                           literal(band.a2));
  return fmt::format(
      "{}, {}, {}, {}, {}", signal_channels(input), plan.bands.size(),
      program.define("front_end::BandPass", "filters[]", filters, 12 * std::ssize(plan.bands)),
      literal(plan.floor),
      program.state("biquads", "front_end::Biquad", feature_count(input),
                    sizeof(front_end::Biquad)));
}

std::string coder_members(Program& program, const InputSpec& input,
                          const front_end::CodingPlan& plan) {
  const Coding coding = input.front_end.coding;
  const int count = feature_count(input);
  std::string members = fmt::format(
      "static_cast<Code>({}), {{{}, {}, {}, {}, {}}}, {}, {}", static_cast<int>(coding),
      literal(plan.threshold), literal(plan.max_spikes), literal(plan.low), literal(plan.high),
      literal(plan.latency_steps), count, program.floats("means", plan.mean));
  members += fmt::format(", {}, input_layout, ", program.floats("deviations", plan.deviation));
  const bool remembers = coding == Coding::delta || coding == Coding::rate;
  return members + (remembers ? program.state("coded", "float", count, 4) : "nullptr");
}

void define_front_end(Program& program, const InputSpec& input) {
  require_fitted(input);
  const FeatureExtractor checked(input);
  const Features features = features_of(input);
  std::string_view type = "PlainFeatures";
  std::string own = fmt::to_string(signal_channels(input));
  if (features != Features::none) {
    const bool mel = features == Features::log_mel;
    type = mel ? "LogMel" : "FilterBank";
    own = mel ? log_mel_members(program, input) : filter_bank_members(program, input);
    program.needs_code("features", mel ? 1800 : 1000);
  }
  const front_end::CodingPlan plan = front_end::coding_plan(input);
  std::string members =
      fmt::format("{{{}}}, {{{}}}, {}, {}", own, coder_members(program, input, plan),
                  rows_per_step(input), plan.held_steps);
  members += ", " + program.state("features", "float", feature_count(input), 4);
  members += ", " + program.state("progress", "Progress", 1, 8);
  program.use("deploy/c/runtime/front_end.hpp");
  program.needs_code("front end", 2000);
  program.define(fmt::format("FrontEnd<{}>", type), "front", members, 128);
}

void define_standardization(Program& program, const InputSpec& input) {
  std::string means;
  std::string deviations;
  for (const ops::ChannelScale& scale : channel_scales(input)) {
    means += literal(scale.mean) + ", ";
    deviations += literal(scale.deviation) + ", ";
  }
  program.define("float", "frame_means[]", means, 4 * input.shape.channels);
  program.define("float", "frame_deviations[]", deviations, 4 * input.shape.channels);
}

}  // namespace

bool standardizes_frames(const InputSpec& input) {
  return input.takes_numbers() && !input.takes_sequences() &&
         !(input.mean.empty() && input.deviation.empty());
}

void wire_input(Wiring& wiring) {
  Program& program = wiring.program;
  const InputSpec& input = wiring.graph.input_spec;
  const SignalId signal = wiring.signal_of(wiring.graph.input);
  program.keep(signal);
  program.define("const auto&", "input", program.touch(signal), 0);
  program.define(
      "Layout", "input_layout",
      fmt::format("{}, {}", input.shape.channels, input.shape.height * input.shape.width), 0);
  if (input.takes_sequences()) define_front_end(program, input);
  if (!input.takes_numbers()) define_sensor(program, input);
  if (standardizes_frames(input)) define_standardization(program, input);
}

}  // namespace snn::c
