// Runs the scans of cell models.
#include <cstring>

#include "cpu/isa/cell_scans.hpp"
#include "cpu/isa/recurrent_cells.hpp"
#include "cpu/isa/scan.hpp"
#include "neurons/models.hpp"
#include "snn/detail/own_model.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

template <class Op>
void run(const Op& op, detail::OwnScan detail::OwnModel::* direction) {
  const ops::NeuronKernel& kernel = op.cells.kernel;
  if (kernel.model == detail::OwnModel::index) {
    detail::OwnModel own;
    std::memcpy(&own, &kernel.constants, sizeof(own));
    for_each_block(op.cells.real,
                   [&](const Block& block) { (own.*direction).cpu(&op, &block, own.dt_ms); });
    return;
  }
  // Preparing the neurons' parameters takes as long as tens of steps, so short scans share it.
  const int group = max(32 / op.cells.real.steps, 1);
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    for_each_group(op.cells.real, group, [&](const Block& block, int end) {
      scan_cells<Model, Simd>(op, c, block, end);
    });
  });
}

template <class Op, class Weights>
void run_recurrent(const Op& op, const Weights& weights) {
  const ops::Cells& cells = op.scan.cells;
  CellModels::dispatch(
      cells.kernel.model, &cells.kernel.constants, [&]<class Model>(Model, auto c) {
        if constexpr (Model::recurs) {
          const BlockParams<Model, Simd> params(cells, c, Block{0, 0, cells.real.words()});
          for_each_sample(cells.real, [&](const Block& block) {
            scan_recurrent<Model>(op, c, block, params, weights);
          });
        }
      });
}

}  // namespace

void cell_forward(const ops::CellForward& op) { run(op, &detail::OwnModel::forward); }
void cell_backward(const ops::CellBackward& op) { run(op, &detail::OwnModel::backward); }

void recurrent_forward(const ops::RecurrentForward& op) {
  run_recurrent(op, Feedback(op.weights, op.offset, op.scan.spikes));
}

void recurrent_backward(const ops::RecurrentBackward& op) {
  const int neurons = op.scan.d_real.features;
  run_recurrent(op, TransposedWeights(op.weights, neurons, neurons));
}

}  // namespace snn::cpu::SNN_ISA
