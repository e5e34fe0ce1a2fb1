// Places layers on the nine cores of Speck 2e and 2f.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "deploy/exchange/chain.hpp"
#include "deploy/speck/speck.hpp"
#include "snn/format.hpp"

namespace snn {
namespace speck {
namespace {

using exchange::Findings;

struct Core {
  std::int64_t kernel_entries, neuron_entries;

  [[nodiscard]] bool holds(const SpeckLayer& layer) const {
    return layer.kernel_entries <= kernel_entries && layer.neuron_entries <= neuron_entries;
  }
};

constexpr std::int64_t ki = 1024;
constexpr std::array<Core, 9> cores{{{16 * ki, 64 * ki},
                                     {16 * ki, 64 * ki},
                                     {16 * ki, 64 * ki},
                                     {32 * ki, 32 * ki},
                                     {32 * ki, 32 * ki},
                                     {64 * ki, 16 * ki},
                                     {64 * ki, 16 * ki},
                                     {16 * ki, 16 * ki},
                                     {16 * ki, 16 * ki}}};
constexpr int max_input_side = 128;
constexpr int max_output_side = 64;
constexpr int max_channels = 1024;
constexpr int max_kernel = 16;
constexpr int max_stride = 8;
constexpr int max_padding = 7;
constexpr int max_pooling = 4;
constexpr int readout_classes = 15;

std::int64_t padded(int count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

bool is_power_of_two(int value, int highest) { return value <= highest && padded(value) == value; }

/// A dense layer is a convolution whose kernel is all of its input, as that was before a flatten.
ConvDescriptor as_convolution(const ResolvedLayer& layer, const Shape& image) {
  if (layer.spec.type == LayerType::conv) return *layer.descriptor;
  return {{.in = image.height, .kernel = image.height},
          {.in = image.width, .kernel = image.width},
          image.channels,
          layer.spec.size};
}

void check_convolution(const ResolvedLayer& layer, const ConvDescriptor& w, Findings& findings) {
  const auto at_most = [&](int found, int limit, std::string_view what) {
    if (found > limit)
      findings.problem(layer, fmt::format("{} of {}, where Speck has {}", what, found, limit));
  };
  const std::string_view kernel =
      layer.spec.type == LayerType::conv ? "a kernel" : "an input, which is its kernel,";
  if (w.y.kernel != w.x.kernel || w.y.kernel > max_kernel) {
    findings.problem(layer, fmt::format("{} of {}x{}, where Speck has squares of up to {}", kernel,
                                        w.y.kernel, w.x.kernel, max_kernel));
  }
  if (layer.spec.groups > 1) findings.problem(layer, "groups");
  at_most(max(w.in_channels, w.out_channels), max_channels, "a number of channels");
  for (const Axis& axis : {w.y, w.x}) {
    if (axis.dilation > 1) findings.problem(layer, "a dilation");
    if (!is_power_of_two(axis.stride, max_stride))
      findings.problem(layer, fmt::format("a stride of {}, and not 1, 2, 4 or 8", axis.stride));
    at_most(axis.padding, max_padding, "a padding");
    at_most(axis.out, max_output_side, "an output with a side");
  }
}

/// Pools in a row act as one. Returns the side of that.
int check_pooling(const ResolvedLayer& layer, int earlier, Findings& findings) {
  const ConvDescriptor& w = *layer.descriptor;
  const int side = min(earlier, max_pooling + 1) * w.y.kernel;
  if (w.y.kernel != w.x.kernel || !is_power_of_two(side, max_pooling))
    findings.problem(layer, "pooling by other than 1, 2 or 4 in both directions");
  return side;
}

/// Moves earlier layers along an augmenting path, so a placement is found if there is one.
bool seat(std::size_t index, std::vector<SpeckLayer>& layers,
          std::array<bool, cores.size()>& tried) {
  for (const bool displacing : {false, true}) {
    for (int core = 0; core < std::ssize(cores); ++core) {
      const auto holder = std::ranges::find(layers, std::optional(core), &SpeckLayer::core);
      if (tried[core] || !cores[core].holds(layers[index]) ||
          (holder != layers.end()) != displacing)
        continue;
      tried[core] = true;
      if (displacing && !seat(holder - layers.begin(), layers, tried)) continue;
      layers[index].core = core;
      return true;
    }
  }
  return false;
}

std::string why_unplaced(const SpeckLayer& layer) {
  const bool crowded = std::ranges::any_of(cores, [&](Core core) { return core.holds(layer); });
  return fmt::format("{} kernel entries and {} neuron entries, {}",
                     format_count(layer.kernel_entries), format_count(layer.neuron_entries),
                     crowded ? "and other layers need every core that has so many"
                             : "where a core has 16,384 and 65,536, or 32,768 of each, or 65,536 "
                               "and 16,384");
}

}  // namespace

std::vector<SpeckLayer> place(const Shape& input, const std::vector<ResolvedLayer>& layers,
                              Findings& findings) {
  if (max(input.height, input.width) > max_input_side) {
    findings.problem("the input", fmt::format("{0}x{1} pixels, where Speck has {2}x{2}",
                                              input.height, input.width, max_input_side));
  }
  std::vector<SpeckLayer> placed;
  Shape image = input;
  int pooled = 1;
  for (const ResolvedLayer& layer : layers) {
    const LayerType type = layer.spec.type;
    if (!layer.descriptor) continue;
    if (type == LayerType::pool || type == LayerType::avg_pool)
      pooled = check_pooling(layer, pooled, findings);
    if (type == LayerType::conv || type == LayerType::dense) {
      const ConvDescriptor w = as_convolution(layer, image);
      check_convolution(layer, w, findings);
      placed.push_back({layer.name(), w.in_channels * padded(w.taps()) * padded(w.out_channels),
                        w.out_channels * padded(w.y.out) * padded(w.x.out)});
      std::array<bool, cores.size()> tried{};
      if (!seat(placed.size() - 1, placed, tried))
        findings.problem(layer, why_unplaced(placed.back()));
      pooled = 1;
    }
    image = layer.summary.shape;
  }
  if (placed.empty()) findings.problem("the network", "no conv or dense layer");
  if (image.size() > readout_classes) {
    findings.note(fmt::format(
        "Speck's readout has {} classes, so read these {} outputs as events of the last core.",
        readout_classes, format_count(image.size())));
  }
  return placed;
}

void check_fit(const Model& model, Findings& findings) {
  exchange::require_counts(model.network.input, findings);
  place(model.network.input.shape, resolve_layers(model), findings);
}

}  // namespace speck

SpeckFit fit_to_speck(const Model& model) {
  exchange::Findings repeated;  // The prospect has these, and those of the neurons.
  return {speck::place(model.network.input.shape, resolve_layers(model), repeated),
          export_prospect(model, Target::speck)};
}

}  // namespace snn
