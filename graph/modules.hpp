// The parts of Ranvier that are loaded only when they are wanted.
#pragma once

#include <filesystem>
#include <string_view>

namespace snn {

/// The shared library with this code, after any links, or else the program.
std::filesystem::path file_of(void* code);

struct ModuleName {
  std::string_view stem;   ///< "cuda" for libsnn_cuda.so, which exports snn_cuda_module.
  std::string_view title;  ///< As in "this build has no ...".
  std::string_view cure;
  int flags = 0;  ///< For dlopen.
};

/// What a module beside the library exports, which starts with its version. It is never unloaded.
/// Throws DeviceError, with the cure.
const void* load_module(const ModuleName& name);

}  // namespace snn
