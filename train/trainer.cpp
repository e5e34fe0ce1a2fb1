#include "snn/trainer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/spec.hpp"
#include "sim/device.hpp"
#include "sim/transfer.hpp"
#include "snn/error.hpp"
#include "train/calibration.hpp"
#include "train/engine.hpp"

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

std::vector<const Sample*> all_samples(const Dataset& data) {
  if (data.train.empty()) throw InputError("there are no training samples.");
  std::vector<const Sample*> samples;
  for (const auto* split : {&data.train, &data.validation, &data.test}) {
    for (const Sample& sample : *split) samples.push_back(&sample);
  }
  return samples;
}

/// Smaller is better.
std::pair<double, double> badness(const EpochResult& result) {
  if (!result.validation.loss) return {0, result.train.loss.value_or(0)};
  return {-result.validation.accuracy.value_or(0), *result.validation.loss};
}

void check_finite(const NetworkSpec& network, const std::string& when,
                  const std::vector<LayerValue>& gradient_norms, double loss = 0) {
  const auto refuse = [&](const std::string& what) {
    std::string advice = "Lower the learning rate, or set training.optimizer.clip_norm.";
    for (std::size_t i = 0; i < network.layers.size(); ++i) {
      const LayerType type = network.layers[i].type;
      if (!is_recurrent(type)) continue;
      advice += fmt::format(
          "\n  It may grow with each pass through the feedback of \"{}\": lower its {}, or its "
          "neuron's scale_grad or surrogate_scale.",
          layer_name(network, i), type == LayerType::kwta ? "weight" : "recurrent_weight_scale");
    }
    throw Error(fmt::format("{}: {} is not finite.\n  {}", when, what, advice));
  };
  for (const LayerValue& norm : gradient_norms) {
    if (!std::isfinite(norm.value)) refuse(fmt::format("the gradient of layer \"{}\"", norm.layer));
  }
  if (!std::isfinite(loss)) refuse("the loss");
}

}  // namespace

struct Trainer::Impl {
  Config config;
  Device device;
  std::vector<std::string> classes;
  Engine engine;
  std::vector<int> labels;  // Of the training, validation and test samples in turn.
  int train_count, validation_count, test_count;
  std::int64_t step = 0;
  std::vector<EpochResult> history;
  int best_epoch = 0;
  int steps_between_reports = 1;

  Impl(Config run, const Dataset& data, Device where)
      : config(std::move(run)),
        device(std::move(where)),
        classes(data.classes),
        engine(config, all_samples(data), static_cast<int>(data.train.size()), backend_of(device)),
        train_count(static_cast<int>(data.train.size())),
        validation_count(static_cast<int>(data.validation.size())),
        test_count(static_cast<int>(data.test.size())) {
    for (const Sample* sample : all_samples(data)) labels.push_back(sample->label);
    initialize({});
  }

  void initialize(const Parameters& given) {
    Parameters parameters = engine.network().initial_parameters();
    for (const auto& [name, array] : given) parameters[name] = array;
    engine.network().load(parameters);
    if (config.training.initial_rate <= 0) return;
    const std::vector<int> round = shuffled(0);
    std::vector<int> order(config.training.batch);
    for (std::size_t i = 0; i < order.size(); ++i) order[i] = round[i % round.size()];
    engine.expect({});
    engine.begin(order, 0, 0);
    fit_firing_rates(engine.network(), config.training.initial_rate, given,
                     [&](const Stage& stage) { return engine.measure(stage, order.size()); });
  }

  [[nodiscard]] int batches(int samples) const { return ceil_div(samples, config.training.batch); }

  [[nodiscard]] std::vector<int> shuffled(std::int64_t round) const {
    return permutation(train_count, Random(config.training.seed, Purpose::shuffle).stream(round));
  }

  /// The three splits in turn, each filled up to whole batches.
  [[nodiscard]] std::vector<int> order_of(int epoch) const {
    std::vector<int> order;
    int next = 0;
    for (const int count : {train_count, validation_count, test_count}) {
      const std::size_t first = order.size();
      order.resize(first + static_cast<std::size_t>(batches(count)) * config.training.batch, -1);
      std::iota(order.data() + first, order.data() + first + count, next);
      next += count;
    }
    if (config.training.shuffle) std::copy_n(shuffled(epoch).begin(), train_count, order.begin());
    return order;
  }

  void train(const Progress& progress) {
    constexpr double report_seconds = 0.05;
    const int total = batches(train_count);
    for (int done = 0; done < total;) {
      const Stopwatch watch;
      const int steps = progress ? least(steps_between_reports, total - done) : total;
      for (int i = 0; i < steps; ++i) engine.step(true);
      done += steps;
      step += steps;
      if (!progress) break;
      engine.network().backend().synchronize();
      if (steps == steps_between_reports && watch.seconds() < report_seconds)
        steps_between_reports *= 2;
      progress(least<Index>(Index{done} * config.training.batch, train_count), train_count);
    }
  }

  /// Of the `count` samples from position `first` of the order.
  [[nodiscard]] Score score(const std::vector<int>& order,
                            const std::vector<ops::Outcome>& outcomes, int first, int count) const {
    if (count == 0) return {};
    double loss = 0;
    int labelled = 0;
    int right = 0;
    for (int i = first; i < first + count; ++i) {
      loss += outcomes[i].loss;
      labelled += labels[order[i]] >= 0 ? 1 : 0;
      right += labels[order[i]] == outcomes[i].prediction ? 1 : 0;
    }
    Score result{.loss = loss / count};
    if (labelled > 0) result.accuracy = static_cast<double>(right) / labelled;
    return result;
  }

