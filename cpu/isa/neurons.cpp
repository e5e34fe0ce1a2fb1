// The scans of response models.
#include "cpu/isa/feedback.hpp"
#include "cpu/isa/scan.hpp"
#include "neurons/models.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

struct NoFeedback {
  static const float* added_to(const float* d_spikes) { return d_spikes; }
  static void send_back(const float* /*d_current*/) {}
};

/// The slopes of a step's voltages. Within the neurons' own loop, their long chain of operations
/// would keep the processor from overlapping one register of neurons with the next.
template <class Model, bool Streams>
SNN_INLINE void write_slopes(const typename Model::Constants& c, const float* voltage, int words,
                             float* slope, Index step_floats) {
  for (int first = 0; first < words * word_bits; first += word_bits) {
    Simd::Real slopes[word_bits / lanes];
#pragma GCC unroll 8
    for (int k = 0; k < word_bits; k += lanes)
      slopes[k / lanes] = Model::template slope<Simd>(c, Simd::load(voltage + first + k));
#pragma GCC unroll 8
    for (int k = 0; k < word_bits; k += lanes) {
      if (!Streams && k % line_floats == 0) prefetch<true>(slope + first + k, step_floats);
      (Streams ? Simd::stream : Simd::store)(slope + first + k, slopes[k / lanes]);
    }
  }
}

/// Prefetches once for each cache line of a word's neurons, of which this is number k.
inline void prefetch_line(int k, const float* at, Index ahead) {
  if (k % line_floats == 0) prefetch(at, ahead);
}

/// Calls before(t, the spikes of the step before) ahead of each step.
template <class Model, class Before>
void scan_forward(const ops::NeuronForward& op, const typename Model::Constants c,
                  const Block block, const Before& before) {
  Registers<Simd, typename Model::template State<Simd>> states(op.state, op.current, block);

  const Index step_floats = Index{op.current.pitch()} * op.current.batch;
  const Train train(op.spikes, block);
  const bool streams = outgrows_cache(op.slope);
  alignas(64) float unrecorded[max_words * word_bits];

  for (int t = 0; t < op.current.steps; ++t) {
    before(t, train.before(t));
    const float* current = part_of(op.current, block, t, no_current);
    const float* lagged = part_of(op.current, block, t - op.current_lag, no_current);
    const Word* expired = t >= op.spike_lag
                              ? train.at(t - op.spike_lag)
                              : part_of(op.spikes, block, t - op.spike_lag, no_spikes);
    auto* slope = part_of<float>(op.slope, block, t, nullptr);
    float* voltage = part_of(op.voltage, block, t, unrecorded);
    Word* spikes = train.at(t);

    for (int w = 0; w < block.words; ++w) {
      const Word expired_word = Model::lagged ? expired[w] : 0;
      Word fired = 0;
#pragma GCC unroll 8
      for (int k = 0; k < word_bits; k += lanes) {
        const int i = w * word_bits + k;
        prefetch_line(k, current + i, step_floats);
        const Simd::Real input = Simd::load(current + i);
        Drive<Simd> drive{input, Simd::truncate(input), {}, {}};
        if constexpr (Model::lagged) {
          if (t >= op.current_lag) prefetch_line(k, lagged + i, step_floats);
          drive.lagged_current = Simd::load(lagged + i);
          drive.lagged_spike = Simd::from_bits(expired_word >> k);
        }
        const Response<Simd> out =
            Model::step(c, states[w * (word_bits / lanes) + k / lanes], drive);
        Simd::store(voltage + i, out.voltage);
        fired |= Simd::to_bits(out.spike) << k;
      }
      spikes[w] = fired;
    }
    if (slope == nullptr) continue;
    streams ? write_slopes<Model, true>(c, voltage, block.words, slope, step_floats)
            : write_slopes<Model, false>(c, voltage, block.words, slope, step_floats);
  }
  Simd::end_streams();
  train.finish(op.spike_count);
  states.save();
}

