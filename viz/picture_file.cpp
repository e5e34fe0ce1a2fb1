#include <fmt/format.h>

#include <fstream>

#include "core/output_file.hpp"
#include "snn/error.hpp"
#include "viz/gif.hpp"
#include "viz/page.hpp"
#include "viz/playback.hpp"
#include "viz/report/report.hpp"

namespace snn {
namespace {

namespace fs = std::filesystem;

/// The file to be replaced, behind any links.
fs::path checked_target(const fs::path& path, PictureKind kind) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return path;
  const bool gif = kind == PictureKind::gif;
  const std::string_view page = kind == PictureKind::report ? viz::report_kind : viz::playback_kind;
  if (fs::is_regular_file(path, ignored)) {
    const std::string signature = gif ? "GIF8" : viz::page_signature(page);
    std::string head(gif ? 1024 : signature.size(), '\0');
    std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
    const bool is_ours =
        head.starts_with(signature) && (!gif || head.find(viz::gif_comment) != std::string::npos);
    if (is_ours || fs::is_empty(path, ignored)) return fs::canonical(path);
  }
  throw InputError(
      fmt::format("{}: exists, and is not {}\n  Choose another name, or remove it.", path.string(),
                  gif ? "a GIF made by Ranvier" : fmt::format("one of Ranvier's {} pages", page)));
}

}  // namespace

void check_picture_path(const fs::path& path, PictureKind kind) {
  const OutputFile trial(checked_target(path, kind));
}

void save_picture(const fs::path& path, PictureKind kind, std::string_view bytes) {
  OutputFile file(checked_target(path, kind));
  file.write(bytes);
  file.commit();
}

}  // namespace snn
