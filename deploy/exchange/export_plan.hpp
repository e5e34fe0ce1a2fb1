// Whether a model can be exported, and what its export writes once the defaults are filled in.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "deploy/c/source.hpp"
#include "deploy/exchange/document.hpp"
#include "deploy/exchange/findings.hpp"
#include "snn/exchange.hpp"

namespace snn::exchange {

struct ExportPlan {
  Model model;  ///< Converted, with ExportOptions::quantize.
  Target target;
  Document document;
  std::vector<std::string> notes;
  c::Folder source{};  ///< In place of the document, for Target::c.
};

/// Every export goes through this. It throws InputError if the options do not suit the target, the
/// target cannot hold the model, or `path` may not be written.
ExportPlan plan_export(const Model& model, const std::filesystem::path& path,
                       const ExportOptions& options);

struct Prospect {
  Findings findings;   ///< What the target cannot hold, even with the flag.
  std::string flag{};  ///< What snn-model export needs for it, if anything.
};
Prospect prospect(const Model& model, Target target);

/// The heading for Findings::refuse().
std::string cannot_hold(Target target);

}  // namespace snn::exchange
