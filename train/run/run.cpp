#include "snn/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <span>
#include <utility>

#include "io/hidden_paths.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"
#include "snn/playback.hpp"
#include "snn/simulator.hpp"
#include "snn/start.hpp"
#include "train/data_record.hpp"
#include "train/distributed/agreement.hpp"
#include "train/run/resume.hpp"
#include "train/run/run_folder.hpp"
#include "viz/report/dead_neurons.hpp"

namespace snn {

namespace fs = std::filesystem;

struct Run::Impl {
  Config config;
  Device device;
  RunOptions options;
  const Ranks& ranks = options.ranks;
  std::optional<RunFolder> folder{};  // Only rank 0 has it.
  bool resumed = false;
  std::optional<StoredRun> stored{};  // Freed once the trainer has it.
  std::optional<Trainer> trainer{};
  std::string start_report{};
  TrainingRun report{};
  std::vector<Sample> report_samples{};    // For the report's confusion matrix.
  std::vector<Sample> training_samples{};  // For its dead neurons.

  /// Rank 0 calls `work` if there is a folder. If that fails, every rank throws.
  void on_folder(const std::function<void()>& work) const {
    if (!options.out.empty()) on_first(ranks, work);
  }

  void open_folder() {
    on_folder([&] { folder.emplace(options); });
    if (!options.resume) return;
    resumed = on_any(ranks, folder && folder->holds_earlier_run());
    if (!resumed) {
      options.on_note(
          fmt::format("{} has no checkpoint yet, so the run starts.", options.out.string()));
      return;
    }
    on_each(ranks, [&] { stored = {load_for_resume(config, options)}; });
    on_folder([&] { folder->resume(stored->last); });
    on_each(ranks, [&] { stored->best = load_best(options.out, stored->last); });
  }

  /// The model whose parameters the trainer is to take, if any.
  [[nodiscard]] std::optional<Model> earlier_model() const {
    if (stored) return stored->last.model();
    if (options.start_model != nullptr) return *options.start_model;
    if (options.start_from.empty()) return std::nullopt;
    auto [model, notes] = import_for(options.start_from, config.network.input, options.import);
    for (const std::string& note : notes) options.on_note(note);
    return std::move(model);
  }

  [[nodiscard]] std::shared_ptr<Dataset> load_on_rank(const LoadOptions& loading) const {
    const Shape output = summarize(config.network).back().shape;
    return std::make_shared<Dataset>(
        load_dataset(config.data, config.network.input, output, loading));
  }

  [[nodiscard]] std::shared_ptr<Dataset> load_on_each_rank(const LoadOptions& loading) const {
    std::shared_ptr<Dataset> data;
    const auto load = [&] {
      if (!data) data = load_on_rank(loading);
    };
    // Rank 0 reads the files into the cache, which the others then only map.
    if (config.data.cache && !config.data.generate) on_first(ranks, load);
    on_each(ranks, load);
    for (const std::string& warning : data->warnings) options.on_warning(warning);
    options.on_data(*data);
    return data;
  }

  void describe_ranks(const std::string& transport) const {
    if (transport.empty()) return;
    const TrainingSpec& training = config.training;
    options.on_note(fmt::format("A batch of {} on {}; gradients go through {}.", training.batch,
                                format_count(ranks.size(), "rank"), transport));
    if (std::int64_t{ranks.size()} * training.micro_batches > training.batch) {
      options.on_warning(
          "some ranks get no samples. training.batch is that of all ranks together; raise it.");
    }
  }

  /// Takes the labelled test samples, else those for validation, else some of those for training.
  /// They are moved out of the data or, if `Data` is const, copied.
  template <class Data>
  void keep_report_samples(Data& data) {
    constexpr std::size_t max_training_samples = 1000;
    training_samples = viz::dead_neuron_samples(config.network, data.train);
    for (int split = 2; split >= 0 && report_samples.empty(); --split) {
      auto& samples = *data.splits()[split];
      std::vector<std::size_t> labelled;
      for (std::size_t i = 0; i < samples.size(); ++i) {
        if (samples[i].label >= 0) labelled.push_back(i);
      }
      report.split = Dataset::split_names[split];
      report.split_size = labelled.size();
      const std::size_t count =
          split == 0 ? std::min(max_training_samples, labelled.size()) : labelled.size();
      // Spread evenly, since data sets are often sorted by class.
      for (std::size_t i = 0; i < count; ++i)
        report_samples.push_back(std::move(samples[labelled[i * labelled.size() / count]]));
    }
  }

