#include "datasets/cache/cache.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <vector>

#include "datasets/cache/packed.hpp"
#include "datasets/files/archive.hpp"
#include "datasets/files/md5.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/text_lines.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using Clock = fs::file_time_type::clock;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path default_folder() {
  if (!variable("RANVIER_CACHE").empty()) return variable("RANVIER_CACHE");
  if (!variable("XDG_CACHE_HOME").empty()) return fs::path(variable("XDG_CACHE_HOME")) / "ranvier";
  return variable("HOME").empty() ? fs::path() : fs::path(variable("HOME")) / ".cache/ranvier";
}

std::uint64_t size_limit() {
  const std::string text = variable("RANVIER_CACHE_GB");
  const double gb = text.empty() ? 32 : parse_number(text).value_or(-1);
  if (gb >= 0 && gb <= 1e9) return static_cast<std::uint64_t>(gb * 1e9);
  throw InputError(fmt::format("RANVIER_CACHE_GB is \"{}\"; give a number of gigabytes.", text));
}

/// The folder may be one of the user's own, so only names that are made here are ever removed.
bool is_ours(const std::string& name) {
  constexpr std::size_t digits = 32;
  return name.find_first_not_of("0123456789abcdef") == digits &&
         name.substr(digits).starts_with(".ranvier-");
}

std::uint64_t size_of(const fs::path& path) {
  std::error_code error;
  const auto file_size = [](const fs::path& file) {
    return is_file(file) ? InputFile(file).size() : 0;
  };
  std::uint64_t bytes = file_size(path);
  for (fs::recursive_directory_iterator it(path, error), end; !error && it != end;
       it.increment(error)) {
    bytes += file_size(it->path());
  }
  return bytes;
}

void mark_used(const fs::path& path) {
  std::error_code ignored;
  fs::last_write_time(path, Clock::now(), ignored);
}

}  // namespace

// The build writes this: a digest of the sources in datasets/, so a mended reader reads anew.
extern const char* const datasets_fingerprint;

CacheKey::CacheKey() { add_text(datasets_fingerprint); }

void CacheKey::add_text(const std::string& text) {
  add(text.size());
  bytes_ += text;
}

// The bindings name every member, so that a new one cannot be forgotten here.
void CacheKey::add_settings(const DataSpec& data, const InputSpec& input, const Shape& output) {
  // The mean and the deviation apply after loading.
  [[maybe_unused]] const auto& [shape, dt_ms, steps, binning, merge_polarity, sum_events, read,
                                preprocess, kind, frames, resize_from, fit, axes, mean, deviation,
                                front_end, signal] = input;
  add_signal_settings(front_end, signal);
  const auto [rows, row_length] = resize_from.value_or(Extent{0, 0});
  add(kind, frames, rows, row_length, fit);
  add_text(axes);
  add(shape.channels, shape.height, shape.width, dt_ms, steps, binning, merge_polarity, sum_events,
      output.channels, output.height, output.width);
  const auto& [time_unit, columns, sensor] = read;
  add(time_unit, sensor);
  add_text(columns);
  const auto& [start, hot_hz, refractory_ms, crop, factors, swap, flip_x, flip_y, flip_p] =
      preprocess;
  const auto [x, y, width, height] = crop.value_or(Region{});
  add(start, hot_hz, refractory_ms, crop.has_value(), x, y, width, height, factors.height,
      factors.width, swap, flip_x, flip_y, flip_p);
  // The others decide which files there are, or apply after loading.
  [[maybe_unused]] const auto& [path, train, validation, test, validation_fraction, generate,
                                images, test_fraction, name, clip_unit, slice, stride_ms, cache,
                                pattern, validation_where, test_where, group, leave_out] = data;
  const auto [encoding, threshold, amplitude_px, max_rate, seed, limit] =
      images.value_or(ImageSpec{});
  add(slice, stride_ms, images.has_value(), encoding, threshold, amplitude_px, max_rate, seed,
      limit);
}

// The cache holds features. Their standardization and most of their coding apply after loading.
void CacheKey::add_signal_settings(const FrontEnd& front_end, const SignalSpec& signal) {
  [[maybe_unused]] const auto& [rate_hz, features, standardize, coding, bands, low_hz, high_hz,
                                window_ms, floor_db, threshold, max_spikes, range, latency_ms,
                                reference_spike] = front_end;
  add(rate_hz, features, coding, bands, low_hz, high_hz, window_ms, floor_db, reference_spike);
  const auto& [columns, time, labels, time_unit, array, missing, unlabelled, forecast, units] =
      signal;
  const Forecast targets = forecast.value_or(Forecast{});
  add(time_unit, missing, forecast.has_value(), targets.horizon == 0);
  for (const std::vector<std::string>& names :
       {columns, units, targets.columns, targets.units, {time, labels, array, unlabelled}}) {
    add(names.size());
    for (const std::string& name : names) add_text(name);
  }
}

