// A recurrent layer, forward in time and event-driven. A block has all the neurons of one sample,
// two in each thread, so that blocks never wait for each other.
#include "cuda/cell_tile.cuh"
#include "cuda/kernels.cuh"
#include "cuda/recurrent_series.cuh"
#include "cuda/scan_spikes.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {
namespace {

/// An address in shared memory that stays in a register. Offsets are in bytes.
class SharedAddress {
 public:
  __device__ explicit SharedAddress(const void* shared)
      : address_(kept_by_shuffle(static_cast<unsigned>(__cvta_generic_to_shared(shared)))) {}

  [[nodiscard]] __device__ __forceinline__ uint4 load(unsigned offset) const {
    uint4 x;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x.x), "=r"(x.y), "=r"(x.z), "=r"(x.w)
                 : "r"(address_ + offset)
                 : "memory");
    return x;
  }
  [[nodiscard]] __device__ __forceinline__ float2 load_two(unsigned offset) const {
    float2 x;
    asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
                 : "=f"(x.x), "=f"(x.y)
                 : "r"(address_ + offset)
                 : "memory");
    return x;
  }
  __device__ __forceinline__ void store_byte(unsigned x) const {
    asm volatile("st.shared.u8 [%0], %1;" ::"r"(address_), "r"(x) : "memory");
  }
  __device__ __forceinline__ void store_if(bool wanted, unsigned offset, Word x) const {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.u32 [%1], %2; }" ::"r"(
                     static_cast<unsigned>(wanted)),
                 "r"(address_ + offset), "r"(x)
                 : "memory");
  }

 private:
  unsigned address_;
};

/// The neurons that fired in a step, in order, as the offsets in words of their rows of the
/// weights.
template <DType Weight>
class Fired {
 public:
  __device__ explicit Fired(const ops::RecurrentForward& op) {
    const unsigned pitch = ops::Weights::pitch(Weight, op.scan.spikes.features);
    constexpr unsigned word_weights = word_bits / bits_of(Weight);
    const unsigned first = min(2 * threadIdx.x, (pitch - 1) & ~1U);
    row_words_ = pitch / word_weights;
    own_row_ = 2 * threadIdx.x * row_words_;
    own_ = static_cast<const Word*>(op.weights.data) + first / word_weights;
    second_ = first + 1 < pitch ? 1 : 0;
    below_ = (1U << lane()) - 1;
#pragma unroll
    for (unsigned i = 0; i < 16; ++i)
      earlier_[i / 4] |= (i < threadIdx.x / 32 ? 1U : 0U) << (i % 4 * 8);
    for (unsigned& mask : earlier_) keep(mask);
    keep(row_words_);
    keep(own_row_);
    keep(own_);
    keep(below_);
    if (threadIdx.x == 0) counts() = {};
    for (unsigned i = threadIdx.x; i < max_rows; i += blockDim.x) rows()[i] = 0;
    __syncthreads();
  }

  /// The whole block calls it, with the spikes of each thread's neurons.
  __device__ __forceinline__ void list(bool first, bool second) {
    const unsigned even = __ballot_sync(all_lanes, static_cast<int>(first));
    const unsigned odd = __ballot_sync(all_lanes, static_cast<int>(second));
    own_count_.store_byte(__popc(even) + __popc(odd));
    const unsigned place = __popc(even & below_) + __popc(odd & below_);
    __syncthreads();
    const uint4 all = counts_.load(0);
    const auto total = [&](unsigned start, const unsigned (&masks)[4]) {
      return __dp4a(all.y, masks[1], __dp4a(all.x, masks[0], start)) +
             __dp4a(all.w, masks[3], __dp4a(all.z, masks[2], 0U));
    };
    constexpr unsigned ones = 0x01010101U;
    const unsigned own = 4 * total(place, earlier_);
    count_ = total(0, {ones, ones, ones, ones});
    rows_.store_if(first, own, own_row_);
    rows_.store_if(second, own + (first ? 4 : 0), own_row_ + row_words_);
    __syncthreads();
  }

  /// The sums of the listed neurons' weights to this thread's two. Short lists take a path with
  /// fewer instructions.
  [[nodiscard]] __device__ __forceinline__ float2 sum() const {
    float2 total{};
    if (count_ <= few) {
      add<few>(total, 0);
      return total;
    }
    unsigned first = 0;
#pragma unroll 1
    for (; first + some < count_; first += many) add<many>(total, first);
    if (first < count_) add<some>(total, first);
    return total;
  }

