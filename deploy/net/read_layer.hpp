// One group /layer/N of a .net file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/hdf5/file.hpp"
#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/findings.hpp"

namespace snn::net {

/// Whose conventions a file follows.
enum class Dialect : std::uint8_t { slayer, lava };

/// What cannot be represented goes to the findings; only a damaged file throws.
class LayerGroup {
 public:
  LayerGroup(const hdf5::File& file, int index, exchange::Findings& findings);

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] const std::string& type() const { return type_; }
  /// Of the output, as the file declares it.
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] std::string origin() const;

  [[nodiscard]] bool has(std::string_view name) const;
  /// At least one.
  [[nodiscard]] std::vector<double> numbers(std::string_view name) const;
  [[nodiscard]] double number(std::string_view name, double fallback) const;
  [[nodiscard]] std::string text(std::string_view name) const;
  /// From 1 to `limit` whole numbers. A scalar and a list of one are the same here.
  [[nodiscard]] std::vector<int> sizes(std::string_view name, std::size_t limit = 1,
                                       int lowest = 1) const;
  /// The axes of a dataset.
  [[nodiscard]] std::vector<std::int64_t> axes(std::string_view name) const;
  /// One number, or one for each channel, divided by `unit`.
  [[nodiscard]] std::vector<double> by_channel(std::string_view name, double unit) const;
  [[nodiscard]] bool is_biased() const;

  void refuse(const std::string& problem) const;
  void note(const std::string& text) const;

 private:
  [[nodiscard]] std::string at(std::string_view name) const;

  const hdf5::File* file_;
  int index_;
  exchange::Findings* findings_;
  std::string type_;
};

/// Empty for an input without neurons or a weight, and for a type that is unknown.
std::optional<exchange::DraftLayer> read_layer(const LayerGroup& group, Dialect dialect,
                                               const InputSpec& input);

/// Set the neurons of a layer. Those of lava-dl's get its bias too, and no latency.
void read_slayer_neuron(const LayerGroup& group, const InputSpec& input,
                        exchange::DraftLayer& layer);
void read_lava_neuron(const LayerGroup& group, exchange::DraftLayer& layer);

}  // namespace snn::net
