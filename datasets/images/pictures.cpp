#include "datasets/images/pictures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/text.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/signature.hpp"
#include "datasets/tables/npy_header.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// The weights of ITU-R BT.601, as most image libraries use.
double luma(double red, double green, double blue) {
  return 0.299 * red + 0.587 * green + 0.114 * blue;
}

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
  for (const auto& [red, green, blue, alpha] : colours) {
    set.pixels.push_back(
        static_cast<std::uint8_t>(std::lround(luma(red, green, blue) * alpha / Image::white)));
  }
  return set;
}

/// Where an image's values lie in its array.
struct Axes {
  std::uint64_t height = 0, width = 0, channels = 1;
  bool channels_first = false;
};

Axes axes_of(const NpyHeader& header, std::span<const std::uint64_t> shape,
             const ByteStream& bytes) {
  const auto is_channels = [](std::uint64_t size) { return size == 1 || size == 3; };
  Axes axes;
  if (shape.size() == 2) axes = {shape[0], shape[1]};
  if (shape.size() == 3 && is_channels(shape[0])) axes = {shape[1], shape[2], shape[0], true};
  if (shape.size() == 3 && is_channels(shape[2])) axes = {shape[0], shape[1], shape[2]};
  if (header.items == 0 || axes.height == 0 || header.structured || header.fortran_order ||
      !header.fields[0].type.readable()) {
    bytes.fail(
        fmt::format("an array of the shape {} is not what data.images reads here\n"
                    "  Save numbers in C order, as (height, width) for each image, with 1 or "
                    "3 channels before or after those, if any.",
                    header.shape_text()));
  }
  limits::check(bytes.name(), axes.height * axes.width, limits::pixels, "pixels in one image");
  return axes;
}

void append_grey(const std::vector<double>& image, const Axes& axes, double scale, ImageSet& set) {
  const std::size_t area = axes.height * axes.width;
  const std::size_t step = axes.channels_first ? area : 1;
  for (std::size_t pixel = 0; pixel < area; ++pixel) {
    const double* v = &image[axes.channels_first ? pixel : pixel * axes.channels];
    const double grey = axes.channels == 1 ? v[0] : luma(v[0], v[step], v[2 * step]);
    set.pixels.push_back(
        static_cast<std::uint8_t>(std::lround(std::clamp(grey * scale, 0.0, 255.0))));
  }
}

/// White is 1, unless a value is well above what resampling overshoots; then it is 255.
ImageSet read_array(const Reopen& open, bool many, std::size_t limit) {
  for (double scale = Image::white;; scale = 1) {
    ByteStream bytes = open();
    const NpyHeader header(bytes);
    const std::size_t outer = many && !header.shape.empty() ? 1 : 0;
    const Axes axes = axes_of(header, std::span(header.shape).subspan(outer), bytes);
    const NumberType& type = header.fields[0].type;
    const std::size_t area = axes.height * axes.width;
    ImageSet set{.size = {static_cast<int>(axes.height), static_cast<int>(axes.width)}};
    std::vector<double> values;
    bool fits = true;
    for (std::size_t i = 0;
         fits && i < std::min<std::uint64_t>(outer > 0 ? header.shape[0] : 1, limit); ++i) {
      const std::string_view image = bytes.require(area * axes.channels * type.bytes, "its array");
      values.resize(area * axes.channels);
      type.read(image.data(), type.bytes, values);
      const auto stray = std::ranges::find_if(
          values, [&](double v) { return !(v >= -0.5 && v < (scale == 1 ? 255.5 : 1.5)); });
      fits = stray == values.end();
      if (!fits && scale == 1) {
        bytes.fail(fmt::format(
            "image {} has the value {}\n  Scale the images from 0 to 1, or to 255.", i, *stray));
      }
      if (fits) append_grey(values, axes, scale, set);
    }
    if (fits) return set;
  }
}

ImageSet read_labelled(const Reopen& images, ByteStream labels, std::size_t limit) {
  ImageSet set = read_array(images, true, limit);
  ByteStream image_bytes = images();
  const std::uint64_t count = NpyHeader(image_bytes).shape[0];
  const NpyHeader header(labels);
  if (header.items != count || header.structured || !header.fields[0].type.readable()) {
    labels.fail(fmt::format("has the shape {}, but should have a number for each of {} images",
                            header.shape_text(), count));
  }
  std::vector<double> numbers(std::min<std::uint64_t>(count, limit));
  header.fields[0].type.read(labels.require(numbers.size() * header.item_bytes, "its array").data(),
                             header.item_bytes, numbers);
  for (const double number : numbers) {
    if (!(number >= 0 && number < 1e9 && number == std::floor(number))) {
      labels.fail(fmt::format("label {} is {}; labels are whole numbers from 0", set.labels.size(),
                              number));
    }
    set.labels.push_back(static_cast<int>(number));
  }
  return set;
}

/// "train_labels" for "train_images", and "y_test" for "x_test". Empty if there is no such word.
std::string labels_name(std::string name) {
  const std::string lower = lower_case(name);
  if (const std::size_t at = lower.find("images"); at != std::string::npos) {
    return name.replace(at, 6, "labels");
  }
  const std::size_t at = fmt::format("_{}_", lower).find("_x_");
  if (at == std::string::npos) return "";
  name[at] = 'y';
  return name;
}

}  // namespace

ImageSet read_picture(const InputFile& file) {
  const Signature signature = signature_of(open_content(file).peek(signature_bytes));
  if (signature.content == Content::png) return read_png(open_content(file));
  if (signature.content == Content::npy)
    return read_array([&] { return open_content(file); }, false, 1);
  throw InputError(
      fmt::format("{}: its content is {}, not a PNG image or a NumPy array\n  Convert it to PNG.",
                  file.name(), signature.description));
}

fs::path find_numpy_labels(const fs::path& path) {
  const std::string name = labels_name(path.stem());
  fs::path labels = path.parent_path() / (name + path.extension().string());
  if (!name.empty() && is_file(labels)) return labels;
  throw InputError(fmt::format(
      "{}: its labels are missing{}\n"
      "  Name the two files NAME_images.npy and NAME_labels.npy, or x_NAME.npy and y_NAME.npy.",
      path.string(), name.empty() ? "" : ": there is no file " + labels.filename().string()));
}

ImageSet read_npy_images(const fs::path& path, std::size_t limit) {
  return read_labelled([&] { return open_content(InputFile(path)); },
                       open_content(InputFile(find_numpy_labels(path))), limit);
}

ImageSet read_npz_images(const InputFile& file, std::size_t split, std::size_t limit) {
  const NpzFile npz(file);
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t i = 0; i < npz.names.size(); ++i) {
    const auto labels =
        std::ranges::find(npz.names, lower_case(labels_name(npz.names[i])), lower_case);
    if (labels != npz.names.end()) pairs.emplace_back(i, labels - npz.names.begin());
  }
  constexpr std::array words{"train", "val", "test"};
  for (const auto& pair : pairs) {
    if (pairs.size() > 1 &&
        lower_case(npz.names[pair.first]).find(words.at(split)) == std::string::npos)
      continue;
    return read_labelled([&] { return npz.open(pair.first); }, npz.open(pair.second), limit);
  }
  throw InputError(
      fmt::format("{0}: has the arrays {1}\n  Expected images and labels, or x_{2} and y_{2}.",
                  file.name(), fmt::join(npz.names, ", "), words.at(split)));
}

}  // namespace snn
