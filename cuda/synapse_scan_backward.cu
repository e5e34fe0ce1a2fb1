// Neurons backward in time, with the gradient of their convolution's weights; see
// synapse_scans.cuh.
//
// A product has 16 channels by eight bits of the patch, and its terms are four steps of the warp's
// four columns. A warp keeps its share of the gradient in registers.
#include "cuda/synapse_scans.cuh"

namespace snn::cuda::synapse_scans {
namespace {

/// On the gradient of the currents. Its products with a spike_value() then stay in the range of
/// f32.
inline constexpr float gradient_scale = 0x1p40F;
inline constexpr int stage_steps = 8;
inline constexpr int stages = 3;

enum class Scan : std::uint8_t {
  plain,
  carried,  ///< The adjoints pass from chunk to chunk.
  relayed,  ///< Two warps take the stages in turn, in a layer that is too small to fill the GPU.
  /// With the neurons of a pool. Two neighbouring columns feed the same one, so a stage holds the
  /// gradient of its spikes for the first, and its slopes for the second.
  pooled,
};

SNN_INLINE constexpr int relay(Scan kind) { return kind == Scan::relayed ? 2 : 1; }

/// Some steps of a warp's inputs, in shared memory. Numbers are [step, column, pair of channels].
template <int Words>
struct Stage {
  uint4 slopes[stage_steps * 8];
  uint4 d_spikes[stage_steps * 8];
  uint4 patches[stage_steps * Words];
};

/// The bytes from step to step, worked out on the host to spare registers. The gradient of the
/// currents has those of the slopes.
struct Strides {
  unsigned slopes, d_spikes;
};

/// A lane's piece of a tensor in bf16, which it copies a stage at a time, going back from the last.
struct Trail {
  const char* from;
  unsigned steps;  ///< Zeros stand in for those that are not below this.

  template <class Piece>
  __device__ __forceinline__ void fetch(uint4* to, int first, unsigned stride, int leap) {
    constexpr unsigned at_once = sizeof(Piece) / 4;  // Steps.
    const unsigned step = first + lane() * at_once / 32;
#pragma unroll
    for (unsigned j = 0; j < stage_steps; j += at_once) {
      copy_or_clear(reinterpret_cast<Piece*>(to + 8 * j) + lane(),
                    reinterpret_cast<const Piece*>(strided(from, stride, j)), step + j < steps);
    }
    from -= static_cast<std::size_t>(leap) * stride;
  }
};

/// Copies a warp's slopes and the gradient of its spikes: 16 bytes in each lane if the channels are
/// a multiple of 8, and otherwise 4.
class Fetcher {
 public:
  __device__ Fetcher(const ops::FusedSynapseBackward& op, const Layout& layout, int group,
                     int first_channel, int first_step, bool pooled)
      : whole_(op.synapses.descriptor.out_channels % 8 == 0 && op.run % 8 == 0) {
    const int channels = op.synapses.descriptor.out_channels;
    const int within = whole_ ? lane() % 8 * 8 : lane() * 2;
    const int column = group * group_columns + within / warp_channels;
    const int channel = first_channel + within % warp_channels;
    const int2 place = layout.place(column);
    const bool real = column < layout.columns && channel < channels;
    const int feature = real ? place.y * channels + channel : -1;
    const int* runs = op.neurons.fused_backward.runs;
    const int source =
        real && runs != nullptr ? runs[feature / op.run] * op.run + feature % op.run : feature;
    const int step = first_step + (whole_ ? lane() / 8 : 0);
    const auto trail = [&](const Tensor& t, int ahead, int own) {
      return Trail{t.row<char>(Index{step + ahead} * t.batch + place.x) + 2 * own,
                   own >= 0 ? static_cast<unsigned>(max(t.steps - ahead, 0)) : 0};
    };
    slopes_ = trail(op.neurons.slope, 0, feature);
    const int ahead = op.neurons.latency;
    d_spikes_ = !pooled           ? trail(op.neurons.d_spikes, ahead, source)
                : column % 2 == 0 ? trail(op.pooled.d_spikes, ahead + op.pooled.latency, source)
                                  : trail(op.pooled.slope, ahead, source);
  }

