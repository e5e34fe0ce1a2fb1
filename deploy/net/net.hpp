// The `.net` files of SLAYER and lava-dl, and the words and numbers of their format; see
// docs/exchange.md.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "core/hdf5/file.hpp"
#include "deploy/exchange/document.hpp"
#include "deploy/exchange/findings.hpp"
#include "neurons/catalog.hpp"
#include "snn/exchange.hpp"
#include "snn/spec.hpp"

namespace snn::net {

ImportedModel read(const hdf5::File& file, ImportOptions options);
/// The result is of use only if the findings are clean.
exchange::Document write(const Model& model, Target target, exchange::Findings& findings);

inline constexpr std::array<std::pair<std::string_view, LayerType>, 9> layer_types{{
    {"input", LayerType::input},
    {"dense", LayerType::dense},
    {"dense_rec", LayerType::recurrent},
    {"conv", LayerType::conv},
    {"convT", LayerType::conv_transpose},
    {"pool", LayerType::pool},
    {"unpool", LayerType::unpool},
    {"flatten", LayerType::flatten},
    {"average", LayerType::average},
}};

/// The neuron types that have rules of their own in the format. Each model declares its type.
inline constexpr std::string_view cuba_type = "CUBA";
inline constexpr std::string_view sigma_delta_type = "SDNN";

/// In an input layer of such neurons, Lava gives the data to the voltage, past the current.
inline bool is_spiking_cuba(const Dynamics& dynamics) {
  return dynamics.net.type == cuba_type && dynamics.fires();
}

/// The datasets of decays, in 4096ths, and the neuron parameters that they hold.
inline constexpr std::array<std::pair<const char*, const char*>, 6> decay_names{{
    {"iDecay", "current_decay"},
    {"vDecay", "voltage_decay"},
    {"thDecay", "threshold_decay"},
    {"refDecay", "refractory_decay"},
    {"cosDecay", "cos_decay"},
    {"sinDecay", "sin_decay"},
}};

inline constexpr double lava_scale = 64;
/// From this vThMant on, a CUBA neuron stands for its voltage. lava-dl writes twice as much.
inline constexpr int unreachable_threshold = (1 << 17) - 1;
inline constexpr int longest_delay = 62;
inline constexpr const char* metadata_prefix = "ranvier/";

}  // namespace snn::net