 private:
  static constexpr unsigned few = 4;
  static constexpr unsigned some = 12;
  static constexpr unsigned many = 24;
  static constexpr unsigned max_rows = max_by_events + many;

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
  template <unsigned Count>
  __device__ __forceinline__ void add(float2& total, unsigned first) const {
    uint2 loaded[Count];
    const auto load = [&](unsigned row) {
      return uint2{__ldg(own_ + row), Weight == DType::f32 ? __ldg(own_ + (row + second_)) : 0};
    };
#pragma unroll
    for (unsigned i = 0; i < Count; i += 4) {
      const uint4 four = rows_.load(4 * (first + i));
      loaded[i] = load(four.x);
      loaded[i + 1] = load(four.y);
      loaded[i + 2] = load(four.z);
      loaded[i + 3] = load(four.w);
    }
#pragma unroll
    for (unsigned i = 0; i < Count; ++i) {
      const uint2 bits =
          Weight == DType::f32 ? loaded[i] : uint2{loaded[i].x << 16U, loaded[i].x & 0xffff0000U};
      const bool listed = i < count_ - first;
      total = {Scalar::add_if(listed, total.x, __uint_as_float(bits.x)),
               Scalar::add_if(listed, total.y, __uint_as_float(bits.y))};
    }
  }

  SharedAddress counts_{&counts()};
  SharedAddress own_count_{reinterpret_cast<std::uint8_t*>(&counts()) + threadIdx.x / 32};
  SharedAddress rows_{rows()};
  unsigned row_words_, own_row_;
  const Word* own_;        // This thread's weights in the first row.
  unsigned second_;        // In f32, how far the second lies behind the first.
  unsigned below_;         // The mask of the lanes before this one.
  unsigned earlier_[4]{};  // A byte of 1 for each warp before this one.
  unsigned count_ = 0;
};

/// A warp's currents, on their way through shared memory a few steps at a time. Loaded into
/// registers, they would hold up the loads of the weights.
template <int Count>
class WarpCurrents {
 public:
  static constexpr int steps = stretch / 2 / Count;
  static constexpr int step_bytes = Count * 32 * sizeof(float2);
  static constexpr int bytes = 2 * steps * step_bytes;
  static_assert(max_by_events / 64 * bytes + static_shared_bytes <= 64 * 1024, "too much for 7.5");

  __device__ explicit WarpCurrents(const ops::Cells& cells)
      : cells_(cells), own_(memory() + lane() * sizeof(float2)) {
    const int neuron = static_cast<int>(threadIdx.x / 32) * 64 + lane() % 16 * 4;
    length_ = neuron < cells.real.pitch() ? cells.real.steps - lane() / 16 : 0;
    stride_ = cells.real.batch * cells.real.pitch();
    first_ = Index{lane() / 16} * stride_ + Index{blockIdx.x} * cells.real.pitch() + neuron;
    fetch(0);
  }

  /// Waits for the steps from `first` on, and fetches the next ones.
  __device__ __forceinline__ void begin(int first) const {
    __pipeline_wait_prior(0);
    __syncwarp();
    fetch(first + steps);
  }

  /// Those of this thread's two neurons.
  [[nodiscard]] __device__ __forceinline__ float2 get(unsigned t, int k) const {
    return k < Count ? own_.load_two(t % (2 * steps) * step_bytes + k * step_bytes / Count)
                     : float2{};
  }

 private:
  __device__ static char* memory() {
    extern __shared__ uint4 all[];
    return reinterpret_cast<char*>(all) + threadIdx.x / 32 * bytes;
  }

  __device__ __forceinline__ void fetch(unsigned first) const {
    char* to = memory() + (first % (2 * steps) + lane() / 16) * step_bytes + lane() % 16 * 16;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      const float* from = static_cast<const float*>((k == 0 ? cells_.real : cells_.imag).data) +
                          first_ + std::size_t{first} * stride_;
#pragma unroll
      for (int j = 0; j < steps; j += 2) {
        copy_or_clear(reinterpret_cast<uint4*>(to + j * step_bytes + k * step_bytes / Count),
                      reinterpret_cast<const uint4*>(from + std::size_t{stride_} * j),
                      static_cast<int>(first) + j < length_);
      }
    }
    __pipeline_commit();
  }

  const ops::Cells& cells_;
  SharedAddress own_;
  Index first_;
  unsigned stride_;
  int length_;
};

/// It leaves the first-level cache to the weights.
__device__ __forceinline__ void store_past_cache(float2* to, float2 x) {
  asm("st.global.cg.v2.f32 [%0], {%1,%2};" ::"l"(to), "f"(x.x), "f"(x.y) : "memory");
}

