// For programs that keep files of their own beside Ranvier's.
#pragma once

#include <filesystem>
#include <string_view>

namespace snn {

/// Writes a file under another name and renames it, so that a kill or a full disk leaves the older
/// file. It replaces whatever file has that name.
void write_whole_file(const std::filesystem::path& path, std::string_view bytes);

/// Removes what killed writers of `path` have left beside it. No other process may be writing it.
void remove_partial_files(const std::filesystem::path& path);

/// Throws InputError if `path` exists and is neither a checkpoint nor empty. save_checkpoint()
/// checks the same; call this before the work whose result is to be saved.
void check_checkpoint_path(const std::filesystem::path& path);

/// The HDF5 library crashes on some damaged files. After this call, such a crash prints
/// "PROGRAM: FILE: ... the file is damaged" and ends the process with status 2. It installs signal
/// handlers, so call it from main(). Any other crash goes to the handler that was there before.
void exit_if_hdf5_crashes(std::string_view program);

}  // namespace snn
