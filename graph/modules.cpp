#include "graph/modules.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "snn/error.hpp"
#include "snn/version.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

fs::path find_module(const ModuleName& name) {
  const std::string file = fmt::format("libsnn_{}.so", name.stem);
  const fs::path folder = file_of(reinterpret_cast<void*>(&find_module)).parent_path();
  for (const fs::path& place : {folder, folder.parent_path() / "lib"}) {
    if (std::error_code ignored; fs::exists(place / file, ignored)) return place / file;
  }
  throw DeviceError(fmt::format("this build has no {} (no {} in {}); {}", name.title, file,
                                (folder.parent_path() / "lib").string(), name.cure));
}

}  // namespace

fs::path file_of(void* code) {
  Dl_info info{};
  // For a program, dladdr gives the name it was started by, which need not be a path.
  const bool library = dladdr(code, &info) != 0 &&
                       std::string_view(info.dli_fname).find(".so") != std::string_view::npos;
  std::error_code ignored;
  return fs::weakly_canonical(library ? info.dli_fname : "/proc/self/exe", ignored);
}

const void* load_module(const ModuleName& name) {
  const std::string symbol = fmt::format("snn_{}_module", name.stem);
  void* module = dlopen(find_module(name).c_str(), RTLD_NOW | name.flags);
  const void* entry = module != nullptr ? dlsym(module, symbol.c_str()) : nullptr;
  if (entry == nullptr)
    throw DeviceError(
        fmt::format("the {} did not load ({}); {}", name.title, dlerror(), name.cure));
  if (const char* own = *static_cast<const char* const*>(entry); own != version()) {
    throw DeviceError(
        fmt::format("the {} is version {} and the library {}; install both from one build",
                    name.title, own, version()));
  }
  return entry;
}

}  // namespace snn
