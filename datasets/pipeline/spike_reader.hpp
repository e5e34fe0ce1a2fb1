// The events of a file as spikes of a shape, and what binning will make of them.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "core/bins.hpp"
#include "datasets/pipeline/address.hpp"
#include "datasets/pipeline/preprocess.hpp"

namespace snn {

struct SpikeReader {
  SpikeReader(const std::filesystem::path& path, const InputSpec& input, const Destination& to);
  /// `open` is that of Preprocessor.
  SpikeReader(const std::string& name, const std::function<DecoderPtr(int)>& open,
              const InputSpec& input, const Destination& to);

  /// Appends the next spikes, perhaps none, in the file's order. False at the end.
  bool read(std::vector<TimedSpike>& spikes);

  Preprocessor events;
  Addresser addresser;
  Tally tally;
};

/// The spikes from `from_us` to before `to_us`, of some that are in order of time.
std::span<const TimedSpike> between(std::span<const TimedSpike> spikes, std::int64_t from_us,
                                    std::int64_t to_us);
/// With times from `origin_us`, which must fit.
std::vector<Spike> shifted(std::span<const TimedSpike> spikes, std::int64_t origin_us);

class BinCounter {
 public:
  explicit BinCounter(const InputSpec& input, const Shape& shape);

  /// Adds each of a sample's spikes to the binned, the merged or, from step `steps` on, the late.
  void count(const Sample& sample, std::int64_t steps, EventCounts& counts);

 private:
  ops::Bins bins_;
  std::vector<bool> taken_;  ///< Empty if events are summed.
};

}  // namespace snn
