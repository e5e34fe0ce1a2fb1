// Each layer is cut into equal boxes of channels, rows and columns, one for a core. Its convolution
// descriptor is a product of those three axes, so what a box needs follows from each axis by
// itself.
#include "deploy/fit/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "deploy/fit/populations.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::array<Chip, 2> chips{{{"loihi1", "Loihi", 128, {1024, 1 << 20, 4096, 4096}},
                                     {"loihi2", "Loihi 2", 120, {8192, 1 << 20, 0, 0}}}};
constexpr std::size_t kinds = resource_names.size();

/// The inputs that reach some outputs along one axis: how many feed each number of those outputs.
using Reach = std::map<Index, Index>;

Index inputs_of(const Reach& reach) {
  Index sum = 0;
  for (const auto& [targets, inputs] : reach) sum += inputs;
  return sum;
}

Index links_of(const Reach& reach) {
  Index sum = 0;
  for (const auto& [targets, inputs] : reach) sum += targets * inputs;
  return sum;
}

Reach spatial_reach(const Axis& axis, int first, int last) {
  std::map<int, Index> targets;
  for (int out = first; out < last; ++out) {
    for (int k = 0; k < axis.kernel; ++k) {
      if (const int in = axis.source(out, k); in >= 0) ++targets[in];
    }
  }
  Reach reach;
  for (const auto& [in, count] : targets) ++reach[count];
  return reach;
}

Reach channel_reach(const Projection& p, int first, int last) {
  const int outputs = p.descriptor.out_channels / p.groups;
  Reach reach;
  for (int start = first / outputs * outputs; start < last; start += outputs) {
    reach[std::min(start + outputs, last) - std::max(start, first)] +=
        p.descriptor.in_channels / p.groups;
  }
  return reach;
}

/// An axis of one projection, cut into pieces.
struct Pieces {
  Reach fullest{};
  Index inputs = 0;  ///< Summed over the pieces.
  Index links = 0;
};

/// An axis of a population, cut into `count` pieces of up to `size`.
struct Cut {
  int size;
  int count;
  std::vector<Pieces> projections{};
};

template <class Find>
Pieces pieces_of(int length, int size, const Find& reach_of) {
  Pieces pieces;
  const auto load = [](const Reach& r) { return std::pair(inputs_of(r), links_of(r)); };
  for (int first = 0; first < length; first += size) {
    const Reach reach = reach_of(first, std::min(first + size, length));
    pieces.inputs += inputs_of(reach);
    pieces.links += links_of(reach);
    if (load(reach) > load(pieces.fullest)) pieces.fullest = reach;
  }
  return pieces;
}

/// For each number of pieces the most even cut, from pieces of 1 upwards.
template <class Find>
std::vector<Cut> cuts_of(int length, const Population& population, const Chip& chip,
                         const Find& reach_of) {
  std::vector<Cut> cuts;
  for (int size = 1; size <= std::min<Index>(length, chip.limits[0]); ++size) {
    Cut cut{size, ceil_div(length, size)};
    if (!cuts.empty() && cuts.back().count == cut.count) continue;
    for (const Projection& p : population.projections) {
      cut.projections.push_back(
          pieces_of(length, size, [&](int first, int last) { return reach_of(p, first, last); }));
    }
    cuts.push_back(std::move(cut));
  }
  return cuts;
}

/// An axon's synapses are stored in blocks of up to 64, each with a header, in words of 64 bits.
Index list_bits(Index synapses, int bits) {
  const auto block = [&](Index n) { return n > 0 ? 64 * ceil_div<Index>(n * bits + 10, 64) : 0; };
  return synapses / 64 * block(64) + block(synapses % 64);
}

struct Tiling {
  const Cut* channels;
  const Cut* rows;
  const Cut* columns;

  [[nodiscard]] Index neurons() const { return Index{channels->size} * rows->size * columns->size; }
  [[nodiscard]] Index cores() const {
    return Index{channels->count} * rows->count * columns->count;
  }
  /// The product over the axes of a number of projection `p`.
  template <class Get>
  [[nodiscard]] Index product(std::size_t p, const Get& get) const {
    return std::invoke(get, channels->projections[p]) * std::invoke(get, rows->projections[p]) *
           std::invoke(get, columns->projections[p]);
  }
};

