// JPEG images, through libjpeg-turbo.
#pragma once

#include "datasets/files/byte_stream.hpp"
#include "datasets/images/image_set.hpp"

namespace snn {

inline bool is_jpeg(std::string_view head) { return head.starts_with("\xff\xd8\xff"); }

/// The image as a viewer shows it: turned as its EXIF orientation says. A large photograph is
/// decoded at a half, a quarter or an eighth of its size. Throws InputError if any of it is
/// missing.
ImageSet read_jpeg(ByteStream bytes);

}  // namespace snn
