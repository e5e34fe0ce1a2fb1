// report.html in the results folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "snn/dataset.hpp"

namespace snn {

/// The labelled samples of one split, for the confusion matrix. Empty if no split has labels.
struct ReportSamples {
  std::string split{};
  std::size_t labelled = 0;  ///< In the whole split.
  std::vector<Sample> samples{};
};

/// Copies the test samples, else those for validation, else up to 1,000 of those for training.
ReportSamples report_samples(const Dataset& data);
/// Moves the same samples out of the data.
ReportSamples report_samples(Dataset&& data);

/// Removes a page that new results put out of date, but no other file of its name.
void discard_html_report(const std::filesystem::path& folder);

}  // namespace snn
