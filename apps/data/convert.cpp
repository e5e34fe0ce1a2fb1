#include <fmt/core.h>

#include <cmath>

#include "apps/common/events.hpp"
#include "apps/data/commands.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/formats/writers.hpp"
#include "datasets/pipeline/survey.hpp"
#include "snn/error.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;

void check_output(const DataOptions& options) {
  std::error_code ignored;
  if (!fs::exists(options.out, ignored)) return;
  const std::string out = options.out;
  if (!is_file(options.out)) throw InputError(out + ": cannot be replaced: it is not a file");
  if (fs::equivalent(ItemPath(options.in).file, options.out, ignored)) {
    throw InputError(out + ": is the input too\n  Give the output another name.");
  }
  if (!options.overwrite) throw InputError(out + ": exists\n  Pass --overwrite to replace it.");
}

std::int64_t microseconds(double ms) { return std::llround(std::min(ms * 1e3, 0x1p61)); }

}  // namespace

void run_convert(const DataOptions& options) {
  check_output(options);
  if (options.to_ms && *options.to_ms <= options.from_ms.value_or(0)) {
    throw InputError("--to-ms must be after --from-ms.");
  }
  const InputSpec input = options.input_flags.applied_to({.preprocess = {.start = Start::zero}});
  const Preprocessing& spec = input.preprocess;
  Survey survey;
  if (spec.start != Start::zero || spec.flip_x || spec.flip_y) {
    survey.add(options.in, input.read);
  } else {
    survey.info = open_events(options.in, input.read)->info;
  }
  const std::optional<Extent> frame = frame_after(spec, survey.info.sensor);
  if (!frame && (spec.flip_x || spec.flip_y)) {
    throw InputError(
        fmt::format("{}: does not state its sensor's size, which a flip needs\n"
                    "  Pass --crop 0,0,WIDTH,HEIGHT too. Its events need at least 0,0,{},{}.",
                    options.in.string(), survey.reach.width, survey.reach.height));
  }
  const std::int64_t origin_us = origin_of(spec.start, survey.info, survey.times);
  const std::int64_t from_us = origin_us + microseconds(options.from_ms.value_or(0));
  const std::int64_t to_us = origin_us + microseconds(options.to_ms.value_or(INFINITY));

  Preprocessor events(options.in, input.read, spec, frame.value_or(Extent{}));
  const std::unique_ptr<EventWriter> writer = create_events(options.out, frame);
  EventCounts counts;
  for (std::span<Event> block; !(block = events.next(counts)).empty();) {
    std::size_t kept = 0;
    for (Event event : block) {
      if ((options.from_ms && event.t_us < from_us) || event.t_us >= to_us) continue;
      event.t_us -= from_us;
      if (input.merge_polarity) event.p = 0;
      block[kept++] = event;
    }
    writer->write(block.first(kept));
    counts.binned += static_cast<std::int64_t>(kept);
    counts.unused += static_cast<std::int64_t>(block.size() - kept);
  }
  if (counts.binned == 0 && counts.unused > 0) {
    throw InputError(fmt::format(
        "{}: has no events at those times, but from {:.3f} to {:.3f} ms\n"
        "  With --start first_event, they count from its first event.",
        options.in.string(), static_cast<double>(events.times().first_us - origin_us) / 1e3,
        static_cast<double>(events.times().last_us - origin_us) / 1e3));
  }
  writer->commit();
  for (const std::string& warning : events.info().warnings) print_note("Warning: " + warning);
  if (options.json) {
    print_json({{"output", options.out.string()},
                {"read", counts.read},
                {"written", counts.binned},
                {"dropped", counts.dropped()}});
  } else {
    print_result(fmt::format("{}: {}", options.out.string(), describe(counts, "written")));
  }
}

}  // namespace snn::app
