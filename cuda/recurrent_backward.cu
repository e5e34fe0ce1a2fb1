// A recurrent layer of cells, backward in time; see recurrent_pairs.cuh.
#include "cuda/recurrent_pairs.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {
namespace {

/// A step back is linear in the gradient of its spike. So it is taken before that has come, once
/// without any and once with a gradient of 1 alone, and only has to be added up afterwards.
template <class Model>
struct EarlyStep {
  using Scan = CellScan<Model, Scalar>;
  using Adjoint = typename Scan::Adjoint;

  Adjoint adjoint, unit_adjoint{};
  Currents<Scalar> d, unit_d;

  __device__ __forceinline__ EarlyStep(const Scan& scan, const typename Scan::Step& step,
                                       float d_known)
      : adjoint(scan.adjoint) {
    float unused[max(+Model::neuron_parameters, 1)]{};
    d = Model::adjoint(scan.c, scan.params, step, d_known, adjoint, unused);
    unit_d = Model::adjoint(scan.c, scan.params, step, 1.0F, unit_adjoint, unused);
  }

  [[nodiscard]] __device__ __forceinline__ Adjoint adjoint_at(float d_spike) const {
    constexpr int words = words_in<Adjoint>;
    Adjoint result{};
    if constexpr (words > 0) {
      float sums[words];
      float units[words];
      memcpy(sums, &adjoint, sizeof(sums));
      memcpy(units, &unit_adjoint, sizeof(units));
#pragma unroll
      for (int k = 0; k < words; ++k) sums[k] = fmaf(units[k], d_spike, sums[k]);
      memcpy(&result, sums, sizeof(sums));
    }
    return result;
  }
};

/// Calls visit(J) as a constant, from the last step of a stretch to the first.
template <int J = stretch - 1, class Visit>
__device__ __forceinline__ void each_step_back(const Visit& visit) {
  visit.template operator()<J>();
  if constexpr (J > 0) each_step_back<J - 1>(visit);
}

/// Recomputes a stretch of two neurons from its snapshot, a step at a time.
template <class Model>
class Retracer {
 public:
  using Scan = CellScan<Model, Scalar>;
  struct Steps {
    typename Scan::Step of[stretch][2];
  };

  __device__ __forceinline__ Retracer(const ops::Cells& cells, const Series& series, int first)
      : cells_(cells), series_(series) {
    begin(first);
  }

  /// With its last step, it begins the stretch before.
  template <int J>
  __device__ __forceinline__ void advance(const Scan (&scans)[2], Steps& steps) {
    steps.of[J][0] =
        Model::step(scans[0].c, scans[0].params, states_[0], Currents<Scalar>{real_.x, imag_.x});
    steps.of[J][1] =
        Model::step(scans[1].c, scans[1].params, states_[1], Currents<Scalar>{real_.y, imag_.y});
    J + 1 < stretch ? read(J + 1) : begin(first_ - stretch);
    if (J == 2) announce(first_ - 2 * stretch);
  }

 private:
  static constexpr int words = words_in<typename Scan::State>;

  __device__ __forceinline__ void begin(int first) {
    first_ = first;
    const int from = max(first, 0);
    const auto snapshot =
        series_.pairs_from<float2>(Tensor{cells_.snapshots}, from / stretch * words);
    if constexpr (words > 0) {
      float own[2][words];
#pragma unroll
      for (int k = 0; k < words; ++k) {
        const float2 both = *snapshot.at(k);
        own[0][k] = both.x;
        own[1][k] = both.y;
      }
      memcpy(states_, own, sizeof(own));
    }
    reals_ = series_.pairs_from<float2>(cells_.real, from);
    imags_ = series_.pairs_from<float2>(cells_.imag, from);
    read(0);
  }

  __device__ __forceinline__ void read(int j) {
    real_ = reals_.read(j);
    if constexpr (Model::currents == 2) imag_ = imags_.read(j);
  }

  /// Starts to bring a stretch into the cache. Reading it from memory would hold up the loads that
  /// come after it, and so the exchange.
  __device__ __forceinline__ void announce(int first) const {
    const int own = lane() % 16;  // Half a warp's neurons fill a line of the cache.
    if (first < 0 || own >= stretch + words) return;
    if (Model::currents == 2 && own < stretch)
      prefetch(static_cast<const float*>(cells_.imag.data) + series_.at(first + own));
    const float* data =
        own < stretch ? static_cast<const float*>(cells_.real.data) : cells_.snapshots;
    prefetch(data +
             series_.at(own < stretch ? first + own : first / stretch * words + own - stretch));
  }

