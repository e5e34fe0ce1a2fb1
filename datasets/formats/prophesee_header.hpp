// What the header of a Prophesee RAW or DAT file says, or implies by naming the camera.
#pragma once

#include <cstdint>
#include <optional>

#include "datasets/files/byte_stream.hpp"
#include "snn/shape.hpp"

namespace snn {

struct PropheseeHeader {
  enum class Encoding : std::uint8_t {
    evt2,
    evt21,
    evt21_legacy,  ///< The two halves of each word are swapped.
    evt3,
    dat1,
    dat2,
  };

  /// Leaves `bytes` after the last line. Throws InputError for an encoding that cannot be read.
  explicit PropheseeHeader(ByteStream& bytes);

  Encoding encoding = Encoding::dat2;
  std::optional<Extent> sensor;
};

}  // namespace snn
