#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace snn {

enum class Content : std::uint8_t {
  unknown,  ///< As SLAYER's formats are, which have no header.
  aedat,
  prophesee,
  event_stream,
  hdf5,
  matlab,
  npy,
  zip,
  compressed,
  png,
  text,
  other,  ///< Known not to be events.
};

struct Signature {
  Content content = Content::unknown;
  std::string_view description = "of an unknown kind";  ///< Completes "its content is".
};

inline constexpr std::size_t signature_bytes = 512;

/// What a file's first bytes show it to be.
Signature signature_of(std::string_view head);

}  // namespace snn
