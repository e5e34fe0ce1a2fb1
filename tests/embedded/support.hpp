// Models to export, and building and running their folders.
#pragma once

#include <fmt/format.h>

#include <string>

#include "core/random.hpp"
#include "layers/lower.hpp"
#include "snn/config.hpp"
#include "snn/exchange.hpp"
#include "tests/apps/process.hpp"

namespace snn::test {

/// With seeded weights. Biases, norms and delays are moved from where they start.
inline Model drawn_model(const Config& config, std::uint64_t seed) {
  Model model = model_of(config, lower(config.network).initial_parameters(seed));
  std::uint64_t draw = 0;
  const Random random(seed, Purpose::generate);
  for (auto& [name, array] : model.parameters) {
    for (float& x : array.values) {
      const float u = random.uniform(draw++);
      if (name.ends_with("mean") || name.ends_with("norm_shift")) x += 0.2F * u - 0.1F;
      if (name.ends_with("variance") || name.ends_with("norm_scale")) x *= 0.5F + u;
      if (name.ends_with("/delay")) x = 4 * u;
    }
  }
  return model;
}

class ExportTest : public ProgramTest {
 protected:
  Model model_from(const std::string& yaml, std::uint64_t seed = 1) {
    return drawn_model(load_config(scratch.write("model.yaml", yaml + "\ndata: {path: .}\n")),
                       seed);
  }

  /// In the scratch folder.
  [[nodiscard]] Outcome shell(const std::string& line) const {
    return run("/bin/sh", {"-c", line});
  }

  /// Exports into net/, and builds ./example from it with every warning as an error.
  void build_example(const Model& model) const {
    save_model(at("model.h5"), model);
    export_model(model, at("net"), {.target = Target::c});
    ASSERT_THAT(
        shell("flags='-Wall -Wextra -Wshadow -Wpedantic -Werror -ffp-contract=off'\n"
              "c++ -std=c++17 -fno-exceptions -fno-rtti -nostdinc++ $flags -c net/model.cpp &&"
              "cc -std=c99 $flags net/example.c model.o -lm -o example"),
        exits(0));
  }

  [[nodiscard]] Outcome example(const std::string& file) const {
    return shell("./example < " + file);
  }
};

}  // namespace snn::test
