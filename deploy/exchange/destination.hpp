// Whether a model may be written to a path.
#pragma once

#include <filesystem>

#include "snn/exchange.hpp"

namespace snn::exchange {

/// Throws InputError if the folder is missing, or `path` holds what `overwrite` does not allow a
/// `.net` file or a NIR graph to replace.
void check_destination(const std::filesystem::path& path, ModelFormat format, Overwrite overwrite);

}  // namespace snn::exchange
