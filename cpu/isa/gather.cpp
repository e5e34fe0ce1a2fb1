// Fixed connections: pooling, averaging and reordering.
#include <cstring>

#include "cpu/isa/simd.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

/// It counts first, since adding up the weight itself would round at every spike.
template <int Run>
void scatter_spikes(const ops::Gather& op, Index row) {
  auto* out = op.output.row<float>(row);
  std::memset(out, 0, op.output.row_bytes());
  const Index runs = op.input.features / Run;
  for_each_spike(op.input.row<Word>(row), 0, op.input.words(), [&](int feature) {
    for (int k = 0; k < op.targets.fan; ++k) {
      const int target = op.targets.table[k * runs + feature / Run];
      if (target >= 0) out[target * Run + feature % Run] += 1;
    }
  });
  scale(out, op.output.features, op.weight * op.input.gain);
}

/// `Single` says that no output has more than one source, as in the backward pass of most pooling.
template <int Run, bool Single>
void gather_numbers(const ops::Gather& op, Index row) {
  const float* in = op.input.row<float>(row);
  auto* out = op.output.row<float>(row);
  const Index runs = op.output.features / Run;
  const ops::Connections sources = op.sources;
  const float weight = op.weight;
  for (Index r = 0; r < runs; ++r) {
    float totals[Run]{};
    for (int k = 0; k < (Single ? 1 : sources.fan); ++k) {
      const Index source = sources.table[k * runs + r];
      if (source < 0) break;
#pragma omp simd
      for (int i = 0; i < Run; ++i) totals[i] += in[source * Run + i];
    }
#pragma omp simd
    for (int i = 0; i < Run; ++i) out[r * Run + i] = weight * totals[i];
  }
}

template <int Run>
void gather_rows(const ops::Gather& op) {
  for_each_row(op.output, op.output.features, [&](Index row) {
    if (op.input.type == DType::bits) {
      scatter_spikes<Run>(op, row);
    } else if (op.sources.fan == 1) {
      gather_numbers<Run, true>(op, row);
    } else {
      gather_numbers<Run, false>(op, row);
    }
  });
}

}  // namespace

void gather(const ops::Gather& op) {
  if (op.run == 8) {
    gather_rows<8>(op);
  } else if (op.run == 2) {
    gather_rows<2>(op);
  } else {
    gather_rows<1>(op);
  }
}

}  // namespace snn::cpu::SNN_ISA
