// The keys that say which parts of a file are a signal, its labels and its targets.
#include "core/input_names.hpp"
#include "io/settings/tables.hpp"

namespace snn {

Fields fields(Forecast& spec) {
  constexpr Range spread{1e-30, largest_number, "a finite number above 0"};
  return {ConfigField("horizon", &spec.horizon, integers(0, max_steps)).also({"steps", "ahead"}),
          ConfigField("columns", &spec.columns).also({"targets", "column"}),
          {"mean", &spec.mean},
          ConfigField("deviation", &spec.deviation, spread).also({"std"}),
          ConfigField("units", &spec.units).also({"unit"}).sparse()};
}

Fields fields(SignalSpec& spec) {
  const IdleReason no_labels{"no labels are read", "Remove it.", {"labels"}};
  const IdleReason forecasts{"a forecast takes no labels", "Remove one of the two.", {"forecast"}};
  const IdleReason no_times{"no times are read", "Remove it.", {"time"}};
  Fields table{
      ConfigField("columns", &spec.columns).also({"channels", "usecols"}),
      ConfigField("units", &spec.units).also({"unit"}),
      ConfigField("time", &spec.time).also({"time_column"}),
      ConfigField("time_unit", choice(&spec.time_unit, time_unit_names))
          .idle_if(spec.time == "none", no_times),
      ConfigField("labels", &spec.labels)
          .also({"label", "label_column"})
          .idle_if(spec.forecast.has_value(), forecasts),
      ConfigField("unlabelled", &spec.unlabelled)
          .also({"unlabeled"})
          .idle_if(spec.labels == "none", no_labels)
          .idle_if(spec.forecast.has_value(), forecasts),
      ConfigField("array", &spec.array).also({"variable", "dataset"}),
      ConfigField("missing", choice(&spec.missing, {"refuse", "hold"})).also({"gaps", "nan"}),
      ConfigField("forecast", nested(&spec.forecast)).also({"horizon", "targets"})};
  for (ConfigField& field : table) field.is_sparse = true;
  return table;
}

ConfigField signal_field(InputSpec& spec) {
  return ConfigField("signal", nested(&spec.signal))
      .sparse()
      .also({"labels", "forecast", "channels", "missing"})
      .idle_if(!spec.takes_sequences(), {"it is for a sound or a series",
                                         "Remove it, or set input.kind to one of those.",
                                         {"kind"}});
}

}  // namespace snn
