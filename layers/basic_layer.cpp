#include "layers/basic_layer.hpp"

#include <fmt/format.h>

#include "core/spec.hpp"
#include "graph/nodes/attention.hpp"
#include "graph/nodes/batch_norm.hpp"
#include "graph/nodes/bias.hpp"
#include "graph/nodes/competition.hpp"
#include "graph/nodes/decimation.hpp"
#include "graph/nodes/delay.hpp"
#include "graph/nodes/feedback.hpp"
#include "graph/nodes/filters.hpp"
#include "graph/nodes/gather.hpp"
#include "graph/nodes/junctions.hpp"
#include "graph/nodes/norm.hpp"
#include "graph/nodes/recurrent.hpp"
#include "graph/nodes/scale.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "graph/nodes/unfolding.hpp"
#include "layers/lower.hpp"
#include "layers/window.hpp"

namespace snn {
namespace {

/// Takes a layer's nodes in their order. A basic layer is a body, perhaps with a bias, a norm and
/// neurons, and then perhaps delays.
class NodeReader {
 public:
  NodeReader(const Graph& graph, const Layer& layer, BasicLayer& result)
      : graph_(graph), layer_(layer), result_(result), spec_(result.spec) {
    std::tie(next_, end_) = graph.nodes_of(layer);
  }

  /// Returns the first node that does not belong to a basic layer, or null.
  const Node* read() {
    const int currents = layer_.dynamics ? layer_.dynamics->currents : 1;
    if (currents > 1) take<Fork>();
    bool fed = false;
    for (int i = 0; i < currents; ++i) fed = read_current();
    if (fed) {
      read_neurons();
    } else {
      read_plain();
    }
    take<Delay>();
    return next_ < end_ ? graph_.nodes[next_].get() : nullptr;
  }

 private:
  template <class Primitive>
  [[nodiscard]] const Primitive* peek(std::size_t ahead = 0) const {
    return next_ + ahead < end_ ? graph_.nodes[next_ + ahead]->template as<Primitive>() : nullptr;
  }
  template <class Primitive>
  const Primitive* take() {
    const auto* node = peek<Primitive>();
    next_ += node != nullptr ? 1 : 0;
    return node;
  }

  void set_window(const ConvDescriptor& w, LayerType plain, LayerType transposed) {
    result_.descriptor = w;
    spec_.type = w.y.transposed ? transposed : plain;
    spec_.kernel = {w.y.kernel, w.x.kernel};
    spec_.stride = {w.y.stride, w.x.stride};
    spec_.padding = {w.y.padding, w.x.padding};
    spec_.dilation = {w.y.dilation, w.x.dilation};
  }

  void read_product() {
    const int inputs = graph_[graph_.nodes[next_]->input()].shape.size();
    const bool delayed = take<Unfolding>() != nullptr;
    const Product& product = *take<Product>();
    spec_.size = product.descriptor().out_channels;
    spec_.groups = product.parametrization().groups();
    if (delayed && !spec_.synaptic_delay) spec_.synaptic_delay.emplace();
    if (product.parametrization().is_matrix()) {
      spec_.type = LayerType::dense;
      result_.descriptor = {{}, {}, inputs, spec_.size};
    } else {
      set_window(product.descriptor(), LayerType::conv, LayerType::conv_transpose);
    }
    take<Bias>();
  }

  /// Returns false unless a built-in layer has the pool's window.
  bool read_pool(const Pool& pool) {
    const ConvDescriptor& window = pool.window();
    set_window(window, LayerType::pool, LayerType::unpool);
    spec_.weight = pool.weight();
    const WindowRule rule{true, window.y.transposed, true};
    if (output_shape(window_of(spec_, graph_[pool.input()].shape, rule)) == output_shape(window))
      return true;
    // Unlike a pool, it drops a last window that hangs over the edge.
    spec_.type = LayerType::avg_pool;
    return layer_.summary.type == LayerType::avg_pool;
  }

