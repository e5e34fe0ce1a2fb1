#include "train/epochs.hpp"

#include <chrono>
#include <optional>
#include <utility>

#include "common/program.hpp"
#include "snn/error.hpp"
#include "train/interrupt.hpp"
#include "train/progress.hpp"
#include "train/report.hpp"
#include "train/together.hpp"

namespace snn::app {
namespace {

/// Prints the line and the warnings of each epoch.
class Announcer {
 public:
  Announcer(const Config& config, ProgressBar& bar, bool json, std::string name)
      : epochs_(config.training.epochs), bar_(bar), json_(json), name_(std::move(name)) {}

  void announce(const EpochResult& result, const std::vector<std::string>& warnings, bool last) {
    // A run of very many epochs gets a readable line each second, rather than one for each.
    if (json_ || epochs_ <= 200 || last || Clock::now() >= next_line_) {
      bar_.clear();
      print_epoch(result, epochs_, json_, name_);
      next_line_ = Clock::now() + std::chrono::seconds(1);
    }
    for (const std::string& warning : warnings) {
      bar_.clear();
      print_note("Warning: " + warning);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  int epochs_;
  ProgressBar& bar_;
  bool json_;
  std::string name_;
  Clock::time_point next_line_;
};

}  // namespace

bool run_epochs(Trainer& trainer, RunFolder& folder, const Config& config, const Ranks& ranks,
                bool json, const std::string& name, const std::function<void()>& rescue) {
  const int epochs = config.training.epochs;
  const auto epochs_done = [&] { return static_cast<int>(trainer.history().size()); };
  const auto is_done = [&] { return epochs_done() >= epochs || trainer.out_of_patience(); };
  ProgressBar bar(epochs_done(), epochs, ranks.rank() == 0);
  Announcer announcer(config, bar, json, name);
  const auto after_epoch = [&](const EpochResult& result) {
    folder.record(trainer);
    if (is_done()) folder.save(trainer);
    try {
      announcer.announce(result, trainer.warnings(), is_done() || interrupted());
    } catch (const Error&) {  // Such as a closed pipe.
      folder.save(trainer);
      throw;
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
      on_first(ranks, [&] { result ? after_epoch(*result) : folder.save(trainer); });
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
