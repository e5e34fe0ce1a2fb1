// oneDNN's matrix product, from the library that the system has, if any.
//
// oneDNN never starts threads here. Its own division of a product would make the rounding depend on
// their number, so each call is one task of our own team.
#pragma once

#include "core/portable.hpp"

namespace snn::cpu {

/// c = a * b, or c += a * b, for row-major matrices. One of the factors is stored transposed.
struct Gemm {
  Index rows, columns, depth;  ///< c is [rows, columns].
  bool a_transposed;           ///< If not, b is.
  const float* a;
  Index a_pitch;
  const float* b;
  Index b_pitch;
  float* c;
  Index c_pitch;
  bool accumulates;
};

class OneDnn {
 public:
  /// Loads the library on the first call. Null if there is none that suits, or if RANVIER_ONEDNN
  /// is 0.
  static const OneDnn* find();

  /// On the calling thread alone. Returns false if the library is out of memory.
  [[nodiscard]] bool multiply(const Gemm& gemm) const noexcept;

 private:
  OneDnn();

  int (*sgemm_)(char, char, Index, Index, Index, float, const float*, Index, const float*, Index,
                float, float*, Index) = nullptr;
  // Of the OpenMP runtime that the library calls, which need not be ours. Null if it has none.
  int (*get_threads_)() = nullptr;
  void (*set_threads_)(int) = nullptr;
};

}  // namespace snn::cpu
