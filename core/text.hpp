// Text as people save and type it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace snn {

enum class TextEncoding : std::uint8_t { bytes, utf16_little, utf16_big };

/// From a file's first bytes: a byte-order mark, or the zero halves of two characters.
TextEncoding encoding_of(std::string_view head);

/// Bytes that are not UTF-8 are taken for Windows-1252, in which spreadsheets save CSV. What cannot
/// be converted becomes '?'.
std::string to_utf8(std::string_view bytes, TextEncoding encoding = TextEncoding::bytes);
/// The same for a name in a zip archive, where Windows uses the code page of DOS.
std::string zip_name_to_utf8(std::string_view name);

/// Changes ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);

/// One spelling for all ways to write the accents of a name and, optionally, its letter case.
std::string normal_form(const std::string& name, bool any_case);

std::string_view trim(std::string_view text, std::string_view blanks = " \t\r\n");

}  // namespace snn