/// Finds the fewest cores for one population.
class Tiler {
 public:
  Tiler(Population population, const LayerSummary& layer, const Chip& chip, Kernels kernels)
      : population_(std::move(population)),
        layer_(layer),
        chip_(chip),
        kernels_(kernels),
        channels_(cuts_of(layer.shape.channels, population_, chip, channel_reach)),
        rows_(cuts_of(
            layer.shape.height, population_, chip,
            [](const Projection& p, int a, int b) { return spatial_reach(p.descriptor.y, a, b); })),
        columns_(
            cuts_of(layer.shape.width, population_, chip, [](const Projection& p, int a, int b) {
              return spatial_reach(p.descriptor.x, a, b);
            })) {}

  /// `heard_by` is the mean number of other layers' cores that one of its neurons sends to. Adds
  /// its own cores to `senders`, which has that number for each layer.
  LayerFit fit(double heard_by, std::vector<double>& senders) const {
    const Tiling single{channels_.data(), rows_.data(), columns_.data()};
    const Search found = search(heard_by, single);
    LayerFit result{
        .name = layer_.name,
        .neurons = layer_.shape.size(),
        .cores = found.best.cores(),
        .tile = {found.best.channels->size, found.best.rows->size, found.best.columns->size},
        .fullest = usage(found.best, heard_by)};
    std::size_t binding = 0;
    const auto pressure = [&](std::size_t r) {
      return std::pair(found.alone[r], share(result.fullest, r));
    };
    for (std::size_t r = 1; r < kinds; ++r) binding = pressure(r) > pressure(binding) ? r : binding;
    result.binding = static_cast<Resource>(binding);
    result.fits = found.alone[binding] != never;
    for (std::size_t p = 0; p < population_.projections.size(); ++p) {
      const Projection& projection = population_.projections[p];
      result.synapses += projection.copies * single.product(p, &Pieces::links);
      for (const std::size_t origin : projection.origins) {
        if (origin != population_.layer) senders[origin] += cores_reached(found.best, p);
      }
    }
    return result;
  }

  [[nodiscard]] std::size_t layer() const { return population_.layer; }

 private:
  static constexpr Index never = std::numeric_limits<Index>::max();

  struct Search {
    Tiling best;
    Resources alone;  ///< The fewest cores under each limit by itself.
  };

  [[nodiscard]] Search search(double heard_by, const Tiling& single) const {
    std::vector<std::pair<Tiling, Resources>> all;
    for (const Cut& channels : channels_) {
      for (const Cut& rows : rows_) {
        for (const Cut& columns : columns_) {
          const Tiling tiling{&channels, &rows, &columns};
          all.emplace_back(tiling, usage(tiling, heard_by));
        }
      }
    }
    Search found{single, {never, never, never, never}};
    for (const auto& [tiling, used] : all) {
      for (std::size_t r = 0; r < kinds; ++r) {
        if (share(used, r) <= 1) found.alone[r] = std::min(found.alone[r], tiling.cores());
      }
    }
    // Of equal counts, that with the fewest input axons leaves the most room to the layer before.
    const auto cost = [&](const std::pair<Tiling, Resources>& entry) {
      int broken = 0;
      for (std::size_t r = 0; r < kinds; ++r) {
        broken += found.alone[r] != never && share(entry.second, r) > 1 ? 1 : 0;
      }
      return std::tuple(broken, entry.first.cores(), entry.second[2]);
    };
    found.best = std::ranges::min_element(all, {}, cost)->first;
    return found;
  }

  [[nodiscard]] double share(const Resources& used, std::size_t r) const {
    const Index limit = chip_.limits[r];
    return limit > 0 ? static_cast<double>(used[r]) / static_cast<double>(limit) : 0;
  }

  /// How many of these cores an input of projection `p` is sent to, on average.
  [[nodiscard]] double cores_reached(const Tiling& tiling, std::size_t p) const {
    const ConvDescriptor& descriptor = population_.projections[p].descriptor;
    return static_cast<double>(tiling.product(p, &Pieces::inputs)) / descriptor.in_channels /
           descriptor.in_pixels();
  }

