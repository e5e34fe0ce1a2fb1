#include "train/epochs.hpp"

#include <fmt/format.h>

#include <chrono>
#include <optional>

#include "common/program.hpp"
#include "train/activity.hpp"
#include "train/interrupt.hpp"
#include "train/progress.hpp"
#include "train/report.hpp"
#include "train/together.hpp"

namespace snn::app {

bool run_epochs(Trainer& trainer, RunFolder& folder, const Config& config, const Ranks& ranks,
                bool json, const std::string& name) {
  using Clock = std::chrono::steady_clock;
  const int epochs = config.training.epochs;
  const auto epochs_done = [&] { return static_cast<int>(trainer.history().size()); };
  const auto is_done = [&] { return epochs_done() >= epochs || trainer.out_of_patience(); };
  ProgressBar bar(epochs_done(), epochs, ranks.rank() == 0);
  ActivityWatch watch(config.network);
  Clock::time_point next_line;
  const auto announce = [&](const EpochResult& result) {
    // A run of very many epochs gets a readable line each second, rather than one for each.
    if (json || epochs <= 200 || is_done() || interrupted() || Clock::now() >= next_line) {
      bar.clear();
      print_epoch(result, epochs, json, name);
      next_line = Clock::now() + std::chrono::seconds(1);
    }
    for (const std::string& warning :
         watch.check(result.firing_rates, fmt::format("epoch {}", result.epoch))) {
      bar.clear();
      print_note(warning);
    }
  };

  defer_interrupts();
  do {
    const std::optional<EpochResult> result =
        trainer.run_until([&](std::size_t done, std::size_t total) {
          bar.update(epochs_done() + 1, done, total);
          return interrupted() || (ranks.rank() == 0 && folder.overdue());
        });
    on_first(ranks, [&] {
      if (result) folder.record(trainer);
      if (!result || is_done()) folder.save(trainer);
      if (result) announce(*result);
    });
    // A signal may come at any time, during a long save above all.
  } while (!is_done() && !on_any(ranks, interrupted()));
  on_first(ranks, [&] { folder.save(trainer); });
  return is_done();
}

}  // namespace snn::app
