#include "datasets/formats/writers.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>
#include <string>

#include "core/hdf5/writer.hpp"
#include "core/output_file.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/signature.hpp"
#include "datasets/formats/decoders.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

class SlayerWriter : public EventWriter {
 public:
  SlayerWriter(const fs::path& path, const SlayerFormat& format)
      : name_(path), file_(path), format_(format) {}

  void write(std::span<const Event> events) override {
    std::string bytes;
    for (const Event& event : events) {
      std::uint64_t record = 0;
      const auto add = [&](std::string_view field, std::int64_t value, unsigned width) {
        if (value < 0 || value >> width != 0) refuse(field, value, (1 << width) - 1);
        record = record << width | static_cast<std::uint64_t>(value);
      };
      add("x", event.x, format_.x_bits);
      add("y", event.y, format_.y_bits);
      add("p", event.p, format_.p_bits);
      add("t", event.t_us, format_.t_bits);
      for (unsigned i = format_.bytes(); i-- > 0;) bytes += static_cast<char>(record >> 8 * i);
      on_marker_row_ = on_marker_row_ || event.y == marker_row;
      tall_ = tall_ || event.y > marker_row;
      ++written_;
    }
    head_ += bytes.substr(0, slayer_opening_bytes - head_.size());
    file_.write(bytes);
  }

  void commit() override {
    const bool markers = format_.suffix == ".bin" || (format_.suffix == ".bs2" && !tall_);
    if (const std::string_view noise = noise_in(head_, format_); !noise.empty()) {
      throw InputError(
          fmt::format("{}: would not read back: {}\n  Write .npy or .h5 instead.", name_, noise));
    }
    const Signature signature = signature_of(head_.substr(0, signature_bytes));
    if (signature.content == Content::unknown && !(markers && on_marker_row_)) {
      file_.commit();
      return;
    }
    throw InputError(fmt::format(
        "{}: would not read back: {}\n  Write .npy or .h5 instead.", name_,
        signature.content == Content::unknown
            ? fmt::format("in {}, events with y = {} mark an overflow of the clock", format_.suffix,
                          marker_row)
            : fmt::format("its first events would make it look like {}", signature.description)));
  }

 private:
  [[noreturn]] void refuse(std::string_view field, std::int64_t value, int highest) const {
    throw InputError(fmt::format(
        "{}: event {} has {} = {}, but {} holds only 0 to {}\n  Write .npy or .h5 instead{}.",
        name_, written_, field, value, format_.suffix, highest,
        field == "t"   ? ", or pass --start first_event and, if it is too long, --to-ms"
        : field == "p" ? ""
                       : ", or pass --crop or --downsample"));
  }

  std::string name_;
  OutputFile file_;
  SlayerFormat format_;
  std::int64_t written_ = 0;
  std::string head_;
  bool on_marker_row_ = false;
  bool tall_ = false;
};

class CsvWriter : public EventWriter {
 public:
  /// The mark is a heading, since a line of comment would be a row to most programs.
  CsvWriter(const fs::path& path, bool free_clock) : file_(path) {
    file_.write(free_clock ? fmt::format("t,x,y,p,{}\n", free_clock_mark) : "t,x,y,p\n");
  }

  void write(std::span<const Event> events) override {
    fmt::memory_buffer text;
    for (const Event& e : events) {
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{},{},{},{}\n"), e.t_us, e.x, e.y, e.p);
    }
    file_.write({text.data(), text.size()});
  }
  void commit() override { file_.commit(); }

 private:
  OutputFile file_;
};

class NpyWriter : public EventWriter {
 public:
  NpyWriter(const fs::path& path, bool free_clock) : file_(path), free_clock_(free_clock) {
    write_header();
  }

  void write(std::span<const Event> events) override {
    constexpr std::size_t record_bytes = offsetof(Event, p) + sizeof(Event::p);
    std::string bytes;
    for (const Event& event : events) {
      bytes.append(reinterpret_cast<const char*>(&event), record_bytes);
    }
    file_.write(bytes);
    count_ += events.size();
  }

  void commit() override {
    file_.seek(0);
    write_header();
    file_.commit();
  }

 private:
  /// It has 192 bytes, whatever the count. NumPy allows no other keys, but skips a comment.
  void write_header() {
    using namespace std::string_view_literals;
    file_.write("\x93NUMPY\1\0\xb6\0"sv);
    file_.write(fmt::format(
        "{:181}\n",
        fmt::format("{{'descr': [('t', '<i8'), ('x', '<u2'), ('y', '<u2'), ('p', '<u2')], "
                    "'fortran_order': False, 'shape': ({},), }} {} {}",
                    count_, npy_comment, free_clock_ ? free_clock_mark : "")));
  }

  OutputFile file_;
  bool free_clock_;
  std::uint64_t count_ = 0;
};

class Hdf5Writer : public EventWriter {
 public:
  Hdf5Writer(const fs::path& path, std::optional<Extent> sensor, bool free_clock) : file_(path) {
    file_.write_attribute("format", "ranvier-events");
    file_.write_attribute("version", hdf5_events_version);
    file_.write_attribute(std::string(free_clock_mark), std::int64_t{free_clock ? 1 : 0});
    if (!sensor) return;
    file_.write_attribute("width", std::int64_t{sensor->width});
    file_.write_attribute("height", std::int64_t{sensor->height});
  }

  void write(std::span<const Event> events) override {
    for (const Event& event : events) {
      times_.push_back(event.t_us);
      fields_[0].push_back(event.x);
      fields_[1].push_back(event.y);
      fields_[2].push_back(event.p);
      if (times_.size() == chunk_events) flush();
    }
  }

  void commit() override {
    flush();
    file_.commit();
  }

 private:
  static constexpr std::size_t chunk_events = 1U << 17U;

  void flush() {
    file_.append<std::int64_t>("events/t", times_);
    times_.clear();
    constexpr std::array names{"events/x", "events/y", "events/p"};
    for (std::size_t i = 0; i < names.size(); ++i) {
      file_.append<std::uint16_t>(names[i], fields_[i]);
      fields_[i].clear();
    }
  }

  hdf5::Writer file_;
  std::vector<std::int64_t> times_;
  std::array<std::vector<std::uint16_t>, 3> fields_;
};

}  // namespace

bool notes_free_clock(const fs::path& path) { return slayer_format(suffix_of(path)) == nullptr; }

std::unique_ptr<EventWriter> create_events(const fs::path& path, std::optional<Extent> sensor,
                                           bool free_clock) {
  const std::string suffix = suffix_of(path);
  if (const SlayerFormat* format = slayer_format(suffix)) {
    return std::make_unique<SlayerWriter>(path, *format);
  }
  if (suffix == ".csv") return std::make_unique<CsvWriter>(path, free_clock);
  if (suffix == ".npy") return std::make_unique<NpyWriter>(path, free_clock);
  if (suffix == ".h5" || suffix == ".hdf5")
    return std::make_unique<Hdf5Writer>(path, sensor, free_clock);
  throw InputError(
      fmt::format("{}: events cannot be written as \"{}\"\n"
                  "  End the name in .csv, .npy, .h5, .bs1, .bs2, .bs3 or .bin.",
                  path.string(), suffix));
}

}  // namespace snn
