#include "datasets/images/idx.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"
#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/signature.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

using Bytes = std::vector<std::uint8_t>;

Bytes as_bytes(std::string_view bytes) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
  return {first, first + bytes.size()};
}

constexpr std::uint8_t unsigned_bytes = 0x08;
constexpr std::uint8_t last_type = 0x0e;
constexpr std::size_t longest_side = 1U << 15U;

struct IdxContent {
  std::string_view name;
  std::uint8_t dimensions;
  std::string_view example;
};

constexpr IdxContent idx_images{"images", 3, "train-images-idx3-ubyte.gz"};
constexpr IdxContent idx_labels{"labels", 1, "train-labels-idx1-ubyte.gz"};

Bytes magic_of(const IdxContent& content) { return {0, 0, unsigned_bytes, content.dimensions}; }

std::string describe(std::string_view head) {
  const Bytes magic = as_bytes(head.substr(0, 4));
  if (magic.empty()) return "empty";
  if (magic == magic_of(idx_labels)) return "IDX labels";
  if (magic.size() == 4 && magic[0] == 0 && magic[1] == 0 && magic[2] >= unsigned_bytes &&
      magic[2] <= last_type) {
    return fmt::format("a {}-dimensional IDX array of type {:#04x}", magic[3], magic[2]);
  }
  return std::string(signature_of(head).description);
}

/// The size of each dimension.
std::vector<std::size_t> read_header(ByteStream& file, const IdxContent& content) {
  if (as_bytes(file.peek(4)) != magic_of(content)) {
    throw InputError(
        fmt::format("{}: its content is {}, not IDX {}\n"
                    "  Expected a {}-dimensional array of unsigned bytes (type 0x08), such as {}.",
                    file.name(), describe(file.peek(signature_bytes)), content.name,
                    content.dimensions, content.example));
  }
  std::vector<std::size_t> sizes(content.dimensions);
  const Bytes bytes = as_bytes(file.require(4 + 4 * sizes.size(), "its header").substr(4));
  for (std::size_t i = 0; i < bytes.size(); ++i) sizes[i / 4] = sizes[i / 4] << 8U | bytes[i];
  return sizes;
}

/// The first `limit` of the `declared` items, each of `item_bytes`.
Bytes read_items(ByteStream& file, const IdxContent& content, std::size_t declared,
                 std::size_t item_bytes, std::size_t limit) {
  const std::size_t wanted = std::min(declared, limit) * item_bytes;
  Bytes bytes = as_bytes(file.take(wanted));
  if (bytes.size() < wanted) {
    throw InputError(
        fmt::format("{}: its header declares {} {}, but it ends after {}\n"
                    "  Download or copy the file again.",
                    file.name(), declared, content.name, bytes.size() / item_bytes));
  }
  // Reading on to the end also verifies gzip's checksum.
  if (limit >= declared && !file.peek(1).empty()) {
    throw InputError(
        fmt::format("{}: goes on after the {} {} that its header declares\n"
                    "  Correct the header, or download the file again.",
                    file.name(), declared, content.name));
  }
  return bytes;
}

}  // namespace

/// "A-images-idx3-ubyte.gz" has its labels in "A-labels-idx1-ubyte.gz". Unpacking tools drop the
/// ".gz" and may turn the dash before "idx" into a dot, for one of the two files or for both.
fs::path find_idx_labels(const fs::path& path) {
  const std::string name = path.filename().string();
  const std::string lower = lower_case(name);
  constexpr std::string_view dashed = "images-idx3";
  const std::size_t at = std::min(lower.find(dashed), lower.find("images.idx3"));
  if (at == std::string::npos) {
    throw InputError(
        fmt::format("{}: the name does not show which file has the labels\n"
                    "  Name the two files NAME-images-idx3-ubyte and NAME-labels-idx1-ubyte.",
                    path.string()));
  }
  const char mark = name[at + idx_images.name.size()];
  const std::string end = name.substr(at + dashed.size());
  const std::string other_end =
      suffix_of(path) == ".gz" ? end.substr(0, end.size() - 3) : end + ".gz";
  const auto sibling = [&](char before_idx, const std::string& ending) {
    return path.parent_path() /
           fmt::format("{}labels{}idx1{}", name.substr(0, at), before_idx, ending);
  };
  for (const char before_idx : {mark, mark == '-' ? '.' : '-'}) {
    for (const std::string& ending : {end, other_end}) {
      if (is_file(sibling(before_idx, ending))) return sibling(before_idx, ending);
    }
  }
  throw InputError(
      fmt::format("{}: its labels are missing: there is no file {}\n"
                  "  Put the label file, plain or gzip, in the same folder as the images.",
                  path.string(), sibling(mark, end).filename().string()));
}

bool is_idx_images(const fs::path& path) {
  return as_bytes(open_content(InputFile(path)).peek(4)) == magic_of(idx_images);
}

ImageSet read_idx_images(const fs::path& path, std::size_t limit) {
  return read_idx_images(
      open_content(InputFile(path)), [&] { return open_content(InputFile(find_idx_labels(path))); },
      limit);
}

ImageSet read_idx_images(ByteStream image_file, const Reopen& open_labels, std::size_t limit) {
  const std::vector<std::size_t> sizes = read_header(image_file, idx_images);
  const std::size_t count = sizes[0];
  if (std::ranges::min(sizes) == 0 || std::max(sizes[1], sizes[2]) > longest_side) {
    throw InputError(
        fmt::format("{}: its header declares {} images of {}x{} pixels\n"
                    "  Expected one image or more, with sides from 1 to {}, as big-endian numbers.",
                    image_file.name(), count, sizes[1], sizes[2], longest_side));
  }
  ImageSet set{.size = {static_cast<int>(sizes[1]), static_cast<int>(sizes[2])},
               .pixels = read_items(image_file, idx_images, count, sizes[1] * sizes[2], limit)};

  ByteStream label_file = open_labels();
  if (const std::size_t found = read_header(label_file, idx_labels)[0]; found != count) {
    throw InputError(fmt::format(
        "{}: has {} labels, but {} has {} images\n"
        "  Use the label file that came with these images.",
        label_file.name(), found, fs::path(image_file.name()).filename().string(), count));
  }
  const Bytes bytes = read_items(label_file, idx_labels, count, 1, limit);
  set.labels.assign(bytes.begin(), bytes.end());
  set.label_source = label_file.name();
  return set;
}

}  // namespace snn
