// A recurrent layer, forward in time and event-driven. A block has all the neurons of one sample,
// two in each thread, so that blocks never wait for each other.
#include "cuda/cell_tile.cuh"
#include "cuda/kernels.cuh"
#include "cuda/recurrent_series.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {
namespace {

constexpr int in_flight = 8;

/// The neurons that fired in a step, in order, as the offsets in words of their rows of the
/// weights.
class Fired {
 public:
  __device__ explicit Fired(const ops::RecurrentForward& op) : weights_(op.weights) {
    const unsigned pitch = ops::Weights::pitch(weights_.type, op.scan.spikes.features);
    const unsigned word_weights = word_bits / bits_of(weights_.type);
    const unsigned first = min(2 * threadIdx.x, (pitch - 1) & ~1U);
    row_words_ = pitch / word_weights;
    own_row_ = 2 * threadIdx.x * row_words_;
    own_ = static_cast<const Word*>(weights_.data) + first / word_weights;
    second_ = first + 1 < pitch ? 1 : 0;
#pragma unroll
    for (unsigned i = 0; i < 16; ++i)
      earlier_[i / 4] |= (i < threadIdx.x / 32 ? 1U : 0U) << (i % 4 * 8);
    for (unsigned& mask : earlier_) keep(mask);
    keep(row_words_);
    keep(own_row_);
    keep(own_);
    if (threadIdx.x == 0) counts() = {};
    for (unsigned i = threadIdx.x; i < max_rows; i += blockDim.x) rows()[i] = 0;
    __syncthreads();
  }

  /// The whole block calls it, with the spikes of each thread's neurons.
  __device__ __forceinline__ void list(bool first, bool second) {
    const unsigned even = __ballot_sync(all_lanes, static_cast<int>(first));
    const unsigned odd = __ballot_sync(all_lanes, static_cast<int>(second));
    if (lane() == 0)
      reinterpret_cast<std::uint8_t*>(&counts())[threadIdx.x / 32] = __popc(even) + __popc(odd);
    const unsigned below = (1U << lane()) - 1;
    unsigned place = __popc(even & below) + __popc(odd & below);
    __syncthreads();
    const uint4 all = counts();
    const unsigned parts[4]{all.x, all.y, all.z, all.w};
    count_ = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      place = __dp4a(parts[i], earlier_[i], place);
      count_ = __dp4a(parts[i], 0x01010101U, count_);
    }
    if (first) rows()[place++] = own_row_;
    if (second) rows()[place] = own_row_ + row_words_;
    __syncthreads();
  }

  /// Of their weights to this thread's neurons.
  [[nodiscard]] __device__ __forceinline__ float2 sum() const {
    const auto at = [&](unsigned offset) { return __ldg(own_ + offset); };
    if (weights_.type == DType::f32) {
      return gather([&](unsigned row) { return uint2{at(row), at(row + second_)}; },
                    [](uint2 x) { return x; });
    }
    return gather([&](unsigned row) { return at(row); },
                  [](Word x) { return uint2{x << 16U, x & 0xffff0000U}; });
  }

 private:
  static constexpr unsigned max_rows = max_by_events + 3 * in_flight;

  /// A byte for each warp.
  __device__ static uint4& counts() {
    __shared__ uint4 memory;
    return memory;
  }
  __device__ static unsigned* rows() {
    __shared__ __align__(16) unsigned memory[max_rows];
    return memory;
  }

  /// It loads past the end of the list, where older rows stand, so that no load waits for a test.
  template <class Load, class Decode>
  [[nodiscard]] __device__ __forceinline__ float2 gather(const Load& load,
                                                         const Decode& decode) const {
    float2 total{};
    const auto take = [&]<unsigned Count>(unsigned first) {
      decltype(load(0)) loaded[Count];
#pragma unroll
      for (unsigned i = 0; i < Count; i += 4) {
        const uint4 four = *reinterpret_cast<const uint4*>(rows() + first + i);
        loaded[i] = load(four.x);
        loaded[i + 1] = load(four.y);
        loaded[i + 2] = load(four.z);
        loaded[i + 3] = load(four.w);
      }
#pragma unroll
      for (unsigned i = 0; i < Count; ++i) {
        const uint2 bits = decode(loaded[i]);
        const bool listed = i < count_ - first;
        total = {Scalar::add_if(listed, total.x, __uint_as_float(bits.x)),
                 Scalar::add_if(listed, total.y, __uint_as_float(bits.y))};
      }
    };
    unsigned first = 0;
#pragma unroll 1
    for (; first + in_flight < count_; first += 3 * in_flight)
      take.template operator()<3 * in_flight>(first);
    if (first < count_) take.template operator()<in_flight>(first);
    return total;
  }

  const ops::Weights& weights_;
  unsigned row_words_, own_row_;
  const Word* own_;        // This thread's weights in the first row.
  unsigned second_;        // In f32, how far the second lies behind the first.
  unsigned earlier_[4]{};  // A byte of 1 for each warp before this one.
  unsigned count_ = 0;
};

