// HDF5 files that hold a whole data set: SHD and SSC, and N-TIDIGITS.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/hdf5/file.hpp"
#include "datasets/formats/decoder.hpp"

namespace snn {

struct Collection {
  struct Item {
    std::string name;  ///< As in FILE:NAME.
    int label = -1;    ///< -1 for a sequence of several digits.
    bool for_testing = false;
    std::string speaker{};  ///< Empty if the file does not say.
  };

  std::string format;
  bool has_splits = false;
  std::vector<Item> items{};
  std::vector<std::string> classes{};
};

/// Empty unless the file is one.
std::optional<Collection> read_collection(const std::filesystem::path& path);

/// Null unless the file is one. The caller holds lock_hdf5().
DecoderPtr open_collection_item(const hdf5::File& file, const std::string& item);

}  // namespace snn
