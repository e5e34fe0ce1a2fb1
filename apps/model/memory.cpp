// The flash and the RAM of a C export.
#include <fmt/format.h>

#include <algorithm>

#include "common/program.hpp"
#include "common/summaries.hpp"
#include "model/commands.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn::app {
namespace {

void print_memory_json(const SourceMemory& memory) {
  Json parts = Json::array();
  for (const PartMemory& part : memory.parts) {
    parts.push_back({{"name", part.name},
                     {"constant_bytes", part.constant_bytes},
                     {"ram_bytes", part.ram_bytes},
                     {"weights", null_unless(!part.weights.empty(), part.weights)}});
  }
  print_json({{"chip", "c"},
              {"flash_bytes", memory.flash_bytes()},
              {"ram_bytes", memory.ram_bytes()},
              {"constant_bytes", memory.constant_bytes},
              {"code_bytes", memory.code_bytes},
              {"static_bytes", memory.static_bytes},
              {"stack_bytes", memory.stack_bytes},
              {"layers", parts}});
}

}  // namespace

std::optional<SourceMemory> memory_if_exportable(const Model& model) {
  try {
    return source_memory(model);
  } catch (const InputError&) {  // --target c says why.
    return std::nullopt;
  }
}

std::string describe_total(const SourceMemory& memory) {
  return fmt::format("The C export needs about {:.1f} KB of flash and {:.1f} KB of RAM.",
                     static_cast<double>(memory.flash_bytes()) / 1024,
                     static_cast<double>(memory.ram_bytes()) / 1024);
}

void print_source_memory(const Model& model, const ModelOptions& options) {
  if (!options.inputs.empty())
    throw InputError("the memory of a C export does not depend on inputs\n  Leave them out.");
  const SourceMemory memory = source_memory(model);
  if (options.json) {
    print_memory_json(memory);
    return;
  }
  std::size_t width = std::string_view("(code and stack)").size();
  for (const PartMemory& part : memory.parts) width = std::max(width, part.name.size());
  print_result(
      fmt::format("{:{}}  {:>11}  {:>11}  weights", "layer", width, "flash bytes", "RAM bytes"));
  const auto row = [&](const PartMemory& part) {
    print_result(fmt::format("{:{}}  {:>11}  {:>11}{}{}", part.name, width,
                             format_count(part.constant_bytes), format_count(part.ram_bytes),
                             part.weights.empty() ? "" : "  ", part.weights));
  };
  std::ranges::for_each(memory.parts, row);
  row({"(code and stack)", memory.code_bytes, memory.stack_bytes});
  print_result("\n" + describe_total(memory));
  print_result(
      "The code and the stack are estimates for a Cortex-M4. Your own program comes on top.");
}

}  // namespace snn::app
