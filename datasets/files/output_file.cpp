#include "datasets/files/output_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "datasets/files/paths.hpp"
#include "snn/error.hpp"
#include "snn/files.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

std::string failure(const fs::path& path) {
  return fmt::format("{}: cannot write: {}", path.string(), std::generic_category().message(errno));
}

}  // namespace

OutputFile::OutputFile(fs::path path)
    : path_(std::move(path)),
      partial_(partial_name(path_)),
      file_(std::fopen(partial_.c_str(), "w+xe"), std::fclose) {
  if (file_) return;
  check(errno != ENOSPC && errno != EDQUOT);
  throw InputError(failure(path_));
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(partial_, ignored);
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) throw Error(failure(path_));
}

void OutputFile::write(std::string_view bytes) {
  check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void OutputFile::seek(std::uint64_t offset) {
  check(fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) == 0);
}

void OutputFile::commit(bool durable) {
  check(std::fflush(file_.get()) == 0 && (!durable || fsync(fileno(file_.get())) == 0));
  check(std::fclose(file_.release()) == 0 && std::rename(partial_.c_str(), path_.c_str()) == 0);
}

void write_whole_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void remove_partial_files(const fs::path& path) {
  std::error_code ignored;
  for (const std::string& name : names_in(path.parent_path())) {
    if (is_partial_name(name, path.filename())) fs::remove(path.parent_path() / name, ignored);
  }
}

}  // namespace snn
