#include "datasets/numbers/array_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/signature.hpp"
#include "datasets/formats/decoders.hpp"
#include "datasets/tables/hdf5_records.hpp"
#include "datasets/tables/npy_header.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::array<std::string_view, 3> sample_words{"images", "frames", "data"};
constexpr std::array<std::string_view, 3> signal_words{"samples", "signals", "signal"};
constexpr std::array<std::string_view, 3> split_words{"train", "val", "test"};

/// "train_labels" for "train_images", and "y_test" for "x_test". Empty if there is no such word.
std::string labels_name(std::string name) {
  std::string lower = lower_case(name);
  const auto replace_one_of = [&](std::span<const std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) {
      const std::size_t at = lower.rfind(word);
      if (at != std::string::npos) name.replace(at, word.size(), "labels");
      return at != std::string::npos;
    });
  };
  if (replace_one_of(sample_words)) return name;
  std::ranges::replace(lower, '/', '_');
  if (const std::size_t at = fmt::format("_{}_", lower).find("_x_"); at != std::string::npos)
    return fmt::format("{}y{}", name.substr(0, at), name.substr(at + 1));
  return replace_one_of(signal_words) ? name : "";
}

NumberArray plain_npy_array(const Reopen& open) {
  ByteStream bytes = open();
  const NpyHeader header(bytes);
  if (header.structured) {
    bytes.fail(
        "has named fields, as events do, and not plain numbers\n  For events, remove input.kind.");
  }
  return {bytes.name(), header.shape, header.fortran_order, header.fields[0].type, [open] {
            ByteStream numbers = open();
            const NpyHeader skipped(numbers);
            return numbers;
          }};
}

}  // namespace

bool is_array_file(const fs::path& path) {
  const std::string suffix = suffix_of(path);
  return suffix == ".npy" || suffix == ".npz" || suffix == ".h5" || suffix == ".hdf5" ||
         suffix == ".mat";
}

fs::path numpy_labels_beside(const fs::path& path) {
  const std::string name = labels_name(path.stem());
  const fs::path labels = path.parent_path() / (name + path.extension().string());
  return suffix_of(path) == ".npy" && !name.empty() && is_file(labels) ? labels : fs::path();
}

ArrayFile::ArrayFile(const InputFile& file) : name_(file.name()) {
  const Signature signature = signature_of(open_content(file).peek(signature_bytes));
  if (signature.content == Content::npy) {
    is_npy_ = true;
    const auto add = [&](const InputFile& own) {
      items_.push_back(
          {"", [own] { return plain_npy_array([own] { return open_content(own); }); }});
    };
    add(file);
    if (const fs::path labels = numpy_labels_beside(name_); !labels.empty()) {
      add(InputFile(labels));
      pairs_.push_back({0, 1});
    }
    return;
  }
  if (signature.content == Content::zip) {
    const auto npz = std::make_shared<const NpzFile>(file);
    for (std::size_t i = 0; i < npz->names.size(); ++i) {
      items_.push_back(
          {npz->names[i], [=] { return plain_npy_array([=] { return npz->open(i); }); }});
    }
  } else if (signature.content == Content::hdf5) {
    list_hdf5();
  } else if (signature.content == Content::matlab) {
    for (NumberArray& array : matlab_arrays(file)) {
      std::string name = std::exchange(array.name, fmt::format("{}:{}", name_, array.name));
      items_.push_back({std::move(name), [array] { return array; }});
    }
  } else {
    throw InputError(
        fmt::format("{}: its content is {}, not an array\n  Save it as .npy, .npz or HDF5.", name_,
                    signature.description));
  }
  for (std::size_t i = 0; i < items_.size(); ++i) {
    const std::string wanted = lower_case(labels_name(items_[i].name));
    const auto labels =
        std::ranges::find(items_, wanted, [](const Item& item) { return lower_case(item.name); });
    if (!wanted.empty() && labels != items_.end())
      pairs_.push_back({i, static_cast<std::size_t>(labels - items_.begin())});
  }
}

void ArrayFile::list_hdf5() {
  const fs::path path = name_;
  const hdf5::ReadLock lock(path);
  const hdf5::File file = hdf5::File::open(path);
  const std::vector<std::string> datasets = file.datasets("/");
  limits::check(name_, datasets.size(), limits::arrays, "arrays");
  for (const std::string& dataset : datasets) {
    std::optional<NumberArray> array = hdf5_array(file, dataset, "");
    if (!array) continue;
    array->name = fmt::format("{}:{}", name_, dataset);
    items_.push_back({dataset, [array] { return *array; }});
  }
}

