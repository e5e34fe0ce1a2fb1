// The order in which the nodes of a graph take a step.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "deploy/nir/graph.hpp"

namespace snn::nir {
namespace {

std::vector<int> of_kind(const Graph& graph, Kind kind) {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(graph); ++i) {
    if (graph[i].kind == kind) found.push_back(i);
  }
  return found;
}

std::string names_of(const Graph& graph, const std::vector<int>& nodes) {
  std::string text;
  for (const int i : nodes)
    text += fmt::format("{}\"{}\"", text.empty() ? "" : ", ", graph[i].name);
  return text;
}

/// Files from before Input and Output were required begin and end where the edges do.
void add_ports(Graph& graph, Findings& findings) {
  const std::vector<int> readers = count_readers(graph);
  const bool has_input = !of_kind(graph, Kind::input).empty();
  const bool has_output = !of_kind(graph, Kind::output).empty();
  const auto count = static_cast<int>(graph.size());
  if (!has_input) graph.push_back({"input", "Input", Kind::input});
  for (int i = 0; i < count; ++i) {
    if (graph[i].kind == Kind::identity) continue;
    if (!has_input && graph[i].inputs.empty()) {
      graph[i].inputs.push_back({count});
      findings.note(fmt::format("The graph has no Input; events go to {}.", graph[i].title()));
    }
    if (!has_output && readers[i] == 0) {
      graph.push_back({"output", "Output", Kind::output, {}, {}, {{i}}});
      findings.note(fmt::format("The graph has no Output; that of {} is taken.", graph[i].title()));
    }
  }
}

/// A search in depth along `next`, without recursion. Calls close(from, to) for each edge that
/// closes a cycle, and returns the nodes in the order in which it left them.
template <class Close>
std::vector<int> search(const std::vector<std::vector<int>>& next, const std::vector<int>& starts,
                        const Close& close) {
  enum State : std::uint8_t { unseen, open, left };
  std::vector<State> states(next.size(), unseen);
  std::vector<int> order;
  for (const int start : starts) {
    if (states[start] != unseen) continue;
    states[start] = open;
    std::vector<std::pair<int, std::size_t>> path{{start, 0}};
    while (!path.empty()) {
      const auto [node, edge] = path.back();
      if (edge == next[node].size()) {
        states[node] = left;
        order.push_back(node);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      const int to = next[node][edge];
      if (states[to] == open) close(node, to);
      if (states[to] != unseen) continue;
      states[to] = open;
      path.emplace_back(to, 0);
    }
  }
  return order;
}

/// Moves the step of delay in front of the weights that lead to an edge, so that their bias acts
/// from the first step, as it does in the tools that write such graphs.
void make_late(Graph& graph, const std::vector<int>& readers, int from, int to) {
  const auto carries = [&](int i) {
    return graph[i].kind != Kind::neuron && graph[i].inputs.size() == 1 && readers[i] == 1;
  };
  for (std::size_t moves = 0; moves < graph.size() && carries(from); ++moves)
    to = std::exchange(from, graph[from].inputs.front().from);
  for (Edge& edge : graph[to].inputs) edge.late = edge.late || edge.from == from;
}

void break_cycles(Graph& graph) {
  std::vector<std::vector<int>> next(graph.size());
  std::vector<int> starts = of_kind(graph, Kind::input);
  for (const int neuron : of_kind(graph, Kind::neuron)) starts.push_back(neuron);
  for (int i = 0; i < std::ssize(graph); ++i) {
    for (const Edge& edge : graph[i].inputs) next[edge.from].push_back(i);
    starts.push_back(i);
  }
  const std::vector<int> readers = count_readers(graph);
  search(next, starts, [&](int from, int to) { make_late(graph, readers, from, to); });
}

/// What the outputs depend on, each after those that it reads in the same step.
std::vector<int> needed_in_order(const Graph& graph) {
  std::vector<std::vector<int>> all(graph.size());
  std::vector<std::vector<int>> prompt(graph.size());
  for (int i = 0; i < std::ssize(graph); ++i) {
    for (const Edge& edge : graph[i].inputs) {
      all[i].push_back(edge.from);
      if (!edge.late) prompt[i].push_back(edge.from);
    }
  }
  const auto ignore = [](int, int) {};
  std::vector<int> starts = of_kind(graph, Kind::input);
  for (const int node : search(all, of_kind(graph, Kind::output), ignore)) starts.push_back(node);
  return search(prompt, starts, ignore);
}

}  // namespace

void put_in_order(Graph& graph, Findings& findings) {
  add_ports(graph, findings);
  if (const std::vector<int> inputs = of_kind(graph, Kind::input); inputs.size() > 1)
    findings.problem("the graph", fmt::format("it has {} Input nodes, {}; a network has one",
                                              inputs.size(), names_of(graph, inputs)));
  if (of_kind(graph, Kind::output).empty()) findings.problem("the graph", "it has no Output node");
  break_cycles(graph);
  const std::vector<int> order = needed_in_order(graph);
  std::vector<int> places(graph.size(), -1);
  for (int i = 0; i < std::ssize(order); ++i) places[order[i]] = i;
  std::vector<int> unused;
  for (int i = 0; i < std::ssize(graph); ++i) {
    if (places[i] < 0 && graph[i].kind != Kind::identity) unused.push_back(i);
  }
  if (!unused.empty())
    findings.note(fmt::format("No output depends on {}; left out.", names_of(graph, unused)));

  Graph ordered;
  for (const int i : order) {
    Node& node = ordered.emplace_back(std::move(graph[i]));
    for (Edge& edge : node.inputs) edge.from = places[edge.from];
    if (node.inputs.empty() != (node.kind == Kind::input))
      findings.problem(node.title(),
                       node.inputs.empty() ? "no edge leads to it" : "an edge leads to it");
  }
  graph = std::move(ordered);
}

}  // namespace snn::nir
