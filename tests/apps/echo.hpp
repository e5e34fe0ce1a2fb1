// A model whose output can be told from its input by eye.
#pragma once

#include "snn/checkpoint.hpp"
#include "tests/apps/process.hpp"

namespace snn::test {

/// Tests in a folder that holds echo.h5: samples of 10 ms on three pixels in a row, and three
/// outputs, each of which fires in the steps in which its pixel has an event.
class EchoTest : public ProgramTest {
 protected:
  EchoTest() {
    echo.config.network = {.input = {.shape = {1, 1, 3}, .steps = 10},
                           .neuron = {.model = "if", .values = {{"threshold", 0.9}}},
                           .layers = {{.name = "out", .size = 3}}};
    echo.parameters["out/weight"] = {{3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    save();
  }

  void save() { save_checkpoint(at("echo.h5"), echo); }
  static Arguments with_model(Arguments arguments) {
    arguments.insert(arguments.begin(), {"--device=cpu", "echo.h5"});
    return arguments;
  }
  [[nodiscard]] Outcome play(const Arguments& arguments, const std::string& piped = "") const {
    Process process("snn-sim", with_model(arguments), scratch.path());
    process.write(piped);
    return process.finish();
  }

  Checkpoint echo;
};

/// One key of every line.
inline Json column(const Outcome& outcome, const std::string& key) {
  Json values = Json::array();
  for (const Json& line : outcome.json()) {
    if (line.contains(key)) values.push_back(line[key]);
  }
  return values;
}

}  // namespace snn::test
