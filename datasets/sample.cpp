// One recording as one sample, from a file or from memory.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "datasets/pipeline/account.hpp"
#include "datasets/pipeline/cut.hpp"
#include "snn/dataset.hpp"
#include "snn/error.hpp"
#include "snn/review.hpp"

namespace snn {
namespace {

class MemoryDecoder final : public Decoder {
 public:
  explicit MemoryDecoder(std::span<const Event> events) : rest_(events) {}

 private:
  const Event* decode() override {
    if (rest_.empty()) return nullptr;
    const std::span<const Event> block = rest_.first(std::min(rest_.size(), block_records));
    rest_ = rest_.subspan(block.size());
    return std::copy(block.begin(), block.end(), room(block.size()));
  }

  std::span<const Event> rest_;
};

Sample read_sample(SpikeReader reader, const InputSpec& input) {
  const std::string name = reader.addresser.source();
  Cuts cuts = cut_recording(std::move(reader), input);
  require_mostly_inside(cuts.tally, input_of(input), name);
  cuts.unit.check(name, input, Origin::file);
  const EventCounts& events = cuts.tally.events;
  const std::int64_t filtered = events.hot + events.refractory + events.cropped;
  if (std::ssize(cuts.samples[0][0].input) < events.read - filtered - events.outside) {
    throw InputError(
        fmt::format("{}: has events from {} to {} us, but a sample lasts from 0 to 71 minutes\n"
                    "  Set input.start to first_event, check input.time_unit, or cut it.",
                    name, cuts.times.first_us, cuts.times.last_us));
  }
  return {.name = name,
          .input = std::move(cuts.samples[0][0].input),
          .outside = events.outside,
          .segment = cuts.samples[0][0].segment,
          .filtered = filtered,
          .warnings = std::move(cuts.warnings)};
}

}  // namespace

Sample load_sample(const std::filesystem::path& path, const InputSpec& input) {
  return read_sample({path, input, input_of(input)}, input);
}

Sample make_sample(std::span<const Event> events, const InputSpec& input, const std::string& name) {
  const auto open = [&](int /*rows*/) { return std::make_unique<MemoryDecoder>(events); };
  Sample sample = read_sample({name, open, input, input_of(input)}, input);
  // The events may be one packet of a stream, so their unit is judged when they are used as a
  // whole.
  sample.unit_assumed = input.read.time_unit != TimeUnit::us;
  return sample;
}

std::vector<std::string> review_samples(const Dataset& dataset, const InputSpec& input) {
  std::vector<const Sample*> samples;
  for (const std::vector<Sample>* split : {&dataset.train, &dataset.validation, &dataset.test}) {
    for (const Sample& sample : *split) samples.push_back(&sample);
  }
  return review_samples(samples, input);
}

std::vector<std::string> review_samples(std::span<const Sample* const> samples,
                                        const InputSpec& input) {
  Account account;
  for (const Sample* sample : samples) account.add(*sample, input);
  std::vector<std::string> warnings;
  account.report(input_of(input), input, warnings);
  return warnings;
}

}  // namespace snn
