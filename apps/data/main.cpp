// snn-data: see docs/commands.md.
#include "common/program.hpp"
#include "data/commands.hpp"

namespace snn::app {
namespace {

void run(int argc, const char* const* argv) {
  const std::optional<DataOptions> options = parse_data_options(argc, argv);
  if (!options) return;
  switch (options->command) {
    case DataOptions::Command::info:
      run_info(*options);
      break;
    case DataOptions::Command::convert:
      run_convert(*options);
      break;
    case DataOptions::Command::show:
      run_show(*options);
      break;
    case DataOptions::Command::download:
      run_download(*options);
      break;
  }
}

}  // namespace
}  // namespace snn::app

int main(int argc, char** argv) {
  return snn::app::run_program("snn-data", [&] { snn::app::run(argc, argv); });
}