  /// The stage after it starts `leap` steps earlier.
  template <int Words>
  __device__ __forceinline__ void fetch_next(Stage<Words>& stage, int first, const Strides& strides,
                                             int leap) {
    if (whole_) {
      slopes_.fetch<uint4>(stage.slopes, first, strides.slopes, leap);
      d_spikes_.fetch<uint4>(stage.d_spikes, first, strides.d_spikes, leap);
    } else {
      slopes_.fetch<Word>(stage.slopes, first, strides.slopes, leap);
      d_spikes_.fetch<Word>(stage.d_spikes, first, strides.d_spikes, leap);
    }
  }

 private:
  bool whole_;
  Trail slopes_, d_spikes_;
};

/// A warp's share of the weights' gradient. In sums_[word][i], column n is bit 4 n + i of the word.
template <int Words>
class WarpGradient {
 public:
  /// `d` has four steps of this lane's two neurons, and `patches` starts with the first of them.
  __device__ __forceinline__ void add(const float2* d, const uint4* patches) {
    const auto pair = [](float low, float high) { return pack_pair(DType::bf16, low, high); };
    const uint4 a{pair(d[0].x, d[1].x), pair(d[0].y, d[1].y), pair(d[2].x, d[3].x),
                  pair(d[2].y, d[3].y)};
    const Word* own = reinterpret_cast<const Word*>(patches) + lane() % 4 * Words;
    const int g = lane() / 4;
#pragma unroll
    for (int word = 0; word < Words; ++word) {
      const auto nibbles = [&](int step) {
        const Word* first = own + step * group_columns * Words + word;
        return rotate_left(
            __byte_perm(first[0], first[group_columns * Words], 0x4000 + g / 2 * 0x1010),
            3 - g % 2 * 4);
      };
      const Word early = nibbles(0);
      const Word late = nibbles(2);
#pragma unroll
      for (int i = 0; i < 4; ++i)
        mma(sums_[word][i], a, spike_pair(early, 4 + i), spike_pair(late, 4 + i));
    }
  }

  /// Writes the block's sum. Each warp hands what it has to the next, through shared memory.
  __device__ __forceinline__ void store(const ops::FusedSynapseBackward& op, int part,
                                        int channel) {
    extern __shared__ uint4 handed_sums[];
    auto* handed = reinterpret_cast<float4*>(handed_sums) + lane();
#pragma unroll 1
    for (unsigned turn = 0; turn < warps; ++turn) {
      __syncthreads();
      if (turn != threadIdx.x / 32) continue;
#pragma unroll
      for (int i = 0; i < 4 * Words; ++i) {
        float (&own)[4] = sums_[i / 4][i % 4];
        const float4 given = turn > 0 ? handed[32 * i] : float4{};
        handed[32 * i] = {own[0] += given.x, own[1] += given.y, own[2] += given.z,
                          own[3] += given.w};
      }
    }
    const ConvDescriptor& w = op.synapses.descriptor;
    if (threadIdx.x / 32 != warps - 1 || channel >= w.out_channels) return;
    float* to = op.parts + part * w.weights() + channel;
#pragma unroll
    for (int i = 0; i < 8 * Words; ++i) {
      const int k = i / 8 * word_bits + lane() % 4 * 8 + i % 8;
      const float* sums = sums_[i / 8][i % 4] + i % 8 / 4;
      const float factor = op.synapses.input.gain * (1 / (gradient_scale * spike_value(4 + i % 4)));
      if (k < w.fan_in())
        *reinterpret_cast<float2*>(to + k * w.out_channels) = {factor * sums[0], factor * sums[2]};
    }
  }