  const ops::Cells& cells_;
  const Series& series_;
  int first_;
  Series::Run<float2> reals_, imags_;
  float2 real_, imag_{};
  typename Scan::State states_[2];
};

/// Each step back also recomputes a step of the stretch before. All of that is done while the
/// gradients of the step after are on their way. It is one function because the order of its
/// loads and branches sets its speed: moving one load can cost a tenth.
template <class Model, bool Far>
// NOLINTNEXTLINE(readability-function-cognitive-complexity)
__device__ __forceinline__ void run_pairs(const ops::RecurrentBackward& whole,
                                          const typename Model::Constants c) {
  using Scan = CellScan<Model, Scalar>;
  const ops::CellBackward& op = whole.scan;
  const Tensor& like = op.cells.real;
  PairCircuit circuit(whole);
  const auto stored = [&](int k) {
    return StoredState<typename Scan::Adjoint>(circuit.live() ? op.state : nullptr, like,
                                               circuit.site(k));
  };
  const auto scan_of = [&](int k) {
    return Scan{c, params_of<Model>(op.cells, c, circuit.site(k).index), stored(k).load()};
  };
  Scan scans[2]{scan_of(0), scan_of(1)};
  const Series series(like, circuit.site(0));
  const Series outputs(op.d_output, circuit.output_site());
  const float d_rate = op.d_rate != nullptr ? op.d_rate[circuit.site(0).sample] : 0;
  const bool carries = whole.d_feedback.data != nullptr;
  const auto carried = [&](int k) {
    const Site site = circuit.site(k);
    return carries && circuit.live() ? whole.d_feedback.real(site.sample, site.index) : 0;
  };
  float known[2]{d_rate + carried(0), d_rate + carried(1)};  // Of the gradients of the spikes.

  circuit.send(like.steps % 2, 0);
  int first = (like.steps - 1) / stretch * stretch;
  Retracer<Model> retracer(op.cells, series, first);
  typename Retracer<Model>::Steps earlier;
  each_step_back([&]<int j>() { retracer.template advance<stretch - 1 - j>(scans, earlier); });
  auto d_outputs = outputs.pairs_from<Word>(op.d_output, like.steps - 1 + op.latency);
  Word d_output = d_outputs.read(0);
#pragma unroll 1
  for (; first >= 0; first -= stretch) {
    const auto steps = earlier;
    const auto d_real = series.pairs_from<Word>(op.d_real, first);
    const auto d_imag = series.pairs_from<Word>(op.d_imag, first);
    each_step_back([&]<int j>() {
      retracer.template advance<stretch - 1 - j>(scans, earlier);
      // The prefetches have steps of their own, so that none delays its loads by much. When fused,
      // the first warp takes the dense layer's gradients for the whole group.
      if (j == 3 && (op.fused_backward.dense != nullptr ? threadIdx.x < 32 : lane() < stretch))
        outputs.announce(op.d_output, first - 2 * stretch + op.latency + lane() % stretch);
      if (first + j >= like.steps) return;
      // All of a step's loads start together, since a wait for one can be a wait for the others.
      const PairCircuit::Posted asked = circuit.ask(1 - j % 2);
      d_outputs.step_back();
      const Word next_d_output = j > 0 || first > 0 ? d_outputs.read(0) : 0;
      const EarlyStep<Model> early[2]{{scans[0], steps.of[j][0], known[0]},
                                      {scans[1], steps.of[j][1], known[1]}};
      const auto bits = [](const EarlyStep<Model>& own) {
        return __float_as_uint(own.d.real) ^ __float_as_uint(own.unit_d.real);
      };
      const float2 both =
          circuit.receive<Far>(1 - j % 2, asked, d_output, bits(early[0]) ^ bits(early[1]));
      const Word pair = pack_pair(DType::bf16, fmaf(early[0].unit_d.real, both.x, early[0].d.real),
                                  fmaf(early[1].unit_d.real, both.y, early[1].d.real));
      circuit.send(j % 2, pair);
      const float d_spikes[2]{both.x, both.y};
      if (circuit.live()) *d_real.at(j) = pair;
      if (Model::currents == 2 && circuit.live()) {
        *d_imag.at(j) = pack_pair(DType::bf16, fmaf(early[0].unit_d.imag, both.x, early[0].d.imag),
                                  fmaf(early[1].unit_d.imag, both.y, early[1].d.imag));
      }
      d_output = next_d_output;
      if (op.d_neuron_parameters != nullptr) {
#pragma unroll
        for (int k = 0; k < 2; ++k) {
          Model::adjoint(c, scans[k].params, steps.of[j][k], d_spikes[k] + known[k],
                         scans[k].adjoint, scans[k].d_neuron_parameters);
        }
      }
#pragma unroll
      for (int k = 0; k < 2; ++k) {
        scans[k].adjoint = early[k].adjoint_at(d_spikes[k]);
        known[k] = d_rate;
      }
    });
  }
  const float2 d_feedback = carries ? circuit.receive<Far>(0, circuit.ask(0), 0, 0) : float2{};
  if (!circuit.live()) return;
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    const Site site = circuit.site(k);
    if (carries)
      whole.d_feedback.set(site.sample, site.index, k == 0 ? d_feedback.x : d_feedback.y);
    stored(k).save(scans[k].adjoint);
    add_neuron_parameters<Model>(op, site, scans[k].d_neuron_parameters);
  }
}

template <class Model, bool Far>
__global__ void __launch_bounds__(PairCircuit::max_threads, 1)
    pairs_backward(const __grid_constant__ ops::RecurrentBackward op,
                   const __grid_constant__ typename Model::Constants c) {
  if constexpr (compiled) run_pairs<Model, Far>(op, c);
}

bool by_pairs(const Stream& stream, int neurons, DType weights) {
  return neurons > max_small && by_tensor_cores(stream, neurons, weights);
}

}  // namespace

bool takes_fused_backward(const Stream& stream, const RecurrentLayer& layer) {
  return layer.kind == RecurrentLayer::Kind::cells &&
         by_pairs(stream, layer.neurons, layer.weights);
}

void run(const Stream& stream, const ops::RecurrentBackward& op) {
  const Tensor& like = op.scan.cells.real;
  if (!by_pairs(stream, like.features, op.weights.type)) {
    by_tensor_cores(stream, like.features, op.weights.type) ? backward_small(stream, op)
                                                            : backward_plain(stream, op);
    return;
  }
  const ops::NeuronKernel& kernel = op.scan.cells.kernel;
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::recurs) {
      const int far_bytes = PairCircuit::shared_bytes(like.features);
      check(
          launch_groups(far_bytes > 0 ? pairs_backward<Model, true> : pairs_backward<Model, false>,
                        like, PairCircuit::max_threads, far_bytes, stream.handle, op, c),
          "launch a kernel");
    }
  });
}

}  // namespace snn::cuda::recurrent
