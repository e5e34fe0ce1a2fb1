#include "train/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace snn {
namespace {

/// The weights of a stage, which start at a level of 0 and double with each level.
class Dial {
 public:
  Dial(DeviceGraph& network, const Stage& stage, const Measure& measure)
      : network_(network), stage_(stage), measure_(measure) {}

  void set(double level) {
    for (const ParameterId id : stage_.scalable) {
      const Parameter& parameter = network_.plan()[id];
      network_.backend().run(ops::Multiply{network_.parameters().data() + parameter.offset,
                                           parameter.count(),
                                           static_cast<float>(std::exp2(level - level_))});
    }
    level_ = level;
    network_.refresh(Stale::all);
  }

  [[nodiscard]] double rate() const { return measure_(stage_); }

 private:
  DeviceGraph& network_;
  const Stage& stage_;
  const Measure& measure_;
  double level_ = 0;
};

/// Steps a level at a time until the rate is passed, then bisects. Where it is out of reach, the
/// nearest level is kept of those that made a real difference.
void fit(Dial dial, double wanted) {
  constexpr double furthest = 12;
  constexpr double close_enough = 0.1;
  constexpr int most_bisections = 6;
  double below = -std::numeric_limits<double>::infinity();
  double above = std::numeric_limits<double>::infinity();
  double best = 0;
  double best_miss = above;
  double level = 0;
  for (int bisections = 0; bisections <= most_bisections && std::abs(level) <= furthest;) {
    dial.set(level);
    const double miss = std::log(dial.rate() / wanted);
    if (std::abs(miss) < close_enough) return;
    if (std::abs(miss) < best_miss - close_enough) {
      best = level;
      best_miss = std::abs(miss);
    }
    (miss < 0 ? below : above) = level;
    const bool passed = std::isfinite(below) && std::isfinite(above);
    bisections += passed ? 1 : 0;
    level = passed ? (below + above) / 2 : level - std::copysign(1.0, miss);
  }
  dial.set(best);
}

}  // namespace

void fit_firing_rates(DeviceGraph& network, double rate, const Parameters& given,
                      const Measure& measure) {
  for (const Stage& stage : network.graph().stages) {
    const auto is_given = [&](ParameterId id) { return given.contains(network.plan()[id].name()); };
    if (!stage.scalable.empty() && std::ranges::none_of(stage.scalable, is_given))
      fit({network, stage, measure}, stage.own_rate.value_or(rate));
  }
}

}  // namespace snn
