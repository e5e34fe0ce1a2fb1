#include "train/run_files.hpp"

#include <fmt/format.h>

#include <fstream>
#include <system_error>

#include "common/format.hpp"
#include "common/program.hpp"
#include "snn/error.hpp"
#include "snn/files.hpp"
#include "train/metrics.hpp"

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

/// A run's config.yaml has this line, which is relative so that a copy of the folder does not write
/// into the original.
constexpr std::string_view out_line = "out: .";

bool has_out_line(const fs::path& folder) {
  std::ifstream file(folder / "config.yaml");
  for (std::string line; std::getline(file, line);) {
    if (line == out_line) return true;
  }
  return false;
}

/// A run writes its config after last.h5, so one that is alone in its folder is the user's.
bool is_users_config(const fs::path& folder) {
  return fs::exists(folder / "config.yaml") &&
         (!has_out_line(folder) || file_of_a_run(folder) == "config.yaml");
}

void require_own_results(const fs::path& folder) {
  for (const char* name : {"last.h5", "best.h5"}) check_checkpoint_path(folder / name);
  const fs::path metrics = folder / "metrics.csv";
  if (fs::exists(metrics) && !is_metrics_file(metrics)) refuse_to_replace(metrics);
}

}  // namespace

void refuse_to_replace(const fs::path& path) {
  throw InputError(
      fmt::format("{}: exists and was not written by snn-train, so it is not replaced\n"
                  "  Choose another --out, or move this file away.",
                  path.string()));
}

void require_own_files(const fs::path& folder) {
  require_own_results(folder);
  if (is_users_config(folder)) refuse_to_replace(folder / "config.yaml");
}

void remove_partial_files_of_run(const fs::path& folder) {
  for (const char* name : {"last.h5", "best.h5", "metrics.csv", "config.yaml", "report.html"})
    remove_partial_files(folder / name);
}

std::string file_of_a_run(const fs::path& folder) {
  for (const char* name : {"last.h5", "best.h5", "metrics.csv", "config.yaml"}) {
    if (std::error_code ignored; fs::exists(folder / name, ignored)) return name;
  }
  return {};
}

bool holds_a_run(const fs::path& folder) {
  const std::string name = file_of_a_run(folder);
  return name == "config.yaml" ? has_out_line(folder) : !name.empty();
}

void require_no_run(const fs::path& folder) {
  const std::string name = file_of_a_run(folder);
  if (name.empty()) return;
  require_own_files(folder);
  throw InputError(
      fmt::format("{} already holds a run ({})\n"
                  "  Continue it with --resume, choose another --out, or replace it with "
                  "--overwrite.",
                  folder.string(), name));
}

void write_config(const fs::path& folder, Config config) {
  if (is_users_config(folder)) return;
  config.out.clear();
  write_whole_file(folder / "config.yaml", fmt::format("{}{}\n", to_yaml(config), out_line));
}

void follow_checkpoint(const fs::path& folder, const Checkpoint& last) {
  require_own_results(folder);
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
