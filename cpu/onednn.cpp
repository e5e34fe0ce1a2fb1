#include "cpu/onednn.hpp"

#include <dlfcn.h>

#include <initializer_list>

#include "core/environment.hpp"

namespace snn::cpu {
namespace {

/// dnnl_version_t. It and dnnl_sgemm are the same in versions 2 and 3, so no header is needed.
struct OneDnnVersion {
  static constexpr unsigned sequential = 1;
  static constexpr unsigned openmp = 2;

  int major, minor, patch;
  const char* hash;
  unsigned cpu_runtime;
};

template <class Function>
void look_up(void* library, const char* name, Function*& function) {
  if (function == nullptr) function = reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace

OneDnn::OneDnn() {
  void* library = dlopen("libdnnl.so.3", RTLD_NOW);
  if (library == nullptr) library = dlopen("libdnnl.so.2", RTLD_NOW);
  const OneDnnVersion* (*version)() = nullptr;
  if (library != nullptr) look_up(library, "dnnl_version", version);
  if (version == nullptr) return;
  if (version()->cpu_runtime == OneDnnVersion::openmp) {
    // In the order in which the loader has bound the library's own calls.
    for (void* scope : {dlopen(nullptr, RTLD_NOW), library}) {
      look_up(scope, "omp_get_max_threads", get_threads_);
      look_up(scope, "omp_set_num_threads", set_threads_);
    }
  }
  // A build on TBB or SYCL cannot be kept to one thread.
  if (set_threads_ != nullptr || version()->cpu_runtime == OneDnnVersion::sequential)
    look_up(library, "dnnl_sgemm", sgemm_);
}

const OneDnn* OneDnn::find() {
  if (number_from_environment("RANVIER_ONEDNN", 1) == 0) return nullptr;
  static const OneDnn library;
  return library.sgemm_ != nullptr ? &library : nullptr;
}

bool OneDnn::multiply(const Gemm& gemm) const noexcept {
  const int threads = set_threads_ != nullptr ? get_threads_() : 1;
  if (threads > 1) set_threads_(1);
  const int status = sgemm_(gemm.a_transposed ? 'T' : 'N', gemm.a_transposed ? 'N' : 'T', gemm.rows,
                            gemm.columns, gemm.depth, 1, gemm.a, gemm.a_pitch, gemm.b, gemm.b_pitch,
                            gemm.accumulates ? 1 : 0, gemm.c, gemm.c_pitch);
  if (threads > 1) set_threads_(threads);
  return status == 0;
}

}  // namespace snn::cpu
