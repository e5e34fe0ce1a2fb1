// The arrays of .npy, .npz, HDF5 and MATLAB files: one sample, or many with their labels.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "datasets/files/input_file.hpp"
#include "datasets/numbers/dense_array.hpp"

namespace snn {

/// Goes by the name alone.
bool is_array_file(const std::filesystem::path& path);
/// The file that has, by its name, the labels of a .npy file's samples. Empty if there is none.
std::filesystem::path numpy_labels_beside(const std::filesystem::path& path);

class ArrayFile {
 public:
  explicit ArrayFile(const InputFile& file);

  /// Its only array, or the one that is called frames, images, data or x.
  [[nodiscard]] DenseArray one_sample() const;

  /// Whether it has labels, and so many samples.
  [[nodiscard]] bool is_labelled() const { return !pairs_.empty(); }
  /// Whether it holds several splits, among them training (0), validation (1) or test (2).
  [[nodiscard]] bool has_split(std::size_t split) const {
    return pairs_.size() > 1 && pair_for(split) != nullptr;
  }
  /// Those of a split, if it has several.
  [[nodiscard]] DenseArray samples(std::size_t split) const;
  /// Throws InputError unless there are `count`, each a whole number from 0.
  [[nodiscard]] std::vector<int> labels(std::size_t split, std::size_t count) const;

  struct Item {
    std::string name;
    std::function<NumberArray()> open;
  };
  [[nodiscard]] const std::vector<Item>& items() const { return items_; }
  /// Either is null if the names of the arrays do not show it.
  struct Parts {
    const Item* samples = nullptr;
    const Item* labels = nullptr;
  };
  [[nodiscard]] Parts parts(std::size_t split) const;
  /// The array of this name, or else null. "x" also finds the split's "x_train" or "train/x".
  [[nodiscard]] const Item* find(const std::string& name, std::size_t split) const;
  /// Throws InputError that lists the arrays.
  [[noreturn]] void fail(std::string_view advice) const;

 private:
  struct Pair {
    std::size_t samples, labels;
  };

  void list_hdf5();
  [[nodiscard]] const Pair* pair_for(std::size_t split) const;
  [[nodiscard]] const Pair& required_pair(std::size_t split) const;

  std::string name_;
  bool is_npy_ = false;
  std::vector<Item> items_;
  std::vector<Pair> pairs_;
};

}  // namespace snn
