// What stands in for the derivatives of a spike and of its reset.
#pragma once

#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>

#include "core/portable.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// slope = peak * f(|margin| / width). Each f is 1 at 0, and has an integral of 1 from there on.
struct Surrogate {
  enum Form : std::int32_t { exponential, fast_sigmoid, arctan, box, sigmoid, triangle };
  static constexpr std::array<std::string_view, 6> words{"exponential", "fast_sigmoid", "arctan",
                                                         "box",         "sigmoid",      "triangle"};
  static constexpr NeuronOption option(Form fallback = exponential) {
    return {"surrogate", words, fallback};
  }

  Form form;
  float peak, log2_peak;
  // At a distance d under `reach`, with e = 2^(rate d),
  // f = (e - ramp d) / (1 + linear d + square d^2 + logistic ((1 + e)^2 - 4)).
  float rate, linear, square, reach, ramp, logistic;

  static Surrogate make(const NeuronSpec& spec, double width, double peak) {
    const auto form = static_cast<Form>(option().of(spec));
    const auto only = [&](Form where, double value) {
      return form == where ? static_cast<float>(value) : 0;
    };
    constexpr double quarter_turn = std::numbers::pi / 2;
    return {
        form,
        static_cast<float>(peak),
        static_cast<float>(std::log2(peak)),
        only(exponential, -std::numbers::log2e / width) +
            only(sigmoid, -2 * std::numbers::log2e / width),
        only(fast_sigmoid, 2 / width),
        only(fast_sigmoid, 1 / width / width) +
            only(arctan, quarter_turn * quarter_turn / width / width),
        form == box || form == triangle ? only(box, width) + only(triangle, 2 * width) : FLT_MAX,
        only(triangle, 0.5 / width),
        only(sigmoid, 0.25)};
  }

  /// The derivative of a smooth step from 0 to 1, whose steepness is SpikingJelly's alpha. With 0
  /// it takes SpikingJelly's default for the form.
  static Surrogate of_unit_area(const NeuronSpec& spec, double alpha) {
    constexpr std::array usual_alphas{1.0, 2.0, 2.0, 1.0, 4.0, 1.0};
    constexpr std::array peaks_by_alpha{0.5, 0.5, 0.5, 1.0, 0.25, 1.0};
    const int form = option().of(spec);
    const double peak = peaks_by_alpha.at(form) * (alpha > 0 ? alpha : usual_alphas.at(form));
    return make(spec, 0.5 / peak, peak);
  }

  template <class N>
  [[nodiscard]] SNN_INLINE typename N::Real falloff(typename N::Real margin) const {
    const auto d = N::abs(margin);
    const auto polynomial = N::fma(N::fma(square, d, N::real(linear)), d, N::real(1));
    const auto any = [&] {
      const auto e = N::exp2(rate * d);
      const auto below = N::fma(logistic, N::fma(e, e + 2.0F, N::real(-3)), polynomial);
      return N::fma(-ramp, d, e) * N::reciprocal(below);
    };
#ifdef __CUDA_ARCH__  // A branch would keep a GPU from overlapping the steps of a scan.
    const auto f = any();
#else
    const auto f = form == exponential ? N::exp2(rate * d)
                   : form < sigmoid    ? N::reciprocal(polynomial)
                                       : any();
#endif
    return d < reach ? f : N::real(0);
  }

  template <class N>
  [[nodiscard]] SNN_INLINE typename N::Real at(typename N::Real margin) const {
    return peak * falloff<N>(margin);
  }

  [[nodiscard]] bool is_exponential() const { return form == exponential && peak > 0; }
  /// at(), if is_exponential().
  template <class N>
  [[nodiscard]] SNN_INLINE typename N::Real exponential_at(typename N::Real margin) const {
    return N::exp2(N::fma(rate, N::abs(margin), N::real(log2_peak)));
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
