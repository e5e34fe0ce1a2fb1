#include <fmt/format.h>

#include "common/events.hpp"
#include "data/commands.hpp"
#include "snn/event_file.hpp"

namespace snn::app {

void run_convert(const DataOptions& options) {
  const InputSpec input = options.input_flags.applied_to({.preprocess = {.start = Start::zero}});
  // Only a flag makes the start the same whatever its default.
  const bool start_given =
      options.input_flags.applied_to({}).preprocess.start == input.preprocess.start;
  const auto [counts, warnings] =
      convert_events(options.in, options.out, {input, options.from_ms, options.to_ms, !start_given},
                     options.overwrite);
  for (const std::string& warning : warnings) print_note("Warning: " + warning);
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
