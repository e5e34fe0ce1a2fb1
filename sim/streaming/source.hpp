#pragma once

#include <optional>
#include <set>
#include <string>

#include "sim/streaming/pipe.hpp"

namespace snn {

/// One input of a stream: live events from a pipe, or an input whose length is known.
class StreamSource {
 public:
  /// Opens input `index`. The model and the inputs must outlive this object.
  StreamSource(const Model& model, const Inputs& inputs, std::size_t index,
               const std::string& format, const std::function<void()>& check_stop);

  /// Waits for the next `steps` steps, and returns how many of them there are.
  int gather(int steps);
  /// Plays some of the steps that have been gathered.
  void play(Simulator& simulator, int steps);
  /// Tells InputOptions::note what became of the events.
  void report() const;

  [[nodiscard]] int longest_chunk() const;
  [[nodiscard]] EventCounts counts() const { return live_ ? live_->counts() : known_->counts(); }
  [[nodiscard]] std::int64_t played_events() const { return counts().binned + counts().merged; }
  /// The events that arrived after their step was played. A file has none.
  [[nodiscard]] std::int64_t late_events() const { return live_ ? counts().late : 0; }
  /// Empty for a file or a sample.
  [[nodiscard]] const std::optional<Pipe>& pipe() const { return pipe_; }

 private:
  void warn_of_live_events();
  [[nodiscard]] std::string describe_live_events() const;

  const Model& model_;
  const InputOptions& options_;
  std::optional<Pipe> pipe_;
  std::optional<LiveInput> live_;  ///< Either this or `known_` is set.
  std::optional<Input> known_;
  std::optional<std::int64_t> left_;  ///< Steps still to play, if their number is known.
  std::set<std::string> warnings_;    ///< Those that have been given.
};

}  // namespace snn
