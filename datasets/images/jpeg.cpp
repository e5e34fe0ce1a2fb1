#include "datasets/images/jpeg.hpp"

#include <fmt/format.h>

#include <array>
#include <csetjmp>
#include <cstdio>
// clang-format off: jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "datasets/files/limits.hpp"

namespace snn {
namespace {

/// The value of tag 0x0112 in the first directory of an APP1 segment, from 1 to 8; otherwise 1.
int exif_orientation(std::string_view segment) {
  if (!segment.starts_with(std::string_view("Exif\0\0", 6))) return 1;
  const std::string_view tiff = segment.substr(6);
  const auto number = [&](std::size_t at, std::size_t bytes) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < bytes && at + bytes <= tiff.size(); ++i) {
      const std::size_t from = tiff.starts_with("II") ? at + bytes - 1 - i : at + i;
      value = value << 8U | static_cast<unsigned char>(tiff[from]);
    }
    return value;
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + 12 * i;
    const std::size_t value = number(entry + 8, 2);
    if (number(entry, 2) == 0x0112 && value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return 1;
}

/// libjpeg reports an error by a call that must not return.
class JpegDecoder {
 public:
  explicit JpegDecoder(const ByteStream& source) : source_(source) {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
    attempt([&] { jpeg_create_decompress(&info); });
    info.progress = &progress_;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info); }

  /// `calls` must hold nothing that has a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): an exception must not pass through C.
    if (setjmp(escape_) != 0) {
      source_.fail(
          fmt::format("this JPEG image is damaged or of a rare kind: {}", message_.data()));
    }
    calls();
  }

  jpeg_decompress_struct info{};

 private:
  [[noreturn]] static void give_up(j_common_ptr common) {
    auto& self = *static_cast<JpegDecoder*>(common->client_data);
    common->err->format_message(common, self.message_.data());
    std::longjmp(self.escape_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  /// After most warnings, libjpeg would fill the rest of the image with grey.
  static void on_message(j_common_ptr common, int level) {
    const int code = common->err->msg_code;
    const bool harmless =
        code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) give_up(common);
  }

  /// Each scan of a progressive image takes a pass over all of it, however few bytes it has.
  static void on_progress(j_common_ptr common) {
    constexpr int max_scans = 100;
    if (static_cast<JpegDecoder*>(common->client_data)->info.input_scan_number <= max_scans) return;
    common->err->msg_code = JERR_BAD_PROGRESSION;
    give_up(common);
  }

  const ByteStream& source_;
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

/// Red, green and blue. Adobe's programs, which write nearly all CMYK, store 255 for no ink.
std::array<double, 3> jpeg_colour(const JSAMPLE* pixel, const jpeg_decompress_struct& info) {
  if (info.output_components == 3) return {1.0 * pixel[0], 1.0 * pixel[1], 1.0 * pixel[2]};
  const auto paper = [&](int i) { return info.saw_Adobe_marker != 0 ? pixel[i] : 255 - pixel[i]; };
  const double light = paper(3) / 255.0;
  return {paper(0) * light, paper(1) * light, paper(2) * light};
}

ImageSet upright(const std::vector<JSAMPLE>& samples, const jpeg_decompress_struct& info,
                 int orientation) {
  const auto height = static_cast<int>(info.output_height);
  const auto width = static_cast<int>(info.output_width);
  const bool swapped = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_below =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  ImageSet set{.size = swapped ? Extent{width, height} : Extent{height, width}};
  set.add_colour_image([&](std::size_t pixel) {
    const std::size_t x = swapped ? pixel / height : pixel % width;
    const std::size_t y = swapped ? pixel % height : pixel / width;
    const std::size_t stored =
        (from_below ? height - 1 - y : y) * width + (from_right ? width - 1 - x : x);
    return jpeg_colour(&samples[stored * info.output_components], info);
  });
  return set;
}

}  // namespace

ImageSet read_jpeg(ByteStream bytes) {
  const std::string_view all = bytes.take(limits::packet_bytes);
  JpegDecoder decoder(bytes);
  jpeg_decompress_struct& info = decoder.info;
  decoder.attempt([&] {
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(all.data()), all.size());
    jpeg_save_markers(&info, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&info, TRUE);
  });
  int orientation = 1;
  for (const auto* marker = info.marker_list; marker != nullptr && orientation == 1;
       marker = marker->next) {
    orientation =
        exif_orientation({reinterpret_cast<const char*>(marker->data), marker->data_length});
  }
  const std::uint64_t area = std::uint64_t{info.image_width} * info.image_height;
  limits::check(bytes.name(), area, limits::jpeg_pixels, "pixels");
  info.scale_num = info.scale_denom = 1;
  while (area / info.scale_denom / info.scale_denom > limits::pixels) info.scale_denom *= 2;
  info.out_color_space = info.num_components == 4 ? JCS_CMYK : JCS_RGB;
  decoder.attempt([&] { jpeg_start_decompress(&info); });

  const std::size_t pitch = std::size_t{info.output_width} * info.output_components;
  std::vector<JSAMPLE> samples(pitch * info.output_height);
  decoder.attempt([&] {
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = &samples[pitch * info.output_scanline];
      jpeg_read_scanlines(&info, &row, 1);
    }
  });
  return upright(samples, info, orientation);
}

}  // namespace snn