void ArrayFile::fail(std::string_view advice) const {
  std::vector<std::string> names(items_.size());
  std::ranges::transform(items_, names.begin(), &Item::name);
  throw InputError(fmt::format("{}: has the arrays {}\n  {}", name_,
                               names.empty() ? "(none)" : fmt::to_string(fmt::join(names, ", ")),
                               advice));
}

DenseArray ArrayFile::one_sample() const {
  if (is_npy_ || items_.size() == 1) return DenseArray(items_[0].open());
  const auto is_sample = [](const Item& item) {
    const std::string name = lower_case(item.name);
    return name == "x" || std::ranges::count(sample_words, name) > 0;
  };
  if (std::ranges::count_if(items_, is_sample) != 1)
    fail("Save one array, or call just one of them frames, images, data or x.");
  return DenseArray(std::ranges::find_if(items_, is_sample)->open());
}

const ArrayFile::Pair* ArrayFile::pair_for(std::size_t split) const {
  const Pair* found = nullptr;
  for (const Pair& pair : pairs_) {
    const std::string name = lower_case(items_[pair.samples].name);
    if (pairs_.size() > 1 && name.find(split_words.at(split)) == std::string::npos) continue;
    if (found != nullptr)
      fail(fmt::format("Keep one pair with \"{}\" in its names.", split_words[split]));
    found = &pair;
  }
  return found;
}

const ArrayFile::Pair& ArrayFile::required_pair(std::size_t split) const {
  if (const Pair* pair = pair_for(split)) return *pair;
  if (!is_npy_)
    fail(fmt::format("Expected images and labels, or x_{0} and y_{0}.", split_words.at(split)));
  const std::string labels = labels_name(fs::path(name_).stem());
  throw InputError(fmt::format(
      "{}: its labels are missing{}\n"
      "  Name the two files NAME_images.npy and NAME_labels.npy, or x_NAME.npy and y_NAME.npy.",
      name_, labels.empty() ? "" : fmt::format(": there is no file {}.npy", labels)));
}

DenseArray ArrayFile::samples(std::size_t split) const {
  return DenseArray(items_[required_pair(split).samples].open());
}

ArrayFile::Parts ArrayFile::parts(std::size_t split) const {
  if (const Pair* pair = pair_for(split)) return {&items_[pair->samples], &items_[pair->labels]};
  if (pairs_.size() > 1) static_cast<void>(required_pair(split));
  const auto is_signal = [](const Item& item) {
    const std::string name = lower_case(item.name);
    return name == "x" || std::ranges::count(sample_words, name) > 0 ||
           std::ranges::count(signal_words, name) > 0;
  };
  if (items_.size() == 1) return {items_.data()};
  const bool is_clear = std::ranges::count_if(items_, is_signal) == 1;
  return {is_clear ? &*std::ranges::find_if(items_, is_signal) : nullptr};
}

const ArrayFile::Item* ArrayFile::find(const std::string& name, std::size_t split) const {
  const std::string wanted = lower_case(name);
  const std::string_view word = split_words.at(split);
  const Item* plain = nullptr;
  for (const Item& item : items_) {
    std::string own = lower_case(item.name);
    if (own == wanted) plain = &item;
    const std::size_t at = own.find(word);
    if (at == std::string::npos) continue;
    own.erase(at, own.find_first_of("_/.", at) - at);
    if (trim(own, "_/.") == wanted) return &item;
  }
  return plain;
}

std::vector<int> ArrayFile::labels(std::size_t split, std::size_t count) const {
  const DenseArray array(items_[required_pair(split).labels].open());
  std::uint64_t items = 1;
  for (const DenseArray::Axis& axis : array.axes) items *= axis.size;
  if (items != count)
    array.fail(fmt::format(", but should have a number for each of {} samples", count));
  std::vector<double> numbers(count);
  array.type.read(array.data, array.type.bytes, numbers);
  std::vector<int> labels;
  for (const double number : numbers) {
    if (!(number >= 0 && number < 1e9 && number == std::floor(number))) {
      throw InputError(fmt::format("{}: label {} is {}; labels are whole numbers from 0",
                                   array.name, labels.size(), number));
    }
    labels.push_back(static_cast<int>(number));
  }
  return labels;
}

}  // namespace snn
