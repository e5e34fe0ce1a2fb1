// What stands in for the derivatives of a spike and of its reset.
#pragma once

#include <array>
#include <cfloat>
#include <cstdint>
#include <numbers>
#include <string_view>

#include "core/portable.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// slope = peak * f(|margin| / width). Each f is 1 at 0, and has an integral of 1 from there on.
struct Surrogate {
  enum Form : std::int32_t { exponential, fast_sigmoid, arctan, box };
  static constexpr std::array<std::string_view, 4> words{"exponential", "fast_sigmoid", "arctan",
                                                         "box"};
  static constexpr NeuronOption option(Form fallback = exponential) {
    return {"surrogate", words, fallback};
  }

  Form form;
  float peak;
  // At a distance d under `reach`, f = 2^(rate d) / (1 + linear d + square d^2).
  float rate, linear, square, reach;

  static Surrogate make(const NeuronSpec& spec, double width, double peak) {
    const auto form = static_cast<Form>(option().of(spec));
    const auto only = [&](Form where, double value) {
      return form == where ? static_cast<float>(value) : 0;
    };
    constexpr double quarter_turn = std::numbers::pi / 2;
    return {form,
            static_cast<float>(peak),
            only(exponential, -std::numbers::log2e / width),
            only(fast_sigmoid, 2 / width),
            only(fast_sigmoid, 1 / width / width) +
                only(arctan, quarter_turn * quarter_turn / width / width),
            form == box ? static_cast<float>(width) : FLT_MAX};
  }

  template <class N, bool Exponential = false>
  [[nodiscard]] SNN_INLINE typename N::Real falloff(typename N::Real margin) const {
    const auto d = N::abs(margin);
    if constexpr (Exponential) return N::exp2(rate * d);
    const auto rational = [&] {
      return N::reciprocal(N::fma(N::fma(square, d, N::real(linear)), d, N::real(1)));
    };
#ifdef __CUDA_ARCH__  // A branch would keep a GPU from overlapping the steps of a scan.
    const auto f = N::exp2(rate * d) * rational();
#else
    const auto f = form == exponential ? N::exp2(rate * d) : rational();
#endif
    return d < reach ? f : N::real(0);
  }

  template <class N, bool Exponential = false>
  [[nodiscard]] SNN_INLINE typename N::Real at(typename N::Real margin) const {
    return peak * falloff<N, Exponential>(margin);
  }
};

/// How the backward pass treats the reset, as two factors that are 0 or 1.
struct ResetGradient {
  enum Form : std::int32_t { ignore, detach, full };
  static constexpr std::array<std::string_view, 3> words{"ignore", "detach", "full"};
  static constexpr NeuronOption option(Form fallback = ignore) {
    return {"reset_gradient", words, fallback};
  }

  float gate;     ///< Whether the gradient sees what a reset does to the state.
  float through;  ///< Whether it also flows from there into the spike that caused it.

  static ResetGradient make(const NeuronSpec& spec) {
    const int form = option().of(spec);
    return {form == ignore ? 0.0F : 1.0F, form == full ? 1.0F : 0.0F};
  }
};

}  // namespace snn
