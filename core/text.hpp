// Text as people save and type it.
#pragma once

#include <string>
#include <string_view>

namespace snn {

/// A file, a line or a name as UTF-8, without a byte-order mark. It may be in UTF-8, in UTF-16 or
/// in `code_page`; spreadsheets save CSV in Windows-1252. What cannot be converted becomes '?'.
std::string to_utf8(std::string_view bytes, const char* code_page = "WINDOWS-1252");

/// Prepares a file that comes in blocks for being split into lines, each of which then goes through
/// to_utf8(). It converts UTF-16, whose line ends are not single bytes, and passes the rest on.
class TextBlocks {
 public:
  /// `head` is the file's first four bytes.
  explicit TextBlocks(std::string_view head);
  /// A block may end within a character.
  void append(std::string_view block, std::string& text);

 private:
  const char* encoding_;
  std::string incomplete_;
};

/// Changes ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);

/// One spelling for all ways to write the accents of a name and, optionally, its letter case.
std::string normal_form(const std::string& name, bool any_case);

std::string_view trim(std::string_view text, std::string_view blanks = " \t\r\n");

}  // namespace snn
