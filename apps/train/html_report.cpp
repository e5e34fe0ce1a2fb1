#include "train/html_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "common/program.hpp"
#include "snn/error.hpp"
#include "snn/playback.hpp"
#include "snn/simulator.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;

constexpr const char* file_name = "report.html";

ReportSamples labelled_of(std::string split, std::vector<Sample>& samples, std::size_t most,
                          Taking taking) {
  std::vector<Sample*> labelled;
  for (Sample& sample : samples) {
    if (sample.label >= 0) labelled.push_back(&sample);
  }
  ReportSamples taken{std::move(split), labelled.size()};
  const std::size_t count = std::min(most, labelled.size());
  // Spread evenly, since data sets are often sorted by class.
  for (std::size_t i = 0; i < count; ++i) {
    Sample& sample = *labelled[i * labelled.size() / count];
    taken.samples.push_back(taking == Taking::move ? std::move(sample) : Sample(sample));
  }
  return taken;
}

/// The results are safe by now, so nothing that goes wrong here may fail the run.
template <class Action>
void warn_on_failure(const Action& action) {
  try {
    action();
  } catch (const std::exception& error) {
    print_note(fmt::format("Warning: {} was not written: {}", file_name, error.what()));
  }
}

}  // namespace

ReportSamples take_report_samples(Dataset& data, Taking taking) {
  constexpr std::size_t all = -1;
  ReportSamples taken = labelled_of("test", data.test, all, taking);
  if (taken.samples.empty()) taken = labelled_of("validation", data.validation, all, taking);
  if (taken.samples.empty()) taken = labelled_of("training", data.train, 1000, taking);
  return taken;
}

void write_html_report(const fs::path& folder, int planned_epochs,
                       std::span<const EpochResult> history, int best_epoch,
                       const ReportSamples& samples, const Device& device) {
  warn_on_failure([&] {
    check_picture_path(folder / file_name, PictureKind::report);
    const TrainingRun run{.name = fs::canonical(folder).filename().string(),
                          .planned_epochs = planned_epochs,
                          .history = history,
                          .best_epoch = best_epoch,
                          .samples = samples.samples,
                          .split = samples.split,
                          .split_size = samples.labelled};
    save_picture(folder / file_name, PictureKind::report,
                 training_report_html(run, load_model(folder / "best.h5"), device));
  });
}

void restore_html_report(const fs::path& folder, const Config& config,
                         std::span<const EpochResult> history, int best_epoch,
                         const std::string& device) {
  warn_on_failure([&] {
    if (fs::exists(folder / file_name)) return;
    const Shape output = summarize(config.network).back().shape;
    const Model best = load_model(folder / "best.h5");
    Dataset data = load_dataset(config.data, config.network.input, output, {.model = &best});
    write_html_report(folder, config.training.epochs, history, best_epoch,
                      take_report_samples(data, Taking::move), open_device(device));
  });
}

void discard_html_report(const fs::path& folder) {
  try {
    check_picture_path(folder / file_name, PictureKind::report);
  } catch (const Error&) {
    return;  // It is not ours. write_html_report() will say so.
  }
  std::error_code ignored;
  fs::remove(folder / file_name, ignored);
}

}  // namespace snn::app
