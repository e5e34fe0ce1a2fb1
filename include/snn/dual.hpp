// The numbers that a neuron model of one's own computes with. See snn/neuron.hpp.
#pragma once

#include <cmath>

/// Marks a function that runs on the CPU and, where nvcc compiles it, on the GPU.
#ifdef __CUDACC__
#define SNN_FUNCTION __host__ __device__ __forceinline__
#else
#define SNN_FUNCTION inline
#endif

namespace snn {

/// A number with its derivatives in N directions. Forward passes have none.
template <int N>
struct Dual {
  float value = 0;
  float slopes[N > 0 ? N : 1]{};

  Dual() = default;
  SNN_FUNCTION Dual(float constant) : value(constant) {}

  SNN_FUNCTION friend Dual operator+(const Dual& a, const Dual& b) {
    return mix(a.value + b.value, a, 1, b, 1);
  }
  SNN_FUNCTION friend Dual operator-(const Dual& a, const Dual& b) {
    return mix(a.value - b.value, a, 1, b, -1);
  }
  SNN_FUNCTION friend Dual operator*(const Dual& a, const Dual& b) {
    // Fused with a sum, a product could round differently when a step is played again.
#ifdef __CUDA_ARCH__
    return mix(__fmul_rn(a.value, b.value), a, b.value, b, a.value);
#else
    return mix(a.value * b.value, a, b.value, b, a.value);
#endif
  }
  SNN_FUNCTION friend Dual operator/(const Dual& a, const Dual& b) {
    const float ratio = a.value / b.value;
    return mix(ratio, a, 1 / b.value, b, -ratio / b.value);
  }
  SNN_FUNCTION friend Dual operator-(const Dual& a) { return Dual() - a; }
  SNN_FUNCTION Dual& operator+=(const Dual& b) { return *this = *this + b; }
  SNN_FUNCTION Dual& operator-=(const Dual& b) { return *this = *this - b; }
  SNN_FUNCTION Dual& operator*=(const Dual& b) { return *this = *this * b; }
  SNN_FUNCTION Dual& operator/=(const Dual& b) { return *this = *this / b; }

  SNN_FUNCTION friend bool operator<(const Dual& a, const Dual& b) { return a.value < b.value; }
  SNN_FUNCTION friend bool operator>(const Dual& a, const Dual& b) { return a.value > b.value; }
  SNN_FUNCTION friend bool operator<=(const Dual& a, const Dual& b) { return a.value <= b.value; }
  SNN_FUNCTION friend bool operator>=(const Dual& a, const Dual& b) { return a.value >= b.value; }

  /// Any other function of x, from its result and its derivative there.
  SNN_FUNCTION friend Dual with_slope(const Dual& x, float result, float slope) {
    Dual y(result);
    for (int k = 0; k < N; ++k) y.slopes[k] = slope * x.slopes[k];
    return y;
  }
  /// 1 where the margin is over 0, else 0. Its derivative counts as that of an arctangent: 1 at a
  /// margin of 0, with an integral of `width` on either side.
  SNN_FUNCTION friend Dual spike(const Dual& margin, float width) {
    const float x = 1.5707964F * margin.value / width;
    return with_slope(margin, margin.value > 0 ? 1.0F : 0.0F, 1 / (1 + x * x));
  }
  /// The same value, through which no gradient flows.
  SNN_FUNCTION friend Dual detach(const Dual& x) { return Dual(x.value); }
  SNN_FUNCTION friend Dual exp(const Dual& x) {
    const float y = expf(x.value);
    return with_slope(x, y, y);
  }
  SNN_FUNCTION friend Dual tanh(const Dual& x) {
    const float y = tanhf(x.value);
    return with_slope(x, y, 1 - y * y);
  }

 private:
  SNN_FUNCTION static Dual mix(float result, const Dual& a, float da, const Dual& b, float db) {
    Dual y(result);
    for (int k = 0; k < N; ++k) y.slopes[k] = da * a.slopes[k] + db * b.slopes[k];
    return y;
  }
};

}  // namespace snn
