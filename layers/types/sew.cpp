// How a spike-element-wise block (Fang et al., 2021) joins its output y and its shortcut s.
#include "graph/nodes/junctions.hpp"
#include "layers/builder.hpp"
#include "snn/error.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::sew>() {
  const auto keys = [](LayerSpec& spec) {
    return Fields{ConfigField("function", choice(&spec.function, {"add", "and", "iand"}))
                      .also({"cnf", "connect_f"})};
  };
  const auto lower = [](Builder& layer) {
    if (layer.inputs.size() != 2)
      throw InputError("it needs two inputs.\n  Name them, as in from: [block, shortcut].");
    const ValueId y = layer.inputs[0];
    const ValueId s = layer.inputs[1];
    if (layer.spec.function == SewFunction::add) return layer.add<Join>(y, s, false);
    return layer.add<Gate>(y, s, layer.spec.function == SewFunction::inverted_and);
  };
  return {.fields = keys, .lower = lower, .sources = Sources::several};
}

}  // namespace snn
