// Splits one of our own headers into declarations, and keeps those that a device can compile.
#include <algorithm>
#include <cctype>
#include <vector>

#include "deploy/c/headers.hpp"

namespace snn::c {
namespace {

constexpr std::string_view blanks = " \n";

bool is_in_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == ':';
}

/// The end of the comment or the quoted text that starts at `at`; `at` if none does.
std::size_t end_of_prose(std::string_view text, std::size_t at) {
  if (text.substr(at, 2) == "//") return text.find('\n', at);
  if (text.substr(at, 2) == "/*") return text.find("*/", at) + 2;
  const char quote = text[at];
  if (quote != '"' && (quote != '\'' || is_in_name(text[at - 1]))) return at;
  for (++at; text[at] != quote; ++at) at += text[at] == '\\' ? 1 : 0;
  return at + 1;
}

/// The same text with spaces for its comments and quoted texts.
std::string code_of(std::string_view text) {
  std::string code(text);
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = end_of_prose(text, at);
    code.replace(at, end - at, end - at, ' ');
    at = std::max(end, at + 1);
  }
  return code;
}

/// With their namespaces.
std::vector<std::string_view> names_in(std::string_view code) {
  std::vector<std::string_view> names;
  for (const auto* at = code.begin(); at != code.end();) {
    const auto* first = std::find_if(at, code.end(), is_in_name);
    at = std::find_if_not(first, code.end(), is_in_name);
    if (first != at) names.emplace_back(first, at);
  }
  return names;
}

bool is_of_host(std::string_view name) {
  constexpr std::string_view catalog = "Neuron";  // As in NeuronKeys and NeuronSpec.
  return (name.starts_with("std::") && !name.ends_with("_t")) || name.starts_with("ops::") ||
         name == "Dynamics" || name == "HasVoltageAdjoint" ||
         (name.starts_with(catalog) && name != catalog);
}

/// The position after the bracket that closes the one at `open`.
std::size_t after_closing(std::string_view code, std::size_t open, char closing) {
  std::size_t at = open + 1;
  for (int depth = 1; depth > 0; ++at)
    depth += code[at] == code[open] ? 1 : code[at] == closing ? -1 : 0;
  return at;
}

/// `head` is all before a brace.
bool opens_scope(std::string_view head) {
  if (head.starts_with("template")) head.remove_prefix(after_closing(head, head.find('<'), '>'));
  const std::vector<std::string_view> names = names_in(head);
  return !names.empty() && (names[0] == "struct" || names[0] == "class" || names[0] == "namespace");
}

struct Declaration {
  std::size_t end;
  bool kept = true;
  std::size_t body = 0;  ///< Of a struct or a namespace: where its members start and end.
  std::size_t body_end = 0;
};

Declaration declaration_at(std::string_view code, std::size_t first) {
  const std::string_view rest = code.substr(first);
  if (rest.starts_with('#') || rest.starts_with("private:") || rest.starts_with("public:") ||
      rest.starts_with("protected:"))
    return {code.find('\n', first)};
  const auto mentions = [&](std::size_t end, const auto& holds) {
    return std::ranges::any_of(names_in(code.substr(first, end - first)), holds);
  };
  for (std::size_t at = first;;) {
    at = code.find_first_of(";{(", at);
    if (code[at] == ';') return {at + 1, !mentions(at, is_of_host)};
    const std::size_t open = at;
    at = after_closing(code, open, code[open] == '(' ? ')' : '}');
    if (code[open] == '(') continue;
    if (opens_scope(code.substr(first, open - first)))
      return {code[at] == ';' ? at + 1 : at, !mentions(open, is_of_host), open + 1, at - 1};
    if (code[at] == ';' || code[at] == ',') continue;  // The braces held data.
    const bool portable = mentions(
        open, [](std::string_view name) { return name == "SNN_INLINE" || name == "constexpr"; });
    return {at, portable && !mentions(at, is_of_host)};
  }
}

/// A declaration takes the comments above it and on its last line with it.
std::string keep_portable(std::string_view text, std::string_view code) {
  std::string kept;
  std::size_t at = 0;
  for (std::size_t first = 0; (first = code.find_first_not_of(blanks, at)) != std::string::npos;) {
    const Declaration found = declaration_at(code, first);
    const std::size_t stop = std::min(code.find_first_not_of(' ', found.end), code.size());
    if (found.kept && found.body > 0) {
      const std::size_t length = found.body_end - found.body;
      kept += text.substr(at, found.body - at);
      kept += keep_portable(text.substr(found.body, length), code.substr(found.body, length));
      kept += text.substr(found.body_end, stop - found.body_end);
    } else if (found.kept) {
      kept += text.substr(at, stop - at);
    }
    at = stop;
  }
  return kept.append(text.substr(at));
}

}  // namespace

std::string device_part(std::string_view header) { return keep_portable(header, code_of(header)); }

}  // namespace snn::c
