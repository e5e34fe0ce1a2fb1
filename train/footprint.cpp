#include "train/footprint.hpp"

#include <fmt/format.h>

#include <optional>
#include <string>

#include "io/settings/checks.hpp"
#include "layers/lower.hpp"
#include "layers/pruning.hpp"
#include "snn/error.hpp"
#include "train/distributed/gradient_sum.hpp"
#include "train/distributed/shard.hpp"
#include "train/updater.hpp"

namespace snn {
namespace {

std::string in_words(std::size_t bytes) {
  const double mib = static_cast<double>(bytes) / 0x1p20;
  return mib < 10240 ? fmt::format("{:.0f} MiB", mib) : fmt::format("{:.1f} GiB", mib / 1024);
}

/// The largest number from 1 to `highest` that fits, where all smaller ones do too.
template <class Fits>
std::optional<int> largest_fitting(int highest, const Fits& fits) {
  int fitting = 0;
  while (fitting < highest) {
    const int middle = fitting + ceil_div(highest - fitting, 2);
    if (fits(middle)) {
      fitting = middle;
    } else {
      highest = middle - 1;
    }
  }
  return fitting > 0 ? std::optional(fitting) : std::nullopt;
}

/// Tries a config with other settings.
struct Search {
  Config config;
  const std::shared_ptr<Backend>& backend;
  int ranks;
  std::size_t room;

  [[nodiscard]] bool fits(int batch, int micro_batches, int recompute_steps) const {
    Config trial = config;
    trial.training.batch = batch;
    trial.training.micro_batches = micro_batches;
    trial.training.recompute_steps = recompute_steps;
    try {
      return footprint(trial, backend, ranks) <= room;
    } catch (const InputError&) {  // Such as a norm, which needs the whole batch at once.
      return false;
    }
  }

  [[nodiscard]] std::optional<int> micro_batches(int recompute_steps) const {
    const int batch = config.training.batch;
    const std::optional<int> part = largest_fitting(
        batch, [&](int size) { return fits(batch, ceil_div(batch, size), recompute_steps); });
    return part ? std::optional(ceil_div(batch, *part)) : std::nullopt;
  }

  /// Memory is least at some length between the extremes, since each chunk keeps a state.
  [[nodiscard]] std::optional<int> recompute_steps(int parts) const {
    for (int steps = config.network.input.steps; steps > 1;) {
      steps = ceil_div(steps, 2);
      if (fits(config.training.batch, parts, steps)) return steps;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string advice() const {
    const TrainingSpec& now = config.training;
    std::string text;
    if (const auto parts = micro_batches(now.recompute_steps))
      text += fmt::format("\n    training.micro_batches={}, which keeps the batch", *parts);
    if (const auto steps = recompute_steps(now.micro_batches))
      text += fmt::format("\n    training.recompute_steps={}, which is slower", *steps);
    const auto batch_fits = [&](int size) {
      return fits(size, now.micro_batches, now.recompute_steps);
    };
    if (const auto batch = largest_fitting(now.batch, batch_fits))
      text += fmt::format("\n    training.batch={}", *batch);
    if (!text.empty()) return "It fits with any one of:" + text;
    if (const auto steps = recompute_steps(now.batch)) {
      return fmt::format("It fits with training.recompute_steps={} and training.micro_batches={}.",
                         *steps, micro_batches(*steps).value_or(now.batch));
    }
    return "Not even one sample at a time fits. Make the network smaller, or free some memory.";
  }
};

Executor plan(const Config& config, const std::shared_ptr<Backend>& backend, int ranks,
              bool stages) {
  const TrainingSpec& training = config.training;
  const Shard shard(training, 0, ranks);
  const GraphOptions options{
      .steps = config.network.input.steps,
      .chunk = training.recompute_steps,
      .batch = shard.batch_slots(),
      .training = true,
      .mixed = training.precision != Precision::fp32 && backend->has_mixed_precision(),
      .exact_gradient = training.gradient_kernel == GradientKernel::exact,
      .rate_penalty = training.rate_penalty,
      .loss = training.loss,
      .rounded_input = config.network.input.takes_numbers(),
      .micro_batches = shard.parts(),
      .prepared_input = true,
      .stages = stages};
  Executor network(lower(config.network, options), backend, training.seed);
  if (!network.graph()[network.graph().output].requires_gradient) {
    throw InputError(
        "the network has nothing to learn.\n  Add a dense or conv layer that is not frozen.");
  }
  return network;
}

}  // namespace

Executor plan_training(const Config& config, const std::shared_ptr<Backend>& backend, int ranks) {
  check_settings(config);
  Executor network = plan(config, backend, ranks, true);
  if (network.graph().stages.size() == 1) return network;
  // Stages only save time, so they must leave room for the data, and for ranks on the same device.
  if (footprint(network, config.training, ranks) <= backend->free_bytes() / ranks / 2)
    return network;
  return plan(config, backend, ranks, false);
}

std::size_t footprint(const Config& config, const std::shared_ptr<Backend>& backend, int ranks) {
  return footprint(plan_training(config, backend, ranks), config.training, ranks);
}

std::size_t footprint(const Executor& network, const TrainingSpec& training, int ranks) {
  return network.bytes() + Updater::bytes(training.optimizer, network, prunes(training.pruning)) +
         GradientSum::bytes(network, Shard(training, 0, ranks).parts());
}

void require_room(const Config& config, const std::shared_ptr<Backend>& backend, int ranks,
                  std::size_t free_bytes) {
  const std::size_t needed = footprint(config, backend, ranks);
  if (needed <= free_bytes) return;
  // The advice leaves room for some data, and for free memory that wavers.
  const Search search{config, backend, ranks, free_bytes / 10 * 8};
  throw DeviceError(fmt::format("training needs {} of memory on {}, and {} are free{}.\n  {}",
                                in_words(needed), backend->name(), in_words(free_bytes),
                                ranks > 1 ? " for each rank" : "", search.advice()));
}

}  // namespace snn
