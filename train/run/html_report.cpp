#include "train/run/html_report.hpp"

#include <algorithm>
#include <utility>

#include "snn/error.hpp"
#include "snn/playback.hpp"

namespace snn {
namespace {

/// Moves the samples or, if `Data` is const, copies them.
template <class Data>
ReportSamples take_samples(Data& data) {
  constexpr std::size_t max_training_samples = 1000;
  for (const int split : {2, 1, 0}) {
    auto& samples = *data.splits()[split];
    std::vector<std::size_t> labelled;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (samples[i].label >= 0) labelled.push_back(i);
    }
    if (labelled.empty()) continue;
    ReportSamples taken{std::string(Dataset::split_names[split]), labelled.size()};
    const std::size_t count =
        split == 0 ? std::min(max_training_samples, labelled.size()) : labelled.size();
    // Spread evenly, since data sets are often sorted by class.
    for (std::size_t i = 0; i < count; ++i)
      taken.samples.push_back(std::move(samples[labelled[i * labelled.size() / count]]));
    return taken;
  }
  return {.split = "training"};
}

}  // namespace

ReportSamples report_samples(const Dataset& data) { return take_samples(data); }

ReportSamples report_samples(Dataset&& data) { return take_samples(data); }

void discard_html_report(const std::filesystem::path& folder) {
  try {
    check_picture_path(folder / "report.html", PictureKind::report);
  } catch (const Error&) {
    return;  // The file is the user's. The run says so when it comes to write its report.
  }
  std::error_code ignored;
  std::filesystem::remove(folder / "report.html", ignored);
}

}  // namespace snn
