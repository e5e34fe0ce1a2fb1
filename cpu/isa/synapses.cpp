// Event-driven synapses: the work is in proportion to the spikes.
#include <cstring>

#include "core/ops/reduce.hpp"
#include "cpu/isa/fan_out.hpp"
#include "cpu/isa/narrow_gradient.hpp"
#include "cpu/isa/products.hpp"
#include "cpu/isa/runs.hpp"
#include "cpu/isa/team.hpp"
#include "cpu/isa/weight_rows.hpp"
#include "cpu/isa/wide.hpp"
#include "cpu/kernels.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

/// add_to_rows() in one pass. The last register ends with the row, so it may overlap the one
/// before.
template <int Vectors>
SNN_INLINE void add_to_short_rows(float* d_weights, Fired fired, Index outputs,
                                  const float* d_out) {
  const auto d = Run<Simd::Real, Vectors - 1>::at(d_out);
  const Simd::Real d_last = Simd::load(d_out + outputs - lanes);
  for (int i = 0; i < fired.count; ++i) {
    float* row = d_weights + fired.rows[i];
    const Simd::Real last = Simd::load(row + outputs - lanes) + d_last;
    d.add_to(row);
    Simd::store(row + outputs - lanes, last);
  }
}

/// Adds the gradient of a pixel's outputs to those weights' gradients.
SNN_INLINE void add_to_rows(float* d_weights, Fired fired, Index outputs, const float* d_out) {
  if (outputs % lanes != 0 && outputs > lanes && outputs < Index{segment_vectors} * lanes) {
    with_vectors(outputs, [&](auto vectors) __attribute__((always_inline)) {
      if constexpr (vectors > 1) add_to_short_rows<vectors>(d_weights, fired, outputs, d_out);
    });
    return;
  }
  for_each_run<8>(outputs, [&]<class R>(Index n, R) {
    const R d = R::at(d_out + n);
    for (int i = 0; i < fired.count; ++i) d.add_to(d_weights + fired.rows[i] + n);
  });
}

/// Writes gradient_parts() gradients to `sums`, one after the other.
void gradient_by_spike(const ops::SynapseGradient& op, float* sums) {
  const ConvDescriptor w = op.descriptor;
  const bool spikes = op.input.type == DType::bits;
  const int* sources = spikes ? nullptr : source_table(w);
  const FanOut fan_out(w, w.out_channels, false);
  const int parts = gradient_parts(w);
  // A task's share of a large gradient, about 256 KiB, stays in the second-level cache.
  const int task_words = parts == 1 ? max(2048 / w.out_channels, 1) : op.input.words();
  const int slices = ceil_div(op.input.words(), task_words);
  const Index rows = op.input.rows();

  parallel_for(Index{parts} * slices, rows * w.weights(), [&](Index task) {
    const Index part = task / slices;
    const int first_word = static_cast<int>(task % slices) * task_words;
    const int last_word = min(first_word + task_words, op.input.words());
    const int from = first_word * word_bits;
    const int to = min(last_word * word_bits, op.input.features);
    float* d_weights = sums + part * w.weights();
    float* own = d_weights + Index{from} * w.out_channels;
    const Index count = parts == 1 ? Index{to - from} * w.out_channels : w.weights();
    std::memset(own, 0, count * sizeof(float));

    const Index first = rows * part / parts;
    const Index last = rows * (part + 1) / parts;
    if (!spikes) {
      multiply_gradient(op, sources, first, last, from, to, d_weights);
      return;
    }
    for (Index i = first; i < last; ++i) {
      const Index row = parts == 1 ? i : row_by_sample(op.input, i);
      const float* d_current = op.d_current.row<float>(row);
      fan_out.for_each(op.input.row<Word>(row), first_word, last_word,
                       [=](Segment s, Fired fired) __attribute__((always_inline)) {
                         add_to_rows(d_weights + s.weight, fired, s.length, d_current + s.output);
                       });
    }
    scale(own, count, op.input.gain);
  });
}

template <Order Sum>
void forward_by_spike(const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  // A dense layer has no taps to join, and its rows are read fastest in powers of two.
  const Index longest = Index{w.dense() ? 8 : segment_vectors} * lanes;
  // Regrouping pays if taps can join, and if it is little work beside clearing the outputs.
  const bool regrouped =
      w.x.kernel > 1 && !is_wide(w) && op.input.rows() * w.out_pixels() >= 2 * Index{w.fan_in()};
  const FanOut fan_out(w, longest, regrouped);
  const auto* weights = static_cast<const float*>(op.weights.data);
  if (regrouped) {
    thread_local Scratch<float> scratch;
    float* copy = scratch.reserve(w.weights());
    fan_out.regroup(weights, copy);
    weights = copy;
  }
  const bool streams = outgrows_cache(op.current) && op.current.row_bytes() <= (1 << 17);
  for_each_row(op.input, op.current.pitch(), [&](Index row) {
    thread_local Scratch<float> staging;
    auto* stored = op.current.row<float>(row);
    float* out = streams ? staging.reserve(op.current.pitch()) : stored;
    std::memset(out, 0, op.current.row_bytes());
    fan_out.for_each(op.input.row<Word>(row), 0, op.input.words(),
                     [=](Segment s, Fired fired) __attribute__((always_inline)) {
                       add_rows<Sum>(weights + s.weight, fired, s.length, out + s.output);
                     });
    scale(out, op.current.features, op.input.gain);
    if (!streams) return;
    for (int i = 0; i < op.current.pitch(); i += lanes)
      Simd::stream(stored + i, Simd::load(out + i));
    Simd::end_streams();
  });
}

Index count_spikes(const Tensor& spikes) {
  const Word* words = spikes.row<Word>(0);
  Index count = 0;
  for (Index i = 0; i < spikes.rows() * spikes.words(); ++i) count += count_bits(words[i]);
  return count;
}

/// Whether there are too few spikes to pay for wide_forward()'s panels.
bool is_sparse(const Tensor& spikes) {
  return 20 * count_spikes(spikes) < spikes.rows() * spikes.features;
}

}  // namespace

void synapse_forward(const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  if (op.input.type != DType::bits) {
    // On numbers, a dense layer gains from the blocked kernel too.
    (min(w.in_channels, w.out_channels) >= wide_channels ? wide_forward : multiply_forward)(op);
  } else if (!is_wide(w)) {
    forward_by_spike<Order::summed_first>(op);
  } else if (!w.y.transposed && is_sparse(op.input)) {
    // The choice depends on the chunk, so it must not change a bit. Both kernels take an output's
    // taps in order, unless they are transposed.
    forward_by_spike<Order::one_by_one>(op);
  } else {
    wide_forward(op);
  }
}

void synapse_gradient(const ops::SynapseGradient& op) {
  const ConvDescriptor& w = op.descriptor;
  const int parts = gradient_parts(w);
  auto* sums = parts == 1 ? op.d_weights : static_cast<float*>(op.workspace);
  if (is_wide(w)) {
    wide_gradient(op, sums);
  } else if (op.input.type == DType::bits && !w.dense() &&
             suits_gradient_by_channel(w, count_spikes(op.input), op.input.rows())) {
    gradient_by_channel(op, sums);
  } else {
    gradient_by_spike(op, sums);
  }
  if (parts > 1) run_on_team(ops::SumRows{sums, parts, w.weights(), op.d_weights});
}

}  // namespace snn::cpu::SNN_ISA
