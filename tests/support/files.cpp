#include "tests/support/files.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace snn::test {

namespace fs = std::filesystem;

namespace {

/// Tests, and the programs that they start, leave the user's cache alone.
const ScratchDir cache;
const int cache_is_set = setenv("RANVIER_CACHE", cache.path().c_str(), 1);

}  // namespace

fs::path source_dir() {
  const char* given = std::getenv("SNN_SOURCE_DIR");
  return fs::absolute(given != nullptr ? given : SNN_SOURCE_DIR);
}

fs::path data_dir() {
  const char* given = std::getenv("SNN_TEST_DATA");
  return fs::weakly_canonical(given != nullptr ? given : source_dir() / "../shared/data");
}

std::string data_absence(const fs::path& relative) {
  std::string reason = (data_dir() / relative).string() + " is absent; set SNN_TEST_DATA";
  if (std::getenv("SNN_REQUIRE_DATA") != nullptr) ADD_FAILURE() << reason;
  return reason;
}

std::string read_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

ScratchDir::ScratchDir() {
  std::string pattern = (fs::temp_directory_path() / "ranvier-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot create " + pattern);
  path_ = fs::canonical(pattern);
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchDir::write(const fs::path& name, std::string_view bytes) {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

}  // namespace snn::test