 private:
  float sums_[Words][4][4]{};
};

__device__ __forceinline__ void store_steps(const float2* d, char* to, int first, unsigned stride) {
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    unsigned pair =
        pack_pair(DType::bf16, d[j].x * (1 / gradient_scale), d[j].y * (1 / gradient_scale));
    asm volatile("" : "+r"(pair));
    if (first + j >= 0) *reinterpret_cast<unsigned*>(bytes_on(to, first + j, stride)) = pair;
  }
}

template <class Adjoint>
__device__ __forceinline__ Adjoint scaled(Adjoint adjoint, float factor) {
  float numbers[sizeof(Adjoint) / sizeof(float)];
  memcpy(numbers, &adjoint, sizeof(adjoint));
  for (float& x : numbers) x *= factor;
  memcpy(&adjoint, numbers, sizeof(adjoint));
  return adjoint;
}

/// This lane's two channels, in some numbers of a Stage.
__device__ __forceinline__ float2 own_pair(const uint4* numbers, int step, int column) {
  const unsigned pair =
      (reinterpret_cast<const unsigned*>(numbers) + column * 8 + lane() / 4)[32 * step];
  return {__uint_as_float(pair << 16U), __uint_as_float(pair & 0xffff0000U)};
}

/// Those of a lane's two neurons.
template <class Model>
struct Adjoints {
  typename Model::template Adjoint<Scalar> of[2];

  __device__ __forceinline__ float2 d_voltages(const typename Model::Constants& c, float2 slopes,
                                               float2 d_spikes) {
    static_assert(Model::constant_adjoint);
    return {Model::d_voltage(c, of[0], slopes.x, d_spikes.x),
            Model::d_voltage(c, of[1], slopes.y, d_spikes.y)};
  }

  /// From the gradients of a step's voltages to those of its currents.
  __device__ __forceinline__ float2 step_back(const typename Model::Constants& c, float2 d) {
    return {Model::adjoint(c, of[0], d.x), Model::adjoint(c, of[1], d.y)};
  }

  /// What these become at step 0, which lies in the stage from step `first`.
  template <class Voltages>
  [[nodiscard]] __device__ __forceinline__ Adjoints at_start(const typename Model::Constants& c,
                                                             int first,
                                                             const Voltages& d_voltages) const {
    Adjoints start = *this;
#pragma unroll 1
    for (int j = stage_steps - 1; j >= -first; --j) start.step_back(c, d_voltages(j));
    return start;
  }

