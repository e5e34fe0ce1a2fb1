#include "snn/trainer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/ops/synaptic_delay.hpp"
#include "core/spec.hpp"
#include "datasets/sequences/fitting.hpp"
#include "datasets/splits/provenance.hpp"
#include "graph/device.hpp"
#include "layers/pruning.hpp"
#include "snn/error.hpp"
#include "snn/start.hpp"
#include "train/calibration.hpp"
#include "train/class_weights.hpp"
#include "train/data_record.hpp"
#include "train/distributed/agreement.hpp"
#include "train/divergence.hpp"
#include "train/engine.hpp"
#include "train/epoch.hpp"
#include "train/footprint.hpp"
#include "train/health.hpp"
#include "train/pruning.hpp"
#include "train/start.hpp"

namespace snn {
namespace {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Smaller is better. An epoch that is pruned further beats any score, or the best one would be
/// dense.
std::tuple<int, double, double> badness(const EpochResult& result, const TrainingSpec& training) {
  const int epochs_of_pruning_left = max(PruningSchedule(training).stop - result.epoch, 0);
  if (!result.validation.loss) return {epochs_of_pruning_left, 0, result.train.loss.value_or(0)};
  return {epochs_of_pruning_left, -result.validation.accuracy.value_or(0), *result.validation.loss};
}

/// Reports the progress of one epoch, until its training samples are done, and asks for a pause.
Trainer::Pause poll_of(const Trainer::Callbacks& callbacks) {
  return [&callbacks, trained = false](std::size_t done, std::size_t total) mutable {
    if (callbacks.on_progress && !trained) callbacks.on_progress(done, total);
    trained = done == total;
    return callbacks.should_pause && callbacks.should_pause();
  };
}

/// Returns the device's back end.
const std::shared_ptr<Backend>& checked(const Config& config, const Dataset& data,
                                        const Device& device, const Ranks& ranks) {
  require_same_run(config, data, ranks);
  check_memory(config, device, ranks);
  return backend_of(device);
}

Config fitted_to(const Dataset& data, Config config) {
  if (data.input) require_preprocessing(*data.input, config.network.input);
  config.network.input = fitted_input(std::move(config.network.input), data);
  return config;
}

}  // namespace

struct Trainer::Impl {
  InputSpec given_input;  // Without what was fitted to the data.
  Config config;
  bool from_config;  // Whether the data is what the config names.
  Device device;
  DataRecord data_record;
  std::shared_ptr<const Dataset> kept;  // For the engine of one of several ranks.
  EpochPlan plan;
  Engine engine;
  double full_training_samples = engine.full_samples(plan.shuffled(0));
  std::int64_t step = 0;
  std::vector<EpochResult> history;
  std::optional<PartialEpoch> partial;
  int best_epoch = 0;
  EpochResult best;  // That epoch, with its score on the present validation samples.
  std::int64_t steps_between_reports = 1;
  HealthWatch health{config};
  std::vector<std::string> warnings;

  Impl(Config run, const Dataset& data, Device where, const Ranks& ranks)
      : given_input(run.network.input),
        config(fitted_to(data, with_defaults(std::move(run)))),
        from_config(data.from_config),
        device(std::move(where)),
        data_record(config, data),
        plan(config, data),
        engine(with_class_weights(config, data), all_samples(data), plan.training_samples(),
               checked(config, data, device, ranks), ranks) {
    initialize({});
  }

  void initialize(const Parameters& given) {
    Parameters parameters = engine.network().initial_parameters();
    for (const auto& [name, array] : given) parameters[name] = array;
    engine.network().load(parameters);
    if (config.training.initial_rate <= 0) return;
    engine.expect({});
    fit_firing_rates(engine.probe(plan.shuffled(0)), config.training.initial_rate, given);
  }

  /// Parameters that were learned with one standardization are of no use with another.
  void require_fit_of(const InputSpec& earlier) const {
    const InputSpec wanted = with_fit_of(given_input, earlier);
    const InputSpec& own = config.network.input;
    if (!own.takes_sequences() || !is_fitted(own) || same_front_end(with_fit_of(wanted, own), own))
      return;
    throw InputError(
        "the data was not standardized as it was for the model\n  Load the data for the model: "
        "Dataset(config, model=...) or, for a new run, start_from=... in Python; LoadOptions in "
        "C++.");
  }

  /// Every rank must decide alike on what depends on the time.
  [[nodiscard]] double mean_over_ranks(double own) const {
    engine.link().sum({&own, 1});
    return own / engine.link().ranks().size();
  }

