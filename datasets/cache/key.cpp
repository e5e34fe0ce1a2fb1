#include "datasets/cache/key.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "datasets/files/md5.hpp"
#include "datasets/files/paths.hpp"

namespace snn {

// The build writes this: a digest of the sources in datasets/, so a mended reader reads anew.
extern const char* const datasets_fingerprint;

CacheKey::CacheKey() { add_text(datasets_fingerprint); }

void CacheKey::add_text(const std::string& text) {
  add(text.size());
  bytes_ += text;
}

// The bindings name every member, so that a new one cannot be forgotten here.
void CacheKey::add_settings(const DataSpec& data, const InputSpec& input, const Shape& output) {
  const auto& [shape, dt_ms, steps, binning, merge_polarity, sum_events, read, preprocess] = input;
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
                                images, test_fraction, name, clip_unit, slice, stride_ms, cache] =
      data;
  const auto [encoding, threshold, amplitude_px, max_rate, seed, limit] =
      images.value_or(ImageSpec{});
  add(slice, stride_ms, images.has_value(), encoding, threshold, amplitude_px, max_rate, seed,
      limit);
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

}  // namespace snn
