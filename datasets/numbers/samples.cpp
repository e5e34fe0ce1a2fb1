#include "datasets/numbers/samples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "datasets/images/cifar.hpp"
#include "datasets/images/idx.hpp"
#include "datasets/images/pictures.hpp"
#include "datasets/numbers/array_file.hpp"
#include "datasets/numbers/framing.hpp"
#include "datasets/numbers/resize.hpp"
#include "datasets/sequences/sequence.hpp"
#include "datasets/signals/signal_arrays.hpp"
#include "datasets/splits/fingerprint.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// Of the grey pixels, so that an image is recognized in any encoding and at any size.
Segment segment_of(const Image& image, const std::string& place) {
  Fingerprint fingerprint;
  for (std::size_t i = 0; i < image.pixels.size(); ++i) {
    if (image.pixels[i] != 0) fingerprint.add(image.pixels[i], i);
  }
  return {fingerprint.value(place)};
}

Sample image_sample(const Image& image, std::string name, const std::string& place,
                    const DenseReading& reading, const Random& random) {
  Sample sample{.name = std::move(name), .segment = segment_of(image, place)};
  if (reading.images->encoding == ImageEncoding::direct) {
    sample.numbers = direct_code(image, reading.input);
  } else {
    sample.input = encode_image(image, *reading.images, before_framing(reading.input), random);
    make_frames(sample, reading.input);
  }
  return sample;
}

Sample one_image_sample(const ImageSet& one, const std::string& name, const DenseReading& reading,
                        const Random& random) {
  check_encoding(*reading.images, one.size, before_framing(reading.input), name);
  return image_sample(one.image(0), name, name, reading, random);
}

Sample array_sample(const SampleAxes& array, std::size_t index, std::string name,
                    const std::string& place, const InputSpec& input) {
  const std::vector<double> stored = array.read(index);
  std::vector<float> values(stored.size());
  Fingerprint fingerprint;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    if (!(std::abs(stored[i]) <= std::numeric_limits<float>::max())) {
      throw InputError(
          fmt::format("{}: step {} has the value {}\n  Give numbers that are finite in 32 bits.",
                      name, i / array.shape().size(), stored[i]));
    }
    values[i] = static_cast<float>(stored[i]);
    if (values[i] != 0) fingerprint.add(i, std::bit_cast<std::uint32_t>(values[i]));
  }
  return {.name = std::move(name),
          .segment = {fingerprint.value(place)},
          .numbers = {{.shape = input.shape, .steps = array.steps(), .held = !array.has_time()},
                      resized(std::move(values), extent_of(shape_before_resizing(input)),
                              extent_of(input.shape))}};
}

ImageSet read_image_file(const std::filesystem::path& path, std::size_t split, std::size_t limit,
                         const InputSpec& input) {
  if (is_cifar_file(path)) return read_cifar(ByteStream(InputFile(path)), limit);
  if (!is_array_file(path)) return read_idx_images(path, limit);
  const ArrayFile file{InputFile(path)};
  const SampleAxes array(file.samples(split), input, true, true);
  ImageSet set = images_in(array, limit);
  set.labels = file.labels(split, array.samples());
  set.labels.resize(std::min(array.samples(), limit));
  return set;
}

}  // namespace

Sample read_dense_sample(const std::string& path, const DenseReading& reading,
                         const Random& random) {
  const InputFile file(path);
  if (reading.images)
    return one_image_sample(read_picture(file, reading.input), path, reading, random);
  return array_sample({ArrayFile(file).one_sample(), reading.input, false, false}, 0, path, path,
                      reading.input);
}

Sample sample_from_array(const ArrayView& array, const InputSpec& input, const std::string& name) {
  if (input.kind == InputKind::events) {
    throw InputError(fmt::format(
        "{}: is an array of numbers, but the network takes events\n  Set input.kind to arrays or "
        "images{}.",
        name, input.takes_numbers() ? ", in place of input.frames" : ""));
  }
  if (input.takes_sequences())
    return sequence_sample({SignalArrays({array, name}, input).table(0), input}, input);
  const DenseReading reading{image_coding({}, input), input};
  const SampleAxes axes({array, name}, input, reading.images.has_value(), false);
  if (!reading.images) return array_sample(axes, 0, name, name, input);
  return one_image_sample(images_in(axes, 1, array.element == Element::u8), name, reading,
                          Random(0, Purpose::generate));
}

SampleFile open_sample_file(const std::filesystem::path& path, std::size_t split, std::size_t limit,
                            const DenseReading& reading) {
  const auto name = [file = path.filename().string()](std::size_t index) {
    return fmt::format("{}:{}", file, index);
  };
  if (reading.images) {
    const auto set =
        std::make_shared<const ImageSet>(read_image_file(path, split, limit, reading.input));
    check_encoding(*reading.images, set->size, before_framing(reading.input), path.string());
    return {set->labels, [=](std::size_t index, const std::string& place, const Random& random) {
              return image_sample(set->image(index), name(index), place, reading, random);
            }};
  }
  const ArrayFile file{InputFile(path)};
  const SampleAxes array(file.samples(split), reading.input, false, true);
  return {file.labels(split, array.samples()),
          [=](std::size_t index, const std::string& place, const Random& /*random*/) {
            return array_sample(array, index, name(index), place, reading.input);
          }};
}

}  // namespace snn
