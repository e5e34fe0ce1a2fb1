// The scans of cell models. A block goes from snapshot to snapshot, a register of neurons at a
// time.
#include <cstring>

#include "cpu/isa/scan.hpp"
#include "neurons/cell_scan.hpp"
#include "neurons/models.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

constexpr int stretch = ops::Cells::snapshot_steps;

/// The Params of a block's neurons: one register of them, unless they differ.
template <class Model>
class BlockParams {
 public:
  using Params = typename Model::template Params<Simd>;

  BlockParams(const ops::Cells& cells, const typename Model::Constants& c, const Block& block) {
    for (int k = 0; k < Model::neuron_parameters; ++k)
      varied_ = varied_ || cells.neuron_parameters[k].count > 1;
    auto one = params_of<Model>(cells, c, 0);
    constexpr int words = sizeof(one) / sizeof(Word);
    for (int i = 0; i < (varied_ ? block.vectors() * lanes : lanes); ++i) {
      if (varied_) one = params_of<Model>(cells, c, block.first() + i);
      for (int k = 0; k < words; ++k) {
        std::memcpy(reinterpret_cast<Word*>(params_ + i / lanes) + k * lanes + i % lanes,
                    reinterpret_cast<const Word*>(&one) + k, sizeof(Word));
      }
    }
  }

  const Params& operator[](int vector) const { return params_[varied_ ? vector : 0]; }

 private:
  Params params_[max_words * vectors_per_word];
  bool varied_ = false;
};

/// A block's part of each step of a stretch; null where the tensor is absent.
struct Rows {
  float* at[stretch];

  Rows(const Tensor& t, const Block& block, int first) {
    for (int j = 0; j < stretch; ++j) at[j] = part_of<float>(t, block, first + j, nullptr);
  }

  SNN_INLINE void store(int j, int i, Simd::Real x) const {
    if (at[j] != nullptr) Simd::store(at[j] + i, x);
  }
};

template <class Model>
struct Inputs {
  Rows real, imag;

  Inputs(const ops::Cells& cells, const Block& block, int first)
      : real(cells.real, block, first), imag(cells.imag, block, first) {}

  [[nodiscard]] SNN_INLINE Currents<Simd> at(int j, int i) const {
    if constexpr (Model::currents == 2)
      return {Simd::load(real.at[j] + i), Simd::load(imag.at[j] + i)};
    return {Simd::load(real.at[j] + i)};
  }
};

template <class Model>
float* snapshot(const ops::Cells& cells, int first) {
  constexpr Index words = sizeof(typename Model::template State<Scalar>) / sizeof(Word);
  if (cells.snapshots == nullptr) return nullptr;
  return cells.snapshots + first / stretch * words * cells.real.batch * cells.real.pitch();
}

template <class Model>
void scan_forward(const ops::CellForward& op, const typename Model::Constants c,
                  const Block block) {
  using Scan = CellScan<Model, Simd>;
  const Tensor& like = op.cells.real;
  const BlockParams<Model> params(op.cells, c, block);
  Registers<typename Scan::State> states(op.state, like, block);
  const Train train(op.spikes, block);
  std::memset(train.at(0), 0, sizeof(Word) * like.steps * block.words);

  for (int first = 0; first < like.steps; first += stretch) {
    states.save(snapshot<Model>(op.cells, first));
    const Inputs<Model> inputs(op.cells, block, first);
    const Rows output(op.output, block, first);
    const Rows voltage(op.voltage, block, first);
    for (int v = 0, i = 0; v < block.vectors(); ++v, i += lanes) {
      typename Scan::State state = states[v];
      Scan{c, params[v]}.template forward<false>(
          state, min(stretch, like.steps - first), [&](int j) { return inputs.at(j, i); },
          [&](int j, const typename Scan::Step& step) {
            train.at(first + j)[i / word_bits] |= Simd::to_bits(step.spike) << (i % word_bits);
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
void add_neuron_parameters(const ops::CellBackward& op, int sample, int first, const Simd::Real* d,
                           int neuron_parameters) {
  const Tensor& like = op.cells.real;
  for (int k = 0; k < neuron_parameters && op.d_neuron_parameters != nullptr; ++k) {
    add(op.d_neuron_parameters + (Index{k} * like.batch + sample) * like.features + first,
        reinterpret_cast<const float*>(d + k), min(lanes, like.features - first));
  }
}

template <class Model>
void scan_backward(const ops::CellBackward& op, const typename Model::Constants c,
                   const Block block) {
  using Scan = CellScan<Model, Simd>;
  const Tensor& like = op.cells.real;
  const BlockParams<Model> params(op.cells, c, block);
  Registers<typename Scan::Adjoint> adjoints(op.state, like, block);
  const Simd::Real d_rate = Simd::real(op.d_rate != nullptr ? op.d_rate[block.sample] : 0);
  alignas(64) float is_fused[stretch][max_words * word_bits];
  if (op.fused_backward.runs != nullptr) std::memset(is_fused, 0, sizeof(is_fused));

  for (int first = (like.steps - 1) / stretch * stretch; first >= 0; first -= stretch) {
    Registers<typename Scan::State> states(snapshot<Model>(op.cells, first), like, block);
    const Inputs<Model> inputs(op.cells, block, first);
    const Rows d_real(op.d_real, block, first);
    const Rows d_imag(op.d_imag, block, first);
    const float* d_output[stretch];
    for (int j = 0; j < stretch; ++j) {
      d_output[j] = incoming(op.d_output, op.fused_backward, block, like.features,
                             first + j + op.latency, is_fused[j]);
    }
    for (int v = 0, i = 0; v < block.vectors(); ++v, i += lanes) {
      Scan scan{c, params[v], adjoints[v]};
      scan.template backward<false>(
          states[v], min(stretch, like.steps - first), [&](int j) { return inputs.at(j, i); },
          [&](int j) {
            return Simd::fma(op.fused_backward.weight, Simd::load(d_output[j] + i), d_rate);
          },
          [&](int j, const Currents<Simd>& d) {
            d_real.store(j, i, d.real);
            if constexpr (Model::currents == 2) d_imag.store(j, i, d.imag);
          });
      adjoints[v] = scan.adjoint;
      add_neuron_parameters(op, block.sample, block.first() + i, scan.d_neuron_parameters,
                            Model::neuron_parameters);
    }
  }
  adjoints.save();
}

}  // namespace

void cell_forward(const ops::CellForward& op) {
  CellModels::dispatch(
      op.cells.kernel.model, &op.cells.kernel.constants, [&]<class Model>(Model, auto c) {
        for_each_block(op.cells.real,
                       [&](const Block& block) { scan_forward<Model>(op, c, block); });
      });
}

void cell_backward(const ops::CellBackward& op) {
  CellModels::dispatch(
      op.cells.kernel.model, &op.cells.kernel.constants, [&]<class Model>(Model, auto c) {
        for_each_block(op.cells.real,
                       [&](const Block& block) { scan_backward<Model>(op, c, block); });
      });
}

}  // namespace snn::cpu::SNN_ISA
