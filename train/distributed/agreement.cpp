#include "train/distributed/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <string>
#include <string_view>

#include "snn/error.hpp"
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

char kind_of(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return 'I';
  return dynamic_cast<const DivergenceError*>(&error) != nullptr ? 'D' : 'E';
}

}  // namespace

void require_same_run(const Config& config, const Dataset& data, const Ranks& ranks) {
  if (ranks.size() == 1) return;
  std::string own = fmt::format("{} {}", data.train.size(), data.validation.size());
  for (const Sample* sample : all_samples(data))
    own += fmt::format(" {}:{}:{}", sample->label, sample->input.size(),
                       sample->numbers.empty() ? 0 : sample->segment.recording);
  own += to_yaml(Config{config.network, {}, config.training});  // The data's paths may differ.
  require_same(own, "data or settings", ranks);
}

void require_same_state(Executor& network, std::int64_t step, const Ranks& ranks) {
  if (ranks.size() == 1) return;
  const std::vector<float> values = network.parameters().download();
  std::string own = std::to_string(step);
  own.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  require_same(own, "starting weights", ranks);
}

void on_each(const Ranks& ranks, const std::function<void()>& work) {
  std::exception_ptr own;
  std::string verdict;  // A letter for the kind of error, then its message.
  try {
    work();
  } catch (const std::exception& error) {
    own = std::current_exception();
    verdict = kind_of(error) + std::string(error.what());
  }
  const std::vector<std::string> verdicts = ranks.gather(verdict);
  if (own) std::rethrow_exception(own);
  const auto failed = std::ranges::find_if(verdicts, [](const auto& v) { return !v.empty(); });
  if (failed == verdicts.end()) return;
  const std::string message =
      fmt::format("on rank {}: {}", failed - verdicts.begin(), failed->substr(1));
  if (failed->front() == 'I') throw InputError(message);
  if (failed->front() == 'D') throw DivergenceError(message);
  throw Error(message);
}

void on_first(const Ranks& ranks, const std::function<void()>& work) {
  on_each(ranks, [&] {
    if (ranks.rank() == 0) work();
  });
}

bool on_any(const Ranks& ranks, bool own) {
  return std::ranges::count(ranks.gather(own ? "yes" : "no"), "yes") > 0;
}

}  // namespace snn
