// snn-train: see docs/commands.md and docs/long-runs.md.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <ctime>
#include <set>

#include "common/options.hpp"
#include "common/program.hpp"
#include "common/summaries.hpp"
#include "snn/error.hpp"
#include "snn/review.hpp"
#include "snn/series.hpp"
#include "train/report.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;

std::atomic<std::int64_t> first_signal_ms = 0;  // 0 until there is one.

extern "C" void on_interrupt(int signal) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now_ms = time.tv_sec * 1000 + time.tv_nsec / 1000000 + 1;
  if (std::int64_t first = 0; !first_signal_ms.compare_exchange_strong(first, now_ms)) {
    // `timeout` sends one signal twice, to the process and to its group.
    if (signal != SIGINT || now_ms - first < 100) return;
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
    return;
  }
  if (!is_first_rank()) return;
  constexpr char note[] = "\nSaving after this step. Ctrl-C now stops at once.\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, note, sizeof note - 1);
}

bool interrupted() { return first_signal_ms != 0; }

/// From now on SIGINT, SIGTERM, SIGHUP and SIGUSR1 only set interrupted(). A later SIGINT ends the
/// process. The others never do, since a launcher may pass on what a rank has had already.
void defer_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  if (interrupted()) return;
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaction(signal, &action, nullptr);
  struct sigaction before{};
  sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // As nohup asks.
  std::signal(SIGPIPE, SIG_IGN);  // The write fails instead, after which the run is saved.
}

void note(const std::string& line) {
  ProgressBar::clear();
  print_note(line);
}

void warn(const std::string& line) { note("Warning: " + line); }

/// The tasks of one job may each be given a run of their own. Those with one name share a run.
std::string name_of_run(const TrainOptions& o) {
  const fs::path here = fs::current_path();
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", (here / o.config).string(),
                     (here / o.out).string(), o.seed ? std::to_string(*o.seed) : "", o.seeds,
                     fmt::join(o.overrides.set, "\n"), fmt::join(o.grid, "\n"), o.leave_one_out);
}

/// Runs the library as the flags ask, and prints what it reports.
class Command {
 public:
  Command(const TrainOptions& flags, const Ranks& ranks)
      : flags_(flags),
        options_{.resume = flags.resume,
                 .overwrite = flags.overwrite && !flags.benchmark,
                 .start_from = flags.start_from,
                 .import = flags.import,
                 .ranks = ranks,
                 .should_stop = interrupted,
                 .on_note = note,
                 .on_warning = warn} {
    options_.save_every_s = flags.save_every_s.value_or(options_.save_every_s);
  }

  void run_single() {
    const Config config = read_config({});
    input_ = config.network.input;
    const Device device = choose_device();
    if (flags_.dry_run) {
      dry_run(config, device);
    } else if (flags_.benchmark) {
      benchmark(config, device);
    } else {
      options_.out = results_folder(config);
      Run run(config, device, options_);
      train(run, device, "");
    }
  }

  void run_several() {
    if (flags_.seed && flags_.seeds.find_first_of(",-") != std::string::npos) {
      throw InputError(
          "--seeds lists its seeds, so --seed has no effect. Give a count, or leave --seed out.");
    }
    std::vector<GridSetting> series =
        plan_series(flags_.grid, flags_.seeds, [&](const auto& set) { return read_config(set); });
    if (!flags_.leave_one_out.empty()) series = leave_one_group_out(series, flags_.leave_one_out);
    const Device device = choose_device();
    if (flags_.dry_run) {
      for (const GridSetting& setting : series) {
        for (const SeedRun& run : setting.runs) note(run.folder.string());
        dry_run(setting.config, device);
      }
      return;
    }
    options_.out = results_folder(series[0].config);
    run_series(series, device, options_, [&](Run& run, const SeedRun& planned) {
      input_ = run.config().network.input;
      train(run, device, planned.folder);
    });
    print_summary(series, flags_.json);
    note(fmt::format("summary.csv and runs.csv are in {}", options_.out.string()));
    std::int64_t diverged = 0;
    for (const GridSetting& setting : series) diverged += setting.diverged();
    if (diverged > 0) {
      throw Error(fmt::format("{} of {} diverged", format_count(diverged, "run"),
                              series.size() * series[0].runs.size()));
    }
  }

 private:
  Config read_config(const std::vector<std::string>& set) {
    ConfigOverrides overrides = flags_.overrides;
    overrides.set.insert(overrides.set.end(), set.begin(), set.end());
    Config config = load_run_config(flags_.config, overrides, options_);
    config.training.epochs = flags_.epochs.value_or(config.training.epochs);
    config.training.seed = flags_.seed.value_or(config.training.seed);
    for (const std::string& warning : review_config(config)) {
      if (warned_.insert(warning).second) warn(warning);
    }
    return config;
  }

