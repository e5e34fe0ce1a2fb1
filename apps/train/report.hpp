// What snn-train prints on standard output, as readable text or as JSON.
#pragma once

#include <string>
#include <vector>

#include "snn/series.hpp"

namespace snn::app {

/// `run` names it among several, and may be empty.
void print_epoch(const EpochResult& epoch, int epochs, bool json, const std::string& run);
void print_benchmark(const BenchmarkResult& result, const std::string& device);
/// The network, and the device memory that training it needs.
void print_plan(const Config& config, const Device& device, const Ranks& ranks, bool json);
/// The mean and the spread of each setting.
void print_summary(const std::vector<GridSetting>& series, bool json);

/// The loss and accuracy of each split that has them, on one line.
std::string format_scores(const EpochResult& epoch);

}  // namespace snn::app
