// Not part of the API: the loops around the step of a model from snn/neuron.hpp.
#pragma once

#include <cstdint>
#include <cstring>

#include "snn/detail/neuron_scan.hpp"
#include "snn/dual.hpp"

namespace snn::detail {

/// The neuron at `place` of a step's [sample, pitch].
template <class Model>
class OwnNeuron {
 public:
  static constexpr int states = Model::states;
  static constexpr int keys = static_cast<int>(sizeof(Model::keys) / sizeof(Model::keys[0]));

  OwnNeuron() = default;
  SNN_FUNCTION OwnNeuron(const NeuronScan& scan, std::int64_t place)
      : place_(place), row_(std::int64_t{scan.batch} * scan.pitch) {
    const auto feature = static_cast<int>(place % scan.pitch);
    for (int k = 0; k < keys; ++k)
      keys_[k] =
          scan.values[k] != nullptr ? scan.values[k][feature % scan.counts[k]] : scan.fixed[k];
    if (scan.carried != nullptr) load(scan.carried, carried_);
  }

  [[nodiscard]] SNN_FUNCTION float input(const NeuronScan& scan, int t) const {
    return scan.current[t * row_ + place_];
  }

  /// Returns whether it fires.
  SNN_FUNCTION bool forward(const NeuronScan& scan, int t, float current) {
    if (scan.snapshots != nullptr && t % NeuronScan::stretch == 0)
      save(snapshot(scan, t), carried_);
    const bool fired = advance(scan, carried_, current);
    if (scan.voltage != nullptr) scan.voltage[t * row_ + place_] = carried_.of[0];
    return fired;
  }

  SNN_FUNCTION void finish(const NeuronScan& scan) const {
    if (scan.carried != nullptr) save(scan.carried, carried_);
  }

  /// The whole backward pass. Each stretch is recomputed from its snapshot.
  SNN_FUNCTION void backward(const NeuronScan& scan) {
    constexpr int stretch = NeuronScan::stretch;
    const std::int64_t sample = place_ / scan.pitch;
    const float d_rate = scan.d_rate != nullptr ? scan.d_rate[sample] : 0;
    float d_keys[keys]{};
    for (int first = (scan.steps - 1) / stretch * stretch; first >= 0; first -= stretch) {
      State before[stretch];
      float inputs[stretch]{};
      float d_spikes[stretch]{};
      load(snapshot(scan, first), before[0]);
      for (int j = 0; j < stretch; ++j) {
        if (first + j >= scan.steps) continue;
        inputs[j] = input(scan, first + j);
        d_spikes[j] = d_spike(scan, first + j) + d_rate;
      }
      for (int j = 1; j < stretch; ++j) advance(scan, before[j] = before[j - 1], inputs[j - 1]);
      for (int j = stretch - 1; j >= 0; --j) {
        if (first + j < scan.steps)
          put(scan, first + j, adjoint(scan, before[j], inputs[j], d_spikes[j], d_keys));
      }
    }
    finish(scan);
    if (scan.d_keys == nullptr) return;
    for (int k = 0; k < keys; ++k)
      scan.d_keys[(k * scan.batch + sample) * scan.features + place_ % scan.pitch] += d_keys[k];
  }

 private:
  struct State {
    float of[states]{};
  };

  SNN_FUNCTION bool advance(const NeuronScan& scan, State& state, float current) const {
    Dual<0> values[keys];
    Dual<0> next[states];
    for (int k = 0; k < keys; ++k) values[k] = keys_[k];
    for (int i = 0; i < states; ++i) next[i] = state.of[i];
    const Dual<0> output = Model::step(+values, +next, Dual<0>(current), scan.dt_ms);
    for (int i = 0; i < states; ++i) state.of[i] = next[i].value;
    return output.value != 0;
  }

  /// Moves the gradient of the state one step back, and returns that of the current.
  SNN_FUNCTION float adjoint(const NeuronScan& scan, const State& before, float current,
                             float d_output, float* d_keys) {
    constexpr int directions = states + keys + 1;
    Dual<directions> seeds[directions];
    for (int i = 0; i < states; ++i) seeds[i] = before.of[i];
    for (int k = 0; k < keys; ++k) seeds[states + k] = keys_[k];
    seeds[directions - 1] = current;
    for (int d = 0; d < directions; ++d) seeds[d].slopes[d] = 1;
    const auto output = Model::step(seeds + states, +seeds, seeds[directions - 1], scan.dt_ms);
    float totals[directions];
    for (int d = 0; d < directions; ++d) {
      totals[d] = d_output * output.slopes[d];
      for (int i = 0; i < states; ++i) totals[d] += carried_.of[i] * seeds[i].slopes[d];
    }
    for (int i = 0; i < states; ++i) carried_.of[i] = totals[i];
    for (int k = 0; k < keys; ++k) d_keys[k] += totals[states + k];
    return totals[directions - 1];
  }

