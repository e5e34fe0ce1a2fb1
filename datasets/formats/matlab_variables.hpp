// The arrays of numbers in a MATLAB file.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "datasets/tables/arrays.hpp"

namespace snn {

/// By the path of their struct, as in "aedat.data.polarity"; "" for the file's own variables.
using MatlabGroups = std::map<std::string, std::vector<NumberArray>>;

/// A field of a struct array whose elements are single numbers becomes one array.
MatlabGroups read_matlab_variables(const InputFile& file);

/// A copy of `values`. `place` names their file in messages.
NumberArray array_of_values(const std::string& place, std::string name,
                            std::span<const double> values);

}  // namespace snn