  [[nodiscard]] fs::path results_folder(const Config& config) const {
    if (!flags_.out.empty()) return flags_.out;
    return config.out.empty() ? "runs" / flags_.config.stem() : config.out;
  }

  /// The line about the data then names this device.
  Device choose_device() {
    Device device = open_device(flags_.device, options_.ranks);
    options_.on_data = [this, name = device.name()](const Dataset& data) {
      if (data.events.read > 0) note(describe(data.events));
      if (input_.takes_sequences()) note(describe_sequences(data, input_));
      note(fmt::format("{}{} on {}", describe_splits(data),
                       data.from_cache ? ", from the cache," : "", name));
    };
    return device;
  }

  /// Recomputation keeps a state for every chunk, which can cost more memory than it saves.
  void review_recomputation(const Config& config, const Device& device) const {
    Config plain = config;
    plain.training.recompute_steps = 0;
    const Ranks& ranks = options_.ranks;
    if (config.training.recompute_steps > 0 &&
        training_bytes(config, device, ranks) > training_bytes(plain, device, ranks)) {
      warn(
          fmt::format("recompute_steps of {} needs more memory than none.\n  Compare other values "
                      "with --dry-run, or remove it.",
                      config.training.recompute_steps));
    }
  }

  void dry_run(const Config& config, const Device& device) const {
    review_recomputation(config, device);
    print_plan(config, device, options_.ranks, flags_.json);
    try {
      check_memory(config, device, options_.ranks);
    } catch (const DeviceError& error) {
      warn(error.what());
    }
  }

  void benchmark(const Config& config, const Device& device) const {
    review_recomputation(config, device);
    Run run(config, device, options_);
    Trainer& trainer = run.start();
    print_benchmark(trainer.benchmark(), device.name());
    for (const std::string& warning : trainer.warnings()) warn(warning);
  }

  /// Shows a bar, and prints a line for each epoch.
  void fit(Run& run, const std::string& name) const {
    using Clock = std::chrono::steady_clock;
    const int epochs = run.config().training.epochs;
    const auto epochs_done = [&] { return static_cast<int>(run.history().size()); };
    ProgressBar bar(epochs_done(), epochs, is_first_rank());
    Clock::time_point next_line;
    const auto on_progress = [&](std::size_t done, std::size_t total) {
      bar.update(epochs_done() + 1, done, total);
    };
    const auto on_epoch = [&](const EpochResult& result) {
      // A run of very many epochs gets a readable line each second, rather than one for each.
      if (flags_.json || epochs <= 200 || run.finished() || interrupted() ||
          Clock::now() >= next_line) {
        ProgressBar::clear();
        print_epoch(result, epochs, flags_.json, name);
        next_line = Clock::now() + std::chrono::seconds(1);
      }
      return true;
    };
    run.fit({on_progress, on_epoch});
  }

  /// `name` is the run's folder within a series, and otherwise empty.
  void train(Run& run, const Device& device, const fs::path& name) const {
    const std::string folder = name.empty() ? options_.out : options_.out / name;
    if (run.finished()) {
      run.fit();  // Writes the report, if a kill came before that.
      note(fmt::format("Nothing to resume: {} has done {}. Raise --epochs to train further.",
                       folder, format_count(std::ssize(run.history()), "epoch")));
      return;
    }
    review_recomputation(run.config(), device);
    run.start();
    defer_interrupts();
    fit(run, name);

    const std::vector<EpochResult>& history = run.history();
    const int best = run.best_epoch();
    if (std::ssize(history) < run.config().training.epochs) {
      note(
          fmt::format("Stopped early: no better validation result for {}. To go on, --resume with "
                      "a larger training.patience.",
                      format_count(std::ssize(history) - best, "epoch")));
    }
    note(fmt::format("Best epoch {}: {}", best, format_scores(history[best - 1])));
    note(fmt::format("Results are in {}", folder));
  }

  const TrainOptions& flags_;
  RunOptions options_;
  InputSpec input_;               ///< Of the run that is to load its data next.
  std::set<std::string> warned_;  ///< The settings of a grid share most of their warnings.
};

void run_command(const TrainOptions& flags) {
  const Ranks ranks(name_of_run(flags));
  speak_as(ranks);
  if (!ranks.fallback_reason().empty())
    warn("each task of this job trains on its own: " + ranks.fallback_reason());
  Command command(flags, ranks);
  const bool is_single = flags.seeds.empty() && flags.grid.empty() && flags.leave_one_out.empty();
  is_single ? command.run_single() : command.run_several();
}

}  // namespace
}  // namespace snn::app

int main(int argc, char** argv) {
  return snn::app::run_program("snn-train", [&] {
    if (const auto flags = snn::app::parse_train_options(argc, argv)) snn::app::run_command(*flags);
  });
}
