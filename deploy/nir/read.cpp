// The passes of the importer.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "deploy/exchange/metadata.hpp"
#include "deploy/nir/graph.hpp"
#include "deploy/nir/nir.hpp"
#include "snn/error.hpp"

namespace snn::nir {

ImportedModel read(const hdf5::File& file, ImportOptions options, bool any_step) {
  const std::string heading = file.path().string() + ": this graph cannot be played";
  Findings findings;
  Graph graph = read_graph(file, findings);
  findings.refuse(heading);
  put_in_order(graph, findings);
  findings.refuse(heading);
  if (const Dims batch = drop_batch_axes(graph); !batch.empty()) {
    findings.note(fmt::format(
        "Its Input begins with ({}), which is taken for the batch that it was exported with.",
        fmt::join(batch, ", ")));
  }
  infer_shapes(graph, findings);
  findings.refuse(heading);

  Model frame = exchange::read_metadata(file, metadata_prefix, options, findings)
                    .value_or(Model{
                        .network = {{.steps = exchange::guessed_steps, .sum_events = true}, {}, {}},
                        .parameters = {},
                        .open_ended = true});
  InputSpec& input = frame.network.input;
  const Shape declared = shape_of(graph.front().out);
  input.shape = options.input_shape.value_or(declared);
  if (1.0 * input.shape.channels * input.shape.height * input.shape.width != declared.size()) {
    throw InputError(fmt::format("{}: its input is {}, which the shape {} does not fill",
                                 file.path().string(), to_string(declared),
                                 to_string(input.shape)));
  }
  const std::int64_t version = exchange::metadata_version(file, metadata_prefix);
  const Stepping stepping =
      choose_stepping(graph, options, {file.path().string(), version > 0, any_step}, findings);
  input.dt_ms = stepping.dt_ms;
  frame.dt_unknown = stepping.dt_unknown;
  if (version >= 2) restore_unit_gains(graph, stepping);
  std::vector<exchange::DraftLayer> layers = lower(graph, input.shape, stepping, findings);
  findings.refuse(heading);
  for (exchange::DraftLayer& layer : layers) layer.spec.origin = file.path().string();
  return {exchange::finish(std::move(frame), std::move(layers)), findings.notes()};
}

}  // namespace snn::nir
