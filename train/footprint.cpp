#include "train/footprint.hpp"

#include <fmt/format.h>

#include <optional>
#include <string>

#include "io/settings/checks.hpp"
#include "layers/lower.hpp"
#include "layers/sources.hpp"
#include "snn/error.hpp"
#include "train/checkpointed_backprop.hpp"
#include "train/distributed/gradient_sum.hpp"
#include "train/distributed/shard.hpp"
#include "train/loss.hpp"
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

/// The first layer that takes a mean over the batch in training.
std::optional<std::size_t> first_batch_norm(const NetworkSpec& network) {
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    if (network.layers[i].norm == Norm::mean && !network.layers[i].frozen) return i;
  }
  return std::nullopt;
}

/// Adds the advice of micro-batches to an error that they would cure.
DeviceGraph plan_graph(const Config& config, PlanOptions options,
                       const std::shared_ptr<Backend>& backend) {
  try {
    return {build_graph(config.network, options), backend, config.training.seed};
  } catch (const InputError& error) {
    if (first_batch_norm(config.network)) throw;
    options.batch = 1;
    build_graph(config.network, options);  // Throws if the batch is not at fault.
    throw InputError(fmt::format("{} Or set training.micro_batches.", error.what()));
  }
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

}  // namespace

DeviceGraph plan_training(const Config& config, const std::shared_ptr<Backend>& backend,
                          int ranks) {
  check_settings(config);
  const TrainingSpec& training = config.training;
  const Shard shard(training, 0, ranks);
  const std::optional<std::size_t> norm = first_batch_norm(config.network);
  if (norm && shard.parts() > 1) {
    throw InputError(about_layer(
        config.network, *norm,
        fmt::format(
            "its norm needs the mean of a whole batch, which training.micro_batches={} "
            "cuts into parts.\n  Set training.micro_batches=1, with a smaller batch or more "
            "ranks if memory is short; or use the norm fixed_mean.",
            training.micro_batches)));
  }
  if (norm && steps_singly(config.network)) {
    throw InputError(about_layer(config.network, *norm,
                                 "its norm needs the mean of whole samples, but a network with "
                                 "feedback takes one step at a time.\n  Use the norm fixed_mean."));
  }
  const int steps = config.network.input.steps;
  const int factor = time_factor(config.network);
  const int wanted = steps_singly(config.network) ? 1 : training.recompute_steps;
  const int chunk = ceil_div(min(wanted, steps), factor) * factor;
  const bool chunked = chunk > 0 && chunk < steps;
  DeviceGraph network =
      plan_graph(config,
                 {.steps = chunked ? chunk : steps,
                  .batch = shard.batch_slots(),
                  .training = true,
                  .carry_state = chunked,
                  .mixed = training.precision != Precision::fp32 && backend->has_mixed_precision(),
                  .exact_gradient = training.gradient_kernel == GradientKernel::exact,
                  .rate_weight = training.rate_penalty.weight,
                  .rate_target = training.rate_penalty.target,
                  .padded = shard.padded()},
                 backend);
  if (!network.plan()[network.graph().output].info.requires_gradient) {
    throw InputError(
        "the network has nothing to learn.\n  Add a dense or conv layer that is not frozen.");
  }
  return network;
}

std::size_t footprint(const Config& config, const std::shared_ptr<Backend>& backend, int ranks) {
  const TrainingSpec& training = config.training;
  const DeviceGraph network = plan_training(config, backend, ranks);
  return network.bytes() + CheckpointedBackprop::bytes(network) +
         Loss::bytes(training.loss, network) + Updater::bytes(training.optimizer, network) +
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
