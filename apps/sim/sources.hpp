// What streaming playback reads from: a pipe, or an input whose length is known.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/inputs.hpp"
#include "sim/pipe.hpp"

namespace snn::app {

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Waits for the next `steps` steps, and returns how many of them there are.
  virtual int gather(int steps) = 0;
  /// Plays some of those that have been gathered.
  virtual void play(Simulator& simulator, int steps) = 0;
  [[nodiscard]] virtual int longest_chunk() const = 0;
  /// Since the start: the events that have been played, and those that arrived too late for that.
  [[nodiscard]] virtual std::int64_t played_events() const = 0;
  [[nodiscard]] virtual std::int64_t late_events() const { return 0; }
  /// Says what became of the events.
  virtual void report() const = 0;

  int label = -1;
  std::unique_ptr<Pipe> pipe;  ///< Null for a file.
};

std::unique_ptr<Source> open_source(const SimOptions& options, const Model& model,
                                    const Inputs& inputs, std::size_t index);

}  // namespace snn::app
