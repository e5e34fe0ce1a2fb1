// Sound files and pipes, through libsndfile.
#include <fmt/format.h>
#include <sndfile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <optional>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/front_end/front_end.hpp"
#include "datasets/signals/signal_table.hpp"
#include "snn/error.hpp"
#include "snn/sound_file.hpp"

namespace snn {
namespace {

/// The bytes that libsndfile reads. It seeks even in a stream, but only while it reads the header:
/// back to bytes that it has had, and past the samples to look for more chunks.
struct SoundBytes {
  static constexpr sf_count_t endless = sf_count_t{1} << 50U;

  std::optional<InputFile> file{};
  std::optional<ByteStream> stream{};
  std::string head{};  ///< What the stream gave while `opening`.
  bool opening = true;
  sf_count_t at = 0;
  std::exception_ptr failure{};  ///< An exception must not pass through C.

  [[nodiscard]] sf_count_t length() const {
    return file ? static_cast<sf_count_t>(file->size()) : endless;
  }

  std::size_t read(std::span<char> buffer) {
    if (file) return file->read(at, buffer);
    const std::size_t again =
        at < std::ssize(head) ? head.copy(buffer.data(), buffer.size(), at) : 0;
    if (at + again != stream->position()) return again;
    const std::string_view more = stream->take(buffer.size() - again);
    if (opening) {
      head += more;
      limits::check(stream->name(), head.size(), limits::header_bytes, "bytes in its header");
    }
    return again + more.copy(buffer.data() + again, more.size());
  }
};

SoundBytes& sound_bytes(void* user) { return *static_cast<SoundBytes*>(user); }

SF_VIRTUAL_IO sound_io() {
  const auto seek = [](sf_count_t offset, int whence, void* user) {
    SoundBytes& bytes = sound_bytes(user);
    const sf_count_t from = whence == SEEK_CUR ? bytes.at : whence == SEEK_END ? bytes.length() : 0;
    constexpr sf_count_t far = SoundBytes::endless;
    return bytes.at = std::clamp(from + std::clamp(offset, -far, far), sf_count_t{0}, 2 * far);
  };
  const auto read = [](void* to, sf_count_t count, void* user) -> sf_count_t {
    SoundBytes& bytes = sound_bytes(user);
    try {
      if (bytes.failure || count <= 0) return 0;
      const auto got = static_cast<sf_count_t>(
          bytes.read({static_cast<char*>(to), static_cast<std::size_t>(count)}));
      bytes.at += got;
      return got;
    } catch (...) {
      bytes.failure = std::current_exception();
      return 0;
    }
  };
  return {[](void* user) { return sound_bytes(user).length(); }, seek, read, nullptr,
          [](void* user) { return sound_bytes(user).at; }};
}

class SoundTable final : public SignalTable {
 public:
  SoundTable(SoundBytes bytes, const SF_INFO& given) : bytes_(std::move(bytes)), info_(given) {
    name = bytes_.file ? bytes_.file->name() : bytes_.stream->name();
    is_live = bytes_.stream && bytes_.stream->is_live();
    sound_.reset(sf_open_virtual(&io_, SFM_READ, &info_, &bytes_));
    bytes_.opening = false;
    if (bytes_.failure) std::rethrow_exception(bytes_.failure);
    if (!sound_) fail(sf_strerror(nullptr));
    rate_hz = info_.samplerate;
    headings.resize(own_channels = info_.channels);
    // A pipe is read in pieces of 5 ms, so that no answer waits for samples after its own.
    const std::size_t frames = is_live ? std::clamp(info_.samplerate / 200, 1, 4096) : 4096;
    block_.resize(frames * own_channels);
    if (bytes_.file) warn_if_cut_short();
  }

  bool next() override {
    ++row_;
    if (++in_block_ < frames_) return true;
    in_block_ = 0;
    frames_ = sf_readf_float(sound_.get(), block_.data(), std::ssize(block_) / info_.channels);
    if (bytes_.failure) std::rethrow_exception(bytes_.failure);
    if (sf_error(sound_.get()) != SF_ERR_NO_ERROR) fail(sf_strerror(sound_.get()));
    if (frames_ > 0) return true;
    // The count of a FLAC file that was written to a pipe is not known, and so is the largest.
    if (bytes_.file && row_ < info_.frames && info_.frames < SoundBytes::endless)
      fail(fmt::format("It ends after {} of its {} samples.", row_, info_.frames));
    return false;
  }

  bool ready() override { return in_block_ + 1 < frames_ || !is_live; }
  double number(std::size_t column) override { return block_[in_block_ * own_channels + column]; }
  [[nodiscard]] std::string place() const override {
    return fmt::format("{}, at {:g} s", name, static_cast<double>(row_) / rate_hz);
  }

 private:
  [[noreturn]] void fail(std::string_view why) const {
    throw InputError(fmt::format(
        "{}: cannot be read as sound: {}\n  Copy it again, or save it as WAV or FLAC.", name, why));
  }

  /// libsndfile reads such a WAV file as far as it goes, and says so only in its log.
  void warn_if_cut_short() {
    std::array<char, 4096> log{};
    sf_command(sound_.get(), SFC_GET_LOG_INFO, log.data(), log.size());
    const std::string_view text(log.data());
    const std::size_t at = text.find("\ndata : ");
    if (at != std::string_view::npos && text.find("(should be", at) < text.find('\n', at + 1))
      warnings.push_back(name + ": it is shorter than its header says");
  }

  SoundBytes bytes_;
  SF_INFO info_;
  SF_VIRTUAL_IO io_ = sound_io();
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
  std::vector<float> block_;
  sf_count_t frames_ = 0;  ///< In the block.
  sf_count_t in_block_ = 0;
  sf_count_t row_ = -1;
};

}  // namespace

SoundInfo describe_sound(const std::filesystem::path& path) {
  const InputFile file(path);
  if (!is_sound(ByteStream(file).peek(4)))
    throw InputError(fmt::format("{}: its content is not WAV or FLAC", file.name()));
  const std::unique_ptr<SignalTable> table = open_sound_table(file);
  SoundInfo info{.rate_hz = table->rate_hz,
                 .channels = static_cast<int>(table->own_channels),
                 .warnings = table->warnings};
  for (; table->next(); ++info.samples) {
    for (int i = 0; i < info.channels; ++i)
      info.peak = std::max(info.peak, std::abs(table->number(i)));
  }
  return info;
}

bool is_sound(std::string_view head) {
  constexpr std::array marks{"RIFF", "RIFX", "RF64", "fLaC", "ID3\3", "ID3\4"};
  return std::ranges::any_of(marks, [&](const char* mark) { return head.starts_with(mark); });
}

std::unique_ptr<SignalTable> open_sound_table(const InputFile& file) {
  return std::make_unique<SoundTable>(SoundBytes{.file = file}, SF_INFO{});
}

std::unique_ptr<SignalTable> open_sound_table(ByteStream bytes, const InputSpec& input,
                                              const std::string& format) {
  SF_INFO info{};
  if (format == "s16" || format == "f32") {
    if (input.front_end.rate_hz < 1) bytes.fail("bare samples need a model with a sample rate.");
    info.samplerate = static_cast<int>(std::lround(input.front_end.rate_hz));
    info.channels = signal_channels(input);
    info.format =
        SF_FORMAT_RAW | SF_ENDIAN_LITTLE | (format == "s16" ? SF_FORMAT_PCM_16 : SF_FORMAT_FLOAT);
  }
  return std::make_unique<SoundTable>(SoundBytes{.stream = std::move(bytes)}, info);
}

}  // namespace snn
