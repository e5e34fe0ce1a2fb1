#include "train/pruning.hpp"

#include "layers/pruning.hpp"
#include "snn/error.hpp"

namespace snn {

void keep_pruning_epochs(TrainingSpec& training, const Checkpoint& stored) {
  const PruningSchedule kept(stored.config.training);
  const PruningSchedule fresh(training);
  const auto epochs_begun = std::ssize(stored.history) + (stored.partial ? 1 : 0);
  if (epochs_begun < kept.start || kept.stop > training.epochs ||
      (kept.start == fresh.start && kept.stop == fresh.stop))
    return;
  PruningSpec& spec = training.pruning;
  if (spec.type == PruningType::random || (spec.sparsity == 0 && spec.fan_in == 0)) return;
  spec.start_epoch =
      spec.start_epoch.value_or(min(kept.start, spec.stop_epoch.value_or(kept.start)));
  spec.stop_epoch = spec.stop_epoch.value_or(max(kept.stop, *spec.start_epoch));
}

void prune_before(int epoch, const Config& config, Engine& engine) {
  const PruningSpec& spec = config.training.pruning;
  const PruningSchedule schedule(config.training);
  const bool takes_zeros = spec.keep_zeros && epoch == 1;
  // Later epochs go on checking, since a run may be resumed with a schedule that ends sooner.
  if (!prunes(spec) || (epoch < schedule.start && !takes_zeros)) return;
  const std::vector<float> parameters = engine.network().parameters().download();
  PruningMasks masks(config, engine.network().graph(), engine.optimizer().masks());
  if (takes_zeros && masks.remove_zeros(parameters) == 0) {
    throw InputError(
        "training.pruning.keep_zeros has no effect: none of the initial weights is 0.\n  Start "
        "from a pruned model, as with --start-from. For a mask drawn at random, set type: random "
        "and a sparsity.");
  }
  masks.advance(parameters, schedule.progress(epoch));
  engine.optimizer().set_masks(masks.values());
}

}  // namespace snn
