// The scans of cell models, the library's and its users'. A block goes from snapshot to snapshot, a
// register of neurons at a time. N is the number type, which also loads and stores its registers.
#pragma once

#include <cstring>

#include "cpu/isa/block.hpp"
#include "neurons/cell_scan.hpp"

namespace snn::cpu::SNN_ISA {

inline constexpr int stretch = ops::Cells::snapshot_steps;

/// The Params of a block's neurons: one register of them, unless they differ.
template <class Model, class N>
class BlockParams {
 public:
  using Params = typename Model::template Params<N>;

  BlockParams(const ops::Cells& cells, const typename Model::Constants& c, const Block& block) {
    for (int k = 0; k < Model::neuron_parameters; ++k)
      varied_ = varied_ || cells.neuron_parameters[k].count > 1;
    constexpr int lanes = lanes_of<N>;
    auto one = params_of<Model>(cells, c, 0);
    constexpr int words = sizeof(one) / sizeof(Word);
    for (int i = 0; i < (varied_ ? block.words * word_bits : lanes); ++i) {
      if (varied_) one = params_of<Model>(cells, c, block.first() + i);
      for (int k = 0; k < words; ++k) {
        std::memcpy(reinterpret_cast<Word*>(params_ + i / lanes) + k * lanes + i % lanes,
                    reinterpret_cast<const Word*>(&one) + k, sizeof(Word));
      }
    }
  }

  const Params& operator[](int vector) const { return params_[varied_ ? vector : 0]; }

 private:
  Params params_[max_words * word_bits / lanes_of<N>];
  bool varied_ = false;
};

/// A block's part of each step of a stretch; null where the tensor is absent.
template <class N>
struct Rows {
  float* at[stretch];

  Rows(const Tensor& t, const Block& block, int first) {
    for (int j = 0; j < stretch; ++j) at[j] = part_of<float>(t, block, first + j, nullptr);
  }

  SNN_INLINE void store(int j, int i, typename N::Real x) const {
    if (at[j] != nullptr) N::store(at[j] + i, x);
  }
};

template <class Model, class N>
struct Inputs {
  Rows<N> real, imag;

  Inputs(const ops::Cells& cells, const Block& block, int first)
      : real(cells.real, block, first), imag(cells.imag, block, first) {}

