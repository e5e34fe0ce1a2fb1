#include "datasets/files/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <clocale>
#include <exception>
#include <fstream>
#include <new>
#include <system_error>

#include "core/text.hpp"
#include "datasets/files/gzip.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/signature.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::array<std::string_view, 5> compression_suffixes{".gz", ".bz2", ".xz", ".zst",
                                                               ".lz4"};

/// libarchive converts names to the thread's locale, and in "C" loses those with accents.
class Utf8Locale {
 public:
  Utf8Locale() {
    static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    before_ = uselocale(utf8);
  }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { uselocale(before_); }

 private:
  locale_t before_;
};

class Reader {
 public:
  /// With `single`, the file is one compressed stream and not an archive.
  Reader(const InputFile& file, bool single) : file_(file) {
    archive* a = archive_.get();
    for (const auto support : {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                               archive_read_support_filter_zstd, archive_read_support_filter_lz4}) {
      support(a);
    }
    if (single) {
      archive_read_support_format_raw(a);
      archive_read_support_format_empty(a);
    } else {
      for (const auto support :
           {archive_read_support_format_zip_seekable, archive_read_support_format_tar,
            archive_read_support_format_7zip, archive_read_support_format_rar,
            archive_read_support_format_rar5}) {
        support(a);
      }
    }
    if (is_gzip(file)) {
      gzip_ = open_gzip(file);
    } else {
      archive_read_set_seek_callback(a, seek);
    }
    check(archive_read_open(a, this, nullptr, supply, nullptr));
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  /// The next member that is not a folder, or null. Its name is then in name().
  archive_entry* next() {
    const Utf8Locale locale;
    archive_entry* entry = nullptr;
    do {
      const int status = archive_read_next_header(archive_.get(), &entry);
      if (status == ARCHIVE_EOF && gzip_) gzip_->skip(~std::uint64_t{0});  // To its checksum.
      if (status == ARCHIVE_EOF) return nullptr;
      if (status != ARCHIVE_WARN) check(status);
      limits::check(file_.name(), ++members_, limits::archive_members, "members");
    } while (archive_entry_filetype(entry) == AE_IFDIR);
    const char* name = archive_entry_pathname(entry);
    name_ = name != nullptr ? name : "";
    // Windows writes the names in a zip archive in the code page of DOS.
    if (archive_format(archive_.get()) == ARCHIVE_FORMAT_ZIP) name_ = to_utf8(name_, "CP850");
    std::ranges::replace(name_, '\\', '/');
    return entry;
  }
  [[nodiscard]] const std::string& name() const { return name_; }

  std::size_t read(std::span<char> buffer) {
    const la_ssize_t count = archive_read_data(archive_.get(), buffer.data(), buffer.size());
    check(count);
    return count;
  }

  /// The same, but only while the bytes unpacked so far are in proportion to those read.
  std::size_t read_within_limit(std::span<char> buffer) {
    const std::size_t count = read(buffer);
    unpacked_ += static_cast<double>(count);
    limits::check_expansion(file_.name(), unpacked_, std::min(supplied_, file_.size()));
    return count;
  }

 private:
  static la_ssize_t supply(archive* /*archive*/, void* self, const void** block) {
    Reader& reader = *static_cast<Reader*>(self);
    try {
      if (reader.gzip_) {
        const std::string_view bytes = reader.gzip_->take(reader.block_.size());
        reader.supplied_ = reader.file_.position();
        *block = bytes.data();
        return std::ssize(bytes);
      }
      const std::size_t count = reader.file_.read(reader.offset_, reader.block_);
      reader.offset_ += static_cast<std::int64_t>(count);
      reader.supplied_ += count;
      *block = reader.block_.data();
      return static_cast<la_ssize_t>(count);
    } catch (...) {
      reader.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t seek(archive* /*archive*/, void* self, la_int64_t offset, int whence) {
    Reader& reader = *static_cast<Reader*>(self);
    const auto size = static_cast<std::int64_t>(reader.file_.size());
    const std::int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? reader.offset_ : size;
    return reader.offset_ = base + std::clamp(offset, -base, size - base);
  }

  void check(la_ssize_t status) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status >= 0) return;
    const char* reason = archive_error_string(archive_.get());
    throw InputError(fmt::format(
        "{}: cannot be unpacked, and is damaged or cut short: {}\n  Download or copy it again.",
        file_.name(), trim(reason != nullptr ? reason : "no reason is known", " \n")));
  }

  InputFile file_;
  std::optional<ByteStream> gzip_;
  std::vector<char> block_ = std::vector<char>(std::size_t{64} * 1024);
  std::int64_t offset_ = 0;
  std::uint64_t supplied_ = 0;
  std::uint64_t members_ = 0;
  double unpacked_ = 0;
  std::string name_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

fs::path safe_name(const fs::path& archive, const Reader& reader, archive_entry* entry) {
  const fs::path name(reader.name());
  const bool ordinary =
      archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr;
  const bool inside =
      name.has_filename() && name.is_relative() && std::count(name.begin(), name.end(), "..") == 0;
  if (ordinary && inside) return name;
  throw InputError(fmt::format(
      "{}: its member \"{}\" {}, so nothing was unpacked\n  If you trust it, unpack it yourself.",
      archive.string(), reader.name(),
      inside ? "is a link or a device" : "would land outside the folder"));
}

}  // namespace

ByteStream open_content(const InputFile& file) {
  ByteStream plain(file);
  if (signature_of(plain.peek(16)).content != Content::compressed) return plain;
  if (is_gzip(file)) return open_gzip(file);
  const auto reader = std::make_shared<Reader>(file, true);
  const bool empty = reader->next() == nullptr;
  return {file.name(), [reader, empty](std::span<char> buffer) {
            return empty ? 0 : reader->read_within_limit(buffer);
          }};
}

fs::path without_compression_suffix(const fs::path& path) {
  return std::ranges::count(compression_suffixes, suffix_of(path)) > 0
             ? fs::path(path).replace_extension()
             : path;
}

std::string without_archive_suffix(const std::string& name) {
  constexpr std::array<std::string_view, 5> archives{".zip", ".tar", ".tgz", ".7z", ".rar"};
  const fs::path plain = without_compression_suffix(name);
  const std::string suffix = suffix_of(plain);
  if (std::ranges::count(archives, suffix) > 0) return fs::path(plain).replace_extension();
  return suffix == ".h5" || suffix == ".hdf5" ? plain.string() : name;
}

bool is_archive(const fs::path& path) { return without_archive_suffix(path) != path.native(); }

void visit_members(const InputFile& archive, const std::function<bool(const Member&)>& visit) {
  Reader reader(archive, false);
  while (archive_entry* entry = reader.next()) {
    if (!visit({reader.name(), static_cast<std::uint64_t>(archive_entry_size(entry))})) return;
  }
}

ByteStream open_member(const InputFile& archive, const Member& member) {
  const auto reader = std::make_shared<Reader>(archive, false);
  while (reader->next() != nullptr && reader->name() != member.name) {
  }
  const std::string name = fmt::format("{}:{}", archive.name(), member.name);
  const auto fill = [=, done = std::uint64_t{0}](std::span<char> buffer) mutable {
    const std::size_t count = reader->read(buffer);
    limits::check(name, done += count, member.size, "bytes");
    return count;
  };
  return {name, fill, member.size};
}

void extract(const fs::path& archive, const fs::path& folder) {
  fs::create_directories(folder);
  const bool single = without_archive_suffix(archive) == without_compression_suffix(archive);
  Reader reader(InputFile(archive), single);
  std::vector<char> buffer(std::size_t{256} * 1024);
  while (archive_entry* entry = reader.next()) {
    const fs::path path = folder / (single ? archive.stem() : safe_name(archive, reader, entry));
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    std::ofstream file(path, std::ios::binary);
    while (file) {
      const std::size_t count = reader.read_within_limit(buffer);
      if (count == 0) break;
      file.write(buffer.data(), static_cast<std::streamsize>(count));
    }
    if (!file.flush()) {
      throw Error(fmt::format("{}: cannot unpack it to {}: {}", archive.string(), path.string(),
                              std::generic_category().message(errno)));
    }
  }
  // The files must be on the disk before the folder is given a name that says it is whole.
  if (const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC); descriptor >= 0) {
    syncfs(descriptor);
    close(descriptor);
  }
}

}  // namespace snn
