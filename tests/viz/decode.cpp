#include "tests/viz/decode.hpp"

#include <gif_lib.h>

#include <array>
#include <memory>
#include <sstream>
#include <stdexcept>

namespace snn::test {
namespace {

int read_bytes(GifFileType* file, GifByteType* into, int size) {
  auto& stream = *static_cast<std::istringstream*>(file->UserData);
  return static_cast<int>(stream.readsome(reinterpret_cast<char*>(into), size));
}

}  // namespace

std::vector<Frame> decode_gif(const std::string& bytes) {
  std::istringstream stream(bytes);
  const std::unique_ptr<GifFileType, void (*)(GifFileType*)> file(
      DGifOpen(&stream, read_bytes, nullptr), [](GifFileType* f) { DGifCloseFile(f, nullptr); });
  if (!file || DGifSlurp(file.get()) != GIF_OK) throw std::runtime_error("not a whole GIF");
  Frame frame{file->SWidth, file->SHeight, {}};
  frame.pixels.resize(std::size_t{1} * frame.width * frame.height);
  std::vector<Frame> frames;
  for (int i = 0; i < file->ImageCount; ++i) {
    GraphicsControlBlock control{};
    DGifSavedExtensionToGCB(file.get(), i, &control);
    for (std::size_t pixel = 0; pixel < frame.pixels.size(); ++pixel) {
      const int index = file->SavedImages[i].RasterBits[pixel];
      const GifColorType colour = file->SColorMap->Colors[index];
      if (index != control.TransparentColor)
        frame.pixels[pixel] = {colour.Red, colour.Green, colour.Blue};
    }
    frames.push_back(frame);
  }
  return frames;
}

std::set<std::pair<int, int>> dots_in(const std::vector<std::string>& lines, bool braille) {
  // Dots 1 to 8 of a braille pattern, which are the bits of its offset from U+2800.
  constexpr std::array<std::pair<int, int>, 8> places{
      {{0, 0}, {0, 1}, {0, 2}, {1, 0}, {1, 1}, {1, 2}, {0, 3}, {1, 3}}};
  std::set<std::pair<int, int>> dots;
  for (int row = 0; row < std::ssize(lines); ++row) {
    const std::string& line = lines[row];
    int column = 0;
    for (std::size_t at = line.find('|') + 1; line.at(at) != '|'; ++at, ++column) {
      std::size_t bits = std::string_view(" '.:").find(line[at]);
      if (line[at] == '\xe2') {
        bits = (line[at + 1] & 3) * 64 + (line[at + 2] & 63);
        at += 2;
      }
      for (std::size_t bit = 0; bit < places.size(); ++bit) {
        if ((bits >> bit & 1U) == 0) continue;
        dots.emplace(column * (braille ? 2 : 1) + places[bit].first,
                     row * (braille ? 4 : 2) + places[bit].second);
      }
    }
  }
  return dots;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace snn::test
