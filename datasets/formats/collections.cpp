#include "datasets/formats/collections.hpp"

#include <fmt/format.h>

#include <utility>

#include "datasets/files/signature.hpp"
#include "datasets/files/text_lines.hpp"
#include "datasets/tables/hdf5_records.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using hdf5::File;

constexpr std::string_view heidelberg = "HDF5, SHD or SSC";
constexpr std::string_view tidigits = "HDF5, N-TIDIGITS";

bool is_heidelberg(const File& file) { return file.has("spikes/times") && file.has("labels"); }
bool is_tidigits(const File& file) {
  return file.has("train_labels") && file.has("train_addresses");
}

Collection list_heidelberg(const File& file) {
  Collection collection{.format = std::string(heidelberg)};
  for (const std::int64_t label : file.read<std::int64_t>("labels")) {
    if (label < 0 || !std::in_range<int>(label))
      file.fail("labels", fmt::format("holds {}", label));
    collection.items.push_back({std::to_string(collection.items.size()), static_cast<int>(label)});
  }
  if (file.shape("spikes/times") != std::vector<std::int64_t>{std::ssize(collection.items)}) {
    file.fail("spikes/times", "should have a list of times for each label");
  }
  if (file.has("extra/keys")) collection.classes = file.read_texts("extra/keys");
  if (file.has("extra/speaker") && file.shape("extra/speaker") == file.shape("labels")) {
    std::vector<std::string> speakers;
    if (file.holds_text("extra/speaker")) {
      speakers = file.read_texts("extra/speaker");
    } else {
      for (const std::int64_t number : file.read<std::int64_t>("extra/speaker"))
        speakers.push_back(std::to_string(number));
    }
    for (std::size_t i = 0; i < speakers.size(); ++i) collection.items[i].speaker = speakers[i];
  }
  return collection;
}

/// In "man-ab-a-12", "man-ab" is the speaker and "12" the digits. "o" is "oh", and "z" is "zero".
Collection list_tidigits(const File& file) {
  constexpr std::string_view digits = "o123456789z";
  Collection collection{.format = std::string(tidigits), .has_splits = true};
  for (const char digit : digits) collection.classes.emplace_back(1, digit);
  for (const std::string split : {"train", "test"}) {
    if (!file.has(split + "_labels")) continue;
    for (const std::string& name : file.read_texts(split + "_labels")) {
      const std::string spoken = name.substr(name.rfind('-') + 1);
      const std::size_t label = spoken.size() == 1 ? digits.find(spoken) : std::string::npos;
      collection.items.push_back(
          {fmt::format("{}/{}", split, name), label < digits.size() ? static_cast<int>(label) : -1,
           split == "test", name.substr(0, name.find('-', name.find('-') + 1))});
    }
  }
  return collection;
}

[[noreturn]] void refuse_item(const File& file, const std::string& item) {
  const Collection all = is_heidelberg(file) ? list_heidelberg(file) : list_tidigits(file);
  const std::string name = file.path().string();
  throw InputError(
      fmt::format("{}: holds a set of recordings{}\n  Name one of the {}, as in {}:{}.", name,
                  item.empty() ? "" : fmt::format(", but none called \"{}\"", item),
                  all.items.size(), name, all.items.empty() ? "0" : all.items[0].name));
}

}  // namespace

std::optional<Collection> read_collection(const std::filesystem::path& path) {
  if (signature_of(ByteStream(InputFile(path)).peek(8)).content != Content::hdf5) return {};
  const hdf5::ReadLock lock(path);
  const File file = File::open(path);
  if (is_heidelberg(file)) return list_heidelberg(file);
  return is_tidigits(file) ? std::optional(list_tidigits(file)) : std::nullopt;
}

DecoderPtr open_collection_item(const File& file, const std::string& item) {
  std::vector<Records> parts;
  FileInfo info;
  if (is_heidelberg(file)) {
    const int index = parse_whole_number(item).value_or(-1);
    if (index < 0 || file.shape("labels") <= std::vector<std::int64_t>{index})
      refuse_item(file, item);
    parts.push_back(hdf5_ragged_records(file, "spikes/times", index, "t_s"));
    parts.push_back(hdf5_ragged_records(file, "spikes/units", index, "x"));
    info = {.format = std::string(heidelberg), .sensor = Extent{1, 700}};
  } else if (is_tidigits(file)) {
    const std::size_t slash = item.find('/');
    const auto dataset = [&](std::string_view kind) {
      return fmt::format("{}_{}{}", item.substr(0, slash), kind, item.substr(slash));
    };
    if (slash == std::string::npos || !file.has(dataset("addresses"))) refuse_item(file, item);
    parts.push_back(hdf5_records(file, dataset("timestamps"), "t_s"));
    parts.push_back(hdf5_records(file, dataset("addresses"), "x"));
    info = {.format = std::string(tidigits), .sensor = Extent{1, 64}};
  } else {
    return nullptr;
  }
  return decode_table(
      record_table(fmt::format("{}:{}", file.path().string(), item), std::move(parts)),
      std::move(info), {});
}

}  // namespace snn
