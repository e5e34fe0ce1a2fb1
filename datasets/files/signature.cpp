#include "datasets/files/signature.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

namespace snn {
namespace {

using namespace std::string_view_literals;

struct Magic {
  Signature signature;
  std::string_view bytes;
  std::size_t offset = 0;
};

using enum Content;
constexpr std::array magics{
    Magic{{aedat, "an AEDAT recording"}, "#!AER-DAT"},
    Magic{{event_stream, "an Event Stream recording"}, "Event Stream\2"},
    Magic{{other, "an Event Stream recording of version 1"}, "Event Stream\1"},
    Magic{{matlab, "a MATLAB file"}, "MATLAB "},
    Magic{{other, "Octave's text format (its save -v7 writes MATLAB's)"}, "# Created by Octave"},
    Magic{{hdf5, "an HDF5 file"}, "\x89HDF\r\n\x1a\n"},
    Magic{{npy, "a NumPy array"}, "\x93NUMPY"},
    Magic{{other, "a ROS bag"}, "#ROSBAG"},
    Magic{{zip, "a zip archive"}, "PK\x03\x04"},
    Magic{{compressed, "a gzip archive"}, "\x1f\x8b\x08"},
    Magic{{compressed, "a bzip2 archive"}, "1AY&SY", 4},
    Magic{{compressed, "an xz archive"}, "\xfd\x37zXZ"},
    Magic{{compressed, "a Zstandard archive"}, "\x28\xb5\x2f\xfd"},
    Magic{{compressed, "an LZ4 archive"}, "\x04\x22\x4d\x18"},
    Magic{{other, "a 7-Zip archive"}, "7z\xbc\xaf\x27\x1c"},
    Magic{{other, "a RAR archive"}, "Rar!\x1a\x07"},
    Magic{{other, "a tar archive"}, "ustar", 257},
    Magic{{png, "a PNG image"}, "\x89PNG\r\n"},
    Magic{{other, "a JPEG image"}, "JFIF\0"sv, 6},
    Magic{{other, "a JPEG image"}, "Exif\0"sv, 6},
    Magic{{other, "a GIF image"}, "GIF8"},
    Magic{{other, "an audio or video file"}, "RIFF"},
    Magic{{other, "an audio or video file"}, "ftyp", 4},
    Magic{{other, "a PDF document"}, "%PDF-"},
    Magic{{other, "a program"}, "\177ELF"},
};

bool is_high(char c) { return static_cast<unsigned char>(c) >= 0x80; }
bool is_printable(char c) { return (c >= ' ' && c <= '~') || c == '\t' || c == '\n' || c == '\r'; }

/// Event records do not pass: their top byte of time is a control character in the first two
/// seconds, or above 127 for an ON event, which makes one byte in five.
bool is_text(std::string_view head) {
  const auto high = static_cast<std::size_t>(std::ranges::count_if(head, is_high));
  const auto printable = static_cast<std::size_t>(std::ranges::count_if(head, is_printable));
  return !head.empty() && high + printable == head.size() && high * 8 <= head.size();
}

bool is_marked_text(std::string_view head) {
  if (head.starts_with("\xef\xbb\xbf")) return is_text(head.substr(3));
  if (!head.starts_with("\xff\xfe") && !head.starts_with("\xfe\xff")) return false;
  std::string narrow(head.substr(2));
  return std::erase(narrow, '\0') > 0 && is_text(narrow);
}

/// A line of comment, as cameras put before their binary records.
bool starts_with_comment(std::string_view head, char mark) {
  const std::string_view line = head.substr(0, head.find('\n'));
  return line.starts_with(mark) && line.size() >= 8 && std::ranges::all_of(line, is_printable);
}

}  // namespace

Signature signature_of(std::string_view head) {
  for (const Magic& magic : magics) {
    if (head.substr(std::min(magic.offset, head.size())).starts_with(magic.bytes)) {
      return magic.signature;
    }
  }
  const bool only_text = is_text(head) || is_marked_text(head);
  const auto has_line = [&](std::string_view start) {
    return head.starts_with(start.substr(1)) || head.find(start) != std::string_view::npos;
  };
  // A table may have such comments too, but then has other lines, or a line names the encoding.
  const bool only_comments = std::ranges::adjacent_find(head, [](char a, char b) {
                               return a == '\n' && b != '%';
                             }) == head.end();
  if (starts_with_comment(head, '%') &&
      (!only_text || (only_comments && (head.size() >= signature_bytes || has_line("\n% evt "))))) {
    return {prophesee, "a Prophesee RAW or DAT recording"};
  }
  if (only_text) return {text, "text"};
  if (starts_with_comment(head, '#')) return {other, "a file with a text header"};
  return {};
}

}  // namespace snn
