// A lane's two neurons in a forward scan of synapse_scans.cuh. They go through a stretch of steps
// at a time.
#pragma once

#include "cuda/synapse_forward_currents.cuh"

namespace snn::cuda::synapse_scans {

template <class Model>
inline constexpr int stretch = Model::lagged ? 8 : 16;

/// For any model. The spikes of a whole stretch are made room for at once.
template <class Model>
class SteppedNeuron {
 public:
  struct Constants : Model::Constants {
    Word lag_bits[8];  ///< For each step of a stretch, the recent spike that is its lagged one.

    Constants(const typename Model::Constants& c, int spike_lag) : Model::Constants(c) {
      for (int j = 0; j < 8; ++j) lag_bits[j] = spike_lag > 0 ? 1U << (spike_lag + 7 - j) : 0;
    }
  };

  typename Model::template State<Scalar> state{};

  __device__ static void prepare(const Constants& /*c*/) {}
  /// The newest is in bit 0.
  [[nodiscard]] __device__ Word spikes() const { return recent_; }
  __device__ void set_spikes(Word spikes) { recent_ = spikes; }

  __device__ __forceinline__ void begin_stretch() { recent_ <<= stretch<Model>; }
  __device__ __forceinline__ void cut_stretch(int steps) { recent_ >>= stretch<Model> - steps; }

  /// Takes step j of a stretch, and returns the slope.
  __device__ __forceinline__ float step(const Constants& c, Drive<Scalar> in, int j) {
    in.lagged_spike = Model::lagged && (recent_ & c.lag_bits[j % 8]) != 0;
    const Response<Scalar> out = quick_step<Model>(c, state, in);
    set_if(out.spike, recent_, 1U << (stretch<Model> - 1 - j));
    return Model::template slope<Scalar>(c, out.voltage);
  }

 private:
  Word recent_ = 0;
};

/// The steps that a spike may act on, for its effect to be looked up. The default srm has as many.
inline constexpr int tabled_steps = 10;

template <class Model>
concept Tabled = requires { &Model::refractory_tap; };

/// Looks up what its last spikes add to the voltage, which takes a third fewer instructions.
template <Tabled Model>
class TabledNeuron {
 public:
  struct Constants : Model::Constants {
    float taps[tabled_steps]{};

    Constants(const typename Model::Constants& c, int spike_lag) : Model::Constants(c) {
      for (int j = 1; j < spike_lag; ++j) taps[j - 1] = Model::refractory_tap(c, j);
    }
  };

  typename Model::template State<Scalar> state{};

  /// The whole block must call it.
  __device__ static void prepare(const Constants& c) {
    constexpr unsigned threads = 32 * warps;
#pragma unroll
    for (unsigned first = 0; first < entries; first += threads) {
      float sum = 0;
#pragma unroll
      for (int j = 0; j < tabled_steps; ++j) {
        const unsigned quiet = 1U << j < threads ? threadIdx.x : first;
        sum = Scalar::add_if((quiet >> j & 1U) == 0, sum, c.taps[j]);
      }
      table()[first + threadIdx.x] = sum - c.threshold;
    }
    __syncthreads();
  }
  [[nodiscard]] __device__ Word spikes() const { return ~quiet_; }
  __device__ void set_spikes(Word spikes) { quiet_ = ~spikes; }

  __device__ void begin_stretch() {}
  __device__ void cut_stretch(int /*steps*/) {}

  __device__ __forceinline__ float step(const Constants& c, const Drive<Scalar>& in, int /*j*/) {
    const float margin = Model::margin(c, state, in, table()[quiet_ % entries]);
    quiet_ = __funnelshift_l(__float_as_uint(margin), quiet_, 1);
    return c.surrogate.template exponential_at<Scalar>(margin);
  }

 private:
  static constexpr unsigned entries = 1U << tabled_steps;

  __device__ static float* table() {
    __shared__ float margins[entries];
    return margins;
  }

  Word quiet_ = ~0U;  // The signs of the margins.
};

/// Whether the model's constants can take in the factor on its currents.
template <class Model>
concept Amplifies = requires { &Model::amplified; };

/// Two of either kind, and where their slopes go.
template <class Model, class Neuron>
class LaneNeurons {
 public:
  /// They continue from the chunk before, if there is one.
  template <class Unit>
  __device__ __forceinline__ LaneNeurons(const Unit& unit, const typename Neuron::Constants& c)
      : c_(c),
        gain_(Amplifies<Model> ? 1 : unit.op.synapses.input.gain / sum_scale),
        slopes_(unit.slopes()),
        stride_(unit.kept_steps() > 0 ? unit.stride() : 0) {
    asm("" : "+r"(stride_));  // Or it is worked out again for each stretch.
    const ops::NeuronForward& op = unit.op.neurons;
    if (!unit.carries_state()) return;
    const Site site = unit.site();
    Word spikes[2]{};
#pragma unroll 1
    for (int k = 0; Model::lagged && k < min(op.spike_lag, op.spikes.history); ++k) {
      const Word* row = op.spikes.row<Word>(Index{-1 - k} * op.spikes.batch + site.sample);
      const Word pair = row[site.index / word_bits] >> site.index % word_bits;
      spikes[0] |= (pair & 1U) << k;
      spikes[1] |= (pair >> 1U & 1U) << k;
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      neurons_[i].state = unit.template stored<State>(i).load();
      neurons_[i].set_spikes(spikes[i]);
    }
  }

  /// Takes the first `count` steps of a stretch.
  __device__ __forceinline__ void run(const Currents<stretch<Model>>& currents, int count) {
    for (Neuron& neuron : neurons_) neuron.begin_stretch();
#pragma unroll
    for (int j = 0; j < stretch<Model>; ++j) {
      if (j >= count) break;
      float slopes[2];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const float current = gain_ * currents.own[j][i];
        slopes[i] = neurons_[i].step(
            c_, {current, static_cast<int>(current), gain_ * currents.lagged[j][i], false}, j);
      }
      stream_if(stride_ != 0, strided(slopes_, stride_, j),
                pack_pair(DType::bf16, slopes[0], slopes[1]));
    }
    for (Neuron& neuron : neurons_) neuron.cut_stretch(count);
    slopes_ = strided(slopes_, stride_, stretch<Model>);
  }

  /// The spikes of neuron i in the last steps, in order of time from bit 0.
  [[nodiscard]] __device__ __forceinline__ Word fired(int i, int steps) const {
    return __brev(neurons_[i].spikes()) >> (word_bits - steps);
  }

  template <class Unit>
  __device__ __forceinline__ void save(const Unit& unit) const {
    if (!unit.carries_state()) return;
#pragma unroll
    for (int i = 0; i < 2; ++i)
      unit.template stored<State>(i).save(settled<Model>(c_, neurons_[i].state));
  }

 private:
  using State = decltype(Neuron::state);

  const typename Neuron::Constants& c_;
  float gain_;
  unsigned* slopes_;
  unsigned stride_;  // Or 0, if they are not kept.
  Neuron neurons_[2];
};

}  // namespace snn::cuda::synapse_scans
