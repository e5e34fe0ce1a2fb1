// A dense layer on sparse spikes together with the forward scan of its neurons, so that the
// currents stay on the chip. A block keeps the weights of 32 neurons in shared memory, and each of
// its warps has one sample. A warp makes the currents of a window, and takes its neurons through
// that window.
#include <type_traits>

#include "cuda/hopper/pipeline.cuh"
#include "cuda/scan_dense_currents.cuh"
#include "cuda/scan_halves.cuh"
#include "neurons/models.hpp"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
#pragma nv_diag_suppress 177  // What the empty kernel leaves unused.
#endif

namespace snn::cuda::dense_scan {
namespace {

constexpr int max_warps = 16;
constexpr int min_warps = 6;

/// Shared memory holds the weights, then a ring of currents for each warp, then a barrier.
struct Plan {
  int weight_boxes, ring_boxes, warps;

  Plan(const Stream& stream, const ops::DenseNeuronForward& op)
      : weight_boxes(2 * op.product.input.words()) {
    const int lag = op.neurons.current_lag;
    ring_boxes = lag < window_steps ? 2 : ceil_div(lag, window_steps);
    const int room = (stream.shared_bytes - static_cast<int>(sizeof(hopper::Barrier))) /
                         static_cast<int>(sizeof(Box)) -
                     weight_boxes;
    // As few as give the fewest waves.
    const Tensor& spikes = op.neurons.spikes;
    const int groups = ceil_div(spikes.batch, clamped(room / ring_boxes, 1, +max_warps));
    const auto waves = ceil_div<Index>(Index{spikes.words()} * groups, stream.multiprocessors);
    warps = static_cast<int>(
        ceil_div<Index>(spikes.batch, waves * stream.multiprocessors / spikes.words()));
  }

  [[nodiscard]] __host__ __device__ int boxes() const { return weight_boxes + warps * ring_boxes; }
  [[nodiscard]] int bytes() const {
    return static_cast<int>(boxes() * sizeof(Box) + sizeof(hopper::Barrier));
  }
};

/// What the copy engine moves.
struct Maps {
  CUtensorMap weights, slopes;
};

/// A window of 16-bit numbers of a lane's neuron.
struct Steps {
  uint4 eights[2];
};

/// A warp's currents, for as long as the lag needs them. Once a box's steps have been read as the
/// lagged ones, the slopes of the last window leave through it, and then the next currents come in.
class Ring {
 public:
  __device__ __forceinline__ Ring(Box* boxes, int count, int lag)
      : pieces_(boxes->pieces),
        bytes_(count * sizeof(Box)),
        of_sums_(Box::bytes_to(lane() % 8, lane() / 8)),
        of_steps_(Box::bytes_to(MatrixColumn::step(), MatrixColumn::piece())),
        lagged_(wrapped(Box::bytes_to(first_lagged(count, lag) + MatrixColumn::step(),
                                      MatrixColumn::piece()))) {
    asm("" : "+r"(of_sums_), "+r"(of_steps_));  // Or they are worked out again for each window.
    for (unsigned i = lane(); i < bytes_ / sizeof(uint4); i += 32) pieces_[i] = {};
    __syncwarp();
  }

  /// Stores the currents of a window as pack(one, next) makes them, and returns them by neuron.
  template <class Pack>
  __device__ __forceinline__ Steps enter(const ListedCurrents::Sums& sums, const Pack& pack) {
    await_slopes();
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto pair = [&](int j) { return pack(sums[j][2 * half], sums[j][2 * half + 1]); };
      store_matrices<false>(pieces_, {pair(0), pair(1), pair(2), pair(3)},
                            now_ + of_sums_ + half * eight);
    }
    __syncwarp();
    const Steps result{load_matrices<true>(pieces_, now_ + of_steps_),
                       load_matrices<true>(pieces_, now_ + of_steps_ + eight)};
    now_ = wrapped(now_ + sizeof(Box));
    return result;
  }

  /// Those of each window in turn.
  __device__ __forceinline__ Steps next_lagged() {
    Steps result;
#pragma unroll
    for (uint4& steps : result.eights) {
      steps = load_matrices<true>(pieces_, lagged_);
      lagged_ = wrapped(lagged_ + eight);
    }
    return result;
  }

  __device__ __forceinline__ void send_slopes(const Steps& slopes, const CUtensorMap& map,
                                              const Column& column, int first_step) {
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 2; ++i)
      store_matrices<true>(pieces_, slopes.eights[i], now_ + of_steps_ + i * eight);
    hopper::fence_for_copy_engine();
    __syncwarp();
    asm volatile(
        "{ .reg .pred one; elect.sync _|one, 0xffffffff; "
        "@one cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4]; "
        "cp.async.bulk.commit_group; }" ::"l"(&map),
        "r"(column.word * word_bits), "r"(column.sample), "r"(first_step),
        "r"(hopper::shared_address(pieces_) + now_)
        : "memory");
  }

  /// Waits until the copy engine has read them.
  __device__ __forceinline__ static void await_slopes() {
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    __syncwarp();
  }

