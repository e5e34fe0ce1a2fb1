#include "deploy/c/headers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "snn/error.hpp"

namespace snn::c {

namespace assets {
/// Each file's path and text, with a zero byte after both.
std::string_view files();
}  // namespace assets

namespace {

/// Removes the text up to and including the next `end`, and returns it without that.
std::string_view take_until(std::string_view& text, char end) {
  const std::string_view part = text.substr(0, text.find(end));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

const std::map<std::string_view, std::string_view>& carried_files() {
  static const auto table = [] {
    std::map<std::string_view, std::string_view> all;
    for (std::string_view rest = assets::files(); !rest.empty();) {
      const std::string_view path = take_until(rest, '\0');
      all[path] = take_until(rest, '\0');
    }
    return all;
  }();
  return table;
}

/// A device has the C library's names, and not those of the C++ library.
std::string without_std(std::string text) {
  constexpr std::string_view prefix = "std::";
  for (std::size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;)
    text.erase(at, prefix.size());
  return text;
}

void append_header(std::string_view path, std::set<std::string_view>& done, std::string& all) {
  if (!carried_files().contains(path) || !done.insert(path).second) return;
  constexpr std::string_view local_include = "#include \"";
  std::string own;
  for (std::string_view rest = carried_file(path); !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (line.starts_with(local_include)) {
      line.remove_prefix(local_include.size());
      append_header(take_until(line, '"'), done, all);
    } else if (!line.starts_with("#include") && line != "#pragma once" &&
               !(line.empty() && own.ends_with("\n\n"))) {
      own.append(line) += '\n';
    }
  }
  all += fmt::format("\n// ---- {} ----\n{}", path,
                     without_std(path.starts_with("deploy/") ? own : device_part(own)));
}

}  // namespace

std::string_view carried_file(std::string_view path) { return carried_files().at(path); }

std::string header_of(std::string_view model_struct) {
  const std::string definition = fmt::format("\nstruct {} ", model_struct);
  for (const auto& [path, text] : carried_files()) {
    if (path.starts_with("neurons/") && text.find(definition) != std::string_view::npos)
      return std::string(path);
  }
  throw Error(fmt::format("no neuron header defines {}.", model_struct));
}

std::string amalgamate(const std::set<std::string>& paths) {
  std::string all =
      R"(// The parts of Ranvier that this network runs on. Only model.cpp includes this file.
#pragma once

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

namespace {
)";
  std::set<std::string_view> done;
  for (const std::string& path : paths) append_header(path, done, all);
  return all + "\n}  // namespace\n";
}

}  // namespace snn::c
