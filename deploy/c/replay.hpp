// Compiles an export for this machine, and plays the same inputs through it and its model.
#pragma once

#include <optional>
#include <vector>

#include "core/output_file.hpp"
#include "deploy/c/source.hpp"
#include "deploy/exchange/replay.hpp"
#include "snn/evaluation.hpp"

namespace snn::c {

class Replay {
 public:
  /// Compiles with $CXX, or else c++. Both arguments must outlive it. Throws Error if the compiler
  /// fails.
  Replay(const Folder& folder, const Model& model);

  /// False if there is no such compiler. Nothing can then be played.
  [[nodiscard]] bool compiled() const { return compiled_; }
  /// Whether every spike must agree, on any machine.
  [[nodiscard]] bool must_be_exact() const { return exact_; }

  /// For any front end, on a generated signal; for each layer of neurons; and last for the output.
  [[nodiscard]] std::vector<Agreement> compare(const Inputs& inputs, const Device& device) const;
  /// Puts the export's predictions for an input in place of those of `answer`.
  void predict(Input input, Answer& answer) const;

 private:
  struct Record;
  struct Played {
    std::vector<exchange::Trace> traces;  ///< As Folder::traced numbers them.
    std::vector<int> predictions;         ///< After each step of the output.
  };

  [[nodiscard]] std::vector<Record> records_of(Input input) const;
  [[nodiscard]] Played play(const std::vector<Record>& records, bool traces) const;
  [[nodiscard]] Agreement compare_front_end() const;

  const Folder& folder_;
  const Model& model_;
  PartialPath work_;
  bool compiled_ = false;
  bool exact_;
};

}  // namespace snn::c