/// A thread's two neurons. Threads beyond the tensors write nothing.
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
        real_(series_.pairs_from<float2>(op_.cells.real, 0)) {
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      params_[k] = params_of<Model>(op_.cells, c, site(k).index);
      states_[k] = stored(k).load();
      real_bits_[k] = own_ + k < op_.spikes.features ? 1 : 0;
      keep(real_bits_[k]);
      recent_[k] = op_.spikes.bit(site(k).sample - op_.spikes.batch, site(k).index) ? 1 : 0;
    }
  }

  [[nodiscard]] __device__ bool spike(int k) const { return (recent_[k] & real_bits_[k]) != 0; }

  __device__ __forceinline__ void begin_stretch(int first) const {
    constexpr int words = words_in<State>;
    if constexpr (words > 0) {
      float own[2][words];
      memcpy(own, states_, sizeof(own));
      const auto to =
          series_.pairs_from<float2>(Tensor{op_.cells.snapshots}, first / stretch * words);
#pragma unroll
      for (int k = 0; k < words; ++k) {
        if (live_ && op_.cells.snapshots != nullptr)
          store_past_cache(to.at(k), {own[0][k], own[1][k]});
      }
    }
    const int later = first + 2 * stretch + lane() % stretch;
    series_.announce(op_.cells.real, later);
    if constexpr (Model::currents == 2) series_.announce(op_.cells.imag, later);
  }

  __device__ __forceinline__ void forward(int t, float2 real, float2 imag, float2 feedback) {
    const float2 total{real.x + offset_ + feedback.x, real.y + offset_ + feedback.y};
    const auto step = [&](int k, const Currents<Scalar>& currents) {
      const auto result = Model::step(c_, params_[k], states_[k], currents);
      recent_[k] = 2 * recent_[k] + (result.spike ? 1 : 0);
      return result.voltage;
    };
    const float2 voltage{step(0, {total.x, imag.x}), step(1, {total.y, imag.y})};
    if (live_) store_past_cache(real_.first, total);
    real_.first = real_.at(1);
    if (op_.voltage.data != nullptr) {
      if (live_) *series_.pairs_from<float2>(op_.voltage, t).first = voltage;
    }
  }

  /// Writes the spikes of the last `length` steps, from step `first` on. The whole warp calls it.
  __device__ __forceinline__ void end_tile(int first, int length) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Column column(site(0).sample, own_ / (2 * word_bits) * 2 + half);
      if (__any_sync(all_lanes, static_cast<int>(column.word >= op_.spikes.words())) != 0) break;
      const Word even = __shfl_sync(all_lanes, recent_[0], 16 * half + lane() / 2);
      const Word odd = __shfl_sync(all_lanes, recent_[1], 16 * half + lane() / 2);
      SpikeTrain train(op_.spikes, column, 0);
      train.recent() = lane() % 2 == 0 ? even : odd;
      train.end_tile(first, length, length);
      if (op_.spike_count != nullptr) train.add_count_to(op_.spike_count);
    }
  }

  __device__ void finish() {
    if (live_) stored(0).save(states_[0]);
    if (live_) stored(1).save(states_[1]);
  }

 private:
  using State = typename Model::template State<Scalar>;

  [[nodiscard]] __device__ Site site(int k) const {
    return {static_cast<int>(blockIdx.x), min(own_, op_.spikes.pitch() - 2) + k};
  }
  [[nodiscard]] __device__ StoredState<State> stored(int k) const {
    return {op_.state, op_.spikes, site(k)};
  }

  const ops::CellForward& op_;
  const typename Model::Constants& c_;
  float offset_;
  int own_;
  bool live_;
  Series series_;
  Series::Run<float2> real_;  // From the present step on.
  typename Model::template Params<Scalar> params_[2];
  State states_[2];
  Word real_bits_[2];  // 1 for a neuron that exists.
  Word recent_[2];     // Spikes, the newest in bit 0.
};

template <class Model, DType Weight>
__global__ void __launch_bounds__(max_by_events / 2, 1)
    layer_by_events(const __grid_constant__ ops::RecurrentForward op,
                    const __grid_constant__ typename Model::Constants c) {
  const WarpCurrents<Model::currents> currents(op.scan.cells);
  Pair<Model> pair(op, c);
  Fired<Weight> fired(op);
  const int steps = op.scan.spikes.steps;
#pragma unroll 1
  for (int t = 0; t < steps;) {
    if (t % stretch == 0) pair.begin_stretch(t);
    currents.begin(t);
    const int end = min(t + currents.steps, steps);
#pragma unroll 1
    for (; t < end; ++t) {
      const float2 real = currents.get(t, 0);
      const float2 imag = currents.get(t, 1);
      fired.list(pair.spike(0), pair.spike(1));
      pair.forward(t, real, imag, fired.sum());
    }
    const int first = (t - 1) / tile_steps * tile_steps;
    if (t == first + tile_steps || t == steps) pair.end_tile(first, t - first);
  }
  __pipeline_wait_prior(0);
  pair.finish();
}

}  // namespace

void forward_by_events(const Stream& stream, const ops::RecurrentForward& op) {
  const ops::NeuronKernel& kernel = op.scan.cells.kernel;
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::recurs) {
      const int warps = ceil_div(op.scan.spikes.words(), 2);
      launch_shared(stream,
                    op.weights.type == DType::f32 ? layer_by_events<Model, DType::f32>
                                                  : layer_by_events<Model, DType::bf16>,
                    op.scan.spikes.batch, 32 * warps, warps * WarpCurrents<Model::currents>::bytes,
                    op, c);
    }
  });
}

}  // namespace snn::cuda::recurrent
