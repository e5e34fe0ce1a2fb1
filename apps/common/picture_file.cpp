#include "apps/common/picture_file.hpp"

#include <fmt/core.h>

#include <fstream>
#include <utility>

#include "datasets/files/output_file.hpp"
#include "snn/error.hpp"
#include "viz/page.hpp"

namespace snn::app {

namespace fs = std::filesystem;

PictureFile PictureFile::page(const fs::path& path, std::string_view kind) {
  return {path, viz::page_signature(kind), fmt::format("one of Ranvier's {} pages", kind)};
}

PictureFile PictureFile::gif(const fs::path& path) { return {path, "GIF8", "a GIF"}; }

PictureFile::PictureFile(fs::path path, std::string signature, std::string description)
    : path_(std::move(path)),
      signature_(std::move(signature)),
      description_(std::move(description)) {
  const OutputFile trial(checked_target());
}

fs::path PictureFile::checked_target() const {
  std::error_code ignored;
  if (!fs::exists(path_, ignored)) return path_;
  if (fs::is_regular_file(path_, ignored)) {
    std::string head(signature_.size(), '\0');
    std::ifstream(path_, std::ios::binary).read(head.data(), std::ssize(head));
    if (head == signature_ || fs::is_empty(path_, ignored)) return fs::canonical(path_);
  }
  throw InputError(fmt::format("{}: exists, and is not {}\n  Choose another name, or remove it.",
                               path_.string(), description_));
}

void PictureFile::write(std::string_view bytes) const {
  OutputFile file(checked_target());
  file.write(bytes);
  file.commit();
}

}  // namespace snn::app