  /// Returns false unless the next nodes make a current.
  bool read_current() {
    if (peek<Product>(peek<Unfolding>() != nullptr ? 1 : 0) != nullptr) {
      read_product();
    } else if (const auto* pool = peek<Pool>()) {
      if (!read_pool(*pool)) return false;
      ++next_;
    } else if (const auto* scale = peek<Scale>()) {
      const bool encodes = layer_.context.part == Part::encoder;
      const Scale::Design& design = scale->design();
      if (!encodes && (design.weight || design.bias || design.fixed_weight != 1)) return false;
      spec_.type = encodes ? LayerType::input : LayerType::neurons;
      ++next_;
    } else if (take<Attention>() != nullptr) {
      result_.unknown = "the layer type attention";
    } else {
      return false;
    }
    const auto* neurons = peek<Neurons>();
    if (neurons != nullptr && neurons->design().context.part == Part::before_norm) ++next_;
    take<MeanNorm>();
    if (take<BatchNorm>() != nullptr) {
      result_.unknown = result_.descriptor
                            ? "a batch norm that cannot be folded into weights with weight_bits"
                            : "a batch norm with no weights before it to fold it into";
    }
    return true;
  }

  void read_neurons() {
    take<TimeMixing>();  // It is a part of its neuron model.
    if (take<Neurons>() != nullptr || spec_.type != LayerType::dense) return;
    if (const auto* recurrent = take<Recurrent>()) {
      const Parametrization* weights = &recurrent->feedback().parametrization();
      const bool competes = dynamic_cast<const Competition*>(weights) != nullptr;
      spec_.type = competes ? LayerType::kwta : LayerType::recurrent;
    }
  }

  void read_plain() {
    if (const auto* join = peek<Join>()) {
      spec_.type = join->concatenates() ? LayerType::concat : LayerType::sum;
      while (peek<Join>() != nullptr && peek<Join>()->primitive == join->primitive) ++next_;
    } else if (take<GroupMean>() != nullptr) {
      spec_.type = LayerType::average;
      spec_.size = layer_.summary.shape.size();
    } else if (const auto* decimation = take<Decimation>()) {
      spec_.type = LayerType::decimate;
      spec_.size = decimation->factor();
    } else if (take<Feedback>() != nullptr) {
      spec_.type = LayerType::feedback;
    } else if (peek<Filters>(peek<Interleave>() != nullptr ? 1 : 0) != nullptr) {
      take<Interleave>();
      take<Filters>();
      take<Interleave>();
      if (spec_.type != LayerType::psp) spec_.type = LayerType::filter_bank;
    } else {
      take<Reshape>();
      const bool passes = spec_.type == LayerType::dropout || spec_.type == LayerType::delay ||
                          spec_.type == LayerType::flatten;
      if (!passes) spec_.type = LayerType::reshape;
    }
  }

  const Graph& graph_;
  const Layer& layer_;
  BasicLayer& result_;
  LayerSpec& spec_;
  std::size_t next_ = 0;
  std::size_t end_ = 0;
};

}  // namespace

int BasicLayer::groups() const {
  const bool pools = is_pooling(spec.type) || spec.type == LayerType::avg_pool;
  return descriptor && pools ? descriptor->in_channels : spec.groups;
}

BasicLayer read_basic_layer(const Graph& graph, const Layer& layer, LayerSpec written) {
  BasicLayer result{std::move(written)};
  result.spec.name = layer.summary.name;
  if (const Node* node = NodeReader(graph, layer, result).read()) {
    result.holds_product = graph.find<Product>(&layer) != nullptr;
    const std::string_view type = to_string(layer.summary.type);
    result.unknown = fmt::format("the layer type {}", type);
    if (node->primitive != type) result.unknown += fmt::format(", for its {}", node->primitive);
  }
  return result;
}

std::vector<LayerSpec> basic_layers(const NetworkSpec& network) {
  const Graph graph = lower(network);
  std::vector<LayerSpec> specs = network.layers;
  for (std::size_t i = 0; i < specs.size(); ++i)
    specs[i] = read_basic_layer(graph, graph.layers[i], specs[i]).spec;
  return specs;
}

}  // namespace snn