  /// Waits for the device.
  void check_gradients(const std::string& when) {
    const std::optional<Updater::Fault> fault = engine.optimizer().take_fault();
    if (fault)
      diverged(config, fmt::format("{}, step {}", when, fault->update), gradient_of(fault->layer));
  }

  /// Runs the epoch's batches from `first` on. Returns the one that it has paused before, or the
  /// end.
  std::int64_t run_batches(std::int64_t first, const Pause& pause, const std::string& when) {
    constexpr double report_seconds = 0.05;
    std::int64_t done = first;
    while (done < plan.batches()) {
      const Stopwatch watch;
      const bool training = done < plan.training_batches();
      const std::int64_t end = training ? plan.training_batches() : plan.batches();
      const std::int64_t steps = min(steps_between_reports, end - done);
      for (std::int64_t i = 0; i < steps; ++i) engine.step(training);
      done += steps;
      step += training ? steps : 0;
      check_gradients(when);
      if (done == plan.batches() && !training) break;

      const bool quick = watch.seconds() < report_seconds;
      const std::size_t total = plan.training_samples();
      const bool wanted =
          pause && pause(min<std::size_t>(done * config.training.batch, total), total);
      std::array<double, 2> votes{quick ? 0.0 : 1.0, wanted ? 1.0 : 0.0};
      engine.link().sum(votes);
      if (training && steps == steps_between_reports && votes[0] == 0) steps_between_reports *= 2;
      if (votes[1] > 0) break;
    }
    return done;
  }

  /// Adds what the engine has done since it began with `order`, as far as the batch `end`.
  void settle(PartialEpoch& sums, std::span<const int> order, std::int64_t end,
              const std::string& when) {
    if (sums.batches < plan.training_batches()) {
      std::vector<LayerValue> spikes = engine.spikes();
      for (std::size_t i = 0; i < sums.spikes.size(); ++i) spikes[i].value += sums.spikes[i].value;
      sums.spikes = std::move(spikes);
      sums.gradient_norms = engine.optimizer().gradient_norms();
    }
    plan.add(sums, order.first((end - sums.batches) * config.training.batch), engine.outcomes());
    for (const LayerValue& norm : sums.gradient_norms) {
      if (!std::isfinite(norm.value)) diverged(config, when, gradient_of(norm.layer));
    }
    if (!std::isfinite(sums.loss_sums[0])) diverged(config, when, "the loss");
  }

  std::optional<EpochResult> run_until(const Pause& pause) {
    const Stopwatch watch;
    const int epoch = static_cast<int>(history.size()) + 1;
    const std::string when = fmt::format("epoch {}", epoch);
    if (!partial) prune_before(epoch, config, engine);
    PartialEpoch sums = std::exchange(partial, std::nullopt).value_or(plan.start());
    const std::vector<int> order = plan.order(epoch, sums.batches);
    // The kernels depend on the history alone, so a resumed run rounds as an unbroken one does.
    engine.expect(history.empty() ? std::vector<LayerValue>{} : history.back().firing_rates);
    engine.begin(order, step, scheduled_learning_rate(config.training, epoch));
    settle(sums, order, run_batches(sums.batches, pause, when), when);
    sums.seconds += watch.seconds();
    if (sums.batches < plan.batches()) {
      partial = std::move(sums);
      return std::nullopt;
    }
    const std::array<Score, 3> scores = plan.scores(sums);
    remember({epoch, scores[0], scores[1], scores[2],
              first_learning_rate(config.training, epoch, plan.training_batches()), sums.seconds,
              engine.network().firing_rates(sums.spikes, full_training_samples),
              sums.gradient_norms});
    warnings = health.check_epoch(history.back(), engine, plan, step);
    return history.back();
  }

  void remember(const EpochResult& result) {
    history.push_back(result);
    if (best_epoch == 0 || badness(result, config.training) < badness(best, config.training)) {
      best_epoch = static_cast<int>(history.size());
      best = result;
    }
  }

  /// Runs only the batches of an epoch that are scored.
  Score score_validation() {
    const std::string when = "scoring the best epoch";
    PartialEpoch sums = plan.start();
    sums.batches = plan.training_batches();
    const std::vector<int> order = plan.order(1, sums.batches);
    engine.begin(order, step, 0);
    settle(sums, order, run_batches(sums.batches, {}, when), when);
    return plan.scores(sums)[1];
  }

