// From the file to one flat graph.
#include "deploy/nir/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <utility>

namespace snn::nir {
namespace {

struct NodeType {
  Kind kind;
  std::vector<std::string> needed{};
  std::vector<std::string> optional{};
};

const std::map<std::string, NodeType>& node_types() {
  const std::vector<std::string> window{"stride", "padding", "dilation",
                                        "groups", "bias",    "input_shape"};
  static const std::map<std::string, NodeType> types{
      {"Input", {Kind::input, {}, {"shape"}}},
      {"Output", {Kind::output, {}, {"shape"}}},
      {"Identity", {Kind::identity}},
      {"Linear", {Kind::linear, {"weight"}}},
      {"Affine", {Kind::linear, {"weight"}, {"bias"}}},
      {"Conv1d", {Kind::conv, {"weight"}, window}},
      {"Conv2d", {Kind::conv, {"weight"}, window}},
      {"SumPool2d", {Kind::pool, {"kernel_size"}, {"stride", "padding"}}},
      {"AvgPool2d", {Kind::pool, {"kernel_size"}, {"stride", "padding"}}},
      {"Flatten", {Kind::flatten, {}, {"start_dim", "end_dim", "input_type"}}},
      {"Delay", {Kind::delay, {"delay"}}},
      {"Scale", {Kind::neuron, {"scale"}}},
      {"Threshold", {Kind::neuron, {"threshold"}}},
      {"I", {Kind::neuron, {"r"}}},
      {"IF", {Kind::neuron, {"r", "v_threshold"}, {"v_reset"}}},
      {"LI", {Kind::neuron, {"tau", "r", "v_leak"}}},
      {"LIF", {Kind::neuron, {"tau", "r", "v_leak", "v_threshold"}, {"v_reset"}}},
      {"CubaLI", {Kind::neuron, {"tau_syn", "tau_mem", "r", "v_leak"}, {"w_in"}}},
      {"CubaLIF",
       {Kind::neuron, {"tau_syn", "tau_mem", "r", "v_leak", "v_threshold"}, {"v_reset", "w_in"}}}};
  return types;
}

/// The nodes at which edges enter and leave a node, or a graph.
struct Ports {
  std::vector<int> in;
  std::vector<int> out;
};

class GraphReader {
 public:
  GraphReader(const hdf5::File& file, Findings& findings) : file_(file), findings_(findings) {}

  Graph read() && {
    if (is_graph("node")) {
      read_members("node", "", 0);
    } else {
      read_node("node", "node");
    }
    return std::move(graph_);
  }

 private:
  [[nodiscard]] bool is_graph(const std::string& group) const {
    return file_.read_text(group + "/type") == "NIRGraph";
  }

  void read_array(const std::string& group, const std::string& key, Node& node) const {
    const std::string name = fmt::format("{}/{}", group, key);
    if (key == "padding" && file_.holds_text(name)) {
      node.padding = file_.read_text(name);
      return;
    }
    Data data{file_.shape(name), file_.read<double>(name)};
    // An infinite threshold is never reached, and an infinite time constant never leaks.
    // set_neurons() checks that an infinite resistance goes with one.
    const bool unbounded =
        key.ends_with("threshold") || key.starts_with("tau") || key == "r" || key == "w_in";
    for (double& x : data.values) x = unbounded && x > endless ? endless : x;
    if (!std::ranges::all_of(data.values, [](double x) { return std::abs(x) <= endless; }))
      findings_.problem(node.title(), fmt::format("its {} holds NaN or infinity", key));
    if (!data.values.empty()) node.data[key] = std::move(data);
  }

  int read_node(const std::string& group, const std::string& name) {
    Node node{name, file_.read_text(group + "/type")};
    if (const auto known = node_types().find(node.type); known != node_types().end()) {
      const NodeType& type = known->second;
      node.kind = type.kind;
      for (const auto* keys : {&type.needed, &type.optional}) {
        for (const std::string& key : *keys) {
          if (file_.has(fmt::format("{}/{}", group, key))) read_array(group, key, node);
          if (keys == &type.needed && !node.has(key))
            findings_.problem(node.title(), "it has no " + key);
        }
      }
    } else {
      findings_.problem(node.title(), "an unknown type of node");
    }
    graph_.push_back(std::move(node));
    return static_cast<int>(graph_.size()) - 1;
  }

  /// From, to, from, to ... The earliest files number their nodes.
  [[nodiscard]] std::vector<std::string> read_edges(const std::string& name) const {
    std::vector<std::string> ends;
    if (!file_.has(name)) return ends;
    if (file_.holds_text(name)) {
      ends = file_.read_texts(name);
    } else {
      for (const std::int64_t number : file_.read<std::int64_t>(name))
        ends.push_back(std::to_string(number));
    }
    if (ends.size() % 2 != 0) file_.fail(name, "should hold pairs of names");
    return ends;
  }

