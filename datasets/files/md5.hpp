#pragma once

#include <string>

#include "datasets/files/input_file.hpp"

namespace snn {

/// The checksum that data sets are published with, as 32 hexadecimal digits. It finds accidents,
/// not attacks.
std::string md5_of(const InputFile& file);

}  // namespace snn
