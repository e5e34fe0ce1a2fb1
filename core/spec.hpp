// Helpers on the plain data of snn/spec.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/random.hpp"
#include "snn/spec.hpp"

namespace snn {

inline bool is_pooling(LayerType type) {
  return type == LayerType::pool || type == LayerType::unpool;
}
inline bool is_recurrent(LayerType type) {
  return type == LayerType::recurrent || type == LayerType::kwta;
}
inline bool is_dense(LayerType type) { return type == LayerType::dense || is_recurrent(type); }
inline bool is_batch_norm(Norm norm) {
  return norm == Norm::batch || norm == Norm::tdbn || norm == Norm::fixed_batch;
}

/// trunc(duration / dt), forgiving the rounding error of decimal fractions: 0.3 / 0.1 is 3.
int whole_steps(double duration_ms, double dt_ms);

/// 0 ... count - 1 in random order.
std::vector<int> permutation(int count, const Random& random);

}  // namespace snn
