// What the programs do alike: exit status, output, and opening a device, a model and its inputs.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "common/options.hpp"
#include "snn/inputs.hpp"
#include "snn/ranks.hpp"

namespace snn::app {

/// Runs `body`, prints what it throws, and returns the exit status.
int run_program(std::string_view name, const std::function<void()>& body) noexcept;

/// A line of results, on standard output at once. Throws if it cannot be written.
void print_result(std::string_view line);
/// A line of progress or a warning, on standard error.
void print_note(std::string_view line);
void print_notes(std::span<const std::string> lines);
/// The same, with "Warning: " before each.
void print_warnings(std::span<const std::string> warnings);

/// From now on, any rank but the first prints only an error that the first has not ended the job
/// for.
void speak_as(const Ranks& ranks);
bool is_first_rank();

/// Says why, if "auto" falls back to the CPU.
Device open_device(std::string_view request, const Ranks& ranks = {});

/// `suffix` has its dot, and matches in any letter case.
bool has_suffix(const std::filesystem::path& path, const char* suffix);

/// The model, with the flags for events applied to its input. Prints what the import assumed.
Model open_model(const PlayOptions& options);

/// `model` is from open_model(). With `whole`, each input is played to its end.
Inputs open_inputs(const PlayOptions& options, const Model& model, bool whole = false);

}  // namespace snn::app
