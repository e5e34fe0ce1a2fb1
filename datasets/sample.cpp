// One recording as one sample, from a file or from memory.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/numbers.hpp"
#include "datasets/numbers/framing.hpp"
#include "datasets/numbers/samples.hpp"
#include "datasets/pipeline/account.hpp"
#include "datasets/pipeline/cut.hpp"
#include "datasets/sequences/sequence.hpp"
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
  return {
      .name = name,
      .input = std::move(cuts.samples[0][0].input),
      .outside = events.outside,
      .segment = cuts.samples[0][0].segment,
      .filtered = filtered,
      .warnings = std::move(cuts.warnings),
      .framed = {.hot = events.hot, .refractory = events.refractory, .cropped = events.cropped}};
}

std::vector<std::string> review_numbers(std::span<const Sample* const> samples,
                                        const InputSpec& input) {
  SomeFiles longer;
  SomeFiles cropped;
  SomeFiles remarks;
  for (const Sample* sample : samples) {
    if (sample->numbers.layout().steps > input.steps) longer.add(sample->name);
    if (sample->outside > 0) cropped.add(sample->name);
    for (const std::string& warning : sample->warnings) remarks.add(warning);
  }
  std::vector<std::string> warnings;
  if (remarks.count > 0) warnings.push_back(remarks.describe());
  if (cropped.count > 0)
    warnings.push_back(
        fmt::format("{}: events outside the input were dropped", cropped.describe()));
  if (longer.count > 0) {
    warnings.push_back(fmt::format("{}: the frames after the input's {} steps are not used",
                                   longer.describe(), input.steps));
  }
  return warnings;
}

}  // namespace

Sample load_sample(const std::filesystem::path& path, const InputSpec& input) {
  if (input.takes_sequences()) return sequence_sample({InputFile(path), input}, input);
  if (input.kind != InputKind::events)
    return read_dense_sample(path, {image_coding({}, input), input}, Random(0, Purpose::generate));
  const InputSpec reading = reading_for_frames(input);
  Sample sample = read_sample({path, reading, input_of(reading)}, reading);
  make_frames(sample, input);
  return sample;
}

Sample make_sample(std::span<const Event> events, const InputSpec& input, const std::string& name) {
  const auto open = [&](int /*rows*/) { return std::make_unique<MemoryDecoder>(events); };
  if (input.kind != InputKind::events) {
    throw InputError(fmt::format(
        "{}: holds events, but the network takes images or arrays\n  Remove input.kind. To count "
        "events in frames, set input.frames.",
        name));
  }
  const InputSpec reading = reading_for_frames(input);
  Sample sample = read_sample({name, open, reading, input_of(reading)}, reading);
  make_frames(sample, input);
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
  for (const Sample* sample : samples) check_kind(*sample, input);
  if (input.takes_numbers()) return review_numbers(samples, input);
  Account account;
  for (const Sample* sample : samples) account.add(*sample, input);
  std::vector<std::string> warnings;
  account.report(input_of(input), input, warnings);
  return warnings;
}

}  // namespace snn
