// What the files of this folder share. SNN_ISA names the instruction set being compiled.
//
// The linker keeps one copy of each inline function. So that it cannot be a copy with instructions
// the processor lacks, whatever is used here is always inlined, or has SNN_ISA in its symbol.
#pragma once

#include <cstdlib>
#include <cstring>

#include "cpu/isa/scratch.hpp"
#include "cpu/kernels.hpp"
#include "cpu/threads.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace snn::cpu::SNN_ISA {

void synapse_forward(const ops::SynapseForward& op);
void synapse_backward(const ops::SynapseBackward& op);
void synapse_gradient(const ops::SynapseGradient& op);
void gather(const ops::Gather& op);
void neuron_forward(const ops::NeuronForward& op);
void neuron_backward(const ops::NeuronBackward& op);
void cell_forward(const ops::CellForward& op);
void cell_backward(const ops::CellBackward& op);
void recurrent_forward(const ops::RecurrentForward& op);
void recurrent_backward(const ops::RecurrentBackward& op);
void recurrent_responses_forward(const ops::RecurrentResponsesForward& op);
void recurrent_responses_backward(const ops::RecurrentResponsesBackward& op);
extern const std::span<const PortableKernel> loss_kernels;
extern const std::span<const PortableKernel> shortcut_kernels;

/// Decaying states pass through the denormal numbers, which are slow; the GPU flushes them too.
class FlushDenormals {
 public:
#ifdef __x86_64__
  FlushDenormals() { _mm_setcsr(saved_ | 0x8040U); }
  ~FlushDenormals() { _mm_setcsr(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

/// Runs body(task) for every task, on all threads if `work`, in elements, pays for waking them.
template <class Body>
void parallel_for(Index tasks, Index work, const Body& body) {
  const auto run = [](const void* erased, Index first, Index last) noexcept {
    [[maybe_unused]] const FlushDenormals flush;
    for (Index task = first; task < last; ++task) (*static_cast<const Body*>(erased))(task);
  };
  if (tasks == 1 || work < 16384) {
    run(&body, 0, tasks);
  } else {
    share_out(tasks, run, &body);
  }
}

/// Row i of a tensor, counting through one sample after another, as the neuron scans share them
/// out. Short rows are taken as they lie in memory, since a jump would cost more than the row.
SNN_INLINE Index row_by_sample(const Tensor& t, Index i) {
  constexpr int short_row = 256;
  if (t.features <= short_row) return i;
  return i % t.steps * t.batch + i / t.steps;
}

template <class Body>
void for_each_row(const Tensor& t, Index work_of_row, const Body& body) {
  parallel_for(t.rows(), t.rows() * work_of_row, [&](Index i) { body(row_by_sample(t, i)); });
}

/// Calls visit(feature) for each set bit of words [first, last), in order.
template <class Visit>
SNN_INLINE void for_each_spike(const Word* words, int first, int last, const Visit& visit) {
  for (int w = first; w < last; ++w) {
    for (Word rest = words[w]; rest != 0; rest &= rest - 1) {
      visit(w * word_bits + __builtin_ctz(rest));
    }
  }
}

}  // namespace snn::cpu::SNN_ISA
