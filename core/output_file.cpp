#include "core/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "snn/error.hpp"
#include "snn/files.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

std::string failure(const fs::path& path) {
  return fmt::format("{}: cannot write: {}", path.string(), std::generic_category().message(errno));
}

bool flush_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool flushed = fsync(descriptor) == 0;
  return close(descriptor) == 0 && flushed;
}

fs::path folder_of(const fs::path& path) { return fs::absolute(path).parent_path(); }

}  // namespace

PartialPath::PartialPath(fs::path destination)
    : destination_(std::move(destination)),
      path_(fmt::format("{}.{:08x}.partial", destination_.string(), std::random_device()())) {}

PartialPath::~PartialPath() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void PartialPath::commit(bool durable) const {
  check((!durable || flush_to_disk(path_)) &&
        std::rename(path_.c_str(), destination_.c_str()) == 0);
  // Some file systems cannot flush a folder, which is no fault.
  if (durable) flush_to_disk(folder_of(destination_));
}

void PartialPath::check(bool succeeded) const {
  if (!succeeded) throw Error(failure(destination_));
}

void PartialPath::check_created(bool succeeded) const {
  if (succeeded) return;
  check(errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
  throw InputError(failure(destination_));
}

OutputFile::OutputFile(fs::path path)
    : partial_(std::move(path)), file_(std::fopen(partial_.path().c_str(), "w+xe"), std::fclose) {
  partial_.check_created(file_ != nullptr);
}

void OutputFile::write(std::string_view bytes) {
  partial_.check(bytes.empty() ||
                 std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void OutputFile::seek(std::uint64_t offset) {
  partial_.check(fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) == 0);
}

void OutputFile::commit(bool durable) {
  partial_.check(std::fclose(file_.release()) == 0);
  partial_.commit(durable);
}

void write_whole_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void remove_partial_files(const fs::path& path) {
  const std::string whole = path.filename().string() + ".";
  std::error_code ignored;
  for (const fs::path& other : fs::directory_iterator(folder_of(path), ignored)) {
    const std::string name = other.filename();
    const std::size_t digits_end = whole.size() + 8;
    if (name.starts_with(whole) &&
        name.find_first_not_of("0123456789abcdef", whole.size()) == digits_end &&
        name.substr(digits_end) == ".partial") {
      fs::remove(other, ignored);
    }
  }
}

}  // namespace snn
