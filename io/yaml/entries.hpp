// Writing YAML.
#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "snn/config.hpp"

namespace snn::yaml {

/// The entries of a map, each value already in YAML.
class Entries {
 public:
  template <class Scalar>
  void add(std::string_view key, const Scalar& value) {
    lines_.push_back(fmt::format("{}: {}", key, value));
  }

  /// fmt writes the shortest digits that read back as the same double.
  void add(std::string_view key, double value) { add(key, number(value)); }

  /// A value that its type does not use is written only if it is not the default.
  template <class Scalar>
  void add_if(bool used, std::string_view key, const Scalar& value, const Scalar& fallback) {
    if (used || value != fallback) add(key, value);
  }

  /// Left out if it is the first, which is the default.
  template <class Names, class Enum>
  void add_choice(std::string_view key, const Names& names, Enum value) {
    if (value != Enum{}) add(key, names.at(static_cast<std::size_t>(value)));
  }

  void nest(std::string_view key, const Entries& map) {
    if (map.lines_.empty()) return;
    lines_.push_back(fmt::format("{}:", key));
    for (const std::string& line : map.lines_) lines_.push_back("  " + line);
  }

  /// Makes this a list, and appends a map to it.
  void add_item(const Entries& map) {
    std::string_view lead = "- ";
    for (const std::string& line : map.lines_) {
      lines_.push_back(fmt::format("{}{}", lead, line));
      lead = "  ";
    }
  }

  [[nodiscard]] std::string text() const {
    std::string result;
    for (const std::string& line : lines_) result.append(line).append("\n");
    return result;
  }

  /// YAML 1.1 readers take 1e-08 for a string; they need a point.
  static std::string number(double value) {
    std::string digits = fmt::format("{}", value);
    const std::size_t exponent = digits.find('e');
    if (exponent != std::string::npos && digits.find('.') == std::string::npos) {
      digits.insert(exponent, ".0");
    }
    return digits;
  }

 private:
  std::vector<std::string> lines_;
};

inline std::string in_quotes(const std::string& text) {
  std::string result = "\"";
  for (const char c : text) {
    const int code = static_cast<unsigned char>(c);
    if (code < ' ' || code == 0x7F) {
      result += fmt::format("\\x{:02x}", code);
      continue;
    }
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + '"';
}

inline std::string absolute_path(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path full = std::filesystem::absolute(path, error);
  return in_quotes((error ? path : full).string());
}

template <class Names, class Enum>
std::string_view name_in(const Names& names, Enum value) {
  return names[static_cast<std::size_t>(value)];
}

// Sections of Ranvier's dialect.
Entries write_neuron(const NeuronSpec& neuron);
Entries write_layers(const std::vector<LayerSpec>& layers);
Entries write_data(const DataSpec& data);

}  // namespace snn::yaml