  /// On one rank, the host's copy of data that it loads is freed, but for the report's samples.
  void start(std::shared_ptr<const Dataset> data) {
    check_memory(config, device, ranks);
    const bool of_config = !data || (data->from_config && has_data_source(config.data));
    if (stored && !has_data_source(stored->last.config.data) && of_config) {
      throw InputError(fmt::format(
          "cannot resume: the run in {} was trained on data from memory, and not on a config's.\n"
          "  Pass that data again, to Trainer in Python or to Run::start in C++.",
          options.out.string()));
    }
    const std::optional<Model> earlier = earlier_model();
    std::shared_ptr<Dataset> loaded;
    if (!data) {
      loaded = load_on_each_rank({.model = earlier ? &*earlier : nullptr, .new_classes = !stored});
      data = loaded;
    }
    Trainer made(config, data, device, ranks);
    describe_ranks(made.transport());
    if (stored) {
      resume_trainer(made, *stored, *data, options);
    } else if (earlier) {
      start_report = made.start_from(
          *earlier, options.start_from.empty() ? "the model" : options.start_from.string());
      options.on_note(start_report);
    }
    if (folder)
      loaded&& ranks.size() == 1 ? keep_report_samples(*loaded) : keep_report_samples(*data);
    trainer = std::move(made);
    stored.reset();
  }

  [[nodiscard]] const std::vector<EpochResult>& history() const {
    static const std::vector<EpochResult> none;
    if (trainer) return trainer->history();
    return stored ? stored->last.history : none;
  }

  [[nodiscard]] int best_epoch() const {
    if (trainer) return trainer->best_epoch();
    return stored ? stored->best_epoch() : 0;
  }

  /// `scored` adds the confusion matrix and the dead neurons, which take time. The results are safe
  /// by now, so a failure here is only a warning.
  void write_report(bool scored) {
    if (folder->saved().empty() || history().empty()) return;
    try {
      const fs::path path = options.out / "report.html";
      check_picture_path(path, PictureKind::report);
      const Model best = load_model(options.out / "best.h5");
      if (!trainer) keep_report_samples(*load_on_rank({.model = &best}));
      report.name = fs::canonical(options.out).filename();
      report.planned_epochs = config.training.epochs;
      report.history = history();
      report.best_epoch = best_epoch();
      report.samples = std::span(report_samples).first(scored ? report_samples.size() : 0);
      report.training_samples =
          std::span(training_samples).first(scored ? training_samples.size() : 0);
      Config shared = config;
      hide_paths(shared, fs::absolute(options.out));
      report.settings = to_yaml(shared);
      save_picture(path, PictureKind::report, training_report_html(report, best, device));
    } catch (const std::exception& error) {
      options.on_warning(fmt::format("report.html was not written: {}", error.what()));
    }
  }

  void say_what_is_saved() const {
    if (folder && !folder->saved().empty())
      options.on_note(fmt::format("last.h5 holds {}.", folder->saved()));
  }

  /// Keeps what can be kept after training or saving has failed.
  void rescue() {
    try {
      folder->rescue();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the one to tell.
    }
    say_what_is_saved();
    write_report(true);
  }

  [[nodiscard]] std::string interruption() const {
    if (options.out.empty()) return "interrupted.";
    const std::string saved = ranks.gather(folder ? folder->saved() : "")[0];
    if (saved.empty()) {
      return fmt::format("interrupted in the first epoch; the earlier run in {} is kept.",
                         options.out.string());
    }
    return fmt::format("interrupted; saved after {} of {}\n  Continue with --resume.", saved,
                       config.training.epochs);
  }

  /// Trainer::fit() with saving. `calls` must not throw.
  void fit_and_save(const Trainer::Callbacks& calls) {
    bool in_step = false;  // Whether an error now would come to every rank.
    const auto write = [&](void (RunFolder::*how)(const Trainer&)) {
      in_step = true;
      on_folder([&] { (*folder.*how)(*trainer); });
      in_step = false;
    };
    const auto on_epoch = [&](const EpochResult& result) {
      write(&RunFolder::record);
      return calls.on_epoch(result);
    };
    const auto should_pause = [&] { return calls.should_pause() || (folder && folder->overdue()); };
    const auto on_pause = [&] {
      write(&RunFolder::save);
      return !calls.should_pause();  // A signal may come at any time, during a long save above all.
    };
    try {
      trainer->fit({calls.on_progress, on_epoch, should_pause, on_pause});
      write(&RunFolder::save);
    } catch (const Error& error) {
      // After an error that all ranks have, they wait for the rescue, which their exit would end.
      if (in_step || dynamic_cast<const DivergenceError*>(&error) != nullptr) {
        on_folder([&] { rescue(); });
      } else if (folder) {
        rescue();
      }
      throw;
    }
  }

