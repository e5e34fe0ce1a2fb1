#include "deploy/c/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "cpu/backend.hpp"
#include "deploy/c/ends.hpp"
#include "deploy/c/headers.hpp"
#include "deploy/exchange/export_plan.hpp"
#include "graph/executor.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "layers/lower.hpp"
#include "layers/norm_folding.hpp"
#include "snn/format.hpp"

namespace snn::c {
namespace {

/// A compiler needs gigabytes for more.
constexpr std::int64_t max_parameters = 1 << 24;

struct Generated {
  Program program;
  Folder folder;  ///< Without its files.
  int outputs = 0;
};

void wire_layers(Wiring& wiring, const std::vector<std::string>& traced) {
  const Graph& graph = wiring.graph;
  for (const auto& node : graph.nodes) {
    if (node->layer == Node::no_layer) {
      wire(wiring, *node);
      continue;
    }
    const Layer& layer = graph.layers[node->layer];
    wiring.program.begin(layer.summary.name);
    wire(wiring, *node);
    if (layer.neurons != nullptr && std::ranges::count(node->outputs, layer.shown) > 0)
      wiring.trace(std::ranges::find(traced, layer.summary.name) - traced.begin(), layer.shown);
  }
}

Generated generate(const Model& given) {
  const std::optional<Model> folded = fold_batch_norms(given);
  const Model& model = folded ? *folded : given;
  Executor network(lower(model.network), cpu::open());
  network.allocate();
  network.load(model.parameters);
  Context ctx = network.context(Mode::inference);
  const Graph& graph = network.graph();

  Generated made{.program = {}, .folder = {}, .outputs = graph[graph.output].shape.size()};
  std::vector<std::string>& traced = made.folder.traced;
  for (const Layer& layer : graph.layers) {
    if (layer.neurons != nullptr) traced.push_back(layer.summary.name);
  }
  Wiring wiring(graph, ctx, made.program);
  made.program.begin("(input)");
  wire_input(wiring);
  wiring.trace(traced.size() + 1, graph.input);
  wire_layers(wiring, traced);
  made.program.begin("(output)");
  wiring.enter({graph.output});
  wiring.trace(traced.size(), graph.output);
  wire_output(wiring, model);
  made.program.define("int", "stages", fmt::to_string(wiring.stages()), 0);
  made.folder.rounds = wiring.rounds;
  return made;
}

std::string model_source(const Program& program) {
  std::string interface(carried_file("deploy/c/folder/interface.hpp"));
  constexpr std::string_view once = "#pragma once\n";
  interface.erase(interface.find(once), once.size());
  return fmt::format(R"(// The constants and the wiring of a network, as Ranvier exported them.
{}

// The replay defines this, to watch what a layer sends.
#ifndef SNN_TRACE
#define SNN_TRACE(row, signal, channels, pixels)
#endif

namespace {{
namespace snn::embedded {{

{}
}}  // namespace snn::embedded
}}  // namespace

{})",
                     "#include \"snn.h\"\n\n#include \"runtime.hpp\"", program.text(), interface);
}

void check_input(const InputSpec& input, exchange::Findings& findings) {
  if (input.preprocess.hot_pixel_hz > 0 && !input.takes_numbers()) {
    findings.problem("the input",
                     "hot pixels are found from a whole recording, which a device does not have; "
                     "pass --hot-pixel-hz 0, and perhaps --refractory-ms");
  }
  if (input.frames != Framing::none) {
    findings.note(
        "The export takes frames. Its caller must preprocess a recording and count its events in "
        "frames, as docs/data.md describes.");
  }
  if (input.resize_from || input.kind == InputKind::images) {
    findings.note(fmt::format("The export resizes nothing: it takes frames of the shape {}.",
                              to_string(input.shape)));
  }
}

}  // namespace

void check(const Model& model, exchange::Findings& findings) {
  const Graph graph = lower(model.network);
  check_input(graph.input_spec, findings);
  for (const auto& node : graph.nodes) {
    const std::string obstacle = obstacle_of(*node);
    const auto* mixing = node->as<TimeMixing>();
    if (!obstacle.empty()) {
      findings.problem(fmt::format("layer \"{}\"", graph.layers.at(node->layer).summary.name),
                       obstacle);
    } else if (mixing != nullptr && !mixing->causal()) {
      findings.note(fmt::format(
          "Its psn neurons need a whole sample, so the export answers only after step {}, and must "
          "then be reset.",
          graph.input_spec.steps));
    }
  }
  std::int64_t parameters = 0;
  for (const Parameter& parameter : graph.parameters()) parameters += parameter.count();
  if (parameters > max_parameters) {
    findings.problem("the network",
                     fmt::format("it has {} parameters, and the limit is {}",
                                 format_count(parameters), format_count(max_parameters)));
  }
}

Folder write(const Model& model) {
  Generated made = generate(model);
  auto& files = made.folder.files;
  for (const char* name : {"snn.h", "example.c", "cortex-m4/toolchain.cmake", "cortex-m4/board.c",
                           "cortex-m4/board.ld", "cortex-m4/run.sh"})
    files[name] = carried_file(fmt::format("deploy/c/folder/{}", name));
  files["CMakeLists.txt"] = carried_file("deploy/c/folder/project.cmake");
  files["LICENSE"] = carried_file("LICENSE");
  files["model.h"] = model_header_text(model, made.outputs);
  files["model.cpp"] = model_source(made.program);
  files["runtime.hpp"] = amalgamate(made.program.headers());
  return std::move(made.folder);
}

}  // namespace snn::c

snn::SourceMemory snn::source_memory(const Model& model) {
  exchange::Findings findings;
  c::check(model, findings);
  findings.refuse(exchange::cannot_hold(Target::c));
  return c::generate(model).program.memory();
}
