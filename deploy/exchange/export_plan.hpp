// What an export writes, once its defaults are filled in.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "deploy/exchange/document.hpp"
#include "snn/exchange.hpp"

namespace snn::exchange {

struct ExportPlan {
  Model model;  ///< Converted, with ExportOptions::quantize.
  Target target;
  Document document;
  std::vector<std::string> notes;
};

/// Every export goes through this. It throws InputError if the options do not suit the target, the
/// target cannot hold the model, or `path` may not be written.
ExportPlan plan_export(const Model& model, const std::filesystem::path& path,
                       const ExportOptions& options);

}  // namespace snn::exchange