/// A thread's two neurons. Threads beyond the tensors repeat the last two, and write nothing.
template <class Model>
class Pair {
 public:
  __device__ Pair(const ops::RecurrentForward& op, const typename Model::Constants& c)
      : op_(op.scan),
        c_(c),
        offset_(op.offset),
        own_(2 * static_cast<int>(threadIdx.x)),
        live_(own_ < op_.spikes.pitch()),
        series_(op_.spikes, site(0)),
        real_(series_.from<float>(op_.cells.real, 0)) {
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      params_[k] = params_of<Model>(op_.cells, c, site(k).index);
      states_[k] = stored(k).load();
      spikes_[k] = real(k) && op_.spikes.bit(site(k).sample - op_.spikes.batch, site(k).index);
    }
  }

  [[nodiscard]] __device__ bool spike(int k) const { return spikes_[k]; }

  [[nodiscard]] __device__ __forceinline__ float4 read(int t) const {
    const float2 first = *reinterpret_cast<const float2*>(real_.at(t));
    const float2 second = Model::currents == 2 ? *pair(op_.cells.imag, t) : float2{};
    return {first.x, first.y, second.x, second.y};
  }

  /// `given` is from read().
  __device__ __forceinline__ void forward(int t, float4 given, float2 feedback) {
    if (t % stretch == 0 && live_) {
      snapshot<State>(op_.cells, site(0), t).save(states_[0]);
      snapshot<State>(op_.cells, site(1), t).save(states_[1]);
    }
    const float2 total{given.x + offset_ + feedback.x, given.y + offset_ + feedback.y};
    const auto first = Model::step(c_, params_[0], states_[0], Currents<Scalar>{total.x, given.z});
    const auto second = Model::step(c_, params_[1], states_[1], Currents<Scalar>{total.y, given.w});
    spikes_[0] = first.spike && real(0);
    spikes_[1] = second.spike && real(1);
    // Four neighbouring threads make a byte of spikes.
    unsigned byte = ((spikes_[0] ? 1U : 0U) | (spikes_[1] ? 2U : 0U)) << (own_ % 8);
    count_ += __popc(byte);
    byte |= __shfl_xor_sync(all_lanes, byte, 1);
    byte |= __shfl_xor_sync(all_lanes, byte, 2);
    if (!live_) return;
    if (own_ % 8 == 0) static_cast<std::uint8_t*>(op_.spikes.data)[series_.at(t) / 8] = byte;
    *reinterpret_cast<float2*>(real_.at(t)) = total;
    if (op_.voltage.data != nullptr) *pair(op_.voltage, t) = {first.voltage, second.voltage};
    const int later = min(t + stretch, op_.spikes.steps - 1);
    asm volatile("prefetch.global.L2 [%0];" ::"l"(real_.at(later)));
  }

  __device__ void finish() {
    if (live_) stored(0).save(states_[0]);
    if (live_) stored(1).save(states_[1]);
    for (int half = 16; half > 0; half /= 2) count_ += __shfl_xor_sync(all_lanes, count_, half);
    if (op_.spike_count != nullptr && lane() == 0)
      atomicAdd(reinterpret_cast<unsigned long long*>(op_.spike_count), count_);
  }

 private:
  using State = typename Model::template State<Scalar>;

  [[nodiscard]] __device__ bool real(int k) const { return own_ + k < op_.spikes.features; }
  [[nodiscard]] __device__ Site site(int k) const {
    return {static_cast<int>(blockIdx.x), min(own_, op_.spikes.pitch() - 2) + k};
  }
  [[nodiscard]] __device__ StoredState<State> stored(int k) const {
    return {op_.state, op_.spikes, site(k)};
  }
  [[nodiscard]] __device__ __forceinline__ float2* pair(const Tensor& t, int step) const {
    return reinterpret_cast<float2*>(static_cast<float*>(t.data) + series_.at(step));
  }

  const ops::CellForward& op_;
  const typename Model::Constants& c_;
  float offset_;
  int own_;
  bool live_;
  Series series_;
  Series::Run<float> real_;
  typename Model::template Params<Scalar> params_[2];
  State states_[2];
  bool spikes_[2];
  unsigned count_ = 0;
};

template <class Model>
__global__ void __launch_bounds__(max_by_events / 2, 1)
    layer_by_events(const __grid_constant__ ops::RecurrentForward op,
                    const __grid_constant__ typename Model::Constants c) {
  Pair<Model> pair(op, c);
  Fired fired(op);
#pragma unroll 1
  for (int t = 0; t < op.scan.spikes.steps; ++t) {
    const float4 given = pair.read(t);
    fired.list(pair.spike(0), pair.spike(1));
    pair.forward(t, given, fired.sum());
  }
  pair.finish();
}

}  // namespace

void forward_by_events(const Stream& stream, const ops::RecurrentForward& op) {
  const ops::NeuronKernel& kernel = op.scan.cells.kernel;
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::recurs) {
      launch(stream, layer_by_events<Model>, op.scan.spikes.batch,
             ceil_div(op.scan.spikes.words(), 2) * 32, op, c);
    }
  });
}

}  // namespace snn::cuda::recurrent
