#include "datasets/listing/gesture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "datasets/files/paths.hpp"
#include "datasets/formats/formats.hpp"
#include "snn/error.hpp"

namespace snn {

std::vector<Entry> read_gesture_labels(const std::vector<Row>& rows, const std::string& labels,
                                       const std::string& recording) {
  std::vector<Entry> entries;
  ClipColumns times(TimeUnit::us);
  std::size_t class_column = 0;
  for (const Row& row : rows) {
    const auto heading = std::ranges::find(row.cells, "class", lower_case);
    if (heading != row.cells.end()) {
      class_column = heading - row.cells.begin();
      for (std::size_t i = 0; i < row.cells.size(); ++i) times.claim(row.cells[i], i);
    } else if (!row.comment) {
      Entry entry{.input = recording, .origin = fmt::format("{}:{}", labels, row.line)};
      const int number = parse_whole_number(row.cell(class_column)).value_or(0);
      entry.clip = times.read(row, entry.origin);
      if (number < 1 || !entry.clip) {
        throw InputError(
            fmt::format("{}: expected a class from 1, a start and an end, below the "
                        "headings class,startTime_usec,endTime_usec",
                        entry.origin));
      }
      entry.label = number - 1;
      entry.clip->always_file_clock = true;
      entries.push_back(entry);
    }
  }
  times.check_marks();
  return entries;
}

std::vector<Entry> list_gesture_trials(const std::vector<Row>& rows, const std::string& list,
                                       FileFinder& files) {
  const auto is_trial = [](const Row& row) {
    return row.comment || (row.cells.size() == 1 && suffix_of(row.cells[0]) == ".aedat");
  };
  std::vector<Entry> entries;
  if (!std::ranges::all_of(rows, is_trial)) return entries;
  for (const Row& row : rows) {
    if (row.comment) continue;
    const fs::path recording = files.exactly(row.cells[0]);
    const std::string labels = fs::path(recording).replace_extension().string() + "_labels.csv";
    if (!is_file(labels)) {
      throw InputError(
          fmt::format("{}:{}: {} has no label, and there is no file {}\n"
                      "  Write its label after it, or restore that file.",
                      list, row.line, row.cells[0], labels));
    }
    std::ranges::move(read_gesture_labels(read_table(InputFile(labels)), labels, recording),
                      std::back_inserter(entries));
  }
  return entries;
}

std::vector<Entry> list_gesture_clips(const fs::path& root) {
  std::vector<Entry> entries;
  for (const std::string& trial : names_in(root)) {
    if (!is_gesture_clip(root / trial / "0.npy") || !is_folder(root / trial)) continue;
    for (const std::string& name : names_in(root / trial)) {
      const fs::path clip = root / trial / name;
      if (is_gesture_clip(clip)) {
        entries.push_back({.input = clip, .label = std::stoi(name), .origin = root / trial});
      }
    }
  }
  return entries;
}

std::string gesture_person(std::string_view path) {
  constexpr std::array<std::string_view, 4> lights{"_fluorescent", "_lab", "_led", "_natural"};
  constexpr std::size_t length = std::string_view("user07").size();
  const std::size_t at = path.rfind("/user");
  if (at == std::string_view::npos || path.size() <= at + 1 + length) return {};
  const std::string_view person = path.substr(at + 1, length);
  const std::string_view rest = path.substr(at + 1 + length);
  const bool is_trial =
      parse_whole_number(person.substr(4)) && std::ranges::count(rest, '/') <= 1 &&
      std::ranges::any_of(lights, [&](std::string_view light) { return rest.starts_with(light); });
  return is_trial ? std::string(person) : std::string();
}

}  // namespace snn