  void remember(const EpochResult& result) {
    history.push_back(result);
    if (best_epoch == 0 || badness(result) < badness(history[best_epoch - 1])) {
      best_epoch = static_cast<int>(history.size());
    }
  }

  /// Trains on full batches and returns the seconds of a step. Leaves the rates in `rates`.
  double time_steps(int steps, std::vector<LayerValue>& rates) {
    const std::size_t samples = static_cast<std::size_t>(steps) * config.training.batch;
    std::vector<int> order;
    while (order.size() < samples) {
      const std::vector<int> round = shuffled(step * config.training.batch + std::ssize(order));
      order.insert(order.end(), round.begin(), round.end());
    }
    order.resize(samples);
    engine.begin(order, step, config.training.optimizer.learning_rate);
    engine.network().backend().synchronize();
    const Stopwatch watch;
    for (int i = 0; i < steps; ++i) engine.step(true);
    engine.network().backend().synchronize();
    const double seconds = watch.seconds();
    step += steps;
    rates = engine.firing_rates(samples);
    return seconds / steps;
  }
};

std::size_t training_bytes(const Config& config, const Device& device) {
  return Engine::bytes(config, backend_of(device));
}

Trainer::Trainer(const Config& config, const Dataset& data, const Device& device)
    : impl_(std::make_unique<Impl>(config, data, device)) {}
Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;
Trainer::~Trainer() = default;

void Trainer::initialize(const Parameters& given) { impl_->initialize(given); }

EpochResult Trainer::run_epoch(const Progress& progress) {
  const Stopwatch watch;
  Impl& run = *impl_;
  EpochResult result{.epoch = static_cast<int>(run.history.size()) + 1};
  result.learning_rate = scheduled_learning_rate(run.config.training, result.epoch);
  const std::vector<int> order = run.order_of(result.epoch);
  // The kernels depend on the history alone, so a resumed run rounds as an unbroken one does.
  run.engine.expect(run.history.empty() ? std::vector<LayerValue>{}
                                        : run.history.back().firing_rates);
  run.engine.begin(order, run.step, result.learning_rate);

  run.train(progress);
  const int validation_batches = run.batches(run.validation_count);
  for (int i = 0; i < validation_batches + run.batches(run.test_count); ++i) run.engine.step(false);

  const std::vector<ops::Outcome> outcomes = run.engine.outcomes();
  const int validation_first = run.batches(run.train_count) * run.config.training.batch;
  const int test_first = validation_first + validation_batches * run.config.training.batch;
  result.train = run.score(order, outcomes, 0, run.train_count);
  result.validation = run.score(order, outcomes, validation_first, run.validation_count);
  result.test = run.score(order, outcomes, test_first, run.test_count);
  result.firing_rates = run.engine.firing_rates(run.train_count);
  result.gradient_norms = run.engine.optimizer().gradient_norms();
  check_finite(run.config.network, fmt::format("epoch {}", result.epoch), result.gradient_norms,
               result.train.loss.value_or(0));
  result.seconds = watch.seconds();
  run.remember(result);
  return result;
}

void Trainer::fit(const Callbacks& callbacks) {
  while (std::ssize(history()) < impl_->config.training.epochs && !out_of_patience()) {
    const EpochResult result = run_epoch(callbacks.on_progress);
    if (callbacks.on_epoch && !callbacks.on_epoch(result)) return;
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
  for (int done = 0; done < warm_up_steps && watch.seconds() < warm_up_seconds;) {
    run.engine.expect(rates);
    const double seconds = run.time_steps(steps, rates);
    done += steps;
    steps = static_cast<int>(std::clamp(run_seconds / seconds, 1.0, 100.0));
  }
  run.engine.expect(rates);
  run.time_steps(steps, rates);  // Records the step again, if the kernels have changed.
  std::vector<double> times(timed_runs);
  for (double& time : times) time = run.time_steps(steps, rates);
  std::sort(times.begin(), times.end());
  check_finite(run.config.network, "benchmark", run.engine.optimizer().gradient_norms());

  result.step_ms = 1000 * times[timed_runs / 2];
  result.samples_per_second = run.config.training.batch / times[timed_runs / 2];
  result.peak_bytes = training_bytes(run.config, run.device);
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
         std::ssize(history()) - most(best_epoch(), narrowed) >= config.training.patience;
}

Model Trainer::model() const {
  DeviceGraph& network = impl_->engine.network();
  return model_of(impl_->config, unpack_parameters(network.plan(), network.parameters().download()),
                  impl_->classes);
}

Checkpoint Trainer::checkpoint() const {
  DeviceGraph& network = impl_->engine.network();
  return {.config = impl_->config,
          .parameters = unpack_parameters(network.plan(), network.parameters().download()),
          .classes = impl_->classes,
          .step = impl_->step,
          .optimizer = impl_->engine.optimizer().state(),
          .history = impl_->history};
}

void Trainer::restore(const Checkpoint& checkpoint) {
  impl_->engine.network().load(checkpoint.parameters);
  impl_->engine.optimizer().restore(checkpoint.optimizer);
  impl_->step = checkpoint.step;
  impl_->history.clear();
  impl_->best_epoch = 0;
  for (const EpochResult& result : checkpoint.history) impl_->remember(result);
}

}  // namespace snn