  void fit(const Callbacks& callbacks) {
    // An exception from the caller's code waits here until the run is saved.
    std::exception_ptr failure;
    const auto call = [&](const std::function<void()>& work) {
      try {
        if (!failure) work();
      } catch (...) {
        failure = std::current_exception();
      }
    };
    bool interrupted = false;
    const auto should_stop = [&] {
      call([&] { interrupted = interrupted || options.should_stop(); });
      return interrupted || failure != nullptr;
    };
    const auto on_progress = [&](std::size_t done, std::size_t total) {
      if (callbacks.on_progress) call([&] { callbacks.on_progress(done, total); });
    };
    const auto on_epoch = [&](const EpochResult& result) {
      bool go_on = true;
      call([&] { std::ranges::for_each(trainer->warnings(), std::cref(options.on_warning)); });
      if (callbacks.on_epoch) call([&] { go_on = callbacks.on_epoch(result); });
      return go_on && !should_stop();
    };

    on_folder([&] { folder->begin(); });
    fit_and_save({on_progress, on_epoch, should_stop});
    on_folder([&] { write_report(trainer->finished()); });
    if (failure) say_what_is_saved();
    on_each(ranks, [&] {
      if (failure) std::rethrow_exception(failure);
    });
    if (!trainer->finished() && on_any(ranks, interrupted)) throw Error(interruption());
  }

  /// For a finished run that was killed before it wrote its report.
  void restore_report() {
    on_folder([&] {
      if (fs::exists(options.out / "report.html")) return;
      folder->begin();
      write_report(true);
    });
  }
};

Config load_run_config(const fs::path& path, ConfigOverrides overrides, const RunOptions& options) {
  const Model* model = options.start_model;
  const bool starts = model != nullptr || !options.start_from.empty();
  if (starts || options.resume) {
    overrides.network = [&](const InputSpec& input) {
      if (model != nullptr) return starting_network(*model);
      if (starts) return starting_network(options.start_from, input, options.import);
      throw InputError(
          fmt::format("{}: it has no layers\n  Resume from the config.yaml in the results folder.",
                      path.string()));
    };
  }
  Config config = load_config(path, overrides);
  if (model != nullptr) {
    keep_preprocessing(config, *model);
  } else if (starts) {
    keep_preprocessing(config,
                       import_for(options.start_from, config.network.input, options.import).model);
  }
  return config;
}

Run::Run(Config config, Device device, RunOptions options)
    : impl_(new Impl{std::move(config), std::move(device), std::move(options)}) {
  if (impl_->options.out.empty() && (impl_->options.resume || impl_->options.overwrite))
    throw InputError("--resume and --overwrite need a results folder. Name it with --out.");
  impl_->open_folder();
}

Run::Run(Run&& other) noexcept = default;
Run& Run::operator=(Run&& other) noexcept = default;
Run::~Run() = default;

Trainer& Run::start(std::shared_ptr<const Dataset> data) {
  if (!impl_->trainer) impl_->start(std::move(data));
  return *impl_->trainer;
}

void Run::fit(const Callbacks& callbacks) {
  try {
    if (!finished()) start();  // Only the trainer knows whether patience has run out.
    finished() ? impl_->restore_report() : impl_->fit(callbacks);
  } catch (...) {
    unlock();
    throw;
  }
  unlock();
}

void Run::unlock() {
  if (impl_->folder) impl_->folder->unlock();
}

const Config& Run::config() const { return impl_->config; }

bool Run::resumed() const { return impl_->resumed; }

bool Run::finished() const {
  if (impl_->trainer) return impl_->trainer->finished();
  return std::ssize(history()) >= config().training.epochs;
}

const std::vector<EpochResult>& Run::history() const { return impl_->history(); }

int Run::best_epoch() const { return impl_->best_epoch(); }

const std::string& Run::start_report() const { return impl_->start_report; }

}  // namespace snn
