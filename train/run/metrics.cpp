#include "train/run/metrics.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>

#include "snn/error.hpp"
#include "snn/files.hpp"
#include "snn/run.hpp"

namespace snn {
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

bool is_metrics_file(const std::filesystem::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line.starts_with("epoch,train_loss,") &&
         line.find(",seconds,validation_loss,") != std::string::npos;
}

void write_metrics(const std::filesystem::path& path, std::span<const EpochResult> history) {
  std::string text = header(history.front());
  for (const EpochResult& epoch : history) text += row(epoch);
  write_whole_file(path, text);
}

void append_metrics(const std::filesystem::path& path, const EpochResult& epoch) {
  if (!(std::ofstream(path, std::ios::app) << row(epoch) << std::flush)) {
    throw Error(
        fmt::format("{}: cannot write: {}", path.string(), std::generic_category().message(errno)));
  }
}

}  // namespace snn
