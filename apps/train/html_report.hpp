// report.html in the results folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "snn/checkpoint.hpp"
#include "snn/dataset.hpp"
#include "snn/device.hpp"

namespace snn::app {

/// The labelled samples of one split, for the confusion matrix. Empty if no split has labels.
struct ReportSamples {
  std::string split{};
  std::size_t labelled = 0;  ///< In the whole split.
  std::vector<Sample> samples{};
};

enum class Taking : std::uint8_t { move, copy };

/// Takes the test samples, else those for validation, else up to 1,000 of those for training.
ReportSamples take_report_samples(Dataset& data, Taking taking);

/// Writes the page from the history and the folder's best.h5. A failure is only a warning.
void write_html_report(const std::filesystem::path& folder, int planned_epochs,
                       std::span<const EpochResult> history, int best_epoch,
                       const ReportSamples& samples, const Device& device);

/// For a finished run that was killed before it wrote the page. Loads the data only in that case.
void restore_html_report(const std::filesystem::path& folder, const Config& config,
                         std::span<const EpochResult> history, int best_epoch,
                         const std::string& device);

/// Removes a page that new results put out of date, but no other file of its name.
void discard_html_report(const std::filesystem::path& folder);

}  // namespace snn::app
