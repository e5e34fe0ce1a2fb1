#pragma once

#include <optional>

#include "core/recorded_time.hpp"
#include "snn/data_spec.hpp"
#include "snn/model.hpp"

namespace snn {

/// The distance between the starts of slices, if the data's recordings are cut into any.
inline std::optional<double> slice_stride_ms(const DataSpec& data, const InputSpec& input) {
  if (!data.slice || data.generate || data.images) return std::nullopt;
  return data.slice_stride_ms > 0 ? data.slice_stride_ms : input.steps * recorded_step_ms(input);
}

/// A model that was trained on slices is scored on slices, whatever the data's own config says.
inline DataSpec sliced_as(DataSpec data, const Model& model) {
  if (data.slice || data.generate || data.images || model.slice_stride_ms <= 0) return data;
  data.slice = true;
  data.slice_stride_ms = model.slice_stride_ms;
  return data;
}

}  // namespace snn
