// Keeping the ranks of a job in step.
#pragma once

#include <cstdint>
#include <functional>

#include "graph/executor.hpp"
#include "snn/config.hpp"
#include "snn/dataset.hpp"
#include "snn/ranks.hpp"

namespace snn {

/// Ranks that differ would wait for each other for ever, or train different networks. These two
/// throw InputError on every rank if they do.
void require_same_run(const Config& config, const Dataset& data, const Ranks& ranks);
void require_same_state(Executor& network, std::int64_t step, const Ranks& ranks);

/// Every rank runs `work`, which must not wait for the others. If it fails on any, it does on all.
void on_each(const Ranks& ranks, const std::function<void()>& work);
/// The same, but only rank 0 runs it.
void on_first(const Ranks& ranks, const std::function<void()>& work);

bool on_any(const Ranks& ranks, bool own);

}  // namespace snn
