// How configs spell the types of a loss, in the order of LossType.
#pragma once

#include <array>
#include <string_view>

namespace snn {

inline constexpr std::array<std::string_view, 9> loss_names{
    "spike_time", "num_spikes",    "prob_spikes", "spike_rate", "spike_max",
    "van_rossum", "cross_entropy", "mse",         "first_spike"};

}  // namespace snn