  [[nodiscard]] SNN_INLINE Currents<N> at(int j, int i) const {
    if constexpr (Model::currents == 2) return {N::load(real.at[j] + i), N::load(imag.at[j] + i)};
    return {N::load(real.at[j] + i)};
  }
};

template <class Model>
float* snapshot(const ops::Cells& cells, int first) {
  constexpr Index words = sizeof(typename Model::template State<Scalar>) / sizeof(Word);
  if (cells.snapshots == nullptr) return nullptr;
  return cells.snapshots + first / stretch * words * cells.real.batch * cells.real.pitch();
}

/// The registers that hold at least one neuron. Users' scalar code thus never sees the padding.
template <class N>
int vectors_of(const Block& block, int features) {
  return min(block.vectors(lanes_of<N>), ceil_div(features - block.first(), lanes_of<N>));
}

template <class Model, class N>
void scan_cells(const ops::CellForward& op, const typename Model::Constants c, const Block block,
                const BlockParams<Model, N>& params) {
  using Scan = CellScan<Model, N>;
  const Tensor& like = op.cells.real;
  const int vectors = vectors_of<N>(block, like.features);
  Registers<N, typename Scan::State> states(op.state, like, block);
  const Train train(op.spikes, block);
  std::memset(train.at(0), 0, sizeof(Word) * like.steps * block.words);

  for (int first = 0; first < like.steps; first += stretch) {
    states.save(snapshot<Model>(op.cells, first));
    const Inputs<Model, N> inputs(op.cells, block, first);
    const Rows<N> output(op.output, block, first);
    const Rows<N> voltage(op.voltage, block, first);
    for (int v = 0, i = 0; v < vectors; ++v, i += lanes_of<N>) {
      typename Scan::State state = states[v];
      Scan{c, params[v]}.template forward<false>(
          state, min(stretch, like.steps - first), [&](int j) { return inputs.at(j, i); },
          [&](int j, const typename Scan::Step& step) {
            train.at(first + j)[i / word_bits] |= N::to_bits(step.spike) << (i % word_bits);
            output.store(j, i, step.output);
            voltage.store(j, i, step.voltage);
          });
      states[v] = state;
    }
  }
  train.finish(op.spike_count);
  states.save();
}

/// Adds a register's gradients of the neuron parameters to those of its neurons.
template <class N>
void add_neuron_parameters(const ops::CellBackward& op, int sample, int first,
                           const typename N::Real* d, int neuron_parameters) {
  const Tensor& like = op.cells.real;
  const int count = like.features - first;
  for (int k = 0; k < neuron_parameters && op.d_neuron_parameters != nullptr; ++k) {
    float* to = op.d_neuron_parameters + (Index{k} * like.batch + sample) * like.features + first;
    if (count >= lanes_of<N>) {
      N::store(to, N::load(to) + d[k]);
    } else {
      for (int i = 0; i < count; ++i) to[i] += reinterpret_cast<const float*>(d + k)[i];
    }
  }
}

template <class Model, class N>
void scan_cells(const ops::CellBackward& op, const typename Model::Constants c, const Block block,
                const BlockParams<Model, N>& params) {
  using Scan = CellScan<Model, N>;
  const Tensor& like = op.cells.real;
  const int vectors = vectors_of<N>(block, like.features);
  Registers<N, typename Scan::Adjoint> adjoints(op.state, like, block);
  const typename N::Real d_rate = N::real(op.d_rate != nullptr ? op.d_rate[block.sample] : 0);
  alignas(64) float is_fused[stretch][max_words * word_bits];
  if (op.fused_backward.runs != nullptr) std::memset(is_fused, 0, sizeof(is_fused));

  for (int first = (like.steps - 1) / stretch * stretch; first >= 0; first -= stretch) {
    Registers<N, typename Scan::State> states(snapshot<Model>(op.cells, first), like, block);
    const Inputs<Model, N> inputs(op.cells, block, first);
    const Rows<N> d_real(op.d_real, block, first);
    const Rows<N> d_imag(op.d_imag, block, first);
    const Rows<N> d_voltage(op.d_voltage, block, first);
    const float* d_output[stretch];
    for (int j = 0; j < stretch; ++j) {
      d_output[j] = incoming(op.d_output, op.fused_backward, block, like.features,
                             first + j + op.latency, is_fused[j]);
    }
    for (int v = 0, i = 0; v < vectors; ++v, i += lanes_of<N>) {
      Scan scan{c, params[v], adjoints[v]};
      const int length = min(stretch, like.steps - first);
      const auto input = [&](int j) { return inputs.at(j, i); };
      const auto d_sent = [&](int j) {
        return N::fma(op.fused_backward.weight, N::load(d_output[j] + i), d_rate);
      };
      const auto put = [&](int j, const Currents<N>& d) {
        d_real.store(j, i, d.real);
        if constexpr (Model::currents == 2) d_imag.store(j, i, d.imag);
      };
      if (op.d_voltage.data == nullptr) {
        scan.template backward<false>(states[v], length, input, d_sent, put);
      } else if constexpr (HasVoltageAdjoint<Model>) {
        scan.backward_with_voltage(
            states[v], length, input, d_sent, [&](int j) { return N::load(d_voltage.at[j] + i); },
            put);
      }
      adjoints[v] = scan.adjoint;
      add_neuron_parameters<N>(op, block.sample, block.first() + i, scan.d_neuron_parameters,
                               Model::neuron_parameters);
    }
  }
  adjoints.save();
}

/// The same neurons of the samples from the block's up to `end`.
template <class Model, class N, class Op>
void scan_cells(const Op& op, const typename Model::Constants& c, Block block, int end) {
  const BlockParams<Model, N> params(op.cells, c, block);
  for (; block.sample < end; ++block.sample) scan_cells<Model, N>(op, c, block, params);
}

}  // namespace snn::cpu::SNN_ISA
