#include "datasets/images/images.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <string_view>

#include "core/random.hpp"
#include "datasets/formats/input_file.hpp"
#include "datasets/images/encode.hpp"
#include "datasets/images/idx.hpp"
#include "datasets/listing/listing.hpp"
#include "datasets/parallel.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

/// The one place that knows the image formats.
ImageSet read_images(const fs::path& source, std::string_view key, int limit) {
  if (is_folder(source)) {
    throw InputError(
        fmt::format("{}: {} is a folder, but data.images reads IDX files\n"
                    "  Name the file of images, such as train-images-idx3-ubyte.gz.",
                    key, source.string()));
  }
  if (!is_file(source)) {
    throw InputError(
        fmt::format("{}: there is no image file {}\n"
                    "  Correct the path, or pass --data with the folder that holds it.",
                    key, source.string()));
  }
  return read_idx_images(source, limit > 0 ? limit : std::numeric_limits<std::size_t>::max());
}

void check_labels(const ImageSet& set, const Shape& output) {
  const auto highest = std::ranges::max_element(set.labels);
  if (*highest < output.size()) return;
  throw InputError(
      fmt::format("{}: image {} has label {}, but the network's {} outputs allow 0 to {}\n"
                  "  Give the last layer {} neurons.",
                  set.label_source, highest - set.labels.begin(), *highest, output.size(),
                  output.size() - 1, *highest + 1));
}

std::vector<Sample> encode_all(const ImageSet& set, const std::string& name, const ImageSpec& spec,
                               const InputSpec& input, const Random& random) {
  std::vector<Sample> samples(set.labels.size());
  for_each_in_parallel(samples.size(), [&](std::size_t i) {
    samples[i] = {.name = fmt::format("{}:{}", name, i),
                  .input = encode_image(set.image(i), spec, input, random.stream(i)),
                  .label = set.labels[i]};
  });
  return samples;
}

void warn_of_silence(const std::vector<Sample>& samples, std::vector<std::string>& warnings) {
  const auto is_silent = [](const Sample& sample) { return sample.input.empty(); };
  const auto first = std::ranges::find_if(samples, is_silent);
  if (first == samples.end()) return;
  warnings.push_back(fmt::format("{} of {} images give no events; the first is {}",
                                 std::ranges::count_if(samples, is_silent), samples.size(),
                                 first->name));
}

}  // namespace

Dataset load_images(const DataSpec& data, const InputSpec& input, const Shape& output) {
  const ImageSpec& spec = *data.images;
  if (spec.limit < 0) {
    throw InputError(fmt::format("data.images.limit is {}; it must be 0 or more", spec.limit));
  }
  check_data_folder(data.path);

  // Every file is checked before the first is encoded, which takes far longer.
  const std::array specs{&data.train, &data.validation, &data.test};
  std::array<ImageSet, 3> sets;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (!specs[i]->samples.empty()) {
      throw InputError(
          fmt::format("{}: samples are written out, but data.images is set\n"
                      "  Name a file of images instead, or remove data.images to read recordings.",
                      split_keys[i]));
    }
    if (specs[i]->source.empty()) continue;
    const fs::path source = data.path / specs[i]->source;
    sets[i] = read_images(source, split_keys[i], spec.limit);
    check_encoding(spec, sets[i].size, input, source.string());
    check_labels(sets[i], output);
  }

  Dataset dataset;
  const std::array splits{&dataset.train, &dataset.validation, &dataset.test};
  const Random random(spec.seed, Purpose::generate);
  for (std::size_t i = 0; i < splits.size(); ++i) {
    *splits[i] =
        encode_all(sets[i], specs[i]->source.filename().string(), spec, input, random.stream(i));
    warn_of_silence(*splits[i], dataset.warnings);
  }
  return dataset;
}

}  // namespace snn
