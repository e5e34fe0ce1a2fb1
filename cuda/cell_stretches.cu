// The backward scan of cell models for layers that are too small to fill the GPU. It is linear, so
// the warps of a block take the stretches of the same 32 neurons side by side.
#include <cstring>

#include "cuda/cell_tile.cuh"
#include "cuda/kernels.cuh"
#include "neurons/models.hpp"

namespace snn::cuda {
namespace {

constexpr int stretch_warps = 16;

/// What a stretch makes of the adjoint after it: constant + the sum of adjoint[k] * columns[k].
template <int Words>
struct AffineMap {
  float constant[Words][32];
  float columns[Words][Words][32];

  __device__ __forceinline__ void apply(float (&adjoint)[Words]) const {
    float result[Words];
#pragma unroll
    for (int i = 0; i < Words; ++i) {
      result[i] = constant[i][lane()];
#pragma unroll
      for (int k = 0; k < Words; ++k)
        result[i] = fmaf(adjoint[k], columns[k][i][lane()], result[i]);
    }
    memcpy(adjoint, result, sizeof(result));
  }
};

template <class Model>
constexpr int adjoint_words = words_in<typename Model::template Adjoint<Scalar>>;

/// The maps' work grows with the square of the adjoint.
template <class Model>
constexpr bool has_small_maps =
    Model::currents == 1 && adjoint_words<Model> >= 1 && adjoint_words<Model> <= 3;

/// A lane's steps of one stretch, recomputed from its snapshot.
template <class Model>
class Stretch {
 public:
  using Scan = CellScan<Model, Scalar>;
  using Adjoint = typename Scan::Adjoint;
  static constexpr int words = adjoint_words<Model>;

  /// `first` may be negative, for a warp that has nothing to do.
  __device__ __forceinline__ Stretch(const ops::CellBackward& op, const Column& column,
                                     const Scan& scan, int first)
      : scan_(scan), length_(first >= 0 ? min(+stretch, op.cells.real.steps - first) : 0) {
    auto state = snapshot<typename Scan::State>(op.cells, column, max(first, 0)).load();
    const Eight currents = read_stretch(op.cells.real, column, max(first, 0));
    d_sent_ = read_stretch(op.d_output, column, max(first, 0) + op.latency);
    const float d_rate = op.d_rate != nullptr ? op.d_rate[column.sample] : 0;
#pragma unroll
    for (int j = 0; j < stretch; ++j) {
      steps_[j] = Model::step(scan.c, scan.params, state, Currents<Scalar>{currents.v[j]});
      d_sent_.v[j] += d_rate;
    }
  }

  [[nodiscard]] __device__ int length() const { return length_; }

  __device__ __forceinline__ void write_map(AffineMap<words>& map) const {
    float adjoints[words + 1][words]{};  // The last starts at rest, and alone has d_sent.
#pragma unroll
    for (int k = 0; k < words; ++k) adjoints[k][k] = 1;
    float unused[max(+Model::neuron_parameters, 1)]{};
#pragma unroll
    for (int j = stretch - 1; j >= 0; --j) {
      if (j >= length_) continue;
#pragma unroll
      for (int k = 0; k <= words; ++k) back(j, k == words ? d_sent_.v[j] : 0, adjoints[k], unused);
    }
#pragma unroll
    for (int i = 0; i < words; ++i) {
      map.constant[i][lane()] = adjoints[words][i];
#pragma unroll
      for (int k = 0; k < words; ++k) map.columns[k][i][lane()] = adjoints[k][i];
    }
  }

  /// Returns the gradients of the currents.
  __device__ __forceinline__ Eight backward(float (&adjoint)[words], float* d_parameters) const {
    Eight d{};
#pragma unroll
    for (int j = stretch - 1; j >= 0; --j) {
      if (j < length_) d.v[j] = back(j, d_sent_.v[j], adjoint, d_parameters);
    }
    return d;
  }

 private:
  __device__ __forceinline__ float back(int j, float d_sent, float (&values)[words],
                                        float* d_parameters) const {
    Adjoint adjoint;
    memcpy(&adjoint, values, sizeof(adjoint));
    const float d =
        Model::adjoint(scan_.c, scan_.params, steps_[j], d_sent, adjoint, d_parameters).real;
    memcpy(values, &adjoint, sizeof(adjoint));
    return d;
  }

  const Scan& scan_;
  int length_;
  typename Scan::Step steps_[stretch];
  Eight d_sent_;
};

/// In each round, every warp finds the map of its stretch. Those of the later stretches then give
/// it its true start.
template <class Model>
__global__ void __launch_bounds__(32 * stretch_warps, 1)
    stretches_backward(const __grid_constant__ ops::CellBackward op,
                       const __grid_constant__ typename Model::Constants c) {
  constexpr int words = adjoint_words<Model>;
  struct Words {
    float v[words];
  };
  __shared__ AffineMap<words> maps[stretch_warps];
  const auto warp = static_cast<int>(threadIdx.x / 32);
  const Column column(op.cells.real);
  CellScan<Model, Scalar> scan{c, params_of<Model>(op.cells, c, column.neuron())};
  const StoredState<Words> stored(op.state, op.cells.real, column);
  Words carried = stored.load();

#pragma unroll 1
  for (int last = (op.cells.real.steps - 1) / stretch; last >= 0; last -= stretch_warps) {
    const int first = (last - warp) * stretch;
    const Stretch<Model> own(op, column, scan, first);
    own.write_map(maps[warp]);
    __syncthreads();
    Words start = carried;
#pragma unroll 4
    for (int k = 0; k < stretch_warps; ++k) {
      if (k == warp) start = carried;
      maps[k].apply(carried.v);
    }
    __syncthreads();
    store_stretch(op.d_real, column, first, own.length(),
                  own.backward(start.v, scan.d_neuron_parameters));
  }
  if (warp == 0) stored.save(carried);
  if (op.d_neuron_parameters == nullptr) return;

  __shared__ float parts[stretch_warps][32];
#pragma unroll
  for (int k = 0; k < Model::neuron_parameters; ++k) {
    parts[warp][lane()] = scan.d_neuron_parameters[k];
    __syncthreads();
    for (int w = 1; w < stretch_warps && warp == 0; ++w)
      scan.d_neuron_parameters[k] += parts[w][lane()];
    __syncthreads();
  }
  if (warp == 0) add_neuron_parameters<Model>(op, column, scan.d_neuron_parameters);
}

}  // namespace

bool suits_stretches(const Stream& stream, const ops::NeuronKernel& cells, const Tensor& currents) {
  bool has_kernel = false;
  CellModels::dispatch(cells.model, &cells.constants,
                       [&]<class Model>(Model, auto) { has_kernel = has_small_maps<Model>; });
  return has_kernel && currents.steps > tile_steps &&
         currents.batch * currents.words() <= 2 * stream.multiprocessors;
}

bool backward_by_stretches(const Stream& stream, const ops::CellBackward& op) {
  const Tensor& like = op.cells.real;
  const bool fused = op.fused_backward.dense != nullptr || op.fused_backward.runs != nullptr;
  if (fused || op.d_voltage.data != nullptr || !suits_stretches(stream, op.cells.kernel, like))
    return false;
  CellModels::dispatch(op.cells.kernel.model, &op.cells.kernel.constants,
                       [&]<class Model>(Model, auto c) {
                         if constexpr (has_small_maps<Model>) {
                           launch_overlapping(stream, stretches_backward<Model>,
                                              like.batch * like.words(), 32 * stretch_warps, op, c);
                         }
                       });
  return true;
}

}  // namespace snn::cuda
