#include "deploy/exchange/destination.hpp"

#include <fmt/format.h>

#include <system_error>

#include "core/hdf5/file.hpp"
#include "deploy/net/names.hpp"
#include "deploy/nir/nir.hpp"
#include "snn/error.hpp"

namespace snn::exchange {
namespace {

namespace fs = std::filesystem;

bool is_written_by_us(const fs::path& path, ModelFormat format) {
  try {
    const hdf5::File file = hdf5::File::open(path);
    return file.has(fmt::format(
        "{}version", format == ModelFormat::nir ? nir::metadata_prefix : net::metadata_prefix));
  } catch (const InputError&) {  // It is not an HDF5 file.
    return false;
  }
}

}  // namespace

void check_destination(const fs::path& path, ModelFormat format, Overwrite overwrite) {
  const std::string name = path.string();
  std::error_code ignored;
  if (!fs::is_directory(fs::absolute(path, ignored).parent_path(), ignored))
    throw InputError(fmt::format("{}: its folder does not exist", name));
  if (!fs::exists(path, ignored)) return;
  if (!fs::is_regular_file(path, ignored))
    throw InputError(fmt::format("{}: it exists, and is not a file\n  Choose another name.", name));
  if (overwrite == Overwrite::any) return;
  if (overwrite == Overwrite::none)
    throw InputError(
        fmt::format("{}: it exists already\n  Choose another name, or pass --overwrite.", name));
  if (fs::is_empty(path, ignored) || is_written_by_us(path, format)) return;
  throw InputError(fmt::format(
      "{}: it exists already, and is not {} that Ranvier wrote\n  Choose another name, or set "
      "overwrite to replace it.",
      name, format == ModelFormat::nir ? "a NIR graph" : "a .net file"));
}

}  // namespace snn::exchange