  void check_partial(const PartialEpoch& stored) {
    if (stored.samples != plan.start().samples) {
      throw InputError(fmt::format(
          "the checkpoint is from within an epoch of {} training, validation and test samples, but "
          "the data has {}.\n  Finish that epoch on the data that it began with.",
          fmt::join(stored.samples, ", "), fmt::join(plan.start().samples, ", ")));
    }
    const auto firing = std::ranges::count_if(engine.network().graph().layers, &Layer::fires);
    if (stored.batches < 1 || stored.batches >= plan.batches() ||
        std::ssize(stored.spikes) != firing) {
      throw InputError("the checkpoint is from within an epoch of another batch size or network.");
    }
  }

  /// Trains on full batches and returns the seconds of a step. Leaves the rates in `rates`.
  double time_steps(int steps, std::vector<LayerValue>& rates) {
    const std::size_t samples = static_cast<std::size_t>(steps) * config.training.batch;
    std::vector<int> order;
    while (order.size() < samples) {
      const std::vector<int> round =
          plan.shuffled(step * config.training.batch + std::ssize(order));
      order.insert(order.end(), round.begin(), round.end());
    }
    order.resize(samples);
    engine.begin(order, step, config.training.optimizer.learning_rate);
    engine.network().backend().synchronize();
    engine.link().wait();
    const Stopwatch watch;
    for (int i = 0; i < steps; ++i) engine.step(true);
    engine.network().backend().synchronize();
    const double seconds = mean_over_ranks(watch.seconds());
    step += steps;
    rates = engine.network().firing_rates(engine.spikes(), engine.full_samples(order));
    return seconds / steps;
  }
};

int Checkpoint::best_epoch() const {
  const auto best = std::ranges::min_element(
      history, {}, [this](const EpochResult& result) { return badness(result, config.training); });
  return history.empty() ? 0 : static_cast<int>(best - history.begin()) + 1;
}

std::size_t training_bytes(const Config& config, const Device& device, const Ranks& ranks) {
  return footprint(config, backend_of(device), ranks.size());
}

void check_memory(const Config& config, const Device& device, const Ranks& ranks) {
  const std::shared_ptr<Backend>& backend = backend_of(device);
  // Read before the ranks meet, after which some may start to allocate.
  const std::size_t free_bytes = backend->free_bytes();
  std::size_t room = free_bytes / ranks_on_device(ranks, *backend);
  for (const std::string& theirs : ranks.gather(std::to_string(room)))
    room = min<std::size_t>(room, std::stoull(theirs));
  require_room(config, backend, ranks.size(), room);
}

Trainer::Trainer(const Config& config, const Dataset& data, const Device& device)
    : impl_(std::make_unique<Impl>(config, data, device, Ranks())) {}

Trainer::Trainer(const Config& config, std::shared_ptr<const Dataset> data, const Device& device,
                 const Ranks& ranks)
    : impl_(std::make_unique<Impl>(config, *data, device, ranks)) {
  if (ranks.size() > 1) impl_->kept = std::move(data);
}

Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;
Trainer::~Trainer() = default;

const std::string& Trainer::transport() const { return impl_->engine.link().description(); }

void Trainer::initialize(const Parameters& given) {
  impl_->initialize(given);
  require_same_state(impl_->engine.network(), impl_->step, impl_->engine.link().ranks());
}

std::string Trainer::start_from(const Model& model, const std::string& name) {
  Impl& run = *impl_;
  if (!name_other_columns(run.given_input, model.network.input))
    run.require_fit_of(model.network.input);
  run.data_record.inherit(model.provenance);
  std::string report = start_engine(run.engine, run.plan, run.config, this->model(), model, name);
  require_same_state(run.engine.network(), run.step, run.engine.link().ranks());
  return report;
}

const std::vector<std::string>& Trainer::warnings() const { return impl_->warnings; }

std::optional<EpochResult> Trainer::run_until(const Pause& pause) {
  return impl_->run_until(pause);
}

EpochResult Trainer::run_epoch(const Progress& progress) {
  return *run_until(poll_of({.on_progress = progress}));
}

void Trainer::fit(const Callbacks& callbacks) {
  while (!finished()) {
    const std::optional<EpochResult> result = run_until(poll_of(callbacks));
    const bool go_on = result ? !callbacks.on_epoch || callbacks.on_epoch(*result)
                              : callbacks.on_pause && callbacks.on_pause();
    if (impl_->mean_over_ranks(go_on ? 0 : 1) > 0) return;
  }
}

BenchmarkResult Trainer::benchmark() {
  constexpr int warm_up_steps = 300;
  constexpr double warm_up_seconds = 90;  // Outputs are often silent for the first tens of steps.
  constexpr int timed_runs = 11;
  constexpr double run_seconds = 0.1;
  Impl& run = *impl_;
  BenchmarkResult result;
  std::vector<LayerValue>& rates = result.firing_rates;

  const Stopwatch watch;
  int steps = 1;
  for (int done = 0;
       done < warm_up_steps && run.mean_over_ranks(watch.seconds()) < warm_up_seconds;) {
    run.engine.expect(rates);
    const double seconds = run.time_steps(steps, rates);
    done += steps;
    steps = static_cast<int>(std::clamp(run_seconds / seconds, 1.0, 100.0));
  }
  run.engine.expect(rates);
  run.time_steps(steps, rates);  // Captures the step again, if the kernels have changed.
  std::vector<double> times(timed_runs);
  for (double& time : times) time = run.time_steps(steps, rates);
  std::sort(times.begin(), times.end());
  run.check_gradients("benchmark");
  run.warnings = run.health.check_rates(rates, "the timed steps");
  run.health.check_device(run.engine.network().backend(), run.warnings);

  result.step_ms = 1000 * times[timed_runs / 2];
  result.samples_per_second = run.config.training.batch / times[timed_runs / 2];
  result.peak_bytes =
      footprint(run.engine.network(), run.config.training, run.engine.link().ranks().size());
  return result;
}

const std::vector<EpochResult>& Trainer::history() const { return impl_->history; }

int Trainer::best_epoch() const { return impl_->best_epoch; }

bool Trainer::out_of_patience() const {
  const Config& config = impl_->config;
  const bool narrows = std::ranges::any_of(config.network.layers, [](const LayerSpec& layer) {
    return layer.synaptic_delay && !layer.frozen;
  });
  const float share = narrows ? ops::Gaussians::narrowing_share : 0;
  const auto narrowed = static_cast<int>(share * static_cast<float>(config.training.epochs));
  return config.training.patience > 0 &&
         std::ssize(history()) - max(best_epoch(), narrowed) >= config.training.patience;
}

bool Trainer::finished() const {
  return std::ssize(history()) >= impl_->config.training.epochs || out_of_patience();
}

Model Trainer::model() const {
  Executor& network = impl_->engine.network();
  Model model = model_of(impl_->config, network.unload(), impl_->data_record.classes());
  model.provenance = impl_->data_record.provenance();
  return model;
}

Checkpoint Trainer::checkpoint() const {
  Executor& network = impl_->engine.network();
  Checkpoint state{
      .config = impl_->from_config ? impl_->config : without_data_source(impl_->config),
      .parameters = network.unload(),
      .classes = impl_->data_record.classes(),
      .step = impl_->step,
      .optimizer = impl_->engine.optimizer().state(),
      .history = impl_->history,
      .partial = impl_->partial,
      .provenance = impl_->data_record.provenance()};
  require_finite(state, network.graph());
  return state;
}

void Trainer::restore(const Checkpoint& checkpoint) {
  if (checkpoint.partial) impl_->check_partial(*checkpoint.partial);
  impl_->require_fit_of(checkpoint.config.network.input);
  impl_->data_record.resume(checkpoint);
  impl_->engine.network().load(checkpoint.parameters);
  impl_->engine.optimizer().restore(checkpoint.optimizer);
  keep_pruning_epochs(impl_->config.training, checkpoint);
  impl_->step = checkpoint.step;
  impl_->partial = checkpoint.partial;
  impl_->history.clear();
  impl_->best_epoch = 0;
  for (const EpochResult& result : checkpoint.history) impl_->remember(result);
  require_same_state(impl_->engine.network(), impl_->step, impl_->engine.link().ranks());
}

std::optional<Score> Trainer::restore(const Checkpoint& last, const Checkpoint& best) {
  if (best.history.empty() || best.history.size() > last.history.size())
    throw InputError("the best checkpoint is not from one of the epochs of the last.");
  restore(last);
  std::optional<Score> score;
  if (!is_unrecorded(best.provenance) &&
      best.provenance.splits[1] != impl_->data_record.provenance().splits[1]) {
    restore(best);
    score = impl_->score_validation();
    restore(last);
  }
  impl_->best_epoch = static_cast<int>(best.history.size());
  impl_->best = best.history.back();
  impl_->best.validation = score.value_or(impl_->best.validation);
  return score;
}

}  // namespace snn