 private:
  static constexpr unsigned eight = 8 * Box::row_bytes;

  /// Those of window 0 need no reading, if they are all from before step 0.
  __device__ static int first_lagged(int boxes, int lag) {
    return boxes * window_steps - lag + (lag >= window_steps ? window_steps : 0);
  }

  [[nodiscard]] __device__ __forceinline__ unsigned wrapped(unsigned place) const {
    return min(place, place - bytes_);
  }

  uint4* pieces_;
  unsigned bytes_;
  unsigned of_sums_, of_steps_;  // Where this lane points within eight steps.
  unsigned lagged_;
  unsigned now_ = 0;
};

/// A window's currents and its lagged ones, in fp16.
struct RealDrives {
  Steps now, lagged;
  bool lags_early;  // Whether the lagged ones are all from earlier windows.

  __device__ __forceinline__ explicit RealDrives(int lag)
      : now{}, lagged{}, lags_early(lag >= window_steps) {}
  __device__ __forceinline__ void look_ahead(Ring& ring) {
    if (lags_early) lagged = ring.next_lagged();
  }
  template <class Scale>
  __device__ __forceinline__ void take(Ring& ring, const ListedCurrents::Sums& sums,
                                       const Scale& scale) {
    now = ring.enter(sums,
                     [&](float a, float b) { return pack_pair(DType::f16, scale(a), scale(b)); });
    if (!lags_early) lagged = ring.next_lagged();
  }
  [[nodiscard]] __device__ __forceinline__ Drive<Scalar> at(int step) const {
    const auto of = [&](const Steps& steps) {
      return EightSteps<DType::f16>(steps.eights[step / 8]).get(step % 8);
    };
    return {of(now), 0, of(lagged), false};
  }
};

/// A window's currents in fp32, whose halves travel apart. The neurons have no lag.
struct IntegerDrives {
  Steps low{}, high{};

  __device__ __forceinline__ explicit IntegerDrives(int /*lag*/) {}
  __device__ __forceinline__ void look_ahead(Ring& /*ring*/) {}
  template <class Scale>
  __device__ __forceinline__ void take(Ring& ring, const ListedCurrents::Sums& sums,
                                       const Scale& scale) {
    const auto halves = [&](unsigned bytes) {
      return [=](float a, float b) {
        return __byte_perm(__float_as_uint(scale(a)), __float_as_uint(scale(b)), bytes);
      };
    };
    low = ring.enter(sums, halves(0x5410));
    high = ring.enter(sums, halves(0x7632));
  }
  [[nodiscard]] __device__ __forceinline__ Drive<Scalar> at(int step) const {
    const auto of = [&](const Steps& steps) {
      return EightSteps<DType::bf16>(steps.eights[step / 8]).pair(step % 8);
    };
    const float current =
        __uint_as_float(__byte_perm(of(low), of(high), step % 2 == 0 ? 0x5410 : 0x7632));
    return {current, static_cast<int>(current), 0, false};
  }
};

/// Returns the slopes.
template <class Model, bool Stops, class Drives, class State>
__device__ __forceinline__ Steps run_window(const typename Model::Constants& c, int spike_lag,
                                            const Drives& drives, int length, State& state,
                                            Word& recent) {
  Steps slopes;
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const auto drive = [&](int j) { return drives.at(8 * i + j); };
    slopes.eights[i] = pack_halves(
        DType::bf16, slopes_at<Model>(c, run_eight<Model, Stops>(c, spike_lag, drive,
                                                                 length - 8 * i, state, recent)));
  }
  return slopes;
}

template <class Model, bool Learns>
__device__ __forceinline__ void run_sample(const ops::NeuronForward& op,
                                           const typename Model::Constants& c, const Maps& maps,
                                           const MatrixColumn& column, ListedCurrents& source,
                                           Ring& ring, float gain) {
  static_assert(Model::lagged != Model::integer);
  const StoredState<typename Model::template State<Scalar>> stored(op.state, op.spikes, column);
  auto state = stored.load();
  SpikeTrain train(op.spikes, column, Model::lagged ? op.spike_lag : 0);
  Word recent = MatrixColumn::from_plain(train.recent());
  std::conditional_t<Model::integer, IntegerDrives, RealDrives> drives(op.current_lag);
#pragma unroll 1
  for (int first = 0; first < op.spikes.steps; first += window_steps) {
    ListedCurrents::Sums sums{};
    source.add(sums, static_cast<unsigned>(first) / window_steps);
    if (gain == 1) {
      drives.take(ring, sums, [](float sum) { return sum; });
    } else {
      drives.take(ring, sums, [&](float sum) { return gain * sum; });
    }
    const int length = min(op.spikes.steps - first, window_steps);
    // Where the final state is not wanted, running past the end is quicker than stopping at it.
    const Steps slopes =
        length < window_steps && op.state != nullptr
            ? run_window<Model, true>(c, op.spike_lag, drives, length, state, recent)
            : run_window<Model, false>(c, op.spike_lag, drives, length, state, recent);
    drives.look_ahead(ring);
    if (Learns) ring.send_slopes(slopes, maps.slopes, column, first);
    const int earlier = first & window_steps;
    if (earlier == 0 && first + window_steps < op.spikes.steps) continue;
    train.recent() = MatrixColumn::to_plain(recent);
    train.end_tile(first - earlier, earlier + window_steps, earlier + length);
  }
  stored.save(settled<Model>(c, state));
  if (op.spike_count != nullptr) train.add_count_to(op.spike_count);
  Ring::await_slopes();
}

