// Where an export may be written, and writing it.
#include <fmt/format.h>

#include <fstream>
#include <list>
#include <system_error>

#include "core/output_file.hpp"
#include "deploy/c/ends.hpp"
#include "deploy/c/source.hpp"
#include "snn/error.hpp"

namespace snn::c {
namespace {

namespace fs = std::filesystem;

fs::path without_last_slash(const fs::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

bool holds_export(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path / "model.h"), line);
  return line.starts_with(export_mark);
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw InputError(fmt::format("{}: cannot write: {}", path.string(), error.message()));
}

/// No file takes its place before all have been written.
void write_files(const Folder& folder, const fs::path& path) {
  std::list<OutputFile> files;
  for (const auto& [name, text] : folder.files) {
    make_folder((path / name).parent_path());
    files.emplace_back(path / name).write(text);
  }
  for (OutputFile& file : files) file.commit(false);
}

}  // namespace

void check_destination(const fs::path& path, Overwrite overwrite) {
  const std::string name = path.string();
  std::error_code ignored;
  if (!fs::is_directory(fs::absolute(without_last_slash(path), ignored).parent_path(), ignored))
    throw InputError(fmt::format("{}: the folder above it does not exist", name));
  if (!fs::exists(without_last_slash(path), ignored)) return;
  if (!fs::is_directory(path, ignored))
    throw InputError(
        fmt::format("{}: it exists, and is not a folder\n  Choose another name.", name));
  if (overwrite == Overwrite::any || fs::is_empty(path, ignored)) return;
  if (overwrite == Overwrite::none) {
    throw InputError(
        fmt::format("{}: it is not empty\n  Choose another name, or pass --overwrite.", name));
  }
  if (holds_export(path)) return;
  throw InputError(
      fmt::format("{}: it is not empty, and is not an export that Ranvier wrote\n  Choose another "
                  "name, or set overwrite to write into it.",
                  name));
}

void save(const Folder& folder, const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    write_files(folder, path);
    return;
  }
  const PartialPath partial(without_last_slash(path));
  write_files(folder, partial.path());
  partial.commit();
}

}  // namespace snn::c
