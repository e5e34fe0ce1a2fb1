// Ranks that differ would wait for each other for ever, or train different networks. Each of these
// throws InputError on every rank if they do.
#pragma once

#include <cstdint>

#include "graph/executor.hpp"
#include "snn/config.hpp"
#include "snn/dataset.hpp"
#include "snn/ranks.hpp"

namespace snn {

void require_same_run(const Config& config, const Dataset& data, const Ranks& ranks);
void require_same_state(Executor& network, std::int64_t step, const Ranks& ranks);

}  // namespace snn
