// The functions of snn.h. The exporter puts this text behind the constants and the wiring.
#pragma once

namespace embedded = snn::embedded;
using embedded::memory;

namespace {

/// Runs the decimated layers on the steps that are left over, and then the later stages.
void end_input() {
  memory.ended = true;
  embedded::run({0, memory.steps, true});
  for (int stage = 1; stage < embedded::stages; ++stage) {
    for (int steps = 1; steps <= SNN_STEPS; ++steps) embedded::run({stage, steps, false});
    embedded::run({stage, SNN_STEPS, true});
  }
}

bool is_output(int output) { return output >= 0 && output < SNN_OUTPUTS; }

}  // namespace

void snn_reset() {
  void (*const listener)() = memory.listener;
  memset(static_cast<void*>(&memory), 0, sizeof(memory));
  memory.listener = listener;
}

#if SNN_INPUT == SNN_EVENTS
int64_t snn_step_of(int64_t t_us) { return embedded::sensor.step_of(t_us); }

snn_fate snn_push_event(int64_t t_us, int x, int y, int p) {
  return static_cast<snn_fate>(embedded::sensor.push(embedded::input[0], t_us, x, y, p));
}
#endif

#if SNN_INPUT == SNN_SOUND || SNN_INPUT == SNN_SERIES
int snn_push_signal(const float* signal, int rows) {
  int steps = 0;
  for (int i = 0; i < rows; ++i, signal += SNN_CHANNELS) {
    if (embedded::front.push(signal, memory.steps, embedded::input[0])) steps += snn_step();
  }
  return steps;
}
#endif

void snn_push_frame(const float* frame) {
  const auto row = embedded::input[0];
  constexpr embedded::Layout layout = embedded::input_layout;
  for (int c = 0; c < layout.channels; ++c) {
    for (int pixel = 0; pixel < layout.pixels; ++pixel) {
      float x = *frame++;
#if SNN_STANDARDIZES
      x = (x - embedded::frame_means[c]) / embedded::frame_deviations[c];
#endif
      row.set(pixel * layout.channels + c, x);
    }
  }
}

int snn_step() {
  if (memory.ended) return 0;
  embedded::run({0, ++memory.steps, false});
  if (embedded::stages > 1 && memory.steps == SNN_STEPS) end_input();
  embedded::input.next().clear();
  return 1;
}

void snn_finish() {
#if SNN_INPUT == SNN_SOUND || SNN_INPUT == SNN_SERIES
  using embedded::front;
  static const float silence[SNN_CHANNELS] = {};
  while (front.progress->taken > 0) snn_push_signal(silence, 1);
  const bool one_row = memory.steps == 1 && front.progress->rows > 0;
  while (one_row && memory.steps < front.held_steps && !memory.ended) {
    front.coder.write(front.latest, memory.steps, embedded::input[0]);
    snn_step();
  }
#endif
  while (embedded::stages > 1 && !memory.ended) snn_step();
  if (!memory.ended) end_input();
}

int64_t snn_steps() { return memory.steps; }

float snn_output(int output) {
  if (!is_output(output)) return 0;
  const float sent = embedded::decoder.totals[output].latest;
#if SNN_FORECASTS
  return sent * embedded::forecast_deviations[output] + embedded::forecast_means[output];
#else
  return sent;
#endif
}

double snn_count(int output) {
  return is_output(output) ? embedded::decoder.totals[output].count : 0;
}

double snn_score(int output) {
  if (!is_output(output)) return 0;
  return SNN_FORECASTS ? snn_output(output) : embedded::decoder.score(output);
}

int snn_prediction() { return embedded::decoder.prediction(); }

const char* snn_class_name(int output) {
  return output >= 0 && output < SNN_CLASSES ? embedded::class_names[output] : nullptr;
}

void snn_restart_counts() {
  *embedded::decoder.steps = {};
  for (int i = 0; i < SNN_OUTPUTS; ++i) embedded::decoder.totals[i] = {};
}

void snn_on_output(void (*listener)()) { memory.listener = listener; }
