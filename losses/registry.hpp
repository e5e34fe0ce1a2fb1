// The losses by type. The build lists the files of losses/types/.
#pragma once

#include <span>
#include <string_view>

#include "core/backend.hpp"
#include "losses/loss.hpp"

namespace snn {

/// A specialization of Loss, as data.
struct LossDefinition {
  bool needs_spikes;
  bool skips_padding;
  decltype(&UsualLoss::fields) fields;
  decltype(&UsualLoss::goal) goal;
  decltype(&UsualLoss::decoding) decoding;
  decltype(&UsualLoss::filter) filter;
  Index (*scratch_floats)(const LossContext& context);
  void (*run)(Backend& backend, const LossContext& context);
};

const LossDefinition& definition_of(LossType type);
inline Fields loss_fields(LossSpec& spec) { return definition_of(spec.type).fields(spec); }

/// As configs write them, in the order of LossType.
std::span<const std::string_view> loss_names();

}  // namespace snn
