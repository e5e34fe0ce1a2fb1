// Recordings, laid out as docs/files.md describes.
#include "snn/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "core/hdf5/replace.hpp"
#include "core/hdf5/writer.hpp"
#include "core/private_paths.hpp"

namespace snn {
namespace {

constexpr std::string_view recording_format = "ranvier-recording";

std::filesystem::path replaceable(const std::filesystem::path& path) {
  hdf5::require_replaceable(path, "recording");
  return path;
}

}  // namespace

struct RecordingWriter::Impl : hdf5::Writer {
  using Writer::Writer;
};

RecordingWriter::RecordingWriter(const std::filesystem::path& path, double dt_ms,
                                 const std::vector<std::string>& inputs,
                                 const std::vector<std::string>& layers)
    : impl_(std::make_unique<Impl>(replaceable(path))) {
  impl_->write_attribute("format", recording_format);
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
