// Keeping the names of the user's folders, and so the user's own, out of files that get shared.
#pragma once

#include <filesystem>
#include <string>

namespace snn {

/// `path` as seen from the folder `base`. If that would name a folder that lies outside both the
/// working directory and `base`, it is only the last name of `path`.
std::filesystem::path shareable_path(const std::filesystem::path& path,
                                     const std::filesystem::path& base);

/// The name of an input, for a page or a recording: its path within the working directory, or else
/// its file name.
std::string shareable_name(const std::string& name);

}  // namespace snn
