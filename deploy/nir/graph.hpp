// A NIR graph as it goes through the importer: read, ordered, given shapes, and lowered to layers.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/hdf5/file.hpp"
#include "deploy/exchange/document.hpp"
#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/findings.hpp"
#include "snn/exchange.hpp"

namespace snn::nir {

using exchange::Dims;
using exchange::Findings;

/// What stands for infinity in a node's arrays.
inline constexpr double endless = 1e30;
/// The step that snnTorch's exporter and importer assume, in seconds.
inline constexpr double snntorch_dt = 1e-4;

enum class Kind : std::uint8_t {
  input,
  output,
  identity,
  linear,
  conv,
  pool,
  flatten,
  delay,
  neuron
};

struct Data {
  Dims dims;
  std::vector<double> values;
};

struct Edge {
  int from = 0;
  bool late = false;  ///< Whether it carries the value of the step before.
};

struct Node {
  std::string name;  ///< With those of the graphs around it, joined by dots.
  std::string type;
  Kind kind = Kind::identity;
  std::map<std::string, Data> data{};
  std::string padding{};  ///< If that is a word.
  std::vector<Edge> inputs{};
  Dims in{};
  Dims out{};
  std::string
      layer{};  ///< If not empty, the name of the nested graph whose only neurons these are.

  /// As messages name it.
  [[nodiscard]] std::string title() const;
  [[nodiscard]] bool has(const std::string& key) const { return data.contains(key); }
  [[nodiscard]] const std::vector<double>& values(const std::string& key) const {
    return data.at(key).values;
  }
};

using Graph = std::vector<Node>;

std::int64_t product(const Dims& dims);
/// Channels first, and any further axes in front of the last two with them.
Shape shape_of(const Dims& dims);
/// How many edges leave each node.
std::vector<int> count_readers(const Graph& graph);

/// Nested graphs are merged into it, and nodes that only pass values on are left out.
Graph read_graph(const hdf5::File& file, Findings& findings);

/// Keeps the nodes that reach an output, each after those it reads, and makes one edge of each
/// cycle late. Adds the Input and the Output where the file has none.
void put_in_order(Graph& graph, Findings& findings);

/// Fills in Node::in and Node::out.
void infer_shapes(Graph& graph, Findings& findings);

/// The kernel, stride, padding and dilation of a convolution or a pool.
LayerSpec window_of(const Node& node);
/// Whether the padding "same" needs a row or a column more behind than in front.
Extent lopsided(const Node& node);

/// How continuous time is cut into steps.
struct Stepping {
  double dt = 1;            ///< In the file's unit.
  double dt_ms = 1;         ///< The data's step.
  bool dt_unknown = false;  ///< See Model.
  Integration integration = Integration::euler;
  Reset reset = Reset::value;
  /// Whether firing neurons get the unit of voltage in which their gain is 1.
  bool unit_gain = false;
  /// Whether decays are clamped to [0, 1] and every gain is 1, as in snnTorch.
  bool clamps = false;
};

struct StepContext {
  std::string file;
  bool ours = false;      ///< Whether Ranvier wrote the file.
  bool any_step = false;  ///< Whether a step that is not known may be any that the graph allows.
};

/// Fills in what the options leave open, and notes what it assumes.
Stepping choose_stepping(const Graph& graph, const ImportOptions& options,
                         const StepContext& context, Findings& findings);

/// The step at which every neuron takes its input with a gain of 1, if they agree on one.
std::optional<double> implied_step(const Graph& graph);
/// Undoes what our exporter does for a readout with r = 1: divides its weights by its gain.
void restore_unit_gains(Graph& graph, const Stepping& stepping);
/// Gives the layer the neurons of a node of Kind::neuron.
void set_neurons(const Node& node, const Stepping& stepping, exchange::DraftLayer& layer,
                 Findings& findings);
/// One of a node's arrays, as one number, or one for each channel or neuron. Empty if it fits none.
std::vector<double> per_neuron(const Node& node, const std::string& key);

/// `input` is how events are laid out, and has as many neurons as the Input node.
std::vector<exchange::DraftLayer> lower(const Graph& graph, const Shape& input,
                                        const Stepping& stepping, Findings& findings);

}  // namespace snn::nir
