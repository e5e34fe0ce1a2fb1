// Compressed files and archives, through libarchive.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "datasets/files/byte_stream.hpp"

namespace snn {

/// The file's bytes, unpacked on the way if they are gzip, bzip2, xz, Zstandard or LZ4.
ByteStream open_content(const InputFile& file);
/// "a.csv" for "a.csv.gz".
std::filesystem::path without_compression_suffix(const std::filesystem::path& path);

/// These two go by the name: zip, tar with any compression, 7z, rar, and a compressed HDF5 file.
bool is_archive(const std::filesystem::path& path);
std::string without_archive_suffix(const std::string& name);

struct Member {
  std::string name;
  std::uint64_t size = 0;  ///< Unpacked, as the archive declares it.
};

ByteStream open_member(const InputFile& archive, const Member& member);
/// Calls `visit` for each file of an archive in turn, until it returns false.
void visit_members(const InputFile& archive, const std::function<bool(const Member&)>& visit);

/// Writes the archive's files into the new `folder`. Throws InputError for a member that would
/// land elsewhere, and for links and devices.
void extract(const std::filesystem::path& archive, const std::filesystem::path& folder);

}  // namespace snn
