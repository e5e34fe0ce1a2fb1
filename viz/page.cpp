#include "viz/page.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace snn::viz {

namespace assets {
std::string_view base_css();
}  // namespace assets

std::string page_signature(std::string_view kind) {
  return fmt::format("<!DOCTYPE html>\n<!-- Ranvier {} -->\n", kind);
}

std::string script_json(const nlohmann::json& data) {
  std::string safe;
  // JSON has "<" only inside strings, where an escape means the same.
  for (const char c : data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return safe;
}

std::string escape_html(std::string_view text) {
  std::string safe;
  for (const char c : to_utf8(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      safe += c;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return safe;
}

std::string render_page(const Page& page, const nlohmann::json& data) {
  return fmt::format(R"({}<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{}</title>
<style>
{}{}</style>
</head>
<body>
{}<noscript>This page needs JavaScript.</noscript>
<script id="data" type="application/json">{}</script>
<script type="module">
{}</script>
</body>
</html>
)",
                     page_signature(page.kind), escape_html(page.title), assets::base_css(),
                     page.style, page.body, script_json(data), page.script);
}

}  // namespace snn::viz
