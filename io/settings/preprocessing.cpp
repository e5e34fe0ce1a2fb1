// Keeping the preprocessing of a model that is trained further.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "core/spec.hpp"
#include "datasets/sequences/fitting.hpp"
#include "io/settings/checks.hpp"
#include "io/settings/tables.hpp"
#include "snn/error.hpp"
#include "snn/start.hpp"

namespace snn {
namespace {

/// Gives the value that `source` has to each key that is at its default and is not `fixed`.
void inherit_keys(const Fields& table, InputSpec& source, const std::set<std::string_view>& fixed) {
  const Fields inherited = fields(source);
  for (const ConfigField& field : table) {
    const bool is_default = same_value(field, *find_field(default_fields<InputSpec>(), field.key));
    if (is_default && !fixed.contains(field.key))
      copy_value(field, *find_field(inherited, field.key));
  }
}

/// A length that was given as a duration keeps it.
void inherit_step(InputSpec& own, const Model& model, const std::set<std::string_view>& fixed) {
  const InputSpec& source = model.network.input;
  const bool is_sound = own.kind == InputKind::sound;
  const bool is_default = own.dt_ms == InputSpec{}.dt_ms || (is_sound && own.dt_ms == sound_dt_ms);
  if (fixed.contains("dt_ms") || !is_default || model.dt_unknown ||
      (is_sound && source.kind != InputKind::sound)) {
    return;
  }
  if (fixed.contains("duration_ms")) {
    const double duration_ms = own.steps * own.dt_ms;
    own.steps = whole_steps(duration_ms, source.dt_ms);
    if (own.steps < 1 || own.steps > max_steps) {
      throw InputError(fmt::format(
          "a sample of {:g} ms has {:g} of the starting model's steps of {:g} ms.\n  It must have "
          "from 1 to {}. Change input.duration_ms, or set input.dt_ms.",
          duration_ms, duration_ms / source.dt_ms, source.dt_ms, max_steps));
    }
  }
  own.dt_ms = source.dt_ms;
}

/// Adds the mean and the deviation to `fixed` if those of `source` do not suit the result.
void inherit_front_end(InputSpec& own, InputSpec& source, std::set<std::string_view>& fixed) {
  if (own.shape != source.shape) fixed.insert({"bands", "coding", "reference_spike"});
  // The first keys decide which of the others have an effect.
  for (const ConfigField& field : front_end_fields(own)) {
    if (!find_field(front_end_fields(own), field.key)->idle) inherit_keys({field}, source, fixed);
  }
  const bool unscaled = fixed.contains("standardize") && own.front_end.standardize == false;
  if (unscaled || !same_features(own, source) || name_other_columns(own, source))
    fixed.insert({"mean", "deviation"});
}

/// Takes each key that `own` leaves at its default.
void inherit_signal(SignalSpec& own, SignalSpec source) {
  // These come from the model with the input's own, if they still suit.
  if (source.forecast) source.forecast->mean = source.forecast->deviation = {};
  const auto inherit = [&](auto... keys) {
    ((own.*keys = own.*keys == SignalSpec{}.*keys ? source.*keys : own.*keys), ...);
  };
  inherit(&SignalSpec::columns, &SignalSpec::time, &SignalSpec::labels, &SignalSpec::time_unit,
          &SignalSpec::array, &SignalSpec::missing, &SignalSpec::unlabelled, &SignalSpec::forecast,
          &SignalSpec::units);
}

/// A config of sequences that names no loss goes on with the model's task.
void inherit_task(Config& config, const Model& model, const std::set<std::string_view>& fixed) {
  LossSpec& loss = config.training.loss;
  if (!config.default_loss || loss != LossSpec{.type = loss.type, .confidence = loss.confidence})
    return;
  SignalSpec& signal = config.network.input.signal;
  const bool cleared = fixed.contains("signal") && signal == SignalSpec{};
  if (!cleared && signal.labels.empty() && !signal.forecast &&
      !name_other_columns(config.network.input, model.network.input)) {
    inherit_signal(signal, model.network.input.signal);
  }
  choose_default_loss(config);
  if (loss.type != LossType::cross_entropy) return;
  if (model.decoding == Decoding::values) loss.type = LossType::mse;
  if (model.decoding == Decoding::maximum) loss.over_time = Statistic::maximum;
  if (model.decoding == Decoding::softmax_sum) loss.over_time = Statistic::softmax_sum;
  if (model.decoding == Decoding::each_step) loss.over_time = Statistic::each_step;
}

}  // namespace

void keep_preprocessing(Config& config, const Model& model) {
  InputSpec& own = config.network.input;
  InputSpec source = model.network.input;
  std::set<std::string_view> fixed(config.input_keys.begin(), config.input_keys.end());
  // These keys lead to the model's input shape, and would not lead to another.
  if (own.shape.height != source.shape.height || own.shape.width != source.shape.width ||
      (own.shape.height * own.shape.width == 1 && own.shape != source.shape)) {
    fixed.insert({"crop", "downsample", "resize_from"});
  }
  if (own.shape.channels != source.shape.channels)
    fixed.insert({"merge_polarity", "kind", "mean", "deviation"});
  // Such data says what the samples are.
  if (config.data.generate || config.data.images) fixed.insert("kind");
  if (config.data.slice && !source.takes_sequences()) fixed.insert({"kind", "frames"});
  own.kind = with_defaults(config).network.input.kind;

  const auto inherit = [&](const Fields& table) { inherit_keys(table, source, fixed); };
  if (!own.takes_numbers()) inherit({*find_field(number_fields(own), "kind")});
  inherit_step(own, model, fixed);
  if (own.kind != source.kind) return;
  if (own.kind == InputKind::events) inherit({*find_field(number_fields(own), "frames")});
  if (own.takes_sequences()) {
    inherit_front_end(own, source, fixed);
    if (own.shape == source.shape) inherit_task(config, model, fixed);
  }
  if (own.takes_numbers()) inherit(number_fields(own));
  inherit(binning_fields(own));
  if (!config.data.generate && !config.data.images) inherit(recording_fields(own));
  choose_default_loss(config);
}

void require_preprocessing(const InputSpec& used, const InputSpec& wanted) {
  // How a file is parsed does not matter once its events are there, and they are binned later.
  // Each sample is checked for its kind.
  const auto lasting = [](const InputSpec& input) {
    return InputSpec{.merge_polarity = input.merge_polarity,
                     .preprocess = input.preprocess,
                     .frames = input.frames,
                     .resize_from = input.resize_from,
                     .fit = input.fit};
  };
  InputSpec first = lasting(used);
  InputSpec second = lasting(wanted);
  const Fields other = fields(second);
  std::vector<std::string_view> keys;
  for (const ConfigField& field : fields(first)) {
    if (!same_value(field, *find_field(other, field.key))) keys.push_back(field.key);
  }
  if (keys.empty()) return;
  throw InputError(fmt::format(
      "the data was read with other preprocessing than this network's: {}.\n  Read it with the "
      "config that you train with. To keep that of a starting model, use Config(..., "
      "start_from=model) in Python, or keep_preprocessing() in C++; to go without, set these keys "
      "of the config's input yourself.",
      fmt::join(keys, ", ")));
}

}  // namespace snn
