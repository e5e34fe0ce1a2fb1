// Self-contained HTML pages. snn_embed() in viz/CMakeLists.txt compiles their parts into a library,
// and viz/pictures.cpp writes them to disk.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace snn::viz {

inline constexpr std::string_view report_kind = "report";

struct Page {
  std::string_view kind;    ///< One word, such as "playback".
  std::string title;        ///< Any text.
  std::string_view style;   ///< CSS, which follows viz/base.css.
  std::string_view body;    ///< HTML. Users' text belongs in the data instead.
  std::string_view script;  ///< A JavaScript module.
};

/// The script finds the data with JSON.parse(document.getElementById("data").textContent). The
/// page's security policy forbids every request, so images must be data: or blob: addresses.
std::string render_page(const Page& page, const nlohmann::json& data);

/// What every page of a kind starts with.
std::string page_signature(std::string_view kind);

/// JSON that cannot end or comment out the <script> around it. Bytes that are not UTF-8 become
/// U+FFFD; NaN and infinity become null.
std::string script_json(const nlohmann::json& data);

/// Any bytes as the text of an element or a quoted attribute.
std::string escape_html(std::string_view text);

}  // namespace snn::viz
