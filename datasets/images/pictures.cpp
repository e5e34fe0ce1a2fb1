#include "datasets/images/pictures.hpp"

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "datasets/files/archive.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/files/signature.hpp"
#include "datasets/images/jpeg.hpp"
#include "datasets/numbers/array_file.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

ImageSet read_png(ByteStream bytes) {
  const std::string_view all = bytes.take(limits::packet_bytes);
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, void (*)(png_image*)> owner(&image, png_image_free);
  const auto check = [&](int succeeded) {
    if (succeeded == 0) bytes.fail(fmt::format("this PNG image is damaged: {}", image.message));
  };
  check(png_image_begin_read_from_memory(&image, all.data(), all.size()));
  const std::uint64_t area = std::uint64_t{image.width} * image.height;
  limits::check(bytes.name(), area, limits::pixels, "pixels");
  image.format = PNG_FORMAT_RGBA;
  image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // Levels of 16 bits are scaled, not taken as linear.
  std::vector<std::array<std::uint8_t, 4>> colours(area);
  check(png_image_finish_read(&image, nullptr, colours.data(), 0, nullptr));
  ImageSet set{.size = {static_cast<int>(image.height), static_cast<int>(image.width)}};
  set.add_colour_image(
      [&](std::size_t i) { return std::array{colours[i][0], colours[i][1], colours[i][2]}; },
      [&](std::size_t i, double x) { return x * colours[i][3] / Image::white; });
  return set;
}

/// White is 1, unless a value is well above what resampling overshoots; then it is 255.
double white_of(const SampleAxes& array, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    if (std::ranges::any_of(array.read(i), [](double x) { return x >= 1.5; })) return Image::white;
  }
  return 1;
}

}  // namespace

ImageSet images_in(const SampleAxes& array, std::size_t limit, bool levels) {
  const Shape shape = array.shape();
  ImageSet set{.size = {shape.height, shape.width}};
  const std::size_t area = set.area();
  limits::check(array.array().name, area, limits::pixels, "pixels in one image");
  const std::size_t count = std::min(array.samples(), limit);
  const double white = levels ? Image::white : white_of(array, count);
  const auto scaled = [&](std::size_t /*pixel*/, double x) { return x * (Image::white / white); };
  for (std::size_t i = 0; i < count; ++i) {
    const std::vector<double> values = array.read(i);
    const auto stray = std::ranges::find_if(
        values, [&](double x) { return !(x >= (white == 1 ? -0.25 : 0) && x < 255.5); });
    if (stray != values.end()) {
      throw InputError(
          fmt::format("{}: image {} has the value {}\n  Scale the images from 0 to 1, or to 255. "
                      "input.mean and input.deviation standardize them.",
                      array.array().name, i, *stray));
    }
    if (shape.channels == 1) {
      for (const double x : values) set.pixels.push_back(ImageSet::level(scaled(0, x)));
      continue;
    }
    set.add_colour_image(
        [&](std::size_t k) {
          return std::array{values[k], values[area + k], values[2 * area + k]};
        },
        scaled);
  }
  return set;
}

ImageSet read_picture(const InputFile& file, const InputSpec& input) {
  ByteStream bytes = open_content(file);
  const Signature signature = signature_of(bytes.peek(signature_bytes));
  if (is_jpeg(bytes.peek(signature_bytes))) return read_jpeg(std::move(bytes));
  if (signature.content == Content::png) return read_png(std::move(bytes));
  if (signature.content == Content::npy)
    return images_in({ArrayFile(file).one_sample(), input, true, false}, 1);
  bytes.fail(fmt::format(
      "its content is {}, not a PNG or JPEG image or a NumPy array\n  Convert it to PNG.",
      signature.description));
}

}  // namespace snn
