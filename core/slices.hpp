#pragma once

#include <optional>

#include "snn/data_spec.hpp"

namespace snn {

/// The distance between the starts of slices, if the data's recordings are cut into any.
inline std::optional<double> slice_stride_ms(const DataSpec& data, const InputSpec& input) {
  if (!data.slice || data.generate || data.images) return std::nullopt;
  return data.slice_stride_ms > 0 ? data.slice_stride_ms : input.steps * input.dt_ms;
}

}  // namespace snn
