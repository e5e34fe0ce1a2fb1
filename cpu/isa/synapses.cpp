// Event-driven synapses: the work is in proportion to the spikes.
#include <cstring>

#include "core/ops/reduce.hpp"
#include "cpu/isa/products.hpp"
#include "cpu/isa/runs.hpp"
#include "cpu/isa/team.hpp"
#include "cpu/isa/wide.hpp"
#include "cpu/kernels.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

/// The channels of one input pixel that fired, as offsets of rows of a tap's weights.
struct Fired {
  const Index* rows;
  int count;
};

/// Calls visit(output offset, weight offset, fired) for each tap of each pixel that has spikes in
/// some words of a row. The offsets start a pixel's outputs and a tap's weights.
template <class Visit>
SNN_INLINE void for_each_tap(const ConvDescriptor& w, const int* targets, const Word* words,
                             int first_word, int last_word, const Visit& visit) {
  thread_local Scratch<Index> scratch;
  const int taps = w.taps();
  const int channels = w.in_channels;
  const Index outputs = w.out_channels;
  Index* rows = scratch.reserve(channels);
  int pixel = 0;
  int count = 0;
  const auto finish_pixel = [&] {
    const int* pixels = targets + Index{pixel} * taps;
    for (int tap = 0; tap < taps && count > 0; ++tap) {
      if (pixels[tap] >= 0)
        visit(pixels[tap] * outputs, tap * outputs * channels, Fired{rows, count});
    }
    count = 0;
  };
  for_each_spike(words, first_word, last_word, [&](int feature) {
    if (feature >= (pixel + 1) * channels) {
      finish_pixel();
      pixel = feature / channels;
    }
    rows[count++] = (feature - pixel * channels) * outputs;
  });
  finish_pixel();
}

/// Adds the weights of the channels that fired to a pixel's outputs.
SNN_INLINE void sum_rows(const float* weights, Fired fired, Index outputs, float* out) {
  for_each_run<8>(outputs, [&](Index n, auto total) {
    for (int i = 0; i < fired.count; ++i) total.add(weights + fired.rows[i] + n);
    total.add_to(out + n);
  });
}

/// The same one by one, which rounds as wide_forward() does.
SNN_INLINE void add_rows(const float* weights, Fired fired, Index outputs, float* out) {
  for_each_run<8>(outputs, [&]<class R>(Index n, R) {
    R total = R::at(out + n);
    for (int i = 0; i < fired.count; ++i) total.add(weights + fired.rows[i] + n);
    total.store(out + n);
  });
}

/// Adds the gradient of a pixel's outputs to those weights' gradients.
SNN_INLINE void add_to_rows(float* d_weights, Fired fired, Index outputs, const float* d_out) {
  for_each_run<8>(outputs, [&]<class R>(Index n, R) {
    const R d = R::at(d_out + n);
    for (int i = 0; i < fired.count; ++i) d.add_to(d_weights + fired.rows[i] + n);
  });
}

/// Writes gradient_parts() gradients to `sums`, one after the other.
void narrow_gradient(const ops::SynapseGradient& op, float* sums) {
  const ConvDescriptor w = op.descriptor;
  const bool spikes = op.input.type == DType::bits;
  const int* table = source_table(spikes ? w.reversed() : w);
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
      multiply_gradient(op, table, first, last, from, to, d_weights);
      return;
    }
    for (Index i = first; i < last; ++i) {
      const Index row = parts == 1 ? i : row_by_sample(op.input, i);
      const float* d_current = op.d_current.row<float>(row);
      for_each_tap(w, table, op.input.row<Word>(row), first_word, last_word,
                   [&](Index output, Index tap, Fired fired) {
                     add_to_rows(d_weights + tap, fired, w.out_channels, d_current + output);
                   });
    }
    scale(own, count, op.input.gain);
  });
}

template <auto AddRows>
void forward_by_spike(const ops::SynapseForward& op) {
  const ConvDescriptor w = op.descriptor;
  const int* targets = source_table(w.reversed());
  const auto* weights = static_cast<const float*>(op.weights.data);
  for_each_row(op.input, op.current.pitch(), [&](Index row) {
    auto* out = op.current.row<float>(row);
    std::memset(out, 0, op.current.row_bytes());
    for_each_tap(w, targets, op.input.row<Word>(row), 0, op.input.words(),
                 [&](Index output, Index tap, Fired fired) {
                   AddRows(weights + tap, fired, w.out_channels, out + output);
                 });
    scale(out, op.current.features, op.input.gain);
  });
}

/// Whether there are too few spikes to pay for wide_forward()'s panels.
bool is_sparse(const Tensor& spikes) {
  const Word* words = spikes.row<Word>(0);
  Index count = 0;
  for (Index i = 0; i < spikes.rows() * spikes.words(); ++i) count += count_bits(words[i]);
  return 20 * count < spikes.rows() * spikes.features;
}

}  // namespace

void synapse_forward(const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  if (op.input.type != DType::bits) {
    // On numbers, a dense layer gains from the blocked kernel too.
    (min(w.in_channels, w.out_channels) >= wide_channels ? wide_forward : multiply_forward)(op);
  } else if (!is_wide(w)) {
    forward_by_spike<sum_rows>(op);
  } else if (!w.y.transposed && is_sparse(op.input)) {
    // The choice depends on the chunk, so it must not change a bit. Both kernels take an output's
    // taps in order, unless they are transposed.
    forward_by_spike<add_rows>(op);
  } else {
    wide_forward(op);
  }
}

void synapse_gradient(const ops::SynapseGradient& op) {
  const ConvDescriptor& w = op.descriptor;
  const int parts = gradient_parts(w);
  auto* sums = parts == 1 ? op.d_weights : static_cast<float*>(op.workspace);
  (is_wide(w) ? wide_gradient : narrow_gradient)(op, sums);
  if (parts > 1) run_on_team(ops::SumRows{sums, parts, w.weights(), op.d_weights});
}

}  // namespace snn::cpu::SNN_ISA
