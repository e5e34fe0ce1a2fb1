#include "datasets/steps.hpp"

#include <fmt/format.h>

#include <limits>

#include "snn/error.hpp"

namespace snn {

void check_steps(const InputSpec& input, std::string_view key) {
  constexpr double shortest_dt_ms = 0.004;  // A quarter of a step must be a whole microsecond.
  if (input.steps < 1 || input.dt_ms < shortest_dt_ms ||
      input.steps * input.dt_ms * 1000.0 > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError(
        fmt::format("{}: cannot make samples of {} steps of {} ms\n"
                    "  A step lasts {} ms or more, and a sample from one step to 71 minutes.",
                    key, input.steps, input.dt_ms, shortest_dt_ms));
  }
}

}  // namespace snn
