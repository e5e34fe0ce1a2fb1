#include "train/run/together.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <string>

#include "snn/error.hpp"

namespace snn {
namespace {

char kind_of(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return 'I';
  return dynamic_cast<const DivergenceError*>(&error) != nullptr ? 'D' : 'E';
}

}  // namespace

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
