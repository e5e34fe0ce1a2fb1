#include "cpu/isa/team.hpp"
#include "losses/ops.hpp"

namespace snn::cpu::SNN_ISA {

constexpr auto loss_table = kernels_of(LossOps{});
constinit const std::span<const PortableKernel> loss_kernels = loss_table;

}  // namespace snn::cpu::SNN_ISA
