// Keeping the ranks of a job in step, where they do different things.
#pragma once

#include <functional>

#include "snn/ranks.hpp"

namespace snn {

/// Every rank runs `work`, which must not wait for the others. If it fails on any, it does on all.
void on_each(const Ranks& ranks, const std::function<void()>& work);
/// The same, but only rank 0 runs it.
void on_first(const Ranks& ranks, const std::function<void()>& work);

bool on_any(const Ranks& ranks, bool own);

}  // namespace snn