/// `loop` is a FeedbackGradient or NoFeedback.
template <class Model, class Loop>
void scan_backward(const ops::NeuronBackward& op, const typename Model::Constants c,
                   const Block block, Loop&& loop) {
  Registers<Simd, typename Model::template Adjoint<Simd>> adjoints(op.state, op.slope, block);
  const bool voltage_only = op.voltage_only;
  const float weight = op.fused_backward.weight;
  const float d_rate = op.d_rate != nullptr ? op.d_rate[block.sample] : 0;
  const Index step_floats = -Index{op.slope.pitch()} * op.slope.batch;
  // A fused gradient is on the stack. Fetching from beyond it would walk the page tables each time.
  const Index d_spikes_step = op.fused_backward.runs != nullptr ? 0 : step_floats;
  alignas(64) float is_fused[max_words * word_bits]{};

  for (int t = op.slope.steps - 1; t >= 0; --t) {
    const float* d_output = incoming(op.d_spikes, op.fused_backward, block, op.slope.features,
                                     t + op.latency, is_fused);
    const float* d_spikes = loop.added_to(d_output);
    const float* slope = part_of(op.slope, block, t, no_current);
    auto* d_current = part_of<float>(op.d_current, block, t, nullptr);
    for (int v = 0, i = 0; v < block.vectors(lanes); ++v, i += lanes) {
      prefetch<true>(slope + i, step_floats);
      prefetch(d_output + i, d_spikes_step);
      const Simd::Real d_voltage =
          Model::d_voltage(c, adjoints[v], Simd::load(slope + i),
                           Simd::fma(weight, Simd::load(d_spikes + i), Simd::real(d_rate)));
      Simd::store(d_current + i,
                  voltage_only ? d_voltage : Model::adjoint(c, adjoints[v], d_voltage));
    }
    loop.send_back(d_current);
  }
  adjoints.save();
}

}  // namespace

void neuron_forward(const ops::NeuronForward& op) {
  ResponseModels::dispatch(op.kernel.model, &op.kernel.constants, [&]<class Model>(Model, auto c) {
    for_each_block(op.current, [&](const Block& block) {
      scan_forward<Model>(op, c, block, [](int, const Word*) {});
    });
  });
}

void neuron_backward(const ops::NeuronBackward& op) {
  ResponseModels::dispatch(op.kernel.model, &op.kernel.constants, [&]<class Model>(Model, auto c) {
    for_each_block(op.slope,
                   [&](const Block& block) { scan_backward<Model>(op, c, block, NoFeedback{}); });
  });
}

void recurrent_responses_forward(const ops::RecurrentResponsesForward& op) {
  const ops::NeuronForward& scan = op.scan;
  const Feedback feedback(op.weights, op.offset, scan.spikes);
  ResponseModels::dispatch(scan.kernel.model, &scan.kernel.constants,
                           [&]<class Model>(Model, auto c) {
                             for_each_sample(scan.current, [&](const Block& block) {
                               scan_forward<Model>(scan, c, block, [&](int t, const Word* spikes) {
                                 prefetch_step(op.input, block, t + steps_ahead);
                                 feedback.add(spikes, part_of(op.input, block, t, no_current),
                                              part_of<float>(scan.current, block, t, nullptr));
                               });
                             });
                           });
}

void recurrent_responses_backward(const ops::RecurrentResponsesBackward& op) {
  const ops::NeuronBackward& scan = op.scan;
  const TransposedWeights weights(op.weights, scan.slope.features, scan.slope.features);
  ResponseModels::dispatch(
      scan.kernel.model, &scan.kernel.constants, [&]<class Model>(Model, auto c) {
        for_each_sample(scan.slope, [&](const Block& block) {
          scan_backward<Model>(scan, c, block, FeedbackGradient(weights, op.d_feedback, block));
        });
      });
}

}  // namespace snn::cpu::SNN_ISA
