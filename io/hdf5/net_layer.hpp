// One group /layer/N of a .net file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hdf5/file.hpp"
#include "snn/model.hpp"

namespace snn::hdf5 {

struct NetLayer {
  std::string type;               ///< As the file spells it.
  Shape shape;                    ///< Of the output, as the file declares it.
  std::optional<LayerSpec> spec;  ///< Absent for the input, and for a type that is unknown.
  Parameters parameters;          ///< By kind: "weight" and "delay".
  std::vector<std::string> problems;
};

/// What cannot be represented is listed in the result; only a damaged file throws.
NetLayer read_net_layer(const File& file, const std::string& group, const InputSpec& input);

}  // namespace snn::hdf5
