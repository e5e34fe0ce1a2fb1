// Which weights are pruned, and when. docs/equations.md has the schedule.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/graph.hpp"
#include "snn/config.hpp"

namespace snn {

inline bool prunes(const PruningSpec& spec) {
  return spec.sparsity > 0 || spec.fan_in > 0 || spec.keep_zeros;
}

/// Whether it has a matrix or kernels that are learned.
bool can_prune(LayerSpec layer);
bool is_pruned(const NetworkSpec& network, std::size_t layer, const PruningSpec& spec);

/// The epochs, from 1, before which weights are removed.
struct PruningSchedule {
  explicit PruningSchedule(const TrainingSpec& training);

  /// How much of the way to the final masks has been gone in an epoch, from 0 to 1.
  [[nodiscard]] double progress(int epoch) const;

  int start = 1;
  int stop = 1;
};

/// The masks of a config's network: a flat buffer like that of the parameters, with 0 for a pruned
/// weight and otherwise 1. A weight that has been pruned stays so.
class PruningMasks {
 public:
  /// `graph` is that of the config. Both must outlive this.
  PruningMasks(const Config& config, const Graph& graph, std::vector<float> masks);

  /// Returns how many weights are 0.
  Index remove_zeros(const std::vector<float>& parameters);
  /// Removes as many further weights as the fan-in and the sparsity call for at that progress.
  void advance(const std::vector<float>& parameters, double progress);

  [[nodiscard]] const std::vector<float>& values() const { return masks_; }

 private:
  /// The matrices of one layer. Each is stored with the output channels last.
  struct Weights {
    std::vector<const Parameter*> matrices;
    int channels;
  };

  /// Prunes the weights at some places until `count` of them are pruned.
  void remove(std::vector<Index> places, Index count, const std::vector<float>& parameters);

  const TrainingSpec& training_;
  std::vector<Weights> layers_;
  std::vector<float> masks_;
};

}  // namespace snn
