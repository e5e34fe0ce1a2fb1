// Recordings, laid out as docs/files.md describes.
#include "snn/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "core/private_paths.hpp"
#include "hdf5/file.hpp"
#include "hdf5/writer.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::string_view format_name = "ranvier-recording";

bool is_recording(const std::filesystem::path& path) {
  try {
    return hdf5::File::open(path).read_text_attribute("format") == format_name;
  } catch (const InputError&) {
    return false;
  }
}

/// A recording can be made again. A checkpoint, or whatever else a slip may name, cannot.
std::filesystem::path replaceable(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) || is_recording(path)) return path;
  throw InputError(
      fmt::format("{}: exists and is not a Ranvier recording, so it is not replaced\n"
                  "  Record to another file, or remove this one.",
                  path.string()));
}

}  // namespace

struct RecordingWriter::Impl : hdf5::Writer {
  using Writer::Writer;
};

RecordingWriter::RecordingWriter(const std::filesystem::path& path, double dt_ms,
                                 const std::vector<std::string>& inputs,
                                 const std::vector<std::string>& layers)
    : impl_(std::make_unique<Impl>(replaceable(path))) {
  impl_->write_attribute("format", format_name);
  impl_->write_attribute("version", std::int64_t{1});
  impl_->write_attribute("dt_ms", dt_ms);
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), shareable_name);
  impl_->write_texts("input_names", names);
  impl_->write_texts("layer_names", layers);
}

RecordingWriter::RecordingWriter(RecordingWriter&& other) noexcept = default;
RecordingWriter& RecordingWriter::operator=(RecordingWriter&& other) noexcept = default;
RecordingWriter::~RecordingWriter() = default;

void RecordingWriter::write_steps(const std::vector<double>& dt_ms) {
  impl_->write<double>("layer_dt_ms", {std::ssize(dt_ms)}, dt_ms);
}

void RecordingWriter::append_spikes(std::size_t input, const std::string& layer,
                                    const Array& spikes) {
  impl_->append(fmt::format("inputs/{}/{}/spikes", input, layer), spikes);
}

void RecordingWriter::append_voltages(std::size_t input, const std::string& layer,
                                      const Array& voltages) {
  impl_->append(fmt::format("inputs/{}/{}/voltages", input, layer), voltages);
}

void RecordingWriter::finish() { impl_->commit(); }

}  // namespace snn
