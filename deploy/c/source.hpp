// The C export: a folder of source that plays one network. docs/deploy.md describes it.
//
// runtime/ holds the code that runs on the device, and folder/ the other fixed files. Both are
// compiled into the library as text, with the neuron headers. Only constants and wiring are
// generated.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "deploy/exchange/findings.hpp"
#include "snn/exchange.hpp"
#include "snn/fit.hpp"

namespace snn::c {

struct Folder {
  std::map<std::string, std::string> files{};  ///< The text of each, by its path in the folder.
  /// The layers that SNN_TRACE numbers from 0. The output follows them, and then the input.
  std::vector<std::string> traced{};
  /// Whether it adds up numbers other than spikes, in which case the order of a sum can matter.
  bool rounds = false;
};

/// Notes all that the export cannot hold, and what its user must know. It reads no weights.
void check(const Model& model, exchange::Findings& findings);
/// For a model that has passed check().
Folder write(const Model& model);

/// Throws InputError if the folder above `path` is missing, or if `overwrite` does not allow
/// writing into it.
void check_destination(const std::filesystem::path& path, Overwrite overwrite);
/// Other files in an existing folder stay.
void save(const Folder& folder, const std::filesystem::path& path);

}  // namespace snn::c
