// A recurrent layer, forward in time and event-driven. A block has all the neurons of one sample,
// two in each thread, so that blocks never wait for each other.
#include "cuda/cell_tile.cuh"
#include "cuda/kernels.cuh"
#include "cuda/recurrent_series.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {
namespace {

constexpr int in_flight = 8;

/// The neurons that fired in a step, in order, as offsets of rows of the weights.
class Fired {
 public:
  __device__ explicit Fired(const ops::RecurrentForward& op)
      : op_(op), pitch_(ops::Weights::pitch(op.weights.type, op.input.features)) {
#pragma unroll
    for (unsigned i = 0; i < 16; ++i)
      earlier_[i / 4] |= (i < threadIdx.x / 32 ? 1U : 0U) << (i % 4 * 8);
    if (threadIdx.x == 0) counts() = {};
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
    if (first) rows()[place++] = 2 * threadIdx.x * pitch_;
    if (second) rows()[place] = (2 * threadIdx.x + 1) * pitch_;
    __syncthreads();
  }

  /// Of their weights to this thread's neurons.
  [[nodiscard]] __device__ __forceinline__ float2 sum() const {
    if (op_.weights.type == DType::f32) {
      const auto* weights = static_cast<const float*>(op_.weights.data);
      const float* first = weights + least(2 * threadIdx.x, pitch_ - 1);
      const float* second = weights + least(2 * threadIdx.x + 1, pitch_ - 1);
      return gather([&](unsigned row) { return float2{first[row], second[row]}; },
                    [](float2 x) { return x; });
    }
    const auto* own =
        static_cast<const std::uint16_t*>(op_.weights.data) + least(2 * threadIdx.x, pitch_ - 2);
    return gather(
        [&](unsigned row) { return __ldg(reinterpret_cast<const Word*>(own + row)); },
        [](Word x) { return float2{__uint_as_float(x << 16U), __uint_as_float(x & 0xffff0000U)}; });
  }

 private:
  /// A byte for each warp.
  __device__ static uint4& counts() {
    __shared__ uint4 memory;
    return memory;
  }
  __device__ static unsigned* rows() {
    __shared__ __align__(16) unsigned memory[most_by_events + 3 * in_flight];
    return memory;
  }

  template <class Load, class Decode>
  [[nodiscard]] __device__ __forceinline__ float2 gather(const Load& load,
                                                         const Decode& decode) const {
    float2 total{};
    const auto take = [&]<int Count>(unsigned first) {
      alignas(16) unsigned offsets[Count];
      decltype(load(0)) loaded[Count]{};
#pragma unroll
      for (int i = 0; i < Count; i += 4)
        *reinterpret_cast<uint4*>(offsets + i) =
            *reinterpret_cast<const uint4*>(rows() + first + i);
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        if (first + i < count_) loaded[i] = load(offsets[i]);
      }
#pragma unroll
      for (const auto& one : loaded) total = {total.x + decode(one).x, total.y + decode(one).y};
    };
    unsigned first = 0;
#pragma unroll 1
    for (; first + in_flight < count_; first += 3 * in_flight)
      take.template operator()<3 * in_flight>(first);
    if (first < count_) take.template operator()<in_flight>(first);
    return total;
  }

  const ops::RecurrentForward& op_;
  unsigned pitch_;
  unsigned earlier_[4]{};  // A byte of 1 for each warp before this one.
  unsigned count_ = 0;
};

/// One of a thread's two neurons. Beyond the tensors it repeats the last, and writes nothing.
template <class Model>
class Neuron {
 public:
  __device__ Neuron(const ops::RecurrentForward& op, const typename Model::Constants& c, int index)
      : op_(op),
        c_(c),
        site_{static_cast<int>(blockIdx.x), least(index, op.input.features - 1)},
        real_(index < op.input.features),
        series_(op.input, site_),
        params_(params_of<Model>(op.scan.cells, c, site_.index)),
        state_(stored().load()),
        spike_(real_ && op.scan.spikes.bit(site_.sample - op.input.batch, site_.index)),
        next_(read(0)) {}