template <class Model, bool Learns>
__global__ void __launch_bounds__(32 * max_warps, 1)
    dense_forward(const __grid_constant__ ops::DenseNeuronForward op,
                  const __grid_constant__ typename Model::Constants c,
                  const __grid_constant__ ActiveInputs active, const __grid_constant__ Plan plan,
                  const __grid_constant__ Maps maps) {
#if __CUDA_ARCH__ >= 900
  Box* boxes = &hopper::shared_memory<Box>();
  auto& loaded = *reinterpret_cast<hopper::Barrier*>(boxes + plan.boxes());
  const int warp = uniform_warp();
  if (threadIdx.x == 0) {
    loaded.start(1);
    loaded.expect(plan.weight_boxes * sizeof(Box));
    hopper::fence_for_copy_engine();
  }
  __syncthreads();
  const MatrixColumn column(static_cast<int>(blockIdx.y) * plan.warps + warp,
                            static_cast<int>(blockIdx.x));
  for (int i = warp; i < plan.weight_boxes && lane() == 0; i += plan.warps)
    hopper::fetch_box(boxes + i, maps.weights, column.word * word_bits, 16 * i, loaded);
  if (column.sample >= op.neurons.spikes.batch) return;
  ListedCurrents source(op.product.input, active, boxes, column.sample);
  Ring ring(boxes + plan.weight_boxes + warp * plan.ring_boxes, plan.ring_boxes,
            op.neurons.current_lag);
  loaded.wait(0);
  run_sample<Model, Learns>(op.neurons, c, maps, column, source, ring, op.product.input.gain);
#endif
}

Maps maps_of(const ops::DenseNeuronForward& op) {
  const ConvDescriptor& w = op.product.descriptor;
  const int pitch = ops::Weights::pitch(DType::bf16, w.out_channels);
  Maps maps{hopper::map_matrix(op.product.weights.data, pitch, pitch, {{w.in_channels, 1, 16}},
                               word_bits),
            {}};
  if (const Tensor& slope = op.neurons.slope; slope.data != nullptr) {
    maps.slopes = hopper::map_matrix(
        slope.data, slope.pitch(), slope.pitch(),
        {{slope.batch, 1, 1}, {slope.steps, slope.batch, window_steps}}, word_bits);
  }
  return maps;
}

}  // namespace

bool fits(const Stream& stream, const ops::DenseNeuronForward& op) {
  const Tensor& input = op.product.input;
  const ops::NeuronForward& neurons = op.neurons;
  if (!stream.has_tma || !op.product.descriptor.dense() || input.type != DType::bits ||
      op.product.weights.type != DType::bf16 || input.features < 256 ||
      input.features > ActiveInputs::max_inputs || neurons.current.history > 0 ||
      input.batch > max_grid_rows || input.steps / window_steps >= max_grid_rows ||
      Plan(stream, op).warps < min_warps) {
    return false;
  }
  bool result = false;
  ResponseModels::dispatch(neurons.kernel.model, &neurons.kernel.constants,
                           [&]<class Model>(Model, auto) {
                             if constexpr (SimpleForm<Model>) {
                               // On the chip, integers have all their bits.
                               ops::NeuronForward narrow = neurons;
                               if (Model::integer) narrow.current.type = current_type<Model>;
                               result = suits_halves<Model>(narrow);
                             }
                           });
  return result;
}

std::size_t list_bytes(const Tensor& input) { return ActiveInputs(input, nullptr).bytes; }

void prepare(const Stream& stream, const ops::DenseNeuronForward& op) {
  list_active_inputs(stream, op.product.input, {op.product.input, op.lists});
}

void forward(const Stream& stream, const ops::DenseNeuronForward& op) {
  const ops::NeuronForward& neurons = op.neurons;
  ResponseModels::dispatch(
      neurons.kernel.model, &neurons.kernel.constants, [&]<class Model>(Model, auto c) {
        if constexpr (SimpleForm<Model>) {
          const Plan plan(stream, op);
          launch_shared<0>(stream,
                           neurons.slope.data != nullptr ? dense_forward<Model, true>
                                                         : dense_forward<Model, false>,
                           dim3(neurons.spikes.words(), ceil_div(neurons.spikes.batch, plan.warps)),
                           32 * plan.warps, plan.bytes(), op, c,
                           ActiveInputs(op.product.input, op.lists), plan, maps_of(op));
        }
      });
}

}  // namespace snn::cuda::dense_scan
