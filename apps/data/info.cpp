#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "common/events.hpp"
#include "common/format.hpp"
#include "common/text.hpp"
#include "data/commands.hpp"
#include "snn/event_file.hpp"
#include "snn/simulator.hpp"

namespace snn::app {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void print_readable(const std::string& name, const EventFileInfo& info) {
  const auto line = [](std::string_view key, const std::string& value) {
    print_result(fmt::format("  {:8}{}", key, value));
  };
  print_result(fmt::format("{}: {}", name, info.format));
  if (info.recordings > 0U)
    line("samples", format_count(static_cast<std::int64_t>(*info.recordings)));
  line("events", fmt::format("{}, of which {} are ON", format_count(info.events),
                             format_count(info.on_events)));
  line("size", fmt::format("width {}, height {}{}", info.size.width, info.size.height,
                           info.size_stated ? "" : ", as far as the events show"));
  if (info.events == 0) return;
  line("time", fmt::format("{} to {} us, which is {:g} ms{}", info.first_us, info.last_us,
                           static_cast<double>(info.last_us - info.first_us) / 1e3,
                           info.sorted ? "" : "; not in order"));
}

void describe_file(const std::string& name, const ReadOptions& read, bool json) {
  const EventFileInfo info = describe_events(name, read);
  for (const std::string& warning : info.warnings) print_note("Warning: " + warning);
  if (!json) {
    print_readable(name, info);
    return;
  }
  const auto time = [&](std::int64_t t_us) { return info.events > 0 ? Json(t_us) : Json(nullptr); };
  Json line{{"format", info.format},           {"events", info.events},
            {"width", info.size.width},        {"height", info.size.height},
            {"first_us", time(info.first_us)}, {"last_us", time(info.last_us)},
            {"on_events", info.on_events},     {"size_stated", info.size_stated},
            {"sorted", info.sorted},           {"input", name}};
  if (info.recordings) line["samples"] = *info.recordings;
  print_json(line);
}

void describe_config(const std::string& name, const DataOptions& options) {
  const Config config = load_config(name, options.overrides);
  for (const std::string& warning : config.warnings) print_note("Warning: " + warning);
  const Shape output = summarize(config.network).back().shape;
  const Clock::time_point start = Clock::now();
  const Dataset data =
      load_dataset(config.data, options.input_flags.applied_to(config.network.input), output);
  const double seconds = seconds_since(start);
  for (const std::string& warning : data.warnings) print_note("Warning: " + warning);
  if (options.json) {
    print_json({{"input", name},
                {"train", data.train.size()},
                {"validation", data.validation.size()},
                {"test", data.test.size()},
                {"classes", data.classes},
                {"events", to_json(data.events)},
                {"from_cache", data.from_cache},
                {"seconds", seconds}});
    return;
  }
  print_result(fmt::format("{}: {}, loaded in {}{}", name, describe_splits(data),
                           format_duration(seconds), data.from_cache ? " from the cache" : ""));
  if (!data.classes.empty())
    print_result(fmt::format("  classes: {}", fmt::join(data.classes, ", ")));
  if (data.events.read > 0) print_result("  " + describe(data.events));
}

void time_decoding(const std::string& name, const ReadOptions& read) {
  const std::size_t events = read_events(name, read).size();  // To warm up.
  std::vector<double> times;
  for (const Clock::time_point first = Clock::now();
       times.size() < 5 || seconds_since(first) < 1;) {
    const Clock::time_point start = Clock::now();
    read_events(name, read);
    times.push_back(seconds_since(start));
  }
  std::ranges::sort(times);
  print_json({{"input", name}, {"events", events}, {"seconds", times[times.size() / 2]}});
}

}  // namespace

void run_info(const DataOptions& options) {
  const ReadOptions read = options.input_flags.applied_to({}).read;
  for (const std::string& name : options.files) {
    if (suffix_of(name) == ".yaml" || suffix_of(name) == ".yml") {
      describe_config(name, options);
    } else if (options.benchmark) {
      time_decoding(name, read);
    } else {
      describe_file(name, read, options.json);
    }
  }
}

}  // namespace snn::app
