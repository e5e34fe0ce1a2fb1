#pragma once

#include <string>
#include <vector>

#include "datasets/listing/file_finder.hpp"
#include "datasets/listing/table.hpp"

namespace snn {

/// The samples in the rows of the file `list`, with their labels, class names, targets or values.
std::vector<Entry> read_sample_list(const std::vector<Row>& rows, const std::string& list,
                                    FileFinder& files, TimeUnit clip_unit,
                                    std::vector<std::string>& warnings);

}  // namespace snn
