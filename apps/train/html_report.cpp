#include "apps/train/html_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <numeric>
#include <utility>

#include "apps/common/picture_file.hpp"
#include "apps/common/program.hpp"
#include "snn/error.hpp"
#include "snn/simulator.hpp"
#include "viz/report/report.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;

constexpr const char* file_name = "report.html";

ReportSamples labelled_of(std::string split, std::vector<Sample> samples, std::size_t most) {
  std::erase_if(samples, [](const Sample& sample) { return sample.label < 0; });
  ReportSamples taken{std::move(split), samples.size()};
  const std::size_t count = std::min(most, samples.size());
  // Spread evenly, since data sets are often sorted by class.
  for (std::size_t i = 0; i < count; ++i) {
    taken.samples.push_back(std::move(samples[i * samples.size() / count]));
  }
  return taken;
}

/// Small enough to stay in a CPU's cache, and to fit on a GPU beside the trainer.
SimulatorOptions playback_sizes(const Model& model, const Device& device) {
  const int batch = device.is_gpu() ? 64 : 16;
  const int numbers = device.is_gpu() ? 1 << 25 : 1 << 21;
  int largest = 1;
  int factor = 1;
  for (const LayerSummary& layer : summarize(model.network)) {
    largest = std::max(largest, layer.shape.size());
    factor = std::lcm(factor, layer.time_factor);
  }
  const int chunk = std::min(std::max(numbers / batch / largest, 16), model.network.input.steps);
  return {.batch = batch, .chunk = (chunk + factor - 1) / factor * factor};
}

viz::Confusion confusion_of(const Model& model, const ReportSamples& taken, const Device& device) {
  const SimulatorOptions sizes = playback_sizes(model, device);
  Simulator simulator(model, device, sizes);
  viz::Confusion confusion{taken.split, taken.labelled};
  for (std::span rest(taken.samples); !rest.empty();) {
    const auto batch = rest.first(std::min<std::size_t>(sizes.batch, rest.size()));
    simulator.reset();
    for (int left = model.network.input.steps; left > 0; left -= sizes.chunk) {
      simulator.advance(batch, std::min(left, sizes.chunk));
    }
    for (int i = 0; i < std::ssize(batch); ++i) {
      ++confusion.counts[{batch[i].label, simulator.prediction(i)}];
    }
    rest = rest.subspan(batch.size());
  }
  return confusion;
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

ReportSamples take_report_samples(Dataset data) {
  constexpr std::size_t all = -1;
  ReportSamples taken = labelled_of("test", std::move(data.test), all);
  if (taken.samples.empty()) taken = labelled_of("validation", std::move(data.validation), all);
  if (taken.samples.empty()) taken = labelled_of("training", std::move(data.train), 1000);
  return taken;
}

void write_html_report(const fs::path& folder, int planned_epochs,
                       std::span<const EpochResult> history, int best_epoch,
                       const ReportSamples& samples, const Device& device) {
  warn_on_failure([&] {
    const PictureFile file = PictureFile::page(folder / file_name, viz::report_kind);
    const Model best = load_model(folder / "best.h5");
    viz::TrainingRun run{fs::canonical(folder).filename().string(), device.name(), planned_epochs,
                         history, best_epoch};
    if (!samples.samples.empty() && best.decoding != Decoding::values) {
      run.confusion = confusion_of(best, samples, device);
    }
    file.write(viz::render_report(run, best));
  });
}

void restore_html_report(const fs::path& folder, const Config& config,
                         std::span<const EpochResult> history, const std::string& device) {
  warn_on_failure([&] {
    if (fs::exists(folder / file_name)) return;
    const auto best_epoch = static_cast<int>(load_checkpoint(folder / "best.h5").history.size());
    const Shape output = summarize(config.network).back().shape;
    write_html_report(folder, config.training.epochs, history, best_epoch,
                      take_report_samples(load_dataset(config.data, config.network.input, output)),
                      open_device(device));
  });
}

void discard_html_report(const fs::path& folder) {
  try {
    PictureFile::page(folder / file_name, viz::report_kind);
  } catch (const Error&) {
    return;  // It is not ours. write_html_report() will say so.
  }
  std::error_code ignored;
  fs::remove(folder / file_name, ignored);
}

}  // namespace snn::app
