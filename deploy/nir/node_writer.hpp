// The nodes and edges of a graph that is being exported.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "deploy/exchange/document.hpp"
#include "deploy/exchange/leaky.hpp"

namespace snn::nir {

/// The nodes whose outputs add up to a signal.
using Sources = std::vector<std::string>;

class NodeWriter {
 public:
  NodeWriter(exchange::Document& document, double dt, Integration integration)
      : document_(document), dt_(dt), integration_(integration) {}

  /// Adds a node, with a number behind its name if that is taken, and returns the name.
  std::string add(const std::string& name, const std::string& type, const Sources& sources);
  void connect(const Sources& sources, const std::string& to);
  /// The name of one of a node's datasets.
  [[nodiscard]] std::string at(const std::string& node, const std::string& key) const;
  /// An array with a number for each neuron.
  void fill(const std::string& node, const std::string& key, const Shape& shape,
            const exchange::Numbers& numbers);

  /// The current_bias is left to the caller.
  std::string add_neurons(const std::string& name, const Shape& shape, const exchange::Leaky& leaky,
                          const Sources& sources);
  std::string add_delay(const std::string& name, const Shape& shape, const std::vector<int>& steps,
                        const Sources& sources);
  std::string add_recurrent(const std::string& name, const Array& weight,
                            const exchange::Leaky& leaky, const Sources& sources);
  std::string add_port(const std::string& type, const exchange::Dims& dims, const Sources& sources);
  void write_edges();
  /// What a reader gets back from the time constant that is written for this decay.
  [[nodiscard]] double written_decay(double decay) const { return decay_of(tau_of(decay)); }

 private:
  struct Form;

  NodeWriter(const NodeWriter& outer, const std::string& node);

  [[nodiscard]] bool is_nested() const { return group_ != "node"; }
  /// The datasets' values for one of `rows` channels or neurons.
  [[nodiscard]] std::map<std::string, double> neuron(const exchange::Leaky& leaky, const Form& form,
                                                     int row, int rows) const;
  [[nodiscard]] double tau_of(double decay) const;
  [[nodiscard]] double decay_of(double tau) const;

  exchange::Document& document_;
  double dt_;  ///< In seconds.
  Integration integration_;
  std::string group_ = "node";
  std::set<std::string> names_;
  std::vector<std::string> edges_;
};

exchange::Dims dims_of(const Shape& shape);

}  // namespace snn::nir
