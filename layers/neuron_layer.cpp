// Lowers a layer with neurons: its currents, their norm, and the neurons with any feedback.
#include <fmt/format.h>

#include "core/spec.hpp"
#include "graph/geometry.hpp"
#include "graph/nodes/bias.hpp"
#include "graph/nodes/competition.hpp"
#include "graph/nodes/delayed_weights.hpp"
#include "graph/nodes/gather.hpp"
#include "graph/nodes/input.hpp"
#include "graph/nodes/norm.hpp"
#include "graph/nodes/recurrent.hpp"
#include "graph/nodes/responses.hpp"
#include "graph/nodes/unfolding.hpp"
#include "layers/builder.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

class NeuronLayer {
 public:
  NeuronLayer(Graph& graph, ValueId input, const LayerSpec& layer)
      : graph_(graph), plan_(graph.plan), layer_(layer) {
    const InputSpec timing = plan_.timing(input);
    design_ = {.layer = layer.name,
               .spec = *layer.neuron,
               .context = {timing.dt_ms, timing.steps, plan_[input].info.filtered,
                           is_recurrent(layer.type),
                           layer.type == LayerType::input ? Part::encoder : Part::whole},
               .dynamics = {},
               .frozen = layer.frozen};
    design_.dynamics = derive_dynamics(design_.spec, design_.context);
  }

  ValueId lower(ValueId input, bool recorded, bool hidden, Stage& stage) {
    const Dynamics& dynamics = design_.dynamics;
    if (design_.context.recurrent && !dynamics.fires()) {
      throw InputError(fmt::format("its neurons must fire, and those of model \"{}\" do not.",
                                   design_.spec.model));
    }
    const auto first_parameter = static_cast<int>(plan_.parameters().size());
    const std::vector<ValueId> inputs = fork(graph_, input, dynamics.currents);
    const ValueId real = normalize(add_current(inputs[0], ""), "");
    std::optional<ValueId> imag;
    if (dynamics.currents == 2) imag = normalize(add_current(inputs[1], "imag_"), "imag_");
    if (dynamics.output == Output::current) return real;

    for (int i = first_parameter; i < std::ssize(plan_.parameters()); ++i) {
      const std::string& role = plan_.parameters()[i].role;
      const bool scales = role.ends_with("weight") || role.ends_with("gain");
      if (scales && dynamics.fires() && !layer_.weight_scale && layer_.type != LayerType::input) {
        stage.scalable.push_back(static_cast<ParameterId>(i));
      }
    }
    if (layer_.type == LayerType::kwta)
      stage.own_rate = static_cast<double>(layer_.winners) / layer_.size;
    design_.recorded = recorded;
    design_.penalized = hidden && !is_pooling(layer_.type);
    stage.neurons =
        design_.context.recurrent ? &add_recurrent(real, imag) : &add_neurons(design_, real, imag);
    stage.summary.neuron = design_.spec.model;
    NeuronContext unfiltered = design_.context;
    unfiltered.filtered = false;
    graph_.output_psp = derive_dynamics(design_.spec, unfiltered).psp;
    return stage.neurons->output();
  }

 private:
  ValueId add_current(ValueId input, const std::string& prefix) {
    const Dynamics& dynamics = design_.dynamics;
    if (is_pooling(layer_.type)) {
      return append<Gather>(graph_, input, Gather::pooling(plan_, input, layer_, dynamics))
          .output();
    }
    if (layer_.type == LayerType::input || layer_.type == LayerType::neurons) {
      return append<DirectInput>(graph_, input, layer_, dynamics, prefix).output();
    }
    const Shape shape = plan_[input].shape;
    std::unique_ptr<Parametrization> parametrization;
    if (layer_.synaptic_delay) {
      auto delayed = std::make_unique<DelayedWeights>(plan_, input, layer_, dynamics, prefix);
      input = append<Unfolding>(graph_, input, delayed->taps()).output();
      parametrization = std::move(delayed);
    } else {
      parametrization = std::make_unique<LearnedWeights>(plan_, shape, layer_, dynamics, prefix);
    }
    const ValueId current =
        append<Synapses>(graph_, input, descriptor_of(layer_, plan_[input].shape),
                         std::move(parametrization), dynamics)
            .output();
    if (!layer_.bias) return current;
    return append<Bias>(graph_, current, layer_, dynamics.quantizer, prefix).output();
  }

  /// Some models have the norm between two of their stages; the first of these is added here.
  ValueId normalize(ValueId current, const std::string& prefix) {
    if (layer_.norm == Norm::none) return current;
    if (design_.dynamics.norm_inside && !design_.context.recurrent) {
      Neurons::Design before = design_;
      before.context.part = Part::before_norm;
      before.dynamics = derive_dynamics(before.spec, before.context);
      current = add_neurons(before, current, {}).output();
      design_.context.part = Part::after_norm;
      design_.dynamics = derive_dynamics(design_.spec, design_.context);
    }
    return append<MeanNorm>(graph_, current, layer_, design_.dynamics.quantizer, prefix).output();
  }

  std::unique_ptr<Neurons> make(const Neurons::Design& design, ValueId real,
                                std::optional<ValueId> imag) {
    if (design.dynamics.cell) return std::make_unique<Cells>(plan_, real, imag, design);
    return std::make_unique<Responses>(plan_, real, design);
  }

  const Neurons& add_neurons(const Neurons::Design& design, ValueId real,
                             std::optional<ValueId> imag) {
    std::unique_ptr<Neurons> neurons = make(design, real, imag);
    const Neurons& result = *neurons;
    graph_.layers.push_back(std::move(neurons));
    return result;
  }

  const Neurons& add_recurrent(ValueId real, std::optional<ValueId> imag) {
    std::unique_ptr<Parametrization> parametrization;
    float offset = 0;
    if (layer_.type == LayerType::kwta) {
      auto competition = std::make_unique<Competition>(plan_, layer_, design_.dynamics);
      offset = competition->offset();
      parametrization = std::move(competition);
    } else {
      LayerSpec own = layer_;
      // Weak at first: the leaks add up many steps of feedback, and its gradient easily explodes.
      own.weight_scale =
          layer_.recurrent_weight_scale.value_or(design_.dynamics.dense_weight_scale / 10);
      parametrization = std::make_unique<LearnedWeights>(plan_, Shape{layer_.size}, own,
                                                         design_.dynamics, "recurrent_");
    }
    const Recurrent::Maker maker = [&](ValueId current) { return make(design_, current, imag); };
    return append<Recurrent>(graph_, real, maker, std::move(parametrization), offset).neurons();
  }

  Graph& graph_;
  Plan& plan_;
  const LayerSpec& layer_;
  Neurons::Design design_;
};

}  // namespace

ValueId add_neuron_layer(Graph& graph, ValueId input, const LayerSpec& layer, bool recorded,
                         bool hidden, Stage& stage) {
  return NeuronLayer(graph, input, layer).lower(input, recorded, hidden, stage);
}

}  // namespace snn
