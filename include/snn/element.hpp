#pragma once

#include <cstdint>

namespace snn {

/// The type of the numbers in an array.
enum class Element : std::uint8_t { f32, f64, f16, bf16, boolean, u8, i8, i16, i32, i64 };

}  // namespace snn
