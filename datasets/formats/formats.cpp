#include "datasets/formats/formats.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <utility>

#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/signature.hpp"
#include "datasets/formats/decoders.hpp"
#include "snn/error.hpp"
#include "snn/event_file.hpp"

namespace snn {
namespace {

constexpr std::array<std::string_view, 18> suffixes{
    ".bs2", ".bin", ".bs1", ".bs3", ".aedat", ".aedat4", ".aedat2", ".raw", ".dat",
    ".es",  ".npy", ".npz", ".h5",  ".hdf5",  ".csv",    ".txt",    ".tsv", ".mat"};

std::string content_suffix(const fs::path& path) {
  return suffix_of(without_compression_suffix(path));
}

DecoderPtr open_aedat(ByteStream bytes, Sensor sensor) {
  const std::string version(bytes.peek(12).substr(9));
  if (version == "1.0" || version == "2.0") return open_aedat2(std::move(bytes), sensor);
  if (version == "3.0" || version == "3.1") return open_aedat3(std::move(bytes));
  if (version == "4.0") return open_aedat4(std::move(bytes));
  bytes.fail(
      fmt::format("is AEDAT {}, but only 1.0, 2.0, 3.0, 3.1 and 4.0 can be read\n"
                  "  Save it again with the camera's software.",
                  version));
}

DecoderPtr open_by_suffix(ByteStream bytes, const std::string& suffix, const Reopen& reopen,
                          const ReadOptions& options, int sensor_height) {
  const fs::path like = "events" + suffix;
  if (const SlayerFormat* format = slayer_format(suffix)) {
    return open_slayer(std::move(bytes), reopen, *format, sensor_height);
  }
  if (is_text_file(like)) return open_text(std::move(bytes), options);
  if (bytes.peek(1).empty()) bytes.fail("the file is empty\n  Download or copy it again.");
  if (suffix == ".aedat" || suffix == ".aedat2" || suffix == ".dat") {
    return open_aedat2(std::move(bytes), options.sensor);
  }
  if (suffix == ".bsn") {
    bytes.fail("a .bsn file holds spike counts, not events\n  Give it as the target of a sample.");
  }
  if (is_event_file(like)) {
    bytes.fail(fmt::format("does not start as a {} file does\n  Download or copy it again.{}",
                           suffix,
                           suffix == ".mat" ? " Save a file of MATLAB 4 again, with -v7." : ""));
  }
  bytes.fail(
      fmt::format("has no known header, and the unknown suffix \"{}\"\n"
                  "  Files without a header end in .bs1, .bs2, .bs3, .bin or .aedat.",
                  suffix));
}

DecoderPtr open_bytes(ByteStream bytes, const Signature& signature, const std::string& suffix,
                      const Reopen& reopen, const ReadOptions& options, int sensor_height) {
  switch (signature.content) {
    case Content::aedat:
      return open_aedat(std::move(bytes), options.sensor);
    case Content::prophesee:
      return open_prophesee(std::move(bytes));
    case Content::event_stream:
      return open_event_stream(std::move(bytes));
    case Content::npy:
      return open_npy(reopen, options);
    case Content::text:
      return open_text(std::move(bytes), options);
    case Content::unknown:
      return open_by_suffix(std::move(bytes), suffix, reopen, options, sensor_height);
    default:
      bytes.fail(fmt::format("its content is {}, which cannot be read as events\n  {}",
                             signature.description,
                             bytes.size() || bytes.is_live() ? "Convert it; renaming is not enough."
                                                             : "Unpack it first."));
  }
}

/// Whether more of a stream's first bytes would change nothing. Lines of comment may be followed
/// by a table or by a camera's records.
bool shows_format(std::string_view head, bool has_suffix) {
  constexpr std::size_t longest_magic = 16;
  const Content content = signature_of(head).content;
  if (content != Content::text) {
    return head.size() >= longest_magic && (has_suffix || content != Content::unknown);
  }
  const std::size_t end = head.rfind('\n');
  if (end == std::string_view::npos || end == 0) return false;
  const char first = head[head.rfind('\n', end - 1) + 1];
  return first != '%' && first != '#';
}

DecoderPtr open_stream(ByteStream bytes, const std::string& suffix, const ReadOptions& options,
                       int sensor_height) {
  std::string_view head;
  for (std::size_t had = 0; had < signature_bytes; had = head.size()) {
    head = bytes.peek_some(had + 1, signature_bytes);
    if (head.size() == had || shows_format(head, !suffix.empty())) break;
  }
  if (head.empty()) return open_text(std::move(bytes), options);
  const Signature signature = signature_of(head);
  const Content content = signature.content;
  if (content == Content::hdf5 || content == Content::matlab || content == Content::zip ||
      content == Content::compressed) {
    bytes.fail(fmt::format(
        "its content is {}, which cannot be read from a pipe\n  Give the file's name{}.",
        signature.description, content == Content::compressed ? ", or unpack it on the way" : ""));
  }
  if (content == Content::unknown && suffix.empty()) {
    // Such as a table whose headings are mostly not ASCII.
    if (std::ranges::none_of(head, [](unsigned char c) { return c < '\t'; }))
      return open_text(std::move(bytes), options);
    bytes.fail("has no known header\n  Pass --format with bs1, bs2, bs3, bin, aedat or csv.");
  }
  const std::string name = bytes.name();
  if (content == Content::npy) {
    const Reopen once = [&, opened = false]() mutable {
      if (!std::exchange(opened, true)) return std::move(bytes);
      throw InputError(name +
                       ": the array is stored field by field, which cannot be read from a pipe\n  "
                       "Give the file's name.");
    };
    return open_npy(once, options);
  }
  // Nothing can be looked up ahead, so the network's input alone says if row 240 is a real one.
  const Reopen nothing = [name] { return ByteStream(InputFile(name, "")); };
  return open_bytes(std::move(bytes), signature, suffix, nothing, options, sensor_height);
}

/// Makes room for as many events as the part of the file that has been read suggests. Large pages
/// halve the time that filling it takes.
void make_room(std::vector<Event>& events, std::size_t needed, const InputFile& file) {
  const double share =
      static_cast<double>(file.position() + 1) / static_cast<double>(file.size() + 1);
  // The estimate may be far too high, so no step is over 32 times. A step that cannot reach it
  // stops well short, because the next one copies every event again.
  const double wanted = 1.2 / share;
  const double factor = std::clamp(wanted > 32 ? wanted / 24 : wanted, 1.5, 32.0);
  std::vector<Event> larger;
  larger.reserve(static_cast<std::size_t>(factor * static_cast<double>(needed)));
  constexpr std::size_t page = std::size_t{2} << 20U;
  void* start = larger.data();
  std::size_t bytes = larger.capacity() * sizeof(Event);
  if (std::align(page, page, start, bytes) != nullptr) madvise(start, bytes, MADV_HUGEPAGE);
  larger.assign(events.begin(), events.end());
  events.swap(larger);
}

std::vector<Event> read_all(Decoder& decoder, const InputFile& file) {
  std::vector<Event> events;
  for (std::span<const Event> block; !(block = decoder.next()).empty();) {
    if (const std::size_t needed = events.size() + block.size(); needed > events.capacity()) {
      make_room(events, needed, file);
    }
    events.insert(events.end(), block.begin(), block.end());
  }
  return events;
}

}  // namespace

DecoderPtr open_events(const InputFile& file, const std::string& item, const ReadOptions& options,
                       int sensor_height) {
  const Reopen reopen = [file] { return open_content(file); };
  ByteStream bytes = reopen();
  const Signature signature = signature_of(bytes.peek(signature_bytes));
  const bool packed = !bytes.size();
  if (signature.content == Content::hdf5 && !packed) return open_hdf5(file.name(), item, options);
  if (signature.content == Content::zip && !packed) return open_npz(file, item, options);
  if (signature.content == Content::matlab && !packed) return open_matlab(file, item, options);
  if (!item.empty() && bytes.peek(12).starts_with("#!AER-DAT4.0"))
    return open_aedat4(std::move(bytes), item);
  if (!item.empty()) bytes.fail(fmt::format("holds one recording; leave out \":{}\"", item));
  return open_bytes(std::move(bytes), signature, content_suffix(file.name()), reopen, options,
                    sensor_height);
}

DecoderPtr open_live_events(ByteStream bytes, const std::string& suffix, const ReadOptions& options,
                            int sensor_height) {
  DecoderPtr decoder = open_stream(std::move(bytes), suffix, options, sensor_height);
  decoder->is_live = true;
  return decoder;
}

DecoderPtr open_events(const fs::path& path, const ReadOptions& options, int sensor_height) {
  const ItemPath place(path);
  return open_events(InputFile(place.file), place.item, options, sensor_height);
}

std::span<const std::string_view> event_suffixes() { return suffixes; }

bool is_event_file(const fs::path& path) {
  return std::ranges::count(suffixes, content_suffix(path)) > 0;
}

bool is_text_file(const fs::path& path) {
  const std::string suffix = content_suffix(path);
  return suffix == ".csv" || suffix == ".txt" || suffix == ".tsv";
}

bool is_count_file(const fs::path& path) { return suffix_of(path) == ".bsn"; }

bool is_gesture_clip(const fs::path& path) {
  const std::string stem = path.stem();
  const std::string folder = fs::absolute(path).parent_path().filename();
  constexpr std::array lights{"fluorescent", "fluorescent_led", "lab", "led", "natural"};
  return path.extension() == ".npy" && stem.size() <= 2 && !stem.empty() &&
         stem.find_first_not_of("0123456789") == std::string::npos && folder.starts_with("user") &&
         folder.find('_') == 6 && std::ranges::count(lights, folder.substr(7)) > 0;
}

std::vector<Event> read_events(const fs::path& path, const ReadOptions& options) {
  const ItemPath place(path);
  const InputFile file(place.file);
  return read_all(*open_events(file, place.item, options), file);
}

std::vector<Event> decode_events(std::string_view bytes, const std::string& name,
                                 const ReadOptions& options) {
  const InputFile file(name, std::string(bytes));
  const Signature signature = signature_of(bytes.substr(0, signature_bytes));
  if (signature.content == Content::hdf5 || signature.content == Content::matlab) {
    throw InputError(
        fmt::format("{}: its content is {}, which cannot be read from memory\n"
                    "  Give the file's name.",
                    name, signature.description));
  }
  return read_all(*open_events(file, "", options), file);
}

std::vector<Event> read_events(const fs::path& path) { return read_events(path, ReadOptions{}); }

std::vector<CountTarget> read_counts(const fs::path& path) {
  ByteStream bytes((InputFile(path)));
  const Signature signature = signature_of(bytes.peek(signature_bytes));
  if (signature.content != Content::unknown) {
    bytes.fail(
        fmt::format("its content is {}, not the 10-byte records of .bsn", signature.description));
  }
  return decode_bsn(std::move(bytes));
}

}  // namespace snn