  [[nodiscard]] __device__ bool spike() const { return spike_; }

  __device__ __forceinline__ void play(int t, float feedback) {
    const ops::Cells& cells = op_.scan.cells;
    if (t % stretch == 0 && real_) snapshot<State>(cells, site_, t).save(state_);
    const Currents<Scalar> currents{series_.decode(op_.input.type, next_.x) + op_.offset + feedback,
                                    series_.decode(cells.imag.type, next_.y)};

    next_ = read(t + 1);

    const auto step = Model::step(c_, params_, state_, currents);
    spike_ = real_ && step.spike;
    if (!real_) return;
    series_.write(op_.scan.cells.real, DType::f32, t, currents.real);
    if (op_.scan.voltage.data != nullptr)
      series_.write(op_.scan.voltage, DType::f32, t, step.voltage);
  }

  __device__ __forceinline__ void prefetch(int t) const {
    series_.prefetch(op_.input, t);
    if constexpr (Model::currents == 2) series_.prefetch(op_.scan.cells.imag, t);
  }

  __device__ void save() const {
    if (real_) stored().save(state_);
  }

 private:
  using State = typename Model::template State<Scalar>;

  struct Site {
    int sample, index;

    [[nodiscard]] __device__ int neuron() const { return index; }
  };

  [[nodiscard]] __device__ StoredState<State> stored() const {
    return {op_.scan.state, op_.input, site_};
  }

  [[nodiscard]] __device__ __forceinline__ uint2 read(int t) const {
    const Tensor& imag = op_.scan.cells.imag;
    return {series_.read(op_.input, op_.input.type, t),
            Model::currents == 2 ? series_.read(imag, imag.type, t) : 0};
  }

  const ops::RecurrentForward& op_;
  const typename Model::Constants& c_;
  Site site_;
  bool real_;
  Series series_;
  typename Model::template Params<Scalar> params_;
  State state_;
  bool spike_;
  uint2 next_;
};

template <class Model>
__global__ void __launch_bounds__(most_by_events / 2, 1)
    layer_by_events(const __grid_constant__ ops::RecurrentForward op,
                    const __grid_constant__ typename Model::Constants c) {
  const auto own = static_cast<int>(threadIdx.x);
  Neuron<Model> first(op, c, 2 * own);
  Neuron<Model> second(op, c, 2 * own + 1);
  Fired fired(op);
  const Tensor& spikes = op.scan.spikes;
  // Four neighbouring threads make a byte of spikes.
  const bool writes = own % 4 == 0 && 2 * own < spikes.pitch();
  std::uint8_t* byte = spikes.row<std::uint8_t>(blockIdx.x) + own / 4;
  const auto stride = static_cast<unsigned>(spikes.batch * spikes.row_bytes());
  unsigned count = 0;

#pragma unroll 1
  for (int t = 0; t < spikes.steps; ++t, byte += stride) {
    fired.list(first.spike(), second.spike());
    const float2 feedback = fired.sum();

    first.play(t, feedback.x);
    second.play(t, feedback.y);
    first.prefetch(t + stretch);
    unsigned bits = ((first.spike() ? 1U : 0U) | (second.spike() ? 2U : 0U)) << (own % 4 * 2);
    count += __popc(bits);
    bits |= __shfl_xor_sync(all_lanes, bits, 1);
    bits |= __shfl_xor_sync(all_lanes, bits, 2);
    if (writes) *byte = bits;
  }
  first.save();
  second.save();
  for (int half = 16; half > 0; half /= 2) count += __shfl_xor_sync(all_lanes, count, half);
  if (op.scan.spike_count != nullptr && lane() == 0) {
    atomicAdd(reinterpret_cast<unsigned long long*>(op.scan.spike_count), count);
  }
}

}  // namespace

void forward_by_events(const Stream& stream, const ops::RecurrentForward& op) {
  const ops::NeuronKernel& kernel = op.scan.cells.kernel;
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::recurs) {
      launch(stream, layer_by_events<Model>, op.input.batch, ceil_div(op.input.words(), 2) * 32, op,
             c);
    }
  });
}

}  // namespace snn::cuda::recurrent
