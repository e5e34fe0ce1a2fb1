#include "train/distributed/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "snn/error.hpp"
#include "snn/simulator.hpp"
#include "train/epoch.hpp"

namespace snn {
namespace {

void require_same(const std::string& own, std::string_view what, const Ranks& ranks) {
  const std::vector<std::string> all = ranks.gather(std::to_string(std::hash<std::string>()(own)));
  const auto other = std::ranges::find_if(all, [&](const auto& one) { return one != all[0]; });
  if (other == all.end()) return;
  throw InputError(
      fmt::format("rank {} has other {} than rank 0.\n  Every machine must see the same files.",
                  other - all.begin(), what));
}

}  // namespace

void require_same_run(const Config& config, const Dataset& data, const Ranks& ranks) {
  if (ranks.size() == 1) return;
  std::string own = fmt::format("{} {}", data.train.size(), data.validation.size());
  for (const Sample* sample : all_samples(data))
    own += fmt::format(" {}:{}", sample->label, sample->input.size());
  const TrainingSpec& t = config.training;
  own += fmt::format(" {} {} {} {} {} {} {}", t.epochs, t.patience, t.batch, t.micro_batches,
                     t.recompute_steps, t.seed, t.shuffle);
  own +=
      fmt::format(" {} {} {} {} {}", t.initial_rate, t.optimizer.learning_rate,
                  t.optimizer.clip_norm, static_cast<int>(t.loss.type), config.network.input.steps);
  for (const LayerSummary& layer : summarize(config.network))
    own += fmt::format(" {}", layer.parameters);
  require_same(own, "data or settings", ranks);
}

void require_same_state(Executor& network, std::int64_t step, const Ranks& ranks) {
  if (ranks.size() == 1) return;
  const std::vector<float> values = network.parameters().download();
  std::string own = std::to_string(step);
  own.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  require_same(own, "starting weights", ranks);
}

}  // namespace snn
