// Makes kernels of portable operations: a team of threads for each task.
#pragma once

#include <cfloat>

#include "cuda/kernels.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda {

inline constexpr int max_team_threads = 256;

/// A block of threads; see core/ops/portable.hpp.
struct Team {
  float* partials;  // In shared memory, one for each warp.

  template <class F>
  __device__ static void each(int count, const F& f) {
    for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x)) f(i);
  }

  template <class F>
  __device__ static void each_in_turn(int count, const F& f) {
    each(count, f);
  }

  template <class F>
  __device__ static void once(const F& f) {
    if (threadIdx.x == 0) f();
  }

  __device__ static void sync() { __syncthreads(); }
  __device__ static void atomic_or(Word* word, Word bits) { atomicOr(word, bits); }
  __device__ static void atomic_increment(float& count) { atomicAdd(&count, 1.0F); }
  __device__ static void atomic_subtract(std::uint64_t& count, std::uint64_t amount) {
    atomicAdd(reinterpret_cast<unsigned long long*>(&count), 0 - amount);
  }

  __device__ static void copy(const std::uint64_t* __restrict__ from, int count,
                              std::uint64_t* __restrict__ to) {
    constexpr int in_flight = 4;
    const auto stride = static_cast<int>(blockDim.x);
    for (int first = static_cast<int>(threadIdx.x); first < count; first += in_flight * stride) {
      std::uint64_t words[in_flight];
#pragma unroll
      for (int k = 0; k < in_flight; ++k)
        words[k] = first + k * stride < count ? from[first + k * stride] : 0;
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        if (first + k * stride < count) to[first + k * stride] = words[k];
      }
    }
  }

  template <class F, class Join>
  __device__ float reduce(int count, const F& f, float result, const Join& join) const {
    each(count, [&](int i) { result = join(result, f(i)); });
    for (int half = 16; half > 0; half /= 2) {
      result = join(result, __shfl_xor_sync(all_lanes, result, half));
    }
    if (blockDim.x == 32) return result;
    __syncthreads();
    if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = result;
    __syncthreads();
    result = partials[0];
    for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) result = join(result, partials[warp]);
    return result;
  }

  template <class F>
  __device__ float sum(int count, const F& f) const {
    return reduce(count, f, 0.0F, [](float a, float b) { return a + b; });
  }

  template <class F>
  __device__ float maximum(int count, const F& f) const {
    return reduce(count, f, -FLT_MAX, [](float a, float b) { return fmaxf(a, b); });
  }

  template <class Term, class Put>
  __device__ static void accumulate(int count, int terms, const Term& term, const Put& put) {
    each(count, [&](int i) {
      float total = 0;
#pragma unroll 8
      for (int k = 0; k < terms; ++k) total += term(i, k);
      put(i, total);
    });
  }

  __device__ static void correlate(const float* taps, int length, int step, const float* x,
                                   int count, float* y) {
    accumulate(
        count, length, [&](int i, int j) { return taps[j] * x[i + step * j]; },
        [&](int i, float total) { y[i] = total; });
  }
};

template <class Op>
concept Elementwise = Op::elementwise;

template <class Op>
__global__ void __launch_bounds__(max_team_threads)
    run_tasks(const __grid_constant__ Op op, Index tasks) {
  __shared__ float partials[max_team_threads / 32];
  Team team{partials};
  if constexpr (Elementwise<Op>) {
    const Index task = Index{blockIdx.x} * blockDim.y + threadIdx.y;
    if (task < tasks) op(team, task);
  } else {
    op(team, blockIdx.x);
  }
}

/// Returns false if the operation is not an Op.
template <class Op>
bool run_as(const Stream& stream, const ops::Portable& erased) {
  const Op* op = erased.as<Op>();
  if (op == nullptr) return false;
  const int unit = Elementwise<Op> ? 1 : 32;
  const int members = min(ceil_div(max(op->width(), 1), unit) * unit, max_team_threads);
  const int teams = Elementwise<Op> ? max_team_threads / members : 1;
  const Index tasks = op->tasks();
  if (tasks > 0) {
    launch_overlapping(stream, run_tasks<Op>, ceil_div<Index>(tasks, teams), dim3(members, teams),
                       *op, tasks);
  }
  return true;
}

/// Returns false if the operation is not in the list.
template <class... Ops>
bool run_listed(const Stream& stream, const ops::Portable& op, ops::List<Ops...> /*ops*/) {
  return (run_as<Ops>(stream, op) || ...);
}

}  // namespace snn::cuda
