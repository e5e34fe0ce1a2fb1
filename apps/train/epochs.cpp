#include "train/epochs.hpp"

#include <fmt/format.h>

#include <chrono>
#include <optional>

#include "common/program.hpp"
#include "snn/error.hpp"
#include "train/activity.hpp"
#include "train/interrupt.hpp"
#include "train/progress.hpp"
#include "train/report.hpp"
#include "train/together.hpp"

namespace snn::app {

bool run_epochs(Trainer& trainer, RunFolder& folder, const Config& config, const Ranks& ranks,
                bool json, const std::string& name, const std::function<void()>& rescue) {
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

  const auto pause = [&](std::size_t done, std::size_t total) {
    bar.update(epochs_done() + 1, done, total);
    return interrupted() || (ranks.rank() == 0 && folder.overdue());
  };

  defer_interrupts();
  // After an error that all ranks have, they wait for the rescue, which their exit would end.
  bool in_step = true;
  try {
    do {
      in_step = false;
      const std::optional<EpochResult> result = trainer.run_until(pause);
      in_step = true;
      on_first(ranks, [&] {
        if (result) folder.record(trainer);
        if (!result || is_done()) folder.save(trainer);
        try {
          if (result) announce(*result);
        } catch (const Error&) {
          folder.save(trainer);
          throw;
        }
      });
      // A signal may come at any time, during a long save above all.
    } while (!is_done() && !on_any(ranks, interrupted()));
    on_first(ranks, [&] { folder.save(trainer); });
  } catch (const Error& error) {
    bar.clear();
    const bool shared = in_step || dynamic_cast<const DivergenceError*>(&error) != nullptr;
    if (shared || ranks.rank() == 0) on_first(shared ? ranks : Ranks(), rescue);
    throw;
  }
  return is_done();
}

}  // namespace snn::app
