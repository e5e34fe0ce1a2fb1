#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>

namespace snn {

/// Optional: called before each item of this thread. An exception from it ends the loop.
inline thread_local const std::function<void()>* between_items = nullptr;

/// Calls body(0) ... body(count - 1) on all threads. Of several exceptions, that of the lowest
/// index is rethrown, so that the message does not depend on timing.
template <class Body>
void for_each_in_parallel(std::size_t count, const Body& body) {
  std::exception_ptr failure;
  std::atomic<std::size_t> failed_at = count;
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < count; ++i) {
    if (i > failed_at) continue;
    try {
      if (between_items != nullptr) (*between_items)();
      body(i);
    } catch (...) {
#pragma omp critical(snn_first_failure)
      if (i < failed_at) {
        failed_at = i;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace snn
