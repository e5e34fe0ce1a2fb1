#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "datasets/public_sets.hpp"

namespace snn {

struct DownloadObserver {
  /// A sentence on what has happened, or is about to.
  std::function<void(const std::string&)> note = [](const std::string&) {};
  /// `total` is 0 while it is not known.
  std::function<void(std::uint64_t done, std::uint64_t total)> progress = [](auto, auto) {};
};

/// Fetches the files that `folder` lacks, checks them all and unpacks archives beside themselves.
/// A transfer that breaks off goes on where it was, in this call or the next. Nothing that is
/// already in the folder is replaced.
void download(const PublicSet& set, const std::filesystem::path& folder,
              const DownloadObserver& observer = {});

}  // namespace snn
