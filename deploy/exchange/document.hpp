#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "core/hdf5/writer.hpp"

namespace snn::exchange {

using Dims = std::vector<std::int64_t>;

/// The datasets of a file that is yet to be written, so that a network can be checked against a
/// format by the code that exports it. An empty shape is a scalar.
class Document {
 public:
  template <class T>
  void add(const std::string& name, const Dims& shape, const std::vector<T>& values) {
    entries_.emplace_back([=](hdf5::Writer& writer) { writer.write<T>(name, shape, values); });
  }
  void add_whole(const std::string& name, std::int64_t value) { add(name, {}, Dims{value}); }
  void add_real(const std::string& name, double value) { add(name, {}, std::vector{value}); }
  void add_list(const std::string& name, const Dims& values) {
    add(name, {std::ssize(values)}, values);
  }
  void add_text(const std::string& name, const std::string& text) { add_texts(name, {}, {text}); }
  void add_texts(const std::string& name, const Dims& shape,
                 const std::vector<std::string>& texts) {
    entries_.emplace_back([=](hdf5::Writer& writer) { writer.write_strings(name, shape, texts); });
  }
  void add_padded(const std::string& name, const std::string& text, std::size_t width) {
    entries_.emplace_back([=](hdf5::Writer& writer) { writer.write_padded(name, text, width); });
  }
  void add_flag(const std::string& name, bool flag) {
    entries_.emplace_back([=](hdf5::Writer& writer) { writer.write_flag(name, flag); });
  }
  void add_ordered_group(const std::string& name) {
    entries_.emplace_back([=](hdf5::Writer& writer) { writer.create_ordered_group(name); });
  }

  void save(const std::filesystem::path& path) const {
    hdf5::Writer writer(path);
    for (const auto& entry : entries_) entry(writer);
    writer.commit();
  }

 private:
  std::vector<std::function<void(hdf5::Writer&)>> entries_;
};

}  // namespace snn::exchange
