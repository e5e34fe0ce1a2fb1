#include "core/text.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "snn/error.hpp"

namespace snn {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// The name that iconv has for the encoding, or null for UTF-8. Statistical detectors, such as
/// ICU's and uchardet, misjudge short tables with few accents, so only what is certain counts.
const char* encoding_of(std::string_view bytes, const char* code_page) {
  const auto zeros = [&](std::size_t at) {
    return bytes.size() >= 4 && bytes[at] == '\0' && bytes[at + 2] == '\0';
  };
  if (bytes.starts_with("\xff\xfe") || zeros(1)) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff") || zeros(0)) return "UTF-16BE";
  const bool is_utf8 =
      utf8proc_decompose(bytes_of(bytes), std::ssize(bytes), nullptr, 0, UTF8PROC_STABLE) >= 0;
  return is_utf8 ? nullptr : code_page;
}

/// Leaves in `bytes` only a last character that is incomplete.
std::string convert(std::string& bytes, const std::string& from) {
  iconv_t converter = iconv_open("UTF-8", from.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw Error("this system cannot convert text from " + from + "; save the file as UTF-8");
  }
  const std::size_t unit = from.starts_with("UTF-16") ? 2 : 1;
  std::string text(3 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  while (iconv(converter, &in, &left, &out, &room) == std::string::npos && errno == EILSEQ) {
    *out++ = '?';
    --room;
    in += unit;
    left -= unit;
  }
  iconv_close(converter);
  bytes.erase(0, bytes.size() - left);
  return text.substr(0, text.size() - room);
}

}  // namespace

std::string to_utf8(std::string_view bytes, const char* code_page) {
  std::string text(bytes);
  if (const char* encoding = encoding_of(bytes, code_page)) text = convert(text, encoding);
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

TextBlocks::TextBlocks(std::string_view head) : encoding_(encoding_of(head, nullptr)) {}

void TextBlocks::append(std::string_view block, std::string& text) {
  text += encoding_ == nullptr ? block : convert(incomplete_ += block, encoding_);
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
