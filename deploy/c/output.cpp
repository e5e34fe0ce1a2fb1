// The constants of what comes after the last layer, and the header that describes both ends.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include "datasets/files/text_lines.hpp"
#include "datasets/front_end/front_end.hpp"
#include "deploy/c/ends.hpp"
#include "sim/inputs/length.hpp"

namespace snn::c {
namespace {

void define_forecast(Program& program, const Forecast& forecast, int outputs) {
  const auto define = [&](const std::string& name, const std::vector<double>& given, double usual) {
    std::string all;
    for (int i = 0; i < outputs; ++i)
      all += literal(static_cast<float>(given.empty() ? usual : given[i % given.size()])) + ", ";
    program.define("float", name, all, 4 * outputs);
  };
  define("forecast_means[]", forecast.mean, 0);
  define("forecast_deviations[]", forecast.deviation, 1);
}

std::string_view input_macro(const InputSpec& input) {
  if (input.kind == InputKind::sound) return "SNN_SOUND";
  if (input.kind == InputKind::series) return "SNN_SERIES";
  return input.takes_numbers() ? "SNN_FRAMES" : "SNN_EVENTS";
}

/// As the items of an array. A column that is given by its number has an empty one.
std::string column_names(const InputSpec& input) {
  std::string names;
  for (const std::string& column : input.signal.columns)
    names += literal(parse_whole_number(column) ? "" : column) + ", ";
  return names + "0";
}

/// Time 0 is the first event if that is later than this.
std::string_view start_threshold(Start start) {
  return start == Start::first_event ? "(-1e300)" : start == Start::zero ? "1e300" : "1e14";
}

}  // namespace

void wire_output(Wiring& wiring, const Model& model) {
  Program& program = wiring.program;
  const ValueId output = wiring.graph.output;
  const Shape& shape = wiring.graph[output].shape;
  const auto step_at = [&](double ms) {
    return std::llrint(ms / wiring.graph.timing(output).dt_ms);
  };
  std::string members =
      fmt::format("{{{}, {}}}, {}, {}, {}", shape.channels, shape.height * shape.width,
                  step_at(model.start_ms), step_at(model.stop_ms.value_or(1e15)),
                  program.state("totals", "OutputTotal", shape.size(), 24));
  members += ", " + program.state("counted", "CountedSteps", 1, 16);
  program.use("deploy/c/runtime/answer.hpp");
  program.define("Decoder<static_cast<Rule>(SNN_DECODING)>", "decoder", members, 32);
  if (model.decoding == Decoding::softmax_sum) program.needs_code("softmax", 1200);
  program.statement(fmt::format("decoder.add(clock.step({}), {})", wiring.graph[output].time_factor,
                                wiring.read(output)));
  program.statement("if (memory.listener != nullptr) memory.listener()");

  std::string names;
  std::int64_t size = 4;
  for (const std::string& name : model.classes) {
    names += fmt::format("\n    {},", literal(name));
    size += 8 + std::ssize(name);
  }
  program.define("const char*", "class_names[]", names + " nullptr", size);
  if (const auto& forecast = model.network.input.signal.forecast)
    define_forecast(program, *forecast, shape.size());
}

std::string model_header_text(const Model& model, int outputs) {
  constexpr std::array decodings{"SUM",    "MAXIMUM",     "FIRST_SPIKE",
                                 "VALUES", "SOFTMAX_SUM", "EACH_STEP"};
  const InputSpec& input = model.network.input;
  std::string text = fmt::format("{} snn.h has its functions. */\n#pragma once\n", export_mark);
  const auto define = [&](std::string_view name, const auto& value, std::string_view meaning) {
    text += fmt::format("\n/* {} */\n#define SNN_{} {}\n", meaning, name, value);
  };
  const auto flag = [](bool holds) { return holds ? 1 : 0; };
  define("INPUT", input_macro(input), "What it takes.");
  define("INPUTS", input.shape.size(),
         fmt::format("The inputs of the first layer, of the shape {}.", to_string(input.shape)));
  define("OUTPUTS", outputs, "The outputs of the last layer.");
  define("CLASSES", model.classes.size(), "The outputs that have names.");
  define("DECODING", fmt::format("SNN_{}", decodings.at(static_cast<int>(model.decoding))),
         "How the outputs are scored.");
  define("LEVELS", flag(input.kind == InputKind::images),
         "Whether a frame is an image, with levels from 0 to 1.");
  define("STEP_MS", recorded_step_ms(input), "The length of a step.");
  define("STEPS", input.steps, "The steps of a sample in training.");
  define("OPEN_ENDED", flag(model.open_ended || plays_signals_whole(model)),
         "Whether an input is played to its end, past that number.");
  define("CHANNELS", input.takes_sequences() ? signal_channels(input) : 0,
         "The channels of a sound or a series.");
  define("COLUMNS", column_names(input), "The headings of a series' channels, in their order.");
  define("UNITS", literal(fmt::to_string(fmt::join(input.signal.units, " "))),
         "The units that their readings must have, as far as the model knows them.");
  define("RATE_HZ", input.front_end.rate_hz, "Its sample rate; 0 if the model has none.");
  define("ONE_ROW", flag(input.front_end.coding == Coding::latency),
         "Whether a series must be one row, as for latency coding.");
  define("FORECASTS", flag(input.signal.forecast.has_value()),
         "Whether the outputs are a forecast.");
  define("STANDARDIZES", flag(standardizes_frames(input)),
         "Whether frames get a mean and a deviation.");
  define("STARTS_AT_EVENT_AFTER_US", start_threshold(input.preprocess.start),
         "Time 0 of a recording is its first event, if that is later than this.");
  return text;
}

}  // namespace snn::c
