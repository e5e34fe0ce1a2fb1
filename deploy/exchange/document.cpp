#include "deploy/exchange/document.hpp"

namespace snn::exchange {

void Document::add_texts(const std::string& name, const Dims& shape,
                         const std::vector<std::string>& texts) {
  entries_.emplace_back([=](hdf5::Writer& writer) { writer.write_strings(name, shape, texts); });
}

void Document::add_padded(const std::string& name, const std::string& text, std::size_t width) {
  entries_.emplace_back([=](hdf5::Writer& writer) { writer.write_padded(name, text, width); });
}

void Document::add_flag(const std::string& name, bool flag) {
  entries_.emplace_back([=](hdf5::Writer& writer) { writer.write_flag(name, flag); });
}

void Document::add_ordered_group(const std::string& name) {
  entries_.emplace_back([=](hdf5::Writer& writer) { writer.create_ordered_group(name); });
}

void Document::save(const std::filesystem::path& path) const {
  hdf5::Writer writer(path);
  for (const auto& entry : entries_) entry(writer);
  writer.commit();
}

}  // namespace snn::exchange
