#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace snn::app {

/// Where a page or a GIF will be written. It appears whole or not at all, and replaces only an
/// empty file or one of its own kind.
class PictureFile {
 public:
  /// Both throw InputError if the file cannot be written, so call them before the work is done.
  /// `kind` is that of viz::Page.
  static PictureFile page(const std::filesystem::path& path, std::string_view kind);
  static PictureFile gif(const std::filesystem::path& path);

  void write(std::string_view bytes) const;

 private:
  PictureFile(std::filesystem::path path, std::string signature, std::string description);
  /// The file to be replaced, behind any links.
  [[nodiscard]] std::filesystem::path checked_target() const;

  std::filesystem::path path_;
  std::string signature_;
  std::string description_;
};

}  // namespace snn::app
