#pragma once

#include "datasets/files/byte_stream.hpp"

namespace snn {

bool is_gzip(const InputFile& file);
/// Through zlib, because libarchive does not verify gzip's checksum.
ByteStream open_gzip(const InputFile& file);

}  // namespace snn
