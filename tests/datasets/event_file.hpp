#pragma once

#include <gmock/gmock.h>

#include <ostream>

#include "snn/dataset.hpp"
#include "tests/datasets/records.hpp"
#include "tests/support/files.hpp"

namespace snn {

inline void PrintTo(const Event& e, std::ostream* out) {
  *out << '{' << e.t_us << ' ' << e.x << ' ' << e.y << ' ' << e.p << '}';
}

namespace test {

using Events = std::vector<Event>;

/// Tests that write a file and read it.
class EventFile : public testing::Test {
 protected:
  Events read(const char* name, const std::string& bytes, const ReadOptions& options = {}) {
    return read_events(dir.write(name, bytes), options);
  }
  std::string refusal(const char* name, const std::string& bytes, const ReadOptions& options = {}) {
    return input_error([&] { read(name, bytes, options); });
  }
  Sample load(const char* name, const std::string& bytes, Shape shape, bool merge = false) {
    return load_sample(dir.write(name, bytes), {.shape = shape, .merge_polarity = merge});
  }

  ScratchDir dir;
};

}  // namespace test
}  // namespace snn
