// The portable operations, and the table of this instruction set's kernels.
#include "core/ops.hpp"
#include "cpu/isa/team.hpp"

namespace snn::cpu::SNN_ISA {

constexpr auto portable_kernels = kernels_of(ops::PortableOps{});

#define SNN_QUOTE(name) #name
#define SNN_NAME_OF(name) SNN_QUOTE(name)

constinit const Kernels kernels{SNN_NAME_OF(SNN_ISA),
                                synapse_forward,
                                synapse_backward,
                                synapse_gradient,
                                gather,
                                neuron_forward,
                                neuron_backward,
                                cell_forward,
                                cell_backward,
                                recurrent_forward,
                                recurrent_backward,
                                recurrent_responses_forward,
                                recurrent_responses_backward,
                                portable_kernels,
                                &loss_kernels,
                                &shortcut_kernels};

}  // namespace snn::cpu::SNN_ISA
