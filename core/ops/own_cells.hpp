// The scans of a user's own model (snn/neuron.hpp), which brings its kernels with it.
#pragma once

#include <cstring>

#include "core/ops/cells.hpp"
#include "snn/detail/neuron_scan.hpp"

namespace snn::ops {

/// What NeuronKernel::constants holds for such a model.
struct OwnModel {
  static constexpr int index = -1;  ///< Its NeuronKernel::model.

  const char* name;
  detail::NeuronKernels kernels;
  float dt_ms;
};

struct OwnScan {
  OwnModel model{};
  detail::NeuronScan scan;

  explicit OwnScan(const CellForward& op) : OwnScan(op.cells, op.state) {
    scan.spikes = static_cast<Word*>(op.spikes.data);
    scan.voltage = static_cast<float*>(op.voltage.data);
    scan.spike_count = op.spike_count;
  }

  explicit OwnScan(const CellBackward& op) : OwnScan(op.cells, op.state) {
    scan.backward = true;
    scan.bf16 = op.d_real.type == DType::bf16;
    scan.d_spikes = op.d_output.data;
    scan.d_current = op.d_real.data;
    scan.d_keys = op.d_neuron_parameters;
    scan.d_rate = op.d_rate;
  }

 private:
  OwnScan(const Cells& cells, void* carried)
      : scan{.steps = cells.real.steps,
             .batch = cells.real.batch,
             .features = cells.real.features,
             .pitch = cells.real.pitch(),
             .current = static_cast<const float*>(cells.real.data),
             .snapshots = cells.snapshots,
             .carried = static_cast<float*>(carried)} {
    static_assert(detail::NeuronScan::max_keys == Cells::max_neuron_parameters);
    static_assert(detail::NeuronScan::stretch == Cells::snapshot_steps);
    std::memcpy(static_cast<void*>(&model), cells.kernel.constants.data(), sizeof(model));
    scan.dt_ms = model.dt_ms;
    for (int k = 0; k < Cells::max_neuron_parameters; ++k) {
      scan.values[k] = cells.neuron_parameters[k].values;
      scan.counts[k] = cells.neuron_parameters[k].count;
      scan.fixed[k] = cells.neuron_parameters[k].fixed;
    }
  }
};

}  // namespace snn::ops
