// Leaving one group out.
#pragma once

#include <string>
#include <vector>

#include "snn/dataset.hpp"

namespace snn {

/// The groups of all splits, sorted. Throws InputError if a sample has none, or all have the same.
std::vector<std::string> groups_of(const Dataset& dataset);

/// Makes the group's samples the test split. Its other samples go to training.
void leave_group_out(Dataset& dataset, const std::string& group);

}  // namespace snn