void CacheKey::add_file(const std::string& path) {
  add_text(path);
  struct stat file{};
  if (path.empty() ||
      (stat(path.c_str(), &file) != 0 && stat(ItemPath(path).file.c_str(), &file) != 0))
    return;
  add(file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
      file.st_ctim.tv_nsec);
  const double tick = file.st_ctim.tv_nsec == 0 ? 2.0 : 0.011;
  settled_at_ = std::max(settled_at_, static_cast<double>(file.st_ctim.tv_sec) +
                                          1e-9 * static_cast<double>(file.st_ctim.tv_nsec) + tick);
}

bool CacheKey::settle() const {
  using Seconds = std::chrono::duration<double>;
  const Seconds wait = Seconds(settled_at_) - std::chrono::system_clock::now().time_since_epoch();
  if (wait > Seconds(0.05)) return false;
  std::this_thread::sleep_for(wait);
  return true;
}

std::string CacheKey::digest() const { return md5_of(InputFile("the cache's key", bytes_)); }

Cache::Cache(bool enabled)
    : folder_(enabled ? default_folder() : fs::path()), limit_bytes_(size_limit()) {}

bool Cache::writable() const {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  return is_folder(folder_) && access(folder_.c_str(), W_OK) == 0;
}

void Cache::prune() const {
  std::uint64_t bytes = 0;
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> stored;
  for (const std::string& name : names_in(folder_)) {
    if (is_ours(name))
      stored.emplace_back(fs::last_write_time(folder_ / name, ignored), folder_ / name);
  }
  std::ranges::sort(stored, std::greater{});
  for (const auto& [used, path] : stored) {
    // A run may still be reading a folder or writing a file. A finished file stays valid for those
    // that have it open.
    const bool partial = path.extension() == ".partial";
    const bool busy = (partial || is_folder(path)) && Clock::now() - used < std::chrono::hours(6);
    bytes += size_of(path);
    if (!busy && (partial || (bytes > limit_bytes_ && path != stored[0].second)))
      fs::remove_all(path, ignored);
  }
}

Dataset Cache::get(const CacheKey& key, const std::function<Dataset(const Keep&)>& load) {
  if (folder_.empty() || scratch_ || !key.settle()) return load([](Sample&) {});
  const fs::path path = folder_ / (key.digest() + ".ranvier-packed");
  if (std::optional<Dataset> stored = read_packed(path)) {
    mark_used(path);
    stored->from_cache = true;
    return std::move(*stored);
  }
  std::string failure;
  const auto attempt = [&](const auto& action) {
    try {
      if (failure.empty()) action();
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
  };
  std::optional<PackedWriter> writer;
  attempt([&] {
    if (!writable()) throw Error(fmt::format("{} cannot be written", folder_.string()));
    writer.emplace(path, std::min<std::uint64_t>(limit_bytes_, fs::space(folder_).available / 2));
  });
  Dataset dataset = load([&](Sample& sample) {
    if (writer) writer->keep(sample);
  });
  attempt([&] {
    writer->commit(dataset);
    mark_used(path);
    prune();
  });
  if (!failure.empty()) {
    dataset.warnings.push_back(
        fmt::format("the data was not cached: {}\n  Name another folder in RANVIER_CACHE, or set "
                    "data.cache to false.",
                    failure));
  }
  return dataset;
}

fs::path Cache::unpack(const fs::path& archive) {
  CacheKey key;
  key.add_file(fs::absolute(archive).lexically_normal());
  const std::string name = key.digest() + ".ranvier-unpacked";
  const bool lasts = !folder_.empty() && key.settle() && (is_folder(folder_ / name) || writable());
  if (!lasts && !scratch_) scratch_.emplace(fs::temp_directory_path() / "ranvier");
  const fs::path whole = (lasts ? folder_ : scratch_->path()) / name;
  // The archive's own name shows in messages about its members.
  const fs::path content = archive.filename();
  if (!is_folder(whole)) {
    if (lasts) prune();
    const PartialPath partial(whole);
    extract(archive, partial.path() / content);
    try {
      partial.commit(false);
    } catch (const Error&) {
      if (!is_folder(whole)) throw;  // Otherwise another process was quicker.
    }
  }
  mark_used(whole);
  return whole / content;
}

}  // namespace snn
