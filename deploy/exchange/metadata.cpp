#include "deploy/exchange/metadata.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/exchange_names.hpp"
#include "io/hdf5/provenance.hpp"
#include "io/yaml/parse.hpp"
#include "snn/error.hpp"

namespace snn::exchange {
namespace {

constexpr std::int64_t version = 2;
constexpr std::array<std::string_view, 6> decoding_names{"sum",    "maximum",     "first_spike",
                                                         "values", "softmax_sum", "each_step"};

template <class Enum, class Names>
void write_word(Document& document, const std::string& name, const Names& names,
                const std::optional<Enum>& value) {
  if (value) document.add_text(name, std::string(names.at(static_cast<std::size_t>(*value))));
}

template <class Enum, class Names>
void read_word(const hdf5::File& file, const std::string& name, const Names& names,
               std::optional<Enum>& value) {
  if (value || !file.has(name)) return;
  const auto found = std::ranges::find(names, file.read_text(name));
  if (found == names.end()) file.fail(name, "holds an unknown word");
  value = static_cast<Enum>(found - names.begin());
}

}  // namespace

void write_metadata(Document& document, const std::string& prefix, const Model& model,
                    const ImportOptions& conventions) {
  document.add_whole(prefix + "version", version);
  document.add_text(prefix + "input", to_yaml(model.network.input));
  if (!model.classes.empty())
    document.add_texts(prefix + "classes", {std::ssize(model.classes)}, model.classes);
  write_word(document, prefix + "decoding", decoding_names, std::optional(model.decoding));
  document.add_real(prefix + "start_ms", model.start_ms);
  if (model.stop_ms) document.add_real(prefix + "stop_ms", *model.stop_ms);
  if (model.open_ended) document.add_whole(prefix + "open_ended", 1);
  if (model.slice_stride_ms > 0)
    document.add_real(prefix + "slice_stride_ms", model.slice_stride_ms);
  for (const auto& [name, values] :
       hdf5::provenance_tables(prefix + "provenance_", model.provenance))
    document.add_list(name, values);
  write_word(document, prefix + "unit", nir_unit_names, conventions.unit);
  write_word(document, prefix + "integration", integration_names, conventions.integration);
  write_word(document, prefix + "reset", reset_names, conventions.reset);
  if (conventions.nir_dt) document.add_real(prefix + "dt", *conventions.nir_dt);
  if (conventions.aligned) document.add_whole(prefix + "aligned", 1);
}

std::int64_t metadata_version(const hdf5::File& file, const std::string& prefix) {
  if (!file.has(prefix + "version")) return 0;
  const auto found = file.read_scalar<std::int64_t>(prefix + "version");
  if (found < 1) file.fail(prefix + "version", "is not a known version");
  return found;
}

std::optional<Model> read_metadata(const hdf5::File& file, const std::string& prefix,
                                   ImportOptions& options, Findings& findings) {
  const std::int64_t found = metadata_version(file, prefix);
  if (found == 0) return std::nullopt;
  if (found > version) {
    throw InputError(fmt::format(
        "{}: its metadata has version {}, and this build reads version {}\n  Use the Ranvier that "
        "wrote it, or a later one.",
        file.path().string(), found, version));
  }
  Model model;
  InputSpec& input = model.network.input;
  input = parse_input(file.read_text(prefix + "input"),
                      fmt::format("{}/{}input", file.path().string(), prefix));
  if (file.has(prefix + "classes")) model.classes = file.read_texts(prefix + "classes");
  std::optional<Decoding> decoding;
  read_word(file, prefix + "decoding", decoding_names, decoding);
  model.decoding = decoding.value_or(Decoding::sum);
  model.start_ms = file.read_scalar<double>(prefix + "start_ms");
  if (file.has(prefix + "stop_ms")) model.stop_ms = file.read_scalar<double>(prefix + "stop_ms");
  model.open_ended = file.has(prefix + "open_ended");
  if (file.has(prefix + "slice_stride_ms"))
    model.slice_stride_ms = file.read_scalar<double>(prefix + "slice_stride_ms");
  model.provenance = found == 1 ? Provenance{.by_position = true}
                                : hdf5::read_provenance(file, prefix + "provenance_");

  options.dt_ms = options.dt_ms.value_or(input.dt_ms);
  if (options.dt_ms != input.dt_ms) {
    findings.note(fmt::format("Warning: {} was made for steps of {:g} ms, and not {:g}.",
                              file.path().string(), input.dt_ms, options.dt_ms.value_or(0)));
  }
  options.input_shape = options.input_shape.value_or(input.shape);
  std::optional<NirUnit> unit;
  read_word(file, prefix + "unit", nir_unit_names, unit);
  if (unit && options.unit.value_or(*unit) != unit) {
    throw InputError(
        fmt::format("{}: Ranvier wrote its times in seconds, as it does in every graph\n  Leave "
                    "out --nir-unit, "
                    "which is for the graphs of other tools.",
                    file.path().string()));
  }
  if (unit) options.unit = unit;
  if (!options.nir_dt && file.has(prefix + "dt")) {
    options.nir_dt = file.read_scalar<double>(prefix + "dt");
    if (!is_possible_step(options.nir_dt)) file.fail(prefix + "dt", "should be positive");
  }
  read_word(file, prefix + "integration", integration_names, options.integration);
  read_word(file, prefix + "reset", reset_names, options.reset);
  options.aligned = options.aligned || file.has(prefix + "aligned");
  return model;
}

}  // namespace snn::exchange
