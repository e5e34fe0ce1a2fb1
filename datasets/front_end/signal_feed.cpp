#include "datasets/front_end/signal_feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "datasets/sequences/fitting.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

InputSpec at_rate_of(const SignalReader& reader, InputSpec input) {
  require_fitted(input);
  input.front_end.rate_hz = reader.rate_hz();
  return input;
}

}  // namespace

SignalFeed::SignalFeed(SignalReader reader, const InputSpec& input)
    : reader_(std::move(reader)),
      shape_(input.shape),
      extractor_(at_rate_of(reader_, input)),
      encoder_(input) {}

void SignalFeed::read_block() {
  ready_.erase(ready_.begin(),
               ready_.begin() + static_cast<std::ptrdiff_t>(std::exchange(taken_, 0)));
  ended_ = !reader_.read(block_);
  std::vector<float> features;
  try {
    extractor_.push(block_.rows, features);
    if (ended_) extractor_.finish(features);
    encoder_.push(features, ready_);
    if (ended_) encoder_.finish(ready_);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", reader_.name(), error.what()));
  }
  if (on_block) on_block(block_, features);
}

int SignalFeed::gather(int steps) {
  const auto ready = [&] { return (ready_.size() - taken_) / shape_.size(); };
  while (!ended_ && std::cmp_less(ready(), steps)) read_block();
  return static_cast<int>(std::min<std::size_t>(ready(), steps));
}

Array SignalFeed::take(int steps) {
  const std::size_t size = shape_.size();
  const std::size_t count = gather(steps) * size;
  Array frames{{steps, shape_.channels, shape_.height, shape_.width},
               std::vector<float>(steps * size)};
  std::copy_n(ready_.data() + taken_, count, frames.values.data());
  taken_ += count;
  return frames;
}

}  // namespace snn
