#include "train/metrics.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "snn/error.hpp"

namespace snn::app {
namespace {

std::string header(const EpochResult& epoch) {
  std::string line = "epoch";
  for (const Metric& metric : scalar_metrics(epoch)) line += fmt::format(",{}", metric.name);
  for (const LayerValue& rate : epoch.firing_rates) line += ",firing_rate/" + rate.layer;
  for (const LayerValue& norm : epoch.gradient_norms) line += ",gradient_norm/" + norm.layer;
  return line + '\n';
}

std::string row(const EpochResult& epoch) {
  std::string line = std::to_string(epoch.epoch);
  for (const Metric& metric : scalar_metrics(epoch)) {
    line += metric.value ? fmt::format(",{}", *metric.value) : ",";
  }
  for (const LayerValue& rate : epoch.firing_rates) line += fmt::format(",{}", rate.value);
  for (const LayerValue& norm : epoch.gradient_norms) line += fmt::format(",{}", norm.value);
  return line + '\n';
}

}  // namespace

std::array<Metric, 8> scalar_metrics(const EpochResult& epoch) {
  return {{{"train_loss", epoch.train.loss},
           {"train_accuracy", epoch.train.accuracy},
           {"test_loss", epoch.test.loss},
           {"test_accuracy", epoch.test.accuracy},
           {"seconds", epoch.seconds},
           {"validation_loss", epoch.validation.loss},
           {"validation_accuracy", epoch.validation.accuracy},
           {"learning_rate", epoch.learning_rate}}};
}

MetricsFile::MetricsFile(std::filesystem::path path, std::span<const EpochResult> history)
    : path_(std::move(path)) {
  std::string text = header(history.front());
  for (const EpochResult& epoch : history) text += row(epoch);
  stream_.open(path_);
  write(text);
}

void MetricsFile::append(const EpochResult& epoch) { write(row(epoch)); }

void MetricsFile::write(std::string_view text) {
  if (!(stream_ << text << std::flush)) {
    throw Error(fmt::format("{}: cannot write: {}", path_.string(),
                            std::generic_category().message(errno)));
  }
}

}  // namespace snn::app