  /// Goes back through the stage from step `first`. `use` gets four steps' gradients at a time.
  template <Scan Kind, class Voltages, class Use>
  __device__ __forceinline__ void unwind_stage(const typename Model::Constants& c, int first,
                                               int steps, const Voltages& d_voltages,
                                               const Use& use) {
    constexpr int at_once = Kind == Scan::relayed ? stage_steps : 4;
#pragma unroll
    for (int from = stage_steps - at_once; from >= 0; from -= at_once) {
      float2 d[at_once];
#pragma unroll
      for (int j = at_once - 1; j >= 0; --j) d[j] = d_voltages(from + j);
      if (Kind == Scan::relayed && first + stage_steps < steps) *this = Baton<Adjoints>(2).take();
#pragma unroll
      for (int j = at_once - 1; j >= 0; --j) d[j] = step_back(c, d[j]);
      if (Kind == Scan::relayed && first > 0) Baton<Adjoints>(2).pass(*this);
#pragma unroll
      for (int j = at_once - 4; j >= 0; j -= 4) use(d + j, from + j);
    }
  }
};

/// Returns the gain of the adjoints, and leaves a 1 that costs no instruction. They are linear, so
/// the gain can join the factors on their input.
template <class Model>
__device__ __forceinline__ float take_gain(typename Model::Constants& c) {
  const float gain = Model::adjoint_gain(c);
  Model::adjoint_gain(c) = 1;
  return gain;
}

/// Takes a group of columns through all steps. Stages count back from the last step, so the
/// earliest may begin before step 0.
template <class Model, Scan Kind, int Words>
__device__ __forceinline__ void unwind(const ops::FusedSynapseBackward& op,
                                       typename Model::Constants c,
                                       typename Model::Constants of_pool, const Layout& layout,
                                       const Strides& strides, int warp, int2 own,
                                       WarpGradient<Words>& gradient) {
  extern __shared__ uint4 rings[];
  Stage<Words>* ring = reinterpret_cast<Stage<Words>*>(rings) + warp * stages;
  constexpr int leap = relay(Kind) * stage_steps;
  const int latest = layout.steps - (warp % relay(Kind) + 1) * stage_steps;
  Fetcher fetcher(op, layout, own.x, own.y, latest, Kind == Scan::pooled);
  const auto fetch = [&](int stage, int first) {
    if (first + stage_steps > 0) {
      fetcher.fetch_next(ring[stage], first, strides, leap);
      layout.fetch<Words, stage_steps>(op.synapses.patches, own.x, first, 0, ring[stage].patches);
    }
    __pipeline_commit();
  };
  __syncwarp();
#pragma unroll 1
  for (int stage = 0; stage < stages; ++stage) fetch(stage, latest - stage * leap);

  const Tensor& d_current = op.neurons.d_current;
  const int channels = op.synapses.descriptor.out_channels;
  const int channel = own.y + lane() / 4 * 2;
  const int column = own.x * group_columns + lane() % 4;
  const int2 place = layout.place(column);
  const bool real = column < layout.columns && channel < channels;
  char* stored = real && d_current.data != nullptr
                     ? d_current.row<char>(place.x) + 2 * (place.y * channels + channel)
                     : nullptr;
  const float scale = gradient_scale * take_gain<Model>(c);
  const float weight = scale * op.neurons.fused_backward.weight *
                       (Kind == Scan::pooled ? take_gain<Model>(of_pool) : 1);
  const float d_rate = op.neurons.d_rate != nullptr ? scale * op.neurons.d_rate[place.x] : 0;
  using Adjoint = typename Model::template Adjoint<Scalar>;
  const auto carried = [&](int i) {
    const int2 site = layout.place(column);
    return StoredState<Adjoint>(Kind == Scan::carried && real ? op.neurons.state : nullptr,
                                op.neurons.slope, Site{site.x, site.y * channels + channel + i});
  };
  Adjoints<Model> adjoints{
      {scaled(carried(0).load(), gradient_scale), scaled(carried(1).load(), gradient_scale)}};
  Adjoints<Model> pool{};
  // With a pool, each step must be asked for once, the last first.
  const auto d_voltages = [&](const Stage<Words>& stage, int step) {
    const int q = lane() % 4;
    const float2 given = own_pair(stage.d_spikes, step, Kind == Scan::pooled ? q / 2 * 2 : q);
    const float2 d =
        Kind == Scan::pooled
            ? pool.step_back(
                  of_pool,
                  pool.d_voltages(of_pool, own_pair(stage.d_spikes, step, q / 2 * 2 + 1), given))
            : given;
    return adjoints.d_voltages(c, own_pair(stage.slopes, step, q),
                               {fmaf(weight, d.x, d_rate), fmaf(weight, d.y, d_rate)});
  };

#pragma unroll 1
  for (int first = latest, stage = 0; first + stage_steps > 0;
       first -= leap, stage = stage == stages - 1 ? 0 : stage + 1) {
    __pipeline_wait_prior(stages - 1);
    __syncwarp();
    const auto of_stage = [&](int step) { return d_voltages(ring[stage], step); };
    if (Kind == Scan::carried && first <= 0) {
      const Adjoints<Model> start = adjoints.at_start(c, first, of_stage);
      for (int i = 0; i < 2; ++i) carried(i).save(scaled(start.of[i], 1 / gradient_scale));
    }
    adjoints.template unwind_stage<Kind>(c, first, layout.steps, of_stage, [&](float2* d, int j) {
      gradient.add(d, ring[stage].patches + j * Words);
      if (stored != nullptr) store_steps(d, stored, first + j, strides.slopes);
    });
    __syncwarp();
    fetch(stage, first - stages * leap);
  }
}

template <class Model, int Words, Scan Kind>
__global__ void __launch_bounds__(32 * warps,
                                  Words <= 2 && Kind != Scan::relayed ? 6 : relay_blocks(Words))
    scan_backward(const __grid_constant__ ops::FusedSynapseBackward op,
                  const __grid_constant__ typename Model::Constants c,
                  const __grid_constant__ typename Model::Constants of_pool,
                  const __grid_constant__ Layout layout, const __grid_constant__ Strides strides,
                  int parts) {
  if constexpr (compiled) {
    const auto [part, tile] = layout.by_channel_tiles.split(static_cast<int>(blockIdx.x));
    const int warp = uniform_warp();
    WarpGradient<Words> gradient;
#pragma unroll 1
    for (int group = (part * warps + warp) / relay(Kind); group < layout.groups;
         group += parts * warps / relay(Kind)) {
      unwind<Model, Kind>(op, c, of_pool, layout, strides, warp, {group, tile * warp_channels},
                          gradient);
    }
    gradient.store(op, part, tile * warp_channels + lane() / 4 * 2);
  }
}

/// Whether the GPU can hold a pair of warps for every group of columns. Relays need that, because a
/// pair that went on to a second group could confuse the batons of the two.
bool has_room_for_relays(const Stream& stream, const Layout& layout) {
  return ceil_div(2 * layout.groups, +warps) * layout.channel_tiles <=
         relay_blocks(layout.words) * stream.multiprocessors;
}

}  // namespace

