// The keys of the front end of a sound or a series.
#include "datasets/front_end/front_end.hpp"

#include "io/settings/tables.hpp"

namespace snn {

Fields front_end_fields(InputSpec& spec) {
  FrontEnd& own = spec.front_end;
  const Features features = features_of(spec);
  const bool no_bands = features == Features::none;
  const bool latency = own.coding == Coding::latency;
  const bool rate = own.coding == Coding::rate;
  const bool delta = own.coding == Coding::delta;
  const IdleReason for_bands{"it is for log_mel and filter_bank features",
                             "Remove it, or set input.features.",
                             {"kind", "features"}};
  const IdleReason for_log_mel{
      "it is for log_mel features", "Remove it, or set input.features.", {"kind", "features"}};
  const auto for_coding = [](std::string_view reason) {
    return IdleReason{reason, "Remove it, or set input.coding.", {"kind", "coding"}};
  };
  constexpr Range frequency{0, 1e9, "a frequency in Hz from 0 to 1e9"};
  constexpr Range time{0, 1e9, "a time in ms from 0 to 1e9"};
  Fields table{
      ConfigField("features", choice(&own.features, {"auto", "none", "log_mel", "filter_bank"}))
          .also({"front_end", "transform"}),
      ConfigField("coding", choice(&own.coding, {"direct", "delta", "rate", "latency"}))
          .also({"encoding", "encoder"}),
      ConfigField("sample_rate_hz", &own.rate_hz, frequency)
          .also({"rate_hz", "sample_rate", "sampling_rate", "sr", "fs"}),
      ConfigField("bands", &own.bands, integers(0, max_extent))
          .also({"n_mels", "mels"})
          .idle_if(no_bands, for_bands),
      ConfigField("low_hz", &own.low_hz, frequency)
          .also({"f_min", "fmin"})
          .idle_if(no_bands, for_bands),
      ConfigField("high_hz", &own.high_hz, frequency)
          .also({"f_max", "fmax"})
          .idle_if(no_bands, for_bands),
      ConfigField("window_ms", &own.window_ms, time)
          .also({"win_length", "n_fft"})
          .idle_if(features != Features::log_mel, for_log_mel),
      ConfigField("floor_db", &own.floor_db, {-300, 300, "a level in dB from -300 to 300"})
          .neutral(FrontEnd{}.floor_db)
          .idle_if(no_bands, for_bands),
      ConfigField("standardize", &own.standardize).also({"normalize"}),
      ConfigField("threshold", &own.threshold, {1e-30, largest_number, "a finite number above 0"})
          .neutral(FrontEnd{}.threshold)
          .idle_if(!delta, for_coding("it is for delta coding")),
      ConfigField("max_spikes", &own.max_spikes, integers(1, 255))
          .neutral(1)
          .idle_if(!delta && !rate, for_coding("it is for delta and rate coding")),
      ConfigField("range", &own.range)
          .idle_if(!rate && !latency, for_coding("it is for rate and latency coding")),
      ConfigField("latency_ms", &own.latency_ms, time)
          .idle_if(!latency, for_coding("it is for latency coding")),
      ConfigField("reference_spike", &own.reference_spike)
          .also({"bias_spike"})
          .idle_if(!latency, for_coding("it is for latency coding"))};
  for (ConfigField& field : table) {
    field.is_sparse = true;
    if (spec.takes_sequences()) continue;
    field.idle = {
        "it is for a sound or a series", "Remove it, or set input.kind to one of those.", {"kind"}};
  }
  return table;
}

}  // namespace snn
