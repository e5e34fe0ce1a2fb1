#pragma once

#include <string>
#include <vector>

#include "layers/resolved_layers.hpp"

namespace snn::exchange {

/// What an import or an export has to tell the user. Problems are collected for one message.
class Findings {
 public:
  /// `where` is a layer or a node, as the user knows it.
  void problem(const std::string& where, const std::string& what);
  void problem(const ResolvedLayer& layer, const std::string& what);
  /// Notes a problem for each layer that is no BasicLayer.
  void require_known(const std::vector<ResolvedLayer>& layers);
  void note(const std::string& text);
  /// A line for the end of the message, if there are problems.
  void advise(const std::string& text);

  /// Throws InputError if there is any problem.
  void refuse(const std::string& heading) const;
  [[nodiscard]] bool clean() const { return problems_.empty(); }
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::vector<std::string> problems_;
  std::vector<std::string> notes_;
  std::vector<std::string> advice_;
};

/// As in `layer "dense2"`.
std::string describe(const ResolvedLayer& layer);

}  // namespace snn::exchange
