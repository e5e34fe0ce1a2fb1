#include "core/type_fields.hpp"

namespace snn {
namespace {

// Keys that several types have.

/// `table`, and the keys of the part of a sample in which the output counts.
Fields with_region(LossSpec& loss, Fields table) {
  table.insert(table.begin(),
               {ConfigField("start_ms", &loss.start_ms, not_negative).also({"tgtSpikeRegion"}),
                {"stop_ms", &loss.stop_ms, not_negative}});
  return table;
}

ConfigField moving_window_field(LossSpec& loss) {
  return {"moving_window_ms", &loss.moving_window_ms, not_negative};
}

ConfigField logit_scale_field(LossSpec& loss) {
  return ConfigField("logit_scale", &loss.logit_scale, positive).neutral(1);
}

ConfigField reduction_field(LossSpec& loss) {
  return {"reduction", choice(&loss.reduction, {"sum", "mean"})};
}

}  // namespace

Fields loss_fields(LossSpec& loss) {
  switch (loss.type) {
    case LossType::spike_time:
      break;
    case LossType::num_spikes:
      return with_region(
          loss, {ConfigField("true_count", &loss.true_count, not_negative).also({"tgtSpikeCount"}),
                 {"false_count", &loss.false_count, not_negative}});
    case LossType::prob_spikes:
      return with_region(
          loss, {ConfigField("window_ms", &loss.window_ms, positive).also({"probSlidingWin"})});
    case LossType::spike_rate:
      return with_region(loss, {{"true_rate", &loss.true_rate},
                                {"false_rate", &loss.false_rate},
                                moving_window_field(loss),
                                reduction_field(loss)});
    case LossType::spike_max:
      return with_region(
          loss,
          {moving_window_field(loss),
           ConfigField("confidence", choice(&loss.confidence, {"probability", "softmax", "auto"}))
               .also({"mode"}),
           logit_scale_field(loss).idle_if(
               loss.confidence != Confidence::softmax,
               {"this loss has no softmax",
                "Remove it, or use cross_entropy, or spike_max with \"confidence: softmax\".",
                {"type", "confidence"}}),
           reduction_field(loss)});
    case LossType::van_rossum:
      return {ConfigField("tau_ms", &loss.tau_ms, positive).also({"time_constant"}),
              {"length_ms", &loss.length_ms, positive},
              ConfigField("order", &loss.order, integers(1, 16)).also({"filter_order"}),
              reduction_field(loss)};
    case LossType::cross_entropy:
      return with_region(loss, {{"over_time", choice(&loss.over_time, {"mean", "maximum"})},
                                logit_scale_field(loss),
                                reduction_field(loss)});
    case LossType::mse:
      return with_region(loss, {reduction_field(loss)});
    case LossType::first_spike:
      return {{"true_ms", &loss.true_ms, not_negative},
              {"false_ms", &loss.false_ms, not_negative},
              reduction_field(loss)};
  }
  return {};
}

}  // namespace snn
