#include "io/settings/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "core/input_names.hpp"
#include "core/spec.hpp"

namespace snn {
namespace {

/// `table`, and those of `more` whose keys it lacks.
Fields joined(Fields table, Fields more) {
  for (ConfigField& field : more) {
    if (find_field(table, field.key) == nullptr) table.push_back(std::move(field));
  }
  return table;
}

Fields own_fields(LossSpec& spec) {
  return joined({{"type", choice(&spec.type, loss_names())}}, loss_fields(spec));
}

/// The table of the spec's own type, and then the keys of the other types.
template <class Spec>
Fields fields_of_all_types(Spec& spec) {
  Fields table = own_fields(spec);
  std::ranges::stable_partition(table, [](const ConfigField& field) {
    return field.key == "type" || field.key == "name" || field.key == "from";
  });
  const auto own_type = spec.type;
  const std::size_t types = std::get<WordChoice>(table.front().member).words.size();
  for (std::size_t type = 0; type < types; ++type) {
    spec.type = static_cast<decltype(spec.type)>(type);
    for (ConfigField& field : own_fields(spec)) {
      auto known = std::ranges::find(table, field.key, &ConfigField::key);
      if (known == table.end()) known = table.insert(known, std::move(field));
      known->users.push_back(static_cast<std::uint8_t>(type));
    }
  }
  spec.type = own_type;
  return table;
}

void visit_table(const std::string& path, const Fields& table, const Fields& defaults,
                 const TableVisitor& visit) {
  visit(path, table, defaults);
  for (const ConfigField& field : table) {
    const auto* inner = std::get_if<NestedSpec>(&field.member);
    if (inner == nullptr || !inner->present(inner->spec) || !is_used(table, field)) continue;
    visit_table(fmt::format("{}.{}", path, field.key), inner->open(inner->spec), inner->defaults(),
                visit);
  }
}

bool same_split(const SplitSpec& a, const SplitSpec& b) {
  return a.source == b.source &&
         std::ranges::equal(a.samples, b.samples, [](const SampleSpec& x, const SampleSpec& y) {
           return x.input == y.input && x.label == y.label && x.target == y.target &&
                  x.values == y.values;
         });
}

}  // namespace

Fields fields(Region& spec) {
  return {{"x", &spec.x, integers(0)},
          {"y", &spec.y, integers(0)},
          ConfigField("width", &spec.width, integers(1)).required(),
          {"height", &spec.height, integers(1)}};
}

Fields fields(InputSpec& spec) {
  constexpr Range step_length{1e-6, 1e9, "a time in ms from 1e-6 to 1e9"};
  constexpr Range length{1, max_steps, "a whole number of at least 1 and at most 100000000 steps"};
  return joined(
      {ConfigField("shape", &spec.shape).required().also({"dim", "size"}),
       ConfigField("dt_ms", &spec.dt_ms, step_length).also({"Ts"}),
       {"steps", &spec.steps, length},
       ConfigField("duration_ms", {}).also({"tSample"})},
      joined(joined(binning_fields(spec), recording_fields(spec)),
             joined(number_fields(spec), joined(front_end_fields(spec), {signal_field(spec)}))));
}

Fields binning_fields(InputSpec& spec) {
  return {{"binning", choice(&spec.binning, {"floor", "round"})},
          ConfigField("bins", choice(&spec.sum_events, {"or", "sum"})).sparse(),
          {"merge_polarity", &spec.merge_polarity}};
}

Fields recording_fields(InputSpec& spec) {
  Preprocessing& change = spec.preprocess;
  Fields table{{"time_unit", choice(&spec.read.time_unit, time_unit_names)},
               {"columns", &spec.read.columns},
               {"sensor", choice(&spec.read.sensor, sensor_names)},
               {"start", choice(&change.start, start_names)},
               {"hot_pixel_hz", &change.hot_pixel_hz, not_negative},
               {"refractory_ms", &change.refractory_ms, not_negative},
               {"crop", nested(&change.crop)},
               {"downsample", &change.downsample, integers(1, max_extent)},
               {"swap_xy", &change.swap_xy},
               {"flip_x", &change.flip_x},
               {"flip_y", &change.flip_y},
               {"flip_polarity", &change.flip_polarity}};
  for (ConfigField& field : table) field.is_sparse = true;
  return table;
}

Fields fields(GeneratorSpec& spec) {
  using enum Generator;
  return {{"type", choice(&spec.type, {"moving_digits", "random", "timing"})},
          {"train_samples", &spec.train_samples, {1, 1e7, "a count from 1 to 10000000 samples"}},
          {"test_samples", &spec.test_samples, {0, 1e7, "a count from 0 to 10000000 samples"}},
          ConfigField("density", &spec.density, zero_to_one).only_for({random}),
          ConfigField("span_ms", &spec.span_ms, positive).only_for({timing}),
          ConfigField("repeats", &spec.repeats, integers(1)).only_for({timing}),
          ConfigField("jitter_ms", &spec.jitter_ms, not_negative).only_for({timing}),
          ConfigField("noise_spikes", &spec.noise_spikes, integers(0)).only_for({timing}),
          {"seed", &spec.seed}};
}

Fields fields(ImageSpec& spec) {
  using enum ImageEncoding;
  constexpr Range contrast{0.01, 1, "a number from 0.01 to 1"};
  constexpr Range distance{0.1, max_extent, "a distance in pixels from 0.1 to the input's size"};
  constexpr Range chance{0, 1, "a probability per step, from 0 to 1"};
  return {{"encoding", choice(&spec.encoding, {"camera", "rate", "latency", "direct"})},
          ConfigField("threshold", &spec.threshold, contrast).only_for({camera}),
          ConfigField("amplitude_px", &spec.amplitude_px, distance).only_for({camera}),
          ConfigField("max_rate", &spec.max_rate, chance).only_for({rate}),
          ConfigField("seed", &spec.seed).only_for({rate}),
          ConfigField("limit", &spec.limit, integers(0)).sparse()};
}

Fields fields(DataSpec& spec) {
  const bool no_recordings = spec.generate || spec.images;
  const IdleReason for_recordings{spec.generate
                                      ? "it is for recordings, and the data is generated"
                                      : "it is for recordings, and the data is still images",
                                  "Remove it.",
                                  {"generate", "images"}};
  const IdleReason not_sliced{
      "data.slice is false", "Remove it, or set data.slice to true.", {"slice"}};
  const IdleReason no_files{"the data is generated", "Remove it.", {"generate"}};
  const IdleReason no_pattern{"it names a field of data.pattern, which is not set",
                              "Remove it, or set data.pattern.",
                              {"pattern"}};
  const IdleReason left_out{
      "the test samples are those of data.leave_out", "Remove one of the two.", {"leave_out"}};
  Fields table{
      ConfigField("path", {}).also({"in", "folder", "dir"}),
      ConfigField("name", &spec.name)
          .also({"dataset"})
          .idle_if(spec.generate.has_value(), for_recordings),
      {"train", &spec.train},
      {"validation", &spec.validation},
      {"test", &spec.test},
      {"validation_fraction", &spec.validation_fraction, below_one},
      ConfigField("test_fraction", &spec.test_fraction, below_one)
          .idle_if(!spec.leave_out.empty(), left_out),
      ConfigField("pattern", &spec.pattern)
          .also({"names"})
          .idle_if(spec.generate.has_value(), no_files),
      ConfigField("validation_where", &spec.validation_where)
          .idle_if(spec.pattern.empty(), no_pattern),
      ConfigField("test_where", &spec.test_where)
          .idle_if(spec.pattern.empty(), no_pattern)
          .idle_if(!spec.leave_out.empty(), left_out),
      ConfigField("group", &spec.group).idle_if(spec.pattern.empty(), no_pattern),
      ConfigField("leave_out", &spec.leave_out).idle_if(spec.generate.has_value(), no_files),
      ConfigField("clip_unit", choice(&spec.clip_unit, time_unit_names))
          .also({"time_unit"})
          .idle_if(no_recordings, for_recordings),
      ConfigField("slice", &spec.slice).idle_if(no_recordings, for_recordings),
      ConfigField("slice_stride_ms", &spec.slice_stride_ms, not_negative)
          .idle_if(no_recordings, for_recordings)
          .idle_if(!spec.slice, not_sliced),
      {"cache", &spec.cache},
      {"generate", nested(&spec.generate)},
      {"images", nested(&spec.images)}};
  for (ConfigField& field : table) field.is_sparse = true;
  return table;
}

Fields fields(RatePenaltySpec& spec) {
  return {ConfigField("weight", &spec.weight, not_negative).required(),
          {"target", &spec.target, zero_to_one}};
}

Fields fields(AugmentSpec& spec) {
  constexpr Range distance{0, max_extent, "a distance in pixels, from 0 to 32768"};
  constexpr Range chance{0, 1, "a probability from 0 to 1, such as 0.5"};
  Fields table{
      ConfigField("shift", &spec.shift, distance).also({"translate"}),
      ConfigField("flip_x", &spec.flip_x, chance).also({"flip"}),
      {"flip_y", &spec.flip_y, chance},
      {"rotate_degrees", &spec.rotate_degrees, {0, 180, "an angle from 0 to 180"}},
      {"scale", &spec.scale, below_one},
      {"jitter_ms", &spec.jitter_ms, {0, 1e6, "a time in ms from 0 to 1e6"}},
      {"stretch", &spec.stretch, below_one},
      ConfigField("drop", &spec.drop, below_one).also({"dropout"}),
      {"crop", &spec.crop},
      ConfigField("crop_padding", &spec.crop_padding, integers(0, max_extent))
          .also({"padding", "random_crop"}),
      ConfigField("crop_area", &spec.crop_area, {0.01, 1, "a share from 0.01 to 1"}).neutral(1),
      ConfigField("cutout", &spec.cutout, integers(0, max_extent)).also({"erase"}),
      ConfigField("cutout_probability", &spec.cutout_probability, chance)
          .neutral(1)
          .idle_if(spec.cutout == 0, {"cutout is 0", "Remove it, or set cutout.", {"cutout"}}),
      {"mixup", &spec.mixup, {0, 1000, "an alpha from 0 to 1000, such as 0.5"}},
      ConfigField("mixup_epochs", &spec.mixup_epochs, integers(0))
          .idle_if(spec.mixup == 0, {"mixup is 0", "Remove it, or set mixup.", {"mixup"}})};
  for (ConfigField& field : table) field.is_sparse = true;
  return table;
}

Fields fields(OptimizerSpec& spec) {
  using enum OptimizerType;
  const auto adaptive = {adam, adamw, nadam};
  return {ConfigField("type", choice(&spec.type, {"sgd", "adam", "adamw", "nadam"})).also({"name"}),
          ConfigField("learning_rate", &spec.learning_rate, not_negative).also({"lr"}),
          ConfigField("beta1", &spec.beta1, below_one).only_for(adaptive),
          ConfigField("beta2", &spec.beta2, below_one).only_for(adaptive),
          ConfigField("epsilon", &spec.epsilon, positive).only_for(adaptive),
          ConfigField("amsgrad", &spec.amsgrad).only_for(adaptive),
          ConfigField("momentum", &spec.momentum, below_one).only_for({sgd}),
          {"weight_decay", &spec.weight_decay, not_negative},
          ConfigField("clip_norm", &spec.clip_norm, not_negative).also({"max_norm"})};
}

Fields fields(ScheduleSpec& spec) {
  using enum ScheduleType;
  const bool rises = spec.warmup_epochs ? *spec.warmup_epochs > 0 : spec.type == one_cycle;
  const IdleReason no_warmup{
      "there is no warm-up", "Remove it, or set warmup_epochs.", {"type", "warmup_epochs"}};
  return {{"type", choice(&spec.type, {"constant", "step", "cosine", "one_cycle"})},
          ConfigField("every_epochs", &spec.every_epochs, integers(1))
              .only_for({step})
              .also({"step_size"}),
          ConfigField("factor", &spec.factor, positive).only_for({step}).also({"gamma"}),
          ConfigField("final_learning_rate", &spec.final_learning_rate, not_negative)
              .only_for({cosine, one_cycle})
              .also({"eta_min", "min_lr", "final_div_factor"}),
          ConfigField("warmup_epochs", &spec.warmup_epochs, not_negative).also({"pct_start"}),
          ConfigField("initial_learning_rate", &spec.initial_learning_rate, not_negative)
              .also({"warmup_lr", "start_factor", "div_factor"})
              .idle_if(!rises, no_warmup)};
}

Fields fields(TrainingSpec& spec) {
  return {{"epochs", &spec.epochs, integers(1)},
          ConfigField("patience", &spec.patience, integers(0)).also({"early_stopping"}),
          ConfigField("batch", &spec.batch, integers(1, 1 << 20)).also({"nSample"}),
          ConfigField("micro_batches", &spec.micro_batches, integers(1))
              .sparse()
              .also({"accumulate", "gradient_accumulation"}),
          {"seed", &spec.seed},
          {"shuffle", &spec.shuffle},
          {"precision", choice(&spec.precision, {"auto", "fp32", "mixed"})},
          {"gradient_kernel", choice(&spec.gradient_kernel, {"recursive", "exact"})},
          {"recompute_steps", &spec.recompute_steps, integers(0)},
          {"stream_data", &spec.stream_data},
          {"initial_rate", &spec.initial_rate, below_one},
          ConfigField("rate_penalty", nested(&spec.rate_penalty)).sparse(),
          ConfigField("pruning", nested(&spec.pruning)).sparse().also({"prune", "sparsity"}),
          {"augment", nested(&spec.augment)},
          ConfigField("loss", nested(&spec.loss)).also({"error"}),
          ConfigField("optimizer", nested(&spec.optimizer)).also({"learning_rate", "lr"}),
          {"schedule", nested(&spec.schedule)}};
}

Fields fields(LossSpec& spec) { return fields_of_all_types(spec); }

Fields fields(LayerSpec& spec) { return fields_of_all_types(spec); }

Fields own_fields(LayerSpec& spec) {
  return joined(layer_fields(spec),
                {ConfigField("type", choice(&spec.type, layer_type_names())).required(),
                 {"name", &spec.name},
                 ConfigField("from", &spec.from).also({"inputs"}),
                 ConfigField("delay", nested(&spec.delay)).or_flag().also({"maxDelay"}),
                 ConfigField("frozen", &spec.frozen).sparse()});
}

const ConfigField* find_field(const Fields& table, std::string_view key) {
  const auto found = std::ranges::find(table, key, &ConfigField::key);
  return found == table.end() ? nullptr : &*found;
}

bool is_used(const Fields& table, const ConfigField& field) {
  if (field.idle) return false;
  return field.users.empty() ||
         std::ranges::count(field.users, *std::get<WordChoice>(table.front().member).index) > 0;
}

bool same_value(const ConfigField& a, const ConfigField& b) {
  return std::visit(
      [&]<class Member>(const Member& one) {
        const auto& other = std::get<Member>(b.member);
        if constexpr (std::is_same_v<Member, NestedSpec>) {
          if (!one.present(one.spec) || !other.present(other.spec))
            return one.present(one.spec) == other.present(other.spec);
          return std::ranges::equal(one.open(one.spec), other.open(other.spec), same_value);
        } else if constexpr (std::is_same_v<Member, WordChoice>) {
          return *one.index == *other.index;
        } else if constexpr (std::is_same_v<Member, SplitSpec*>) {
          return same_split(*one, *other);
        } else if constexpr (std::is_pointer_v<Member>) {
          return *one == *other;
        } else {
          return true;
        }
      },
      a.member);
}

void copy_value(const ConfigField& to, const ConfigField& from) {
  std::visit(
      [&]<class Member>(const Member& target) {
        const auto& source = std::get<Member>(from.member);
        if constexpr (std::is_same_v<Member, NestedSpec>) {
          target.reset(target.spec);
          if (!source.present(source.spec)) return;
          const Fields values = source.open(source.spec);
          for (const ConfigField& field : target.open(target.spec))
            copy_value(field, *find_field(values, field.key));
        } else if constexpr (std::is_same_v<Member, WordChoice>) {
          *target.index = *source.index;
        } else if constexpr (std::is_pointer_v<Member>) {
          *target = *source;
        }
      },
      to.member);
}

std::string describe(const Range& range) {
  if (!range.description.empty()) return std::string(range.description);
  return fmt::format("a whole number from {:.0f} to {:.0f}", range.lowest, range.highest);
}

void for_each_table(Config& config, const TableVisitor& visit) {
  visit_table("input", fields(config.network.input), default_fields<InputSpec>(), visit);
  for (std::size_t i = 0; i < config.network.layers.size(); ++i) {
    visit_table(fmt::format("layers.{}", i), fields(config.network.layers[i]),
                default_fields<LayerSpec>(), visit);
  }
  visit_table("data", fields(config.data), default_fields<DataSpec>(), visit);
  visit_table("training", fields(config.training), default_fields<TrainingSpec>(), visit);
}

}  // namespace snn
