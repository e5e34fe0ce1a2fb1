#include "graph/nodes/gather.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/spec.hpp"
#include "graph/geometry.hpp"
#include "graph/nodes/neurons.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

int run_of(int channels) {
  if (channels % 8 == 0) return 8;
  return channels % 2 == 0 ? 2 : 1;
}

}  // namespace

Gather::Gather(Plan& plan, ValueId input, const Design& design)
    : input_(input), run_(design.run), weight_(design.weight) {
  const Value in = plan[input];
  set_output(plan.add_value(design.shape, design.type, in.info));
  sources_ = tabulate(plan, design.links, design.shape.size() / run_, &Link::to, &Link::from);
  targets_ = tabulate(plan, design.links, in.shape.size() / run_, &Link::from, &Link::to);
  plan[output()].source = input;
  if (in.can_fuse_backward && run_ == ops::FusedBackward::run && targets_.fan == 1) {
    plan[input].fused_backward = {.currents = output(), .runs = targets_.slot, .weight = weight_};
  }
}

Gather::Table Gather::tabulate(Plan& plan, const std::vector<Link>& links, int runs,
                               int Link::* key, int Link::* entry) {
  std::vector<int> filled(runs);
  std::vector<int> table(runs, -1);
  for (const Link& link : links) {
    const std::size_t first = filled[link.*key]++ * static_cast<std::size_t>(runs);
    if (first == table.size()) table.resize(first + runs, -1);
    table[first + link.*key] = link.*entry;
  }
  return {plan.add_constant(table), static_cast<int>(table.size() / runs)};
}

Gather::Design Gather::pooling(const Plan& plan, ValueId input, const LayerSpec& spec,
                               const Dynamics& dynamics) {
  const ConvDescriptor w = descriptor_of(spec, plan[input].shape);
  Design design{.shape = output_shape(w), .run = run_of(w.in_channels)};
  const int runs = w.in_channels / design.run;
  if (static_cast<double>(w.y.out) * w.x.out * w.taps() * runs > 0x1p28) {
    throw InputError("its windows have over 2^28 connections.\n  Use a smaller kernel.");
  }
  design.weight = static_cast<float>(spec.weight.value_or(dynamics.pool_weight()));
  design.weight = dynamics.quantizer(design.weight);
  if (design.weight == 0) {
    throw InputError(
        "its weight is 0, or rounds to it, so nothing would pass.\n  Set its weight, or lower the "
        "neurons' weight_exponent.");
  }
  design.type =
      current_type(plan, plan[input], dynamics, w.taps() * std::abs(double{design.weight}));
  for (int pixel = 0; pixel < w.out_pixels(); ++pixel) {
    for (int tap = 0; tap < w.taps(); ++tap) {
      const int source = w.source(pixel, tap);
      for (int r = 0; source >= 0 && r < runs; ++r) {
        design.links.push_back({source * runs + r, pixel * runs + r});
      }
    }
  }
  return design;
}

Gather::Design Gather::averaging(const Shape& in, int groups) {
  if (groups < 1 || in.size() % groups != 0) {
    throw InputError(fmt::format(
        "its {} inputs (shape {}) cannot be split into {} equal groups.\n  Choose a size that "
        "divides {}.",
        in.size(), to_string(in), groups, in.size()));
  }
  const int each = in.size() / groups;
  Design design{.shape = {groups, 1, 1}, .weight = 1.0F / static_cast<float>(each)};
  for (int i = 0; i < in.size(); ++i) design.links.push_back({stored_index(in, i), i / each});
  return design;
}

Gather::Design Gather::reshaping(const Shape& in, const Shape& out) {
  if (1.0 * out.channels * out.height * out.width != in.size()) {
    throw InputError(fmt::format("its {} inputs (shape {}) do not fill the shape {}.", in.size(),
                                 to_string(in), to_string(out)));
  }
  Design design{.shape = out};
  for (int i = 0; i < in.size(); ++i)
    design.links.push_back({stored_index(in, i), stored_index(out, i)});
  return design;
}

Gather::Design Gather::interleaving(const Shape& each, int copies) {
  Design design{.shape = {each.channels * copies, each.height, each.width},
                .run = run_of(each.channels)};
  const int runs = each.channels / design.run;
  const int pixels = each.height * each.width;
  for (int i = 0; i < copies * pixels * runs; ++i) {
    const int copy = i / runs / pixels;
    const int pixel = i / runs % pixels;
    design.links.push_back({i, (pixel * copies + copy) * runs + i % runs});
  }
  return design;
}

void Gather::forward(Pass& pass) const {
  const auto [input, result] = pass.source_and_currents(output());
  pass.run(ops::Gather{sources_.in(pass), targets_.in(pass), run_, weight_, input, result});
}

void Gather::backward(Pass& pass) const {
  if (pass.about(input_).fused_backward) return;
  pass.run(ops::Gather{targets_.in(pass), sources_.in(pass), run_, weight_, pass.gradient(output()),
                       pass.gradient(input_)});
}

}  // namespace snn
