#include "viz/gif.hpp"

#include <fmt/format.h>
#include <gif_lib.h>

#include <new>

#include "snn/error.hpp"

namespace snn::viz {
namespace {

int append(GifFileType* file, const GifByteType* data, int size) {
  try {
    static_cast<std::string*>(file->UserData)->append(reinterpret_cast<const char*>(data), size);
  } catch (const std::bad_alloc&) {  // It must not pass through C.
    return 0;
  }
  return size;
}

}  // namespace

GifWriter::GifWriter(int width, int height)
    : file_(EGifOpen(&bytes_, append, nullptr),
            [](GifFileType* file) { EGifCloseFile(file, nullptr); }),
      shown_(std::size_t{1} * width * height, Ink::clear) {
  if (!file_) throw std::bad_alloc();
  std::vector<GifColorType> colours;
  for (const Rgb& rgb : palette()) colours.push_back({rgb[0], rgb[1], rgb[2]});
  const auto count = static_cast<int>(colours.size());
  const ColorMapObject map{count, GifBitSize(count), false, colours.data()};
  EGifSetGifVersion(file_.get(), true);
  check(EGifPutScreenDesc(file_.get(), width, height, 8, static_cast<int>(Ink::page), &map));
  // Netscape's extension, with a count of 0, repeats for ever.
  check(EGifPutExtensionLeader(file_.get(), APPLICATION_EXT_FUNC_CODE));
  check(EGifPutExtensionBlock(file_.get(), 11, "NETSCAPE2.0"));
  check(EGifPutExtensionBlock(file_.get(), 3, "\1\0\0"));
  check(EGifPutExtensionTrailer(file_.get()));
  check(EGifPutComment(file_.get(), gif_comment));
}

void GifWriter::check(int status) const {
  if (status == GIF_OK) return;
  throw Error(fmt::format("cannot make the GIF: error {} of giflib", file_->Error));
}

void GifWriter::add(const Canvas& canvas, int hundredths_of_second) {
  const GraphicsControlBlock control{DISPOSE_DO_NOT, false, hundredths_of_second,
                                     static_cast<int>(Ink::clear)};
  std::array<GifByteType, 4> extension{};
  EGifGCBToExtension(&control, extension.data());
  check(EGifPutExtension(file_.get(), GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));
  check(EGifPutImageDesc(file_.get(), 0, 0, canvas.width(), canvas.height(), false, nullptr));
  std::vector<GifPixelType> changes(shown_.size());
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Ink ink = canvas.pixels()[i];
    changes[i] = static_cast<GifPixelType>(ink == shown_[i] ? Ink::clear : ink);
  }
  check(EGifPutLine(file_.get(), changes.data(), static_cast<int>(changes.size())));
  shown_ = canvas.pixels();
}

std::string GifWriter::finish() {
  file_.reset();
  return std::move(bytes_);
}

}  // namespace snn::viz