  [[nodiscard]] Resources usage(const Tiling& tiling, double heard_by) const {
    Index bits = 0;
    Index axons = 0;
    for (std::size_t p = 0; p < population_.projections.size(); ++p) {
      const Projection& projection = population_.projections[p];
      bits += projection.copies * memory(tiling, p);
      axons += projection.copies *
               tiling.product(p, [](const Pieces& pieces) { return inputs_of(pieces.fullest); });
      if (std::ranges::count(projection.origins, population_.layer) > 0) {
        heard_by += cores_reached(tiling, p);
      }
    }
    const double sent = static_cast<double>(tiling.neurons()) * heard_by;
    return {tiling.neurons(), bits, axons, static_cast<Index>(std::ceil(sent - 1e-6))};
  }

  [[nodiscard]] Index memory(const Tiling& tiling, std::size_t p) const {
    const Projection& projection = population_.projections[p];
    // Unless an axon feeds every neuron of the core, each synapse names its own.
    const bool full = projection.descriptor.dense() && projection.groups == 1;
    const auto last_neuron = static_cast<std::uint64_t>(tiling.neurons() - 1);
    const int bits =
        projection.bits + (full ? 0 : std::max(6, static_cast<int>(std::bit_width(last_neuron))));
    Index sum = 0;
    for (const auto& [channels, inputs] : tiling.channels->projections[p].fullest) {
      Index unrolled = 0;
      for (const auto& [rows, in_rows] : tiling.rows->projections[p].fullest) {
        for (const auto& [columns, in_columns] : tiling.columns->projections[p].fullest) {
          unrolled += in_rows * in_columns * list_bits(channels * rows * columns, bits);
        }
      }
      const Index once = list_bits(channels * projection.descriptor.taps(), bits);
      sum += inputs * (kernels_ == Kernels::shared ? std::min(once, unrolled) : unrolled);
    }
    return sum;
  }

  Population population_;
  const LayerSummary& layer_;
  const Chip& chip_;
  Kernels kernels_;
  std::vector<Cut> channels_, rows_, columns_;
};

}  // namespace

const Chip& chip_named(std::string_view name) {
  const auto* chip = std::ranges::find(chips, name, &Chip::name);
  if (chip != chips.end()) return *chip;
  throw InputError(
      fmt::format("--chip {}: no such chip\n  Give {}, {}, xylo, xylo-audio2, xylo-imu or speck, "
                  "or c for a microcontroller.",
                  name, chips[0].name, chips[1].name));
}

CoreEstimate estimate_cores(const std::vector<ResolvedLayer>& layers, const Chip& chip,
                            Kernels kernels) {
  std::vector<Tiler> tilers;
  for (const Population& population : find_populations(layers)) {
    tilers.emplace_back(population, layers[population.layer].summary, chip, kernels);
  }
  // A layer's output axons depend on the cores of its readers, so the last layer comes first.
  // Feedback is read by an earlier layer, whose cores are known from the round before.
  constexpr int max_rounds = 16;
  CoreEstimate estimate{std::vector<LayerFit>(tilers.size())};
  std::vector<double> known(layers.size());
  for (int round = 0; round < max_rounds; ++round) {
    std::vector<double> senders(layers.size());
    for (std::size_t i = tilers.size(); i-- > 0;) {
      double& heard_by = known[tilers[i].layer()];
      heard_by = std::max(heard_by, senders[tilers[i].layer()]);
      estimate.layers[i] = tilers[i].fit(heard_by, senders);
    }
    if (std::ranges::equal(senders, known, std::less_equal{})) break;
    std::ranges::transform(senders, known, known.begin(), std::ranges::max);
  }
  for (const LayerFit& layer : estimate.layers) {
    estimate.cores += layer.cores;
    estimate.fits &= layer.fits;
  }
  estimate.chips = ceil_div<Index>(estimate.cores, chip.cores);
  return estimate;
}

}  // namespace snn
