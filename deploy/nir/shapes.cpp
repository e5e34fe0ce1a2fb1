// The shapes of a graph's signals. Files declare them loosely, so an edge need only have the right
// number of values.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "deploy/nir/graph.hpp"

namespace snn::nir {
namespace {

constexpr std::int64_t too_large = std::int64_t{1} << 27;

Dims wholes(const Node& node, const std::string& key) {
  Dims dims;
  if (!node.has(key)) return dims;
  for (const double x : node.values(key))
    dims.push_back(std::llround(std::clamp<double>(x, -too_large, too_large)));
  return dims;
}

std::int64_t whole(const Node& node, const std::string& key, std::int64_t fallback) {
  return node.has(key) ? wholes(node, key).front() : fallback;
}

Extent pair_of(const Node& node, const std::string& key, Extent fallback) {
  const Dims dims = wholes(node, key);
  if (dims.empty()) return fallback;
  return {node.type == "Conv1d" ? fallback.height : static_cast<int>(dims.front()),
          static_cast<int>(dims.back())};
}

/// What the node itself says of its input; may be empty.
Dims declared_input(const Node& node) {
  switch (node.kind) {
    case Kind::input:
    case Kind::output:
      return wholes(node, "shape");
    case Kind::flatten:
      return wholes(node, "input_type");
    case Kind::linear:
      return {node.data.at("weight").dims.empty() ? 1 : node.data.at("weight").dims.back()};
    case Kind::conv: {
      Dims dims = wholes(node, "input_shape");
      const Dims& weight = node.data.at("weight").dims;
      if (dims.empty() || weight.size() < 2) return {};
      dims.insert(dims.begin(), weight[1] * whole(node, "groups", 1));
      return dims;
    }
    case Kind::neuron:
    case Kind::delay: {
      Dims largest;
      for (const auto& entry : node.data) {
        if (product(entry.second.dims) > product(largest) || largest.empty())
          largest = entry.second.dims;
      }
      return largest;
    }
    default:
      return {};
  }
}

void size_linear(Node& node, Findings& findings) {
  const Dims& weight = node.data.at("weight").dims;
  node.in = declared_input(node);
  node.out = {product(weight) / node.in.front()};
  if (weight.size() > 2 && node.out.front() != weight[weight.size() - 2])
    findings.problem(node.title(),
                     fmt::format("a weight of shape ({}), not a matrix", fmt::join(weight, ", ")));
}

void size_window(Node& node, Findings& findings) {
  const std::size_t rank = node.type == "Conv1d" ? 2 : 3;
  const bool conv = node.kind == Kind::conv;
  if (const Dims declared = declared_input(node); declared.size() == rank && node.in.size() != rank)
    node.in = declared;
  if (node.in.size() + 1 == rank) node.in.insert(node.in.begin(), 1);
  if (node.in.size() < rank) {
    findings.problem(node.title(), "its input has no height and width");
    return;
  }
  if (conv && node.data.at("weight").dims.size() != rank + 1) {
    findings.problem(node.title(), fmt::format("its weight does not have {} axes", rank + 1));
    return;
  }
  const LayerSpec spec = window_of(node);
  const Shape in = shape_of(node.in);
  const Extent stride = spec.stride.value_or(Extent{});
  const auto side = [&](int size, int Extent::* axis) -> std::int64_t {
    const std::int64_t room = size + 2 * std::int64_t{spec.padding.*axis} -
                              std::int64_t{spec.dilation.*axis} * (spec.kernel.*axis - 1) - 1;
    const bool possible = stride.*axis > 0 && spec.kernel.*axis > 0 && spec.dilation.*axis > 0 &&
                          spec.padding.*axis >= 0;
    return possible && room >= 0 ? room / stride.*axis + 1 : 0;
  };
  node.out = {conv ? spec.size : in.channels, side(in.height, &Extent::height),
              side(in.width, &Extent::width)};
  if (product(node.out) == 0)
    findings.problem(node.title(),
                     fmt::format("its window does not fit its input, {}", to_string(in)));
  if (rank == 2) node.out.erase(node.out.begin() + 1);
  if (!conv) return;
  if (const std::int64_t channels = node.data.at("weight").dims[1] * spec.groups;
      channels != in.channels)
    findings.problem(node.title(),
                     fmt::format("it takes {} channels, but gets {}", channels, in.channels));
  if (!node.padding.empty() && node.padding != "same" && node.padding != "valid")
    findings.problem(node.title(), fmt::format("the padding \"{}\"", node.padding));
  const Extent extra = lopsided(node);
  if (extra.height * spec.dilation.height > 1 || extra.width * spec.dilation.width > 1)
    findings.problem(node.title(), "the padding \"same\" with an even kernel and an odd dilation");
}

void size_flatten(Node& node) {
  const auto rank = std::ssize(node.in);
  const auto axis = [&](std::int64_t given) {
    return std::clamp<std::int64_t>(given < 0 ? given + rank : given, 0, rank - 1);
  };
  const auto first = node.in.begin() + axis(whole(node, "start_dim", 1));
  const auto last = std::max(first, node.in.begin() + axis(whole(node, "end_dim", -1))) + 1;
  node.out.assign(node.in.begin(), first);
  node.out.push_back(product({first, last}));
  node.out.insert(node.out.end(), last, node.in.end());
}

/// For a node whose sources have no shape yet: what the next node that knows expects.
Dims expected_behind(const Graph& graph, int index) {
  for (std::size_t hops = 0; hops < graph.size(); ++hops) {
    if (Dims dims = declared_input(graph[index]); !dims.empty()) return dims;
    const auto reader = std::ranges::find_if(graph, [&](const Node& node) {
      return std::ranges::count(node.inputs, index, &Edge::from) > 0;
    });
    if (reader == graph.end()) break;
    index = static_cast<int>(reader - graph.begin());
  }
  return {};
}

void size_node(Graph& graph, int index, Findings& findings) {
  Node& node = graph[index];
  const auto known = std::ranges::find_if(
      node.inputs, [&](const Edge& edge) { return !graph[edge.from].out.empty(); });
  node.in = known != node.inputs.end() ? graph[known->from].out : expected_behind(graph, index);
  const bool elementwise = node.kind == Kind::neuron || node.kind == Kind::delay;
  if (elementwise && std::ranges::any_of(node.data, [&](const auto& entry) {
        return per_neuron(node, entry.first).empty();
      }))
    node.in = declared_input(node);
  if (node.in.empty() || product(node.in) < 1 || product(node.in) >= too_large) {
    findings.problem(node.title(), node.in.empty()
                                       ? "its shape is not known"
                                       : fmt::format("the shape ({})", fmt::join(node.in, ", ")));
    node.in.clear();
    return;
  }
  node.out = node.in;
  if (node.kind == Kind::linear) size_linear(node, findings);
  if (node.kind == Kind::conv || node.kind == Kind::pool) size_window(node, findings);
  if (node.kind == Kind::flatten) size_flatten(node);
}

void check_node(const Graph& graph, const Node& node, Findings& findings) {
  for (const Edge& edge : node.inputs) {
    const Node& source = graph[edge.from];
    if (source.out.empty() || product(source.out) == product(node.in)) continue;
    findings.problem(node.title(), fmt::format("it takes {} values, but \"{}\" sends it {}",
                                               product(node.in), source.name, product(source.out)));
  }
  for (const auto& [key, data] : node.data) {
    const auto count = std::ssize(data.values);
    const bool elementwise = node.kind == Kind::neuron || node.kind == Kind::delay;
    if (elementwise ? per_neuron(node, key).empty()
                    : key == "bias" && count != 1 && count != node.out.front())
      findings.problem(node.title(), fmt::format("its {} has {} values, for the shape ({})", key,
                                                 count, fmt::join(node.out, ", ")));
  }
  if (const Dims declared = declared_input(node);
      node.kind == Kind::output && !declared.empty() && product(declared) != product(node.in))
    findings.note(fmt::format("{} declares {} values, but gets {}.", node.title(),
                              product(declared), product(node.in)));
}

}  // namespace

std::int64_t product(const Dims& dims) {
  double total = 1;
  for (const std::int64_t size : dims)
    total *= static_cast<double>(std::max<std::int64_t>(size, 0));
  return static_cast<std::int64_t>(std::min(total, 0x1p60));
}

Shape shape_of(const Dims& dims) {
  const auto size = static_cast<int>(product(dims));
  const int width = dims.size() > 1 ? static_cast<int>(dims.back()) : 1;
  const int height = dims.size() > 2 ? static_cast<int>(dims[dims.size() - 2]) : 1;
  return {size / std::max(height * width, 1), height, width};
}

Extent lopsided(const Node& node) {
  if (node.padding != "same") return {0, 0};
  const Dims& weight = node.data.at("weight").dims;
  const Extent dilation = pair_of(node, "dilation", {});
  const std::int64_t rows = node.type == "Conv1d" ? 1 : weight[weight.size() - 2];
  return {static_cast<int>(dilation.height * (rows - 1) % 2),
          static_cast<int>(dilation.width * (weight.back() - 1) % 2)};
}

LayerSpec window_of(const Node& node) {
  LayerSpec spec{.type = LayerType::pool, .kernel = pair_of(node, "kernel_size", {})};
  spec.stride = pair_of(node, "stride", spec.kernel);
  spec.padding = pair_of(node, "padding", {0, 0});
  if (node.kind == Kind::pool) return spec;
  const Dims& weight = node.data.at("weight").dims;
  const Extent extra = lopsided(node);
  spec.type = LayerType::conv;
  spec.size = static_cast<int>(weight.front());
  spec.groups = static_cast<int>(whole(node, "groups", 1));
  spec.dilation = pair_of(node, "dilation", {});
  spec.kernel = {extra.height + static_cast<int>(node.type == "Conv1d" ? 1 : weight[2]),
                 extra.width + static_cast<int>(weight.back())};
  if (node.padding == "same") {
    const auto half = [&](int Extent::* axis) {
      return static_cast<int>(std::int64_t{spec.dilation.*axis} * (spec.kernel.*axis - 1) / 2);
    };
    spec.padding = {half(&Extent::height), half(&Extent::width)};
  }
  return spec;
}

std::vector<double> per_neuron(const Node& node, const std::string& key) {
  const Data& data = node.data.at(key);
  const auto count = std::ssize(data.values);
  if (count == 1) return data.values;
  const Shape shape = shape_of(node.in);
  if (count != product(node.in)) {
    const bool by_channel =
        !node.in.empty() && count == shape.channels && data.dims.front() == count;
    return by_channel ? data.values : std::vector<double>{};
  }
  if (exchange::is_uniform(data.values)) return {data.values.front()};
  const std::int64_t pixels = count / shape.channels;
  std::vector<double> channels;
  for (std::int64_t i = 0; i < count; ++i) {
    if (i % pixels == 0) channels.push_back(data.values[i]);
    if (data.values[i] != channels.back()) return data.values;
  }
  return channels;
}

void infer_shapes(Graph& graph, Findings& findings) {
  for (int i = 0; i < std::ssize(graph); ++i) size_node(graph, i, findings);
  for (const Node& node : graph) {
    if (!node.in.empty()) check_node(graph, node, findings);
  }
}

}  // namespace snn::nir
