#include "core/text.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "snn/error.hpp"

namespace snn {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

bool is_utf8(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; }) ||
         utf8proc_decompose(bytes_of(text), std::ssize(text), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

std::string convert(std::string bytes, const std::string& from, std::size_t unit) {
  iconv_t converter = iconv_open("UTF-8", from.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw Error("this system cannot convert text from " + from + "; save the file as UTF-8");
  }
  std::string text(3 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  while (iconv(converter, &in, &left, &out, &room) == std::string::npos && left >= unit) {
    *out++ = '?';
    --room;
    in += unit;
    left -= unit;
  }
  iconv_close(converter);
  text.resize(text.size() - room);
  return text;
}

}  // namespace

TextEncoding encoding_of(std::string_view head) {
  const auto zeros = [&](std::size_t at) {
    return head.size() >= 4 && head[at] == '\0' && head[at + 2] == '\0';
  };
  if (head.starts_with("\xff\xfe") || zeros(1)) return TextEncoding::utf16_little;
  if (head.starts_with("\xfe\xff") || zeros(0)) return TextEncoding::utf16_big;
  return TextEncoding::bytes;
}

std::string to_utf8(std::string_view bytes, TextEncoding encoding) {
  if (encoding != TextEncoding::bytes) {
    return convert(std::string(bytes),
                   encoding == TextEncoding::utf16_big ? "UTF-16BE" : "UTF-16LE", 2);
  }
  return is_utf8(bytes) ? std::string(bytes) : convert(std::string(bytes), "WINDOWS-1252", 1);
}

std::string zip_name_to_utf8(std::string_view name) {
  return is_utf8(name) ? std::string(name) : convert(std::string(name), "CP850", 1);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string normal_form(const std::string& name, bool any_case) {
  const int options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | (any_case ? UTF8PROC_CASEFOLD : 0);
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(bytes_of(name), std::ssize(name), &mapped,
                                             static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? name : std::string(mapped, mapped + size);
}

std::string_view trim(std::string_view text, std::string_view blanks) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace snn