int gradient_parts(const Stream& stream, const ConvDescriptor& descriptor, int batch) {
  const Layout layout(descriptor, batch, 1);
  if (has_room_for_relays(stream, layout)) return ceil_div(2 * layout.groups, +warps);
  const int wanted = ceil_div(layout.groups, +warps);
  const int room = max(6 * stream.multiprocessors / layout.channel_tiles, 1);
  return ceil_div(wanted, ceil_div(wanted, room));
}

bool takes_pooled_neurons(const Stream& stream, const PooledLayer& layer) {
  const Axis& across = layer.window.x;
  const bool pairs = (across.in | across.kernel | across.stride | across.padding) % 2 == 0 &&
                     across.dilation == 1 && !across.transposed;
  bool is_simple = false;
  with_model(layer.of_pool, [&](auto, auto) { is_simple = true; });
  return pairs && is_simple && layer.of_pool.model == layer.neurons.model &&
         !has_room_for_relays(stream, Layout(layer.descriptor, layer.batch, 1));
}

void backward(const Stream& stream, const ops::FusedSynapseBackward& op) {
  const Layout layout(op.synapses);
  const int parts = gradient_parts(stream, op.synapses.descriptor, op.synapses.input.batch);
  const auto stride = [](const Tensor& t) { return 2U * t.batch * t.pitch(); };
  const Strides strides{stride(op.neurons.slope), stride(op.neurons.d_spikes)};
  const Tensor& slope = op.neurons.slope;
  // No one needs the slopes afterwards, but the gradient of the currents takes their place.
  const std::size_t dead_bytes = op.neurons.d_current.data == nullptr ? slope.bytes() : 0;
  const bool pooled = op.pooled.slope.data != nullptr;
  with_model(op.neurons.kernel, [&]<class Model>(Model, auto c) {
    auto of_pool = c;
    if (pooled) memcpy(&of_pool, &op.pooled.kernel.constants, sizeof(of_pool));
    with_words<Model>(layout.words, [&]<int Words>(std::integral_constant<int, Words>) {
      const auto kernel = pooled                        ? scan_backward<Model, Words, Scan::pooled>
                          : op.neurons.state != nullptr ? scan_backward<Model, Words, Scan::carried>
                          : has_room_for_relays(stream, layout)
                              ? scan_backward<Model, Words, Scan::relayed>
                              : scan_backward<Model, Words, Scan::plain>;
      prefer_shared(kernel);
      launch_evict_first(stream, slope.data, dead_bytes, kernel, parts * layout.channel_tiles,
                         32 * warps, warps * stages * sizeof(Stage<Words>), op, c, of_pool, layout,
                         strides, parts);
    });
  });
}

}  // namespace snn::cuda::synapse_scans
