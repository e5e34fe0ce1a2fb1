// Which output of a model stands for each class of a network that starts from that model.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "snn/model.hpp"

namespace snn {

class ClassMatch {
 public:
  /// An output is named by its class or, if the model lists no classes, by its number.
  ClassMatch(const Model& own, const Model& source);

  /// Whether every output that the two have in common keeps its number.
  [[nodiscard]] bool keeps_order() const;
  /// Whether the two have the same outputs, in the same order.
  [[nodiscard]] bool is_identity() const;
  [[nodiscard]] bool shares_any() const;

  /// `fresh`, with the part of each shared class taken from `offered`. Nothing if the two are not
  /// arrays with a part of the same size for each output. `kind` is such as "weight".
  [[nodiscard]] std::optional<Array> merge(const std::string& kind, Array fresh,
                                           const Array& offered) const;

  /// A sentence for the user.
  [[nodiscard]] std::string describe() const;

 private:
  std::vector<std::string> own_;
  std::vector<std::string> source_;
  std::vector<int> sources_;  ///< For each own output, that of the source, or -1.
};

/// The first of the layers at the end of a network whose channels belong to one output each: the
/// last layer with weights, if only pooling, delays and the like follow it. Nothing if the outputs
/// come about in another way, such as by a sum of branches.
std::optional<std::size_t> first_output_layer(const NetworkSpec& network);

}  // namespace snn
