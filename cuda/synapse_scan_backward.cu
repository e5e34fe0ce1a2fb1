// Neurons backward in time, with the gradient of their convolution's weights; see
// synapse_scans.cuh.
#include "cuda/synapse_backward_warp.cuh"

namespace snn::cuda::synapse_scans {
namespace {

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

template <class Adjoint>
__device__ __forceinline__ Adjoint scaled(Adjoint adjoint, float factor) {
  float numbers[sizeof(Adjoint) / sizeof(float)];
  memcpy(numbers, &adjoint, sizeof(adjoint));
  for (float& x : numbers) x *= factor;
  memcpy(&adjoint, numbers, sizeof(adjoint));
  return adjoint;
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

  /// Takes the neurons that this lane's feed a step back, from the numbers of a Scan::pooled stage.
  __device__ __forceinline__ float2 step_back_as_pool(const typename Model::Constants& c,
                                                      const uint4* numbers, int step) {
    const int first = lane() % 4 / 2 * 2;
    return step_back(
        c, d_voltages(c, own_pair(numbers, step, first + 1), own_pair(numbers, step, first)));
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
  const float pool_gain = Kind == Scan::pooled ? take_gain<Model>(of_pool) : 1;
  const float scale = gradient_scale * take_gain<Model>(c);
  const float weight = scale * op.neurons.fused_backward.weight * pool_gain;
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
  const auto d_voltages = [&](const Stage<Words>& stage, int step) {
    const int q = lane() % 4;
    const float2 d = Kind == Scan::pooled ? pool.step_back_as_pool(of_pool, stage.d_spikes, step)
                                          : own_pair(stage.d_spikes, step, q);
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
      const int blocks = parts * layout.channel_tiles;
      launch_evict_first(stream, slope.data, dead_bytes, kernel, blocks, 32 * warps,
                         shared_to_spread(stream, blocks, warps * stages * sizeof(Stage<Words>)),
                         op, c, of_pool, layout, strides, parts);
    });
  });
}

}  // namespace snn::cuda::synapse_scans
