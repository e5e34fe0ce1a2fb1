#include "train/run_files.hpp"

#include <fmt/format.h>

#include <system_error>

#include "common/format.hpp"
#include "common/program.hpp"
#include "snn/error.hpp"
#include "train/metrics.hpp"
#include "train/whole_file.hpp"

namespace snn::app {

namespace fs = std::filesystem;

namespace {

bool is_readable(const fs::path& checkpoint) {
  try {
    load_checkpoint(checkpoint);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::string file_of_a_run(const fs::path& folder) {
  for (const char* name : {"last.h5", "best.h5", "metrics.csv", "config.yaml"}) {
    if (std::error_code ignored; fs::exists(folder / name, ignored)) return name;
  }
  return {};
}

void require_no_run(const fs::path& folder) {
  const std::string name = file_of_a_run(folder);
  if (name.empty()) return;
  throw InputError(
      fmt::format("{} already holds a run ({})\n"
                  "  Continue it with --resume, choose another --out, or replace it with "
                  "--overwrite.",
                  folder.string(), name));
}

void write_config(const fs::path& folder, Config config) {
  config.out.clear();
  // Relative to the file, so that a copy of the folder does not write into the original.
  write_whole_file(folder / "config.yaml", to_yaml(config) + "out: .\n");
}

void follow_checkpoint(const fs::path& folder, const Checkpoint& last) {
  if (!fs::exists(folder / "config.yaml")) write_config(folder, last.config);
  if (last.history.empty()) return;
  // After a first epoch, a best.h5 may be that of the run that was replaced.
  const bool stale =
      (last.history.size() == 1 && !last.partial) || !is_readable(folder / "best.h5");
  if (stale && !last.partial && last.best_epoch() == std::ssize(last.history)) {
    save_checkpoint(folder / "best.h5", last);
  } else if (stale) {
    print_note(
        fmt::format("Warning: {} is missing or damaged, so the weights of epoch {}, the best so "
                    "far, are lost. Use last.h5 until a better epoch comes.",
                    (folder / "best.h5").string(), last.best_epoch()));
  }
  write_metrics(folder / "metrics.csv", last.history);
}

std::string position_of(const Checkpoint& checkpoint) {
  const std::size_t epochs = checkpoint.history.size();
  if (!checkpoint.partial) return fmt::format("epoch {}", epochs);
  return fmt::format("step {}, in epoch {}", format_count(checkpoint.step), epochs + 1);
}

}  // namespace snn::app
