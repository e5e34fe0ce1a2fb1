// The field table of each config struct, and what can be asked of any table.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/field.hpp"
#include "layers/keys.hpp"
#include "layers/registry.hpp"
#include "losses/registry.hpp"
#include "snn/config.hpp"

namespace snn {

inline constexpr int max_steps = 100'000'000;
inline constexpr double sound_dt_ms = 10;  ///< The default step of a sound.
inline constexpr int max_layers = 4096;

Fields fields(Region& spec);
Fields fields(InputSpec& spec);
/// The keys of `input` that say how events become the values of a step.
Fields binning_fields(InputSpec& spec);
/// The keys of `input` that apply to recordings alone: how they are parsed, and then changed.
Fields recording_fields(InputSpec& spec);
/// The keys of `input` that make it one of numbers, and say how those are resized and scaled.
Fields number_fields(InputSpec& spec);
/// The keys of `input` that say how a sound or a series becomes features, and how those are coded.
Fields front_end_fields(InputSpec& spec);

Fields fields(Forecast& spec);
Fields fields(SignalSpec& spec);
/// The key of `input` that holds these.
ConfigField signal_field(InputSpec& spec);

Fields fields(GeneratorSpec& spec);
Fields fields(ImageSpec& spec);
Fields fields(DataSpec& spec);

Fields fields(RatePenaltySpec& spec);
Fields fields(PruningSpec& spec);
Fields fields(AugmentSpec& spec);
Fields fields(OptimizerSpec& spec);
Fields fields(ScheduleSpec& spec);
Fields fields(TrainingSpec& spec);

/// These two list the keys of every type, each with the types that use it.
Fields fields(LossSpec& spec);
Fields fields(LayerSpec& spec);
/// Only the keys that a layer of this type may have.
Fields own_fields(LayerSpec& spec);

/// Null if the table has no such key.
const ConfigField* find_field(const Fields& table, std::string_view key);

/// Whether `field` of `table` has an effect, as far as the table knows.
bool is_used(const Fields& table, const ConfigField& field);

/// For the same key of two instances of a struct.
bool same_value(const ConfigField& a, const ConfigField& b);
void copy_value(const ConfigField& to, const ConfigField& from);

/// What a message says that a field's number should be.
std::string describe(const Range& range);

/// Takes a path such as "training.optimizer" or "layers.0", its table, and the table of defaults.
using TableVisitor = std::function<void(const std::string&, const Fields&, const Fields&)>;

/// Visits each struct in the config, and then those of its nested structs that are in use.
void for_each_table(Config& config, const TableVisitor& visit);

}  // namespace snn
