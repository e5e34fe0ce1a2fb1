#include "core/spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace snn {

std::string to_string(const Shape& shape) {
  if (shape.height == 1 && shape.width == 1) return std::to_string(shape.channels);
  return fmt::format("{}x{}x{}", shape.channels, shape.height, shape.width);
}

int whole_steps(double duration_ms, double dt_ms) {
  return static_cast<int>(std::clamp(std::floor(duration_ms / dt_ms * (1 + 1e-12)), 0.0, 1e9));
}

std::vector<int> permutation(int count, const Random& random) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random.bits(i) % i]);
  return order;
}

}  // namespace snn
