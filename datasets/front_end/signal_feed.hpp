// A sound or a series of any length as the input of a network, step by step, in bounded memory.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "datasets/front_end/front_end.hpp"
#include "datasets/signals/signal_reader.hpp"
#include "snn/model.hpp"

namespace snn {

class SignalFeed {
 public:
  /// Throws InputError if the input lacks its standardization.
  SignalFeed(SignalReader reader, const InputSpec& input);

  /// Reads until `steps` steps are ready, and returns how many of them are: fewer at the end.
  int gather(int steps);
  /// The next steps, as [steps, channels, height, width]. They are 0 after the end.
  Array take(int steps);

  [[nodiscard]] const SignalReader& reader() const { return reader_; }

  /// If set, it is shown each block that is read, and the features that the block completes.
  std::function<void(const SignalBlock& block, std::span<const float> features)> on_block;

 private:
  void read_block();

  SignalReader reader_;
  Shape shape_;
  FeatureExtractor extractor_;
  Encoder encoder_;
  SignalBlock block_;
  std::vector<float> ready_;  ///< Steps of the input. The first `taken_` numbers are used up.
  std::size_t taken_ = 0;
  bool ended_ = false;
};

}  // namespace snn
