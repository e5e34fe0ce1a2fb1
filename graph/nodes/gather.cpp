#include "graph/nodes/gather.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

namespace snn {
namespace {

int run_of(int channels) {
  if (channels % 8 == 0) return 8;
  return channels % 2 == 0 ? 2 : 1;
}

int group_size(const Shape& in, int groups) {
  if (groups >= 1 && in.size() % groups == 0) return in.size() / groups;
  throw InputError(fmt::format(
      "its {} inputs (shape {}) cannot be split into {} equal groups.\n  Choose a size that "
      "divides {}.",
      in.size(), to_string(in), groups, in.size()));
}

}  // namespace

Gather::Gather(Graph& graph, std::string_view name, ValueId input, const Shape& shape, int run,
               float weight)
    : Node(name, {input}), run_(run), weight_(weight) {
  outputs = {graph.add_value(graph[input].numbers(shape))};
  graph[output()].source = input;
}

void Gather::declare(Graph& graph) {
  const Shape in = graph[input()].shape;
  const Shape out = graph[output()].shape;
  const std::vector<Link> all = links(in, out);
  sources_ = tabulate(graph, all, out.size() / run_, &Link::to, &Link::from);
  targets_ = tabulate(graph, all, in.size() / run_, &Link::from, &Link::to);
}

Gather::Table Gather::tabulate(Graph& graph, const std::vector<Link>& links, int runs,
                               int Link::* key, int Link::* entry) {
  std::vector<int> filled(runs);
  std::vector<int> table(runs, -1);
  for (const Link& link : links) {
    const std::size_t first = filled[link.*key]++ * static_cast<std::size_t>(runs);
    if (first == table.size()) table.resize(first + runs, -1);
    table[first + link.*key] = link.*entry;
  }
  return {graph.add_constant(table), static_cast<int>(table.size() / runs)};
}

std::optional<FusedBackward> Gather::as_fused_backward(int min_run) const {
  if (run_ < min_run || targets_.fan != 1) return std::nullopt;
  return FusedBackward{.currents = output(), .runs = targets_.slot, .weight = weight_, .run = run_};
}

ops::Gather Gather::forward_op(Context& ctx) const {
  const auto [source, result] = ctx.source_and_currents(output());
  return {sources_.in(ctx), targets_.in(ctx), run_, weight_, source, result};
}

void Gather::forward(Context& ctx) const {
  if (!left_to_neurons_) ctx.run(forward_op(ctx));
}

void Gather::backward(Context& ctx) const {
  if (ctx.about(input()).fused_backward) return;
  ctx.run(ops::Gather{targets_.in(ctx), sources_.in(ctx), run_, weight_, ctx.gradient(output()),
                      ctx.gradient(input())});
}

Pool::Pool(Graph& graph, ValueId input, const ConvDescriptor& window, float weight)
    : Gather(graph, window.y.transposed ? "unpool" : "pool", input, output_shape(window),
             run_of(window.in_channels), weight),
      window_(window) {
  const int runs = window.in_channels / run_of(window.in_channels);
  if (static_cast<double>(window.out_pixels()) * window.taps() * runs > 0x1p28)
    throw InputError("its windows have over 2^28 connections.\n  Use a smaller kernel.");
}

std::vector<Gather::Link> Pool::links(const Shape& in, const Shape& /*out*/) const {
  const int runs = in.channels / run_of(in.channels);
  std::vector<Link> links;
  for (int pixel = 0; pixel < window_.out_pixels(); ++pixel) {
    for (int tap = 0; tap < window_.taps(); ++tap) {
      const int source = window_.source(pixel, tap);
      for (int r = 0; source >= 0 && r < runs; ++r)
        links.push_back({source * runs + r, pixel * runs + r});
    }
  }
  return links;
}

GroupMean::GroupMean(Graph& graph, ValueId input, int groups)
    : Gather(graph, "average", input, {groups}, 1,
             1.0F / static_cast<float>(group_size(graph[input].shape, groups))) {}

std::vector<Gather::Link> GroupMean::links(const Shape& in, const Shape& out) const {
  std::vector<Link> links(in.size());
  for (int i = 0; i < in.size(); ++i)
    links[i] = {stored_index(in, i), i / (in.size() / out.size())};
  return links;
}

Reshape::Reshape(Graph& graph, ValueId input, const Shape& shape)
    : Gather(graph, "reshape", input, shape) {
  const Shape& in = graph[input].shape;
  if (shape.size() == in.size() && min(shape.height, shape.width) > 0) return;
  throw InputError(fmt::format("its {} inputs (shape {}) do not fill the shape {}.", in.size(),
                               to_string(in), to_string(shape)));
}

std::vector<Gather::Link> Reshape::links(const Shape& in, const Shape& out) const {
  std::vector<Link> links(in.size());
  for (int i = 0; i < in.size(); ++i) links[i] = {stored_index(in, i), stored_index(out, i)};
  return links;
}

Interleave::Interleave(Graph& graph, ValueId input, int copies)
    : Gather(graph, "interleave", input, Shape(graph[input].shape),
             run_of(graph[input].shape.channels / copies)),
      copies_(copies) {}

std::vector<Gather::Link> Interleave::links(const Shape& in, const Shape& /*out*/) const {
  const int runs = in.channels / copies_ / run_of(in.channels / copies_);
  const int pixels = in.height * in.width;
  std::vector<Link> links(Index{copies_} * pixels * runs);
  for (int i = 0; i < std::ssize(links); ++i) {
    const int copy = i / runs / pixels;
    const int pixel = i / runs % pixels;
    links[i] = {i, (pixel * copies_ + copy) * runs + i % runs};
  }
  return links;
}

}  // namespace snn
