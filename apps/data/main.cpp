// snn-data: see docs/commands.md.
#include "apps/common/program.hpp"
#include "apps/data/commands.hpp"
#include "datasets/public_sets.hpp"

namespace snn::app {
namespace {

void run(int argc, const char* const* argv) {
  std::string names;
  for (const PublicSet& set : public_sets())
    names.append(names.empty() ? "" : ", ").append(set.name);
  const std::optional<DataOptions> options = parse_data_options(argc, argv, names);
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
