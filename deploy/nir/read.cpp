// The passes of the importer.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "deploy/exchange/metadata.hpp"
#include "deploy/nir/graph.hpp"
#include "deploy/nir/nir.hpp"
#include "snn/error.hpp"

namespace snn::nir {
namespace {

bool has_consistent_shapes(Graph graph) {
  Findings findings;
  infer_shapes(graph, findings);
  return findings.clean();
}

/// Drops the first axis of an array that repeats itself along it.
void drop_repeats(Data& data, std::int64_t batch) {
  if (data.dims.size() < 2 || data.dims.front() != batch) return;
  const auto each = std::ssize(data.values) / batch;
  if (!std::equal(data.values.begin() + each, data.values.end(), data.values.begin())) return;
  data.dims.erase(data.dims.begin());
  data.values.resize(each);
}

void drop_first_axis(Graph& graph, std::int64_t batch) {
  for (Node& node : graph) {
    for (auto& [key, data] : node.data) {
      std::vector<double>& values = data.values;
      if (node.kind == Kind::neuron || node.kind == Kind::delay) {
        drop_repeats(data, batch);
      } else if (key == "shape" && values.size() > 1 &&
                 values.front() == static_cast<double>(batch)) {
        values.erase(values.begin());
        data.dims = {std::ssize(values)};
      }
    }
  }
}

/// NIR's shapes have no batch axis, but exporters that trace a network leave that of their sample
/// in. If the shapes of an ordered graph only fit without the first axes of its Input, this removes
/// those axes and returns their sizes.
Dims drop_batch_axes(Graph& graph) {
  if (!graph.front().has("shape") || has_consistent_shapes(graph)) return {};
  Graph trial = graph;
  Dims dropped;
  // A sample may have an axis of time as well.
  while (dropped.size() < 2 && trial.front().values("shape").size() > 1) {
    const double size = trial.front().values("shape").front();
    if (size < 1 || size > 1e9) break;
    dropped.push_back(static_cast<std::int64_t>(size));
    drop_first_axis(trial, dropped.back());
    if (!has_consistent_shapes(trial)) continue;
    graph = std::move(trial);
    return dropped;
  }
  return {};
}

}  // namespace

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
