// snn-data: see docs/commands.md.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <numeric>

#include "common/options.hpp"
#include "common/summaries.hpp"
#include "snn/event_file.hpp"
#include "snn/playback.hpp"
#include "snn/sound_file.hpp"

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
  print_warnings(info.warnings);
  if (!json) {
    print_readable(name, info);
    return;
  }
  const auto time = [&](std::int64_t t_us) { return null_unless(info.events > 0, t_us); };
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
  print_warnings(config.warnings);
  const Shape output = summarize(config.network).back().shape;
  const Clock::time_point start = Clock::now();
  const InputSpec input = options.input_flags.applied_to(config.network.input);
  const Dataset data = load_dataset(config.data, input, output);
  const double seconds = seconds_since(start);
  print_warnings(data.warnings);
  if (options.json) {
    Json line{{"input", name},
              {"train", data.train.size()},
              {"validation", data.validation.size()},
              {"test", data.test.size()},
              {"classes", data.classes},
              {"events", to_json(data.events)},
              {"from_cache", data.from_cache},
              {"seconds", seconds}};
    if (input.takes_sequences()) line["sequences"] = sequences_json(data, input);
    print_json(line);
    return;
  }
  print_result(fmt::format("{}: {}, loaded in {}{}", name, describe_splits(data),
                           format_duration(seconds), data.from_cache ? " from the cache" : ""));
  if (!data.classes.empty())
    print_result(fmt::format("  classes: {}", fmt::join(data.classes, ", ")));
  if (data.events.read > 0) print_result("  " + describe(data.events));
  if (input.takes_sequences()) print_result("  " + describe_sequences(data, input));
}

void describe_sound_file(const std::string& name, bool json) {
  const SoundInfo info = describe_sound(name);
  print_warnings(info.warnings);
  const double seconds = static_cast<double>(info.samples) / info.rate_hz;
  if (json) {
    print_json({{"input", name},
                {"format", "sound"},
                {"sample_rate_hz", info.rate_hz},
                {"channels", info.channels},
                {"samples", info.samples},
                {"peak", info.peak}});
    return;
  }
  print_result(fmt::format("{}: sound, {} at {:g} Hz, {:g} s, peak {:.3g}", name,
                           format_count(info.channels, "channel"), info.rate_hz, seconds,
                           info.peak));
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

void run_info(const DataOptions& options) {
  const ReadOptions read = options.input_flags.applied_to({}).read;
  for (const std::string& name : options.files) {
    if (has_suffix(name, ".yaml") || has_suffix(name, ".yml")) {
      describe_config(name, options);
    } else if (has_suffix(name, ".wav") || has_suffix(name, ".flac")) {
      describe_sound_file(name, options.json);
    } else if (options.benchmark) {
      time_decoding(name, read);
    } else {
      describe_file(name, read, options.json);
    }
  }
}

void run_convert(const DataOptions& options) {
  const InputSpec input = options.input_flags.applied_to({.preprocess = {.start = Start::zero}});
  const auto [counts, warnings] = convert_events(
      options.in, options.out, {input, options.from_ms, options.to_ms, !options.input_flags.start},
      options.overwrite);
  print_warnings(warnings);
  if (options.json) {
    print_json({{"output", options.out.string()},
                {"read", counts.read},
                {"written", counts.binned},
                {"dropped", counts.dropped()}});
  } else {
    print_result(fmt::format("{}: {}", options.out.string(), describe(counts, "written")));
  }
}

void run_show(const DataOptions& options) {
  const bool gif = !options.out.empty();
  if (gif) check_picture_path(options.out, PictureKind::gif);
  const std::string name = options.in.string();
  const EventFilm film =
      film_events(options.in, {options.input_flags.applied_to({}), options.from_ms, options.to_ms},
                  {options.frame_ms, gif});
  print_warnings(film.warnings);
  const std::int64_t shown = std::reduce(film.counts.begin(), film.counts.end());

  if (gif) save_picture(options.out, PictureKind::gif, film.picture);
  if (options.json) {
    print_json({{"input", name},
                {"output", null_unless(gif, options.out.string())},
                {"events", shown},
                {"width", film.size.width},
                {"height", film.size.height},
                {"from_ms", film.from_ms},
                {"frame_ms", film.frame_ms},
                {"counts", film.counts}});
    return;
  }
  print_result(fmt::format("{}: {} of {}x{} pixels, in {} of {:g} ms",
                           gif ? options.out.string() : name, format_count(shown, "event"),
                           film.size.width, film.size.height,
                           format_count(std::ssize(film.counts), "frame"), film.frame_ms));
  if (!gif) print_result(film.picture);
}

/// On a terminal, a bar that is redrawn; elsewhere, a line now and then.
class Meter {
 public:
  Meter() = default;
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter() { clear(); }

  void update(std::uint64_t done, std::uint64_t total) {
    using namespace std::chrono_literals;
    if (Clock::now() - drawn_ < (terminal_ ? 100ms : 5s)) return;
    drawn_ = Clock::now();
    std::string text = format_bytes(done);
    if (total > 0) {
      const std::size_t filled = 30 * std::min(done, total) / total;
      text = fmt::format("[{:30}] {} of {}", std::string(filled, '#'), text, format_bytes(total));
    }
    std::cerr << (terminal_ ? "\r\033[K" + text : text + "\n");
  }

  void clear() const {
    if (terminal_) std::cerr << "\r\033[K";
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) == 1;
  Clock::time_point drawn_ = Clock::now();
};

void run_download(const DataOptions& options) {
  Meter meter;
  const std::string name = download_dataset(
      options.name, options.out,
      {.mirror = options.mirror,
       .md5 = options.md5,
       .note =
           [&](const std::string& note) {
             meter.clear();
             print_note(note);
           },
       .progress = [&](std::uint64_t done, std::uint64_t total) { meter.update(done, total); }});
  if (options.json) {
    print_json({{"name", name}, {"folder", options.out.string()}});
  } else {
    print_result(fmt::format("The data is in {0}. Give that to snn-train as --data {0}",
                             options.out.string()));
  }
}

void run(const DataOptions& options) {
  if (options.command == "info") run_info(options);
  if (options.command == "convert") run_convert(options);
  if (options.command == "show") run_show(options);
  if (options.command == "download") run_download(options);
}

}  // namespace
}  // namespace snn::app

int main(int argc, char** argv) {
  return snn::app::run_program("snn-data", [&] {
    if (const auto options = snn::app::parse_data_options(argc, argv)) snn::app::run(*options);
  });
}
