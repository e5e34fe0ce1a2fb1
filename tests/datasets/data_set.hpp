#pragma once

#include <fmt/format.h>

#include "tests/datasets/event_file.hpp"

namespace snn::test {

using Spikes = std::vector<Spike>;

inline std::string csv(const Events& events) {
  std::string text = "t,x,y,p\n";
  for (const Event& e : events) text += fmt::format("{},{},{},{}\n", e.t_us, e.x, e.y, e.p);
  return text;
}

/// Tests that load a data set. Every load must account for every event.
class DataSet : public testing::Test {
 protected:
  Dataset load() {
    Dataset set = load_dataset(data, input, {11, 1, 1});
    const EventCounts& counts = set.events;
    EXPECT_EQ(counts.read + counts.repeated, counts.binned + counts.merged + counts.dropped());
    return set;
  }
  /// Of one recording.
  Dataset load(const Events& events) {
    data.train.samples = {{dir.write("a.csv", csv(events)), 0}};
    return load();
  }
  std::string refusal() {
    return input_error([&] { load(); });
  }

  ScratchDir dir;
  DataSpec data{.path = dir.path()};
  InputSpec input{.shape = {2, 4, 4}, .steps = 10};
};

}  // namespace snn::test
