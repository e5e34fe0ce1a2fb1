// The scans of a recurrent layer of cells. A block is a whole sample, whose neurons all take a step
// before any takes the next. fuse_recurrence() gives them only layers that send binary spikes and
// no voltage, and such a layer has no fused backward.
#pragma once

#include <cstring>

#include "cpu/isa/cell_scans.hpp"
#include "cpu/isa/feedback.hpp"

namespace snn::cpu::SNN_ISA {

inline constexpr int max_recurrent_vectors = max_recurrent_neurons / lanes;

template <class Model>
void scan_recurrent(const ops::RecurrentForward& whole, const typename Model::Constants c,
                    const Block block, const BlockParams<Model, Simd>& params,
                    const Feedback& feedback) {
  const ops::CellForward& op = whole.scan;
  const Tensor like = op.cells.real;
  const int vectors = vectors_of<Simd>(block, like.features);
  Registers<Simd, typename Model::template State<Simd>> states(op.state, like, block);
  const Train train(op.spikes, block);
  std::memset(train.at(0), 0, sizeof(Word) * like.steps * block.words);
  alignas(64) float unrecorded[max_recurrent_neurons];

  for (int first = 0; first < like.steps; first += stretch) {
    states.save(snapshot<Model>(op.cells, first));
    const Inputs<Model, Simd> inputs(op.cells, block, first);
    for (int j = 0, t = first; j < stretch && t < like.steps; ++j, ++t) {
      prefetch_step(like, block, t + steps_ahead);
      feedback.add(train.before(t), inputs.real.at[j], inputs.real.at[j]);
      float* voltage = part_of(op.voltage, block, t, +unrecorded);
      Word* spikes = train.at(t);
      for (int v = 0, i = 0; v < vectors; ++v, i += lanes) {
        const auto step = Model::step(c, params[v], states[v], inputs.at(j, i));
        spikes[i / word_bits] |= Simd::to_bits(step.spike) << (i % word_bits);
        Simd::store(voltage + i, step.voltage);
      }
    }
  }
  train.finish(op.spike_count);
  states.save();
}

template <class Model>
void scan_recurrent(const ops::RecurrentBackward& whole, const typename Model::Constants c,
                    const Block block, const BlockParams<Model, Simd>& params,
                    const TransposedWeights& weights) {
  const ops::CellBackward& op = whole.scan;
  const Tensor like = op.cells.real;
  const int vectors = vectors_of<Simd>(block, like.features);
  Registers<Simd, typename Model::template Adjoint<Simd>> adjoints(op.state, like, block);
  FeedbackGradient loop(weights, whole.d_feedback, block);
  const Simd::Real d_rate = Simd::real(op.d_rate != nullptr ? op.d_rate[block.sample] : 0);
  typename Model::template Step<Simd> steps[stretch * max_recurrent_vectors];
  Simd::Real d_neuron_parameters[max_recurrent_vectors][max(+Model::neuron_parameters, 1)]{};
  alignas(64) float unused[max_recurrent_neurons];

  for (int first = (like.steps - 1) / stretch * stretch; first >= 0; first -= stretch) {
    const int length = min(stretch, like.steps - first);
    Registers<Simd, typename Model::template State<Simd>> states(snapshot<Model>(op.cells, first),
                                                                 like, block);
    if (first > 0) states.prefetch(snapshot<Model>(op.cells, first - stretch));
    const Inputs<Model, Simd> inputs(op.cells, block, first);
    for (int j = 0; j < length; ++j) {
      for (int v = 0; v < vectors; ++v)
        steps[j * vectors + v] = Model::step(c, params[v], states[v], inputs.at(j, v * lanes));
    }
    for (int j = length - 1, t = first + j; j >= 0; --j, --t) {
      prefetch_step(like, block, t - stretch);
      prefetch_step(op.d_output, block, t + op.latency - steps_ahead);
      prefetch_step(op.d_real, block, t - steps_ahead);
      const float* d_spikes =
          loop.added_to(part_of(op.d_output, block, t + op.latency, no_current));
      auto* d_real = part_of<float>(op.d_real, block, t, nullptr);
      float* d_imag = part_of(op.d_imag, block, t, +unused);
      for (int v = 0, i = 0; v < vectors; ++v, i += lanes) {
        const Currents<Simd> d =
            Model::adjoint(c, params[v], steps[j * vectors + v], Simd::load(d_spikes + i) + d_rate,
                           adjoints[v], d_neuron_parameters[v]);
        Simd::store(d_real + i, d.real);
        if constexpr (Model::currents == 2) Simd::store(d_imag + i, d.imag);
      }
      loop.send_back(d_real);
    }
  }
  for (int v = 0; v < vectors; ++v)
    add_neuron_parameters<Simd>(op, block.sample, v * lanes, d_neuron_parameters[v],
                                Model::neuron_parameters);
  adjoints.save();
}

}  // namespace snn::cpu::SNN_ISA
