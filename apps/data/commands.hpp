// The commands of snn-data.
#pragma once

#include "common/options.hpp"

namespace snn::app {

void run_info(const DataOptions& options);
void run_convert(const DataOptions& options);
void run_show(const DataOptions& options);
void run_download(const DataOptions& options);

}  // namespace snn::app
