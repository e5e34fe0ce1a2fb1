// The program that replays an export; deploy/c/replay.cpp compiles it and describes its records.
#pragma once

#include <stdint.h>
#include <stdio.h>

struct Record {
  int32_t kind;
  int32_t index;
  float value;
};

enum Kind : int32_t { end_step = -1, input_value = -2, signal_value = -3, prediction = -4 };

static bool traces_all = false;

static void put(const Record& record) { fwrite(&record, sizeof(record), 1, stdout); }

/// Writes one step of a row of the comparison, in the users' order.
template <class Signal, class Layout>
static void trace(int row, const Signal& signal, const Layout& layout) {
  if (!traces_all) return;
  const auto values = signal[0];
  for (int i = 0; i < values.size; ++i) {
    if (values[layout.stored(i)] != 0) put({row, i, values[layout.stored(i)]});
  }
  put({end_step, row, 0});
}

#define SNN_TRACE(row, signal, channels, pixels) trace(row, signal, Layout{channels, pixels})
#include <model.cpp>

int main(int argc, char** /*argv*/) {
  traces_all = argc > 1;
  snn_on_output([] { put({prediction, snn_prediction(), 0}); });
  for (Record record{}; fread(&record, sizeof(record), 1, stdin) == 1;) {
    if (record.kind == input_value) embedded::input[0].add(record.index, record.value);
    if (record.kind == end_step) snn_step();
#if SNN_INPUT == SNN_SOUND || SNN_INPUT == SNN_SERIES
    static float row[SNN_CHANNELS];
    if (record.kind != signal_value) continue;
    row[record.index] = record.value;
    if (record.index + 1 == SNN_CHANNELS) snn_push_signal(row, 1);
#endif
  }
  snn_finish();
  return fflush(stdout) == 0 ? 0 : 1;
}