  [[nodiscard]] SNN_FUNCTION float* snapshot(const NeuronScan& scan, int t) const {
    return scan.snapshots + t / NeuronScan::stretch * states * row_;
  }
  SNN_FUNCTION void load(const float* from, State& state) const {
    for (int i = 0; i < states; ++i) state.of[i] = from[i * row_ + place_];
  }
  SNN_FUNCTION void save(float* to, const State& state) const {
    for (int i = 0; i < states; ++i) to[i * row_ + place_] = state.of[i];
  }

  [[nodiscard]] SNN_FUNCTION float d_spike(const NeuronScan& scan, int t) const {
    const std::int64_t i = t * row_ + place_;
    if (!scan.bf16) return static_cast<const float*>(scan.d_spikes)[i];
    const auto bits = std::uint32_t{static_cast<const std::uint16_t*>(scan.d_spikes)[i]} << 16U;
    float value = 0;
    memcpy(&value, &bits, sizeof(value));
    return value;
  }

  SNN_FUNCTION void put(const NeuronScan& scan, int t, float d_current) const {
    const std::int64_t i = t * row_ + place_;
    if (!scan.bf16) {
      static_cast<float*>(scan.d_current)[i] = d_current;
      return;
    }
    std::uint32_t bits = 0;
    memcpy(&bits, &d_current, sizeof(bits));
    const bool nan = (bits & 0x7fffffffU) > 0x7f800000U;
    static_cast<std::uint16_t*>(scan.d_current)[i] =
        static_cast<std::uint16_t>(nan ? 0x7fffU : (bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U);
  }

  std::int64_t place_ = 0;
  std::int64_t row_ = 0;
  float keys_[keys]{};
  State carried_;
};

template <class Model>
void scan_word(const NeuronScan& scan, std::int64_t word) {
  const std::int64_t first = word * NeuronScan::lanes;
  const auto left = static_cast<int>(scan.features - first % scan.pitch);
  const int count = left < NeuronScan::lanes ? left : NeuronScan::lanes;
  OwnNeuron<Model> neurons[NeuronScan::lanes];
  for (int i = 0; i < count; ++i) neurons[i] = {scan, first + i};
  if (scan.backward) {
    for (int i = 0; i < count; ++i) neurons[i].backward(scan);
    return;
  }
  const std::int64_t words = std::int64_t{scan.batch} * scan.pitch / NeuronScan::lanes;
  std::uint64_t fired = 0;
  for (int t = 0; t < scan.steps; ++t) {
    std::uint32_t bits = 0;
    for (int i = 0; i < count; ++i)
      bits |= static_cast<std::uint32_t>(neurons[i].forward(scan, t, neurons[i].input(scan, t)))
              << i;
    scan.spikes[t * words + word] = bits;
    fired += __builtin_popcount(bits);
  }
  for (int i = 0; i < count; ++i) neurons[i].finish(scan);
  if (scan.spike_count != nullptr) __atomic_fetch_add(scan.spike_count, fired, __ATOMIC_RELAXED);
}

#ifdef __CUDACC__
/// A block is one warp, which has one word.
template <class Model>
__global__ void forward_neurons(const NeuronScan scan) {
  constexpr int stretch = NeuronScan::stretch;
  const std::int64_t place = std::int64_t{blockIdx.x} * NeuronScan::lanes + threadIdx.x;
  const bool real = place % scan.pitch < scan.features;
  OwnNeuron<Model> neuron(scan, place);
  unsigned long long fired = 0;
  for (int first = 0; first < scan.steps; first += stretch) {
    float inputs[stretch];
    for (int j = 0; j < stretch; ++j)
      inputs[j] = real && first + j < scan.steps ? neuron.input(scan, first + j) : 0;
#pragma unroll
    for (int j = 0; j < stretch; ++j) {
      if (first + j >= scan.steps) break;
      const unsigned bits = __ballot_sync(~0U, neuron.forward(scan, first + j, inputs[j]) && real);
      if (threadIdx.x == 0) scan.spikes[std::int64_t{first + j} * gridDim.x + blockIdx.x] = bits;
      fired += __popc(bits);
    }
  }
  neuron.finish(scan);
  if (scan.spike_count != nullptr && threadIdx.x == 0)
    atomicAdd(reinterpret_cast<unsigned long long*>(scan.spike_count), fired);
}

template <class Model>
__global__ void backward_neurons(const NeuronScan scan) {
  const std::int64_t place = std::int64_t{blockIdx.x} * NeuronScan::lanes + threadIdx.x;
  if (place % scan.pitch < scan.features) OwnNeuron<Model>(scan, place).backward(scan);
}

template <class Model>
int launch_scan(const NeuronScan& scan, void* stream) {
  const auto kernel = scan.backward ? backward_neurons<Model> : forward_neurons<Model>;
  const int words = scan.batch * (scan.pitch / NeuronScan::lanes);
  kernel<<<words, NeuronScan::lanes, 0, static_cast<cudaStream_t>(stream)>>>(scan);
  return cudaGetLastError();
}
#endif

}  // namespace snn::detail
