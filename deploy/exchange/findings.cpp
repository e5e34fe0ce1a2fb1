#include "deploy/exchange/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "snn/error.hpp"

namespace snn::exchange {
namespace {

void add_once(std::vector<std::string>& lines, const std::string& line) {
  if (std::ranges::find(lines, line) == lines.end()) lines.push_back(line);
}

}  // namespace

std::string describe(const ResolvedLayer& layer) {
  return fmt::format("layer \"{}\"", layer.name());
}

void Findings::problem(const std::string& where, const std::string& what) {
  add_once(problems_, fmt::format("{}: {}", where, what));
}

void Findings::problem(const ResolvedLayer& layer, const std::string& what) {
  problem(describe(layer), what);
}

void Findings::require_known(const std::vector<ResolvedLayer>& layers) {
  for (const ResolvedLayer& layer : layers) {
    if (!layer.unknown.empty()) problem(layer, layer.unknown);
  }
}

void Findings::note(const std::string& text) { add_once(notes_, text); }

void Findings::advise(const std::string& text) { add_once(advice_, text); }

void Findings::refuse(const std::string& heading) const {
  if (clean()) return;
  std::string message = heading + ":";
  for (const std::string& line : problems_) message += "\n  " + line;
  for (const std::string& line : advice_) message += "\n  " + line;
  throw InputError(message);
}

}  // namespace snn::exchange
