// The steps of a response model's Simple form, in as few instructions as they can take.
#pragma once

#include "core/number.hpp"
#include "cuda/scan_tile.cuh"
#include "neurons/response.hpp"

namespace snn::cuda {

template <class Model>
concept SimpleForm = requires { typename Model::General; };

/// A step that leaves a state for the next one, or for settled(). It is `Alone` if no other warp
/// fills its waits.
template <class Model, bool Alone = false, class State>
__device__ __forceinline__ Response<Scalar> quick_step(const typename Model::Constants& c,
                                                       State& state, const Drive<Scalar>& drive) {
  if constexpr (requires { &Model::settle; }) {
    return Model::unsettled_step(c, state, drive);
  } else if constexpr (Alone && requires { &Model::hurried_step; }) {
    return Model::hurried_step(c, state, drive);
  } else {
    return Model::step(c, state, drive);
  }
}

template <class Model, class State>
__device__ __forceinline__ State settled(const typename Model::Constants& c, State state) {
  if constexpr (requires { &Model::settle; }) Model::settle(c, state);
  return state;
}

/// The compiler would take two instructions.
__device__ __forceinline__ void set_if(bool wanted, Word& word, Word bit) {
  asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p or.b32 %0, %0, %2; }"
      : "+r"(word)
      : "r"(static_cast<unsigned>(wanted)), "r"(bit));
}

/// Whether the lagged spikes of eight steps are known before the first, and among the last 32.
template <class Model>
bool has_early_lag(int spike_lag) {
  return !Model::lagged || (spike_lag >= 8 && spike_lag <= word_bits);
}

/// Takes eight steps with drive(j), for a lag that is early, and returns the voltages. `recent` has
/// the newest spike in bit 0. If it `Stops`, the state stays as it is after `length` steps.
template <class Model, bool Stops, bool Alone = false, class State, class Drives>
__device__ __forceinline__ Eight run_eight(const typename Model::Constants& c, int spike_lag,
                                           const Drives& drive, int length, State& state,
                                           Word& recent) {
  const Word lagged = Model::lagged ? recent >> (spike_lag - 8) : 0;
  recent <<= 8U;
  Eight voltages;
#pragma unroll
  for (int j = 0; j < 8; ++j) {
    const State before = state;
    Drive<Scalar> own = drive(j);
    Word bit = 0x80U >> j;
    asm("" : "+r"(bit));  // The compiler would test a bit that it knows in three instructions.
    own.lagged_spike = (lagged & bit) != 0;
    const Response<Scalar> out = quick_step<Model, Alone>(c, state, own);
    set_if(out.spike, recent, 0x80U >> j);
    voltages.v[j] = out.voltage;
    if (Stops && j >= length) state = before;
  }
  return voltages;
}

template <class Model>
__device__ __forceinline__ Eight slopes_at(const typename Model::Constants& c, Eight voltages) {
  for (float& x : voltages.v) x = Model::template slope<Scalar>(c, x);
  return voltages;
}

}  // namespace snn::cuda
