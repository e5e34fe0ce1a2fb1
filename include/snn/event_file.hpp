// Event files by themselves: describing, converting, showing and downloading them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snn/dataset.hpp"

namespace snn {

struct EventFileInfo {
  std::string format;
  std::optional<std::size_t> recordings{};  ///< Of a file that holds a whole data set.
  std::int64_t events = 0;
  std::int64_t on_events = 0;
  Extent size{};  ///< The sensor's if the file states it, else the smallest that holds the events.
  bool size_stated = false;
  std::int64_t first_us = 0;  ///< Both are 0 without events.
  std::int64_t last_us = 0;
  bool sorted = true;
  std::vector<std::string> warnings{};
};

EventFileInfo describe_events(const std::filesystem::path& path, const ReadOptions& options = {});

/// The events of a file that is in memory, in any format but HDF5 and MATLAB's. `name` is for
/// messages, and its suffix names a format without a header.
std::vector<Event> decode_events(std::string_view bytes, const std::string& name,
                                 const ReadOptions& options = {});

/// Which events of a file are wanted, and how they are changed.
struct EventSelection {
  InputSpec input{};  ///< Only `read`, `preprocess` and `merge_polarity` count.
  std::optional<double> from_ms{};
  std::optional<double> to_ms{};
  /// For convert_events, in place of Preprocessing::start: times stay as stored, and the copy notes
  /// that they are a camera's. SLAYER's formats cannot, and then count from the first event.
  bool keep_clock = false;
};

struct Conversion {
  EventCounts counts;  ///< Those written count as binned.
  std::vector<std::string> warnings;
};

/// Writes the format of the suffix of `to`, whole or not at all. Time 0 is Preprocessing::start,
/// or `from_ms` after that.
Conversion convert_events(const std::filesystem::path& from, const std::filesystem::path& to,
                          const EventSelection& selection = {}, bool overwrite = false);

struct FilmOptions {
  std::optional<double> frame_ms{};
  bool gif = true;  ///< If not, the picture is text for a terminal.
};

struct EventFilm {
  std::string picture;
  Extent size;
  double from_ms;
  double frame_ms;
  std::vector<std::int64_t> counts;  ///< The events of each frame.
  std::vector<std::string> warnings;
};

EventFilm film_events(const std::filesystem::path& path, const EventSelection& selection = {},
                      const FilmOptions& options = {});

struct DownloadOptions {
  std::string mirror{};  ///< Fetch a named set's files from MIRROR/FILE.
  std::string md5{};     ///< Of the file at an address.
  std::function<void(const std::string&)> note{};
  std::function<void(std::uint64_t done, std::uint64_t total)> progress{};  ///< `total` may be 0.
};

std::vector<std::string> downloadable_datasets();
/// Fetches one of those, or the file at an address, checks it and unpacks it. It resumes, and
/// replaces nothing in the folder. Returns the name as downloadable_datasets() spells it.
std::string download_dataset(const std::string& name, const std::filesystem::path& folder,
                             const DownloadOptions& options = {});

}  // namespace snn
