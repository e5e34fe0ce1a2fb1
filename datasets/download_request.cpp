// From a name or an address to the files to fetch.
#include <fmt/format.h>

#include "core/text.hpp"
#include "datasets/download.hpp"
#include "snn/error.hpp"
#include "snn/event_file.hpp"

namespace snn {
namespace {

PublicSet set_at_address(const std::string& name, const DownloadOptions& options) {
  const std::string path = name.substr(0, name.find_first_of("?#"));
  const std::string file = path.substr(path.rfind('/') + 1);
  if (file.empty() || file.starts_with('.')) {
    throw InputError(fmt::format("{} does not end in the name of a file", name));
  }
  if (!options.mirror.empty())
    throw InputError("--mirror is for a data set's name, not an address.");
  const std::string md5 = lower_case(options.md5);
  if (!md5.empty() &&
      (md5.size() != 32 || md5.find_first_not_of("0123456789abcdef") != std::string::npos)) {
    throw InputError(fmt::format("--md5 is \"{}\"; give 32 hexadecimal digits.", options.md5));
  }
  return {name, name, {{file, name, md5}}};
}

PublicSet named_set(const std::string& name, const DownloadOptions& options) {
  if (!options.md5.empty()) throw InputError("--md5 is for an address; a data set has its own.");
  PublicSet set = public_set(name);
  if (options.mirror.empty()) return set;
  set.by_hand = {};
  for (RemoteFile& file : set.files)
    file.url = fmt::format("{}/{}", trim(options.mirror, "/"), file.name);
  return set;
}

}  // namespace

std::vector<std::string> downloadable_datasets() {
  std::vector<std::string> names;
  for (const PublicSet& set : public_sets()) names.emplace_back(set.name);
  return names;
}

std::string download_dataset(const std::string& name, const std::filesystem::path& folder,
                             const DownloadOptions& options) {
  const bool is_address = name.find("://") != std::string::npos;
  const PublicSet set = is_address ? set_at_address(name, options) : named_set(name, options);
  DownloadObserver observer;
  if (options.note) observer.note = options.note;
  if (options.progress) observer.progress = options.progress;
  download(set, folder, observer);
  return std::string(set.name);
}

}  // namespace snn