  /// Some exporters store a node under another name than its edges use.
  void mend(std::vector<std::string>& ends, const std::vector<std::string>& members,
            const std::string& prefix) {
    std::set<std::string> missing;
    for (const std::string& end : ends) {
      if (!ports_.contains(prefix + end)) missing.insert(end);
    }
    std::vector<std::string> unused = members;
    std::erase_if(unused,
                  [&](const std::string& name) { return std::ranges::count(ends, name) > 0; });
    if (missing.size() != 1 || unused.size() != 1) return;
    findings_.note(
        fmt::format("Edges name a node \"{0}{1}\" that does not exist. It is taken to be "
                    "\"{0}{2}\", the only one without edges.",
                    prefix, *missing.begin(), unused.front()));
    std::ranges::replace(ends, *missing.begin(), unused.front());
  }

  void connect(const std::string& from, const std::string& to) {
    const std::string edge = fmt::format("edge \"{}\" to \"{}\"", from, to);
    for (const auto& [name, side] : {std::pair{from, &Ports::out}, {to, &Ports::in}}) {
      if (!ports_.contains(name)) {
        findings_.problem(edge, fmt::format("there is no node \"{}\"", name));
        return;
      }
      if (const std::size_t count = (ports_.at(name).*side).size(); count != 1) {
        findings_.problem(edge, fmt::format("the graph \"{}\" has {} {} nodes, not one", name,
                                            count, side == &Ports::in ? "Input" : "Output"));
        return;
      }
    }
    graph_[ports_.at(to).in.front()].inputs.push_back({ports_.at(from).out.front()});
  }

  // NOLINTNEXTLINE(misc-no-recursion): graphs nest, to a depth that is limited here.
  Ports read_members(const std::string& group, const std::string& prefix, int depth) {
    if (depth > 16 || graph_.size() > 100000) file_.fail(group, "is nested without end");
    const std::vector<std::string> members = file_.members(group + "/nodes");
    Ports own;
    for (const std::string& member : members) {
      const std::string inner = fmt::format("{}/nodes/{}", group, member);
      const std::string name = prefix + member;
      if (is_graph(inner)) {
        const auto first = std::ssize(graph_);
        ports_[name] = read_members(inner, name + ".", depth + 1);
        const std::span nested(graph_.begin() + first, graph_.end());
        if (std::ranges::count(nested, Kind::neuron, &Node::kind) == 1)
          std::ranges::find(nested, Kind::neuron, &Node::kind)->layer = name;
        continue;
      }
      const int index = read_node(inner, name);
      ports_[name] = {{index}, {index}};
      Kind& kind = graph_[index].kind;
      if (kind != Kind::input && kind != Kind::output) continue;
      (kind == Kind::input ? own.in : own.out).push_back(index);
      if (depth > 0) kind = Kind::identity;
    }
    std::vector<std::string> ends = read_edges(group + "/edges");
    mend(ends, members, prefix);
    for (std::size_t i = 0; i < ends.size(); i += 2)
      connect(prefix + ends[i], prefix + ends[i + 1]);
    return own;
  }

  const hdf5::File& file_;
  Findings& findings_;
  Graph graph_;
  std::map<std::string, Ports> ports_;
};

/// Whoever reads the node reads its inputs instead.
void bypass(Graph& graph, int index) {
  const std::vector<Edge> own = graph[index].inputs;
  if (std::ranges::count(own, index, &Edge::from) > 0) return;
  graph[index].inputs.clear();
  for (Node& node : graph) {
    const auto uses =
        std::erase_if(node.inputs, [&](const Edge& edge) { return edge.from == index; });
    for (std::size_t n = 0; n < uses && node.inputs.size() < 100000; ++n)
      node.inputs.insert(node.inputs.end(), own.begin(), own.end());
  }
}

}  // namespace

std::string Node::title() const { return fmt::format("node \"{}\" ({})", name, type); }

std::vector<int> count_readers(const Graph& graph) {
  std::vector<int> readers(graph.size());
  for (const Node& node : graph) {
    for (const Edge& edge : node.inputs) ++readers[edge.from];
  }
  return readers;
}

Graph read_graph(const hdf5::File& file, Findings& findings) {
  Graph graph = GraphReader(file, findings).read();
  for (int i = 0; i < std::ssize(graph); ++i) {
    if (graph[i].kind == Kind::identity || graph[i].kind == Kind::output) {
      const std::vector<Edge> inputs = graph[i].inputs;
      bypass(graph, i);
      if (graph[i].kind == Kind::output) graph[i].inputs = inputs;
    }
  }
  return graph;
}

}  // namespace snn::nir
