// The neurons of a block, and its bias.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/spec.hpp"
#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/leaky.hpp"
#include "deploy/net/blocks.hpp"
#include "deploy/net/net.hpp"
#include "neurons/lava/resonator.hpp"

namespace snn::net {
namespace {

using exchange::Dims;
using exchange::is_all;
using exchange::is_uniform;

class NeuronWriter {
 public:
  NeuronWriter(const Place& place, const Block& block, const NeuronSpec& neuron,
               const Dynamics& dynamics)
      : place_(place),
        block_(block),
        layer_(*block.neurons),
        neuron_(neuron),
        dynamics_(dynamics),
        scale_(scale_of(layer_)) {}

  void write() {
    const NetForm& form = dynamics_.net;
    if (place_.target == Target::slayer ? !form.slayer : form.type.empty()) {
      refuse_model();
      return;
    }
    if (form.slayer) {
      write_loihi();
    } else if (exchange::has_state(layer_)) {
      place_.document.add_text(at("type"), std::string(form.type));
      write_threshold();
      write_decays();
      write_flags();
    } else {
      place_.beyond_netx(layer_, "synapses without neurons");
    }
    if (dynamics_.integer && !dynamics_.fires() && scale_ != lava_scale) {
      place_.findings.note(
          fmt::format("The file has no scale, so the outputs of {} are {:g} times as large.",
                      exchange::describe(layer_), scale_ / lava_scale));
    }
    write_bias();
  }

 private:
  [[nodiscard]] bool is_sigma() const { return dynamics_.net.type == sigma_delta_type; }
  [[nodiscard]] std::string at(std::string_view name) const {
    return fmt::format("{}neuron/{}", place_.group, name);
  }
  void refuse(const std::string& what) const { place_.findings.problem(layer_, what); }
  void add(std::string_view name, double value) const {
    place_.document.add_whole(at(name), std::llround(value));
  }

  void refuse_model() const {
    const bool bare = dynamics_.output == Output::current && dynamics_.net.type.empty();
    refuse(bare ? "synapses without neurons" : exchange::describe_neurons(layer_));
    exchange::Findings trial;
    if (!dynamics_.quantized() && exchange::leaky_form(layer_, trial))
      place_.findings.advise(
          "snn-model export --quantize converts floating-point LIF neurons for lava-dl and netx.");
    if (!neuron_model(neuron_.model).slayer_name.empty())
      place_.findings.advise("For the chip, train with the model loihi or cuba.");
  }

  void write_loihi() {
    const auto& keys = neuron_.values;
    const bool slayer = place_.target == Target::slayer;
    place_.document.add_text(at("type"), slayer ? "LOIHI" : "CUBA");
    add("vThMant", keys.at("threshold"));
    add("iDecay", keys.at("current_decay"));
    add("vDecay", keys.at("voltage_decay"));
    add("refDelay", keys.at("refractory_steps"));
    current_forgets_ = keys.at("current_decay") == 4096;
    if (slayer) {
      add("wgtExp", keys.at("weight_exponent"));
      add("theta", 64 * keys.at("threshold"));
      place_.document.add_real(at("tauRho"), keys.at("surrogate_width"));
      place_.document.add_real(at("scaleRho"),
                               keys.at("surrogate_scale") / std::ranges::max(dynamics_.psp));
      return;
    }
    place_.document.add_flag(at("gradedSpike"), false);
    if (keys.at("refractory_steps") != 1) refuse("a refractory period");
    if (keys.at("weight_exponent") != 0) refuse("a weight_exponent other than 0");
    place_.findings.note("SLAYER's neurons lose the input of step 0, and Lava's do not.");
  }

  void write_threshold() const {
    if (!dynamics_.fires()) {
      add("vThMant", is_sigma() ? 0 : 2 * unreachable_threshold + 1);
      return;
    }
    std::vector<double> levels;
    for (const float threshold : layer_.values("threshold"))
      levels.push_back(std::trunc(scale_ * threshold));
    if (!is_uniform(levels)) refuse("thresholds that differ between channels");
    if (levels.front() >= unreachable_threshold) {
      refuse(fmt::format("a threshold of {} in the chip's units; the most is {}", levels.front(),
                         unreachable_threshold - 1));
    }
    add("vThMant", levels.front());
    if (!neuron_.values.contains("threshold_step")) return;
    add("vThStep", std::trunc(scale_ * neuron_.values.at("threshold_step")));
    place_.beyond_netx(layer_, exchange::describe_neurons(layer_));
  }

  /// As the resonator's own code rounds them.
  [[nodiscard]] Dims rotation(bool sine) const {
    const std::vector<float>& cosines = layer_.values("cos_decay");
    const std::vector<float>& sines = layer_.values("sin_decay");
    Dims parts;
    for (std::size_t c = 0; c < std::max(cosines.size(), sines.size()); ++c) {
      const float neuron_parameters[]{cosines[c % cosines.size()], sines[c % sines.size()], 1};
      const auto params = lava::Rf::prepare(lava::Constants::plain(scale_), neuron_parameters);
      parts.push_back(sine ? params.b.whole : params.a.whole);
    }
    return parts;
  }

  void write_decays() {
    for (const auto& [dataset, key] : decay_names) {
      const std::string_view name = dataset;
      Dims decays;
      for (const float decay : layer_.values(key))
        decays.push_back(4096 - lava::kept_by(decay).whole);
      if (decays.empty()) continue;
      if (name == "cosDecay" || name == "sinDecay") decays = rotation(name == "sinDecay");
      if (name == "iDecay") current_forgets_ = is_all(decays, 4096);
      if (is_uniform(decays)) {
        place_.document.add_whole(at(name), decays.front());
      } else {
        place_.document.add_list(at(name), decays);
      }
    }
  }

  void write_flags() const {
    const bool sigma = is_sigma();
    const bool graded = dynamics_.output == Output::graded;
    if ((sigma || graded) && scale_ != lava_scale)
      refuse("graded spikes with a scale other than 64");
    if (sigma) {
      place_.document.add_text(at("activation"), "relu");
      if (!dynamics_.fires()) place_.document.add_flag(at("sigma_output"), true);
      if (dynamics_.fires() && neuron_.options.at("activation") != "relu" && !is_input())
        refuse("an activation other than relu");
      return;
    }
    if (graded) place_.beyond_netx(layer_, "graded spikes");
    place_.document.add_flag(at("gradedSpike"), graded);
    if (layer_.arrays.contains("current_decay")) add("refDelay", 1);
  }

  [[nodiscard]] bool is_input() const { return layer_.spec.type == LayerType::input; }

  void write_input_bias(const exchange::Biases& biases) const {
    if (is_spiking_cuba(dynamics_) && !current_forgets_)
      refuse("a current that keeps anything; Lava gives an input layer's data to the voltage");
    if (!is_all(biases.voltage, 0) || layer_.arrays.contains("mean"))
      refuse("a norm or a voltage_bias in an input layer");
    if (layer_.arrays.contains("bias") && !is_all(layer_.values("bias"), 0))
      place_.document.add(place_.group + "bias", {1},
                          std::vector{static_cast<float>(scale_ * layer_.values("bias").front())});
  }

  /// The file has one bias, which acts on the current of ALIF and on the voltage of the others.
  void write_bias() const {
    const exchange::Biases biases = exchange::biases_of(layer_);
    if (is_input()) {
      write_input_bias(biases);
      return;
    }
    const bool on_current = !is_all(biases.current, 0);
    const bool on_voltage = !is_all(biases.voltage, 0);
    if (!on_current && !on_voltage) return;
    const bool takes_current =
        dynamics_.net.bias == NetForm::Bias::current || !exchange::has_state(layer_);
    if (place_.target == Target::slayer || dynamics_.net.bias == NetForm::Bias::none) {
      refuse("a bias or a norm");
      return;
    }
    if (takes_current ? on_voltage : on_current && !current_forgets_) {
      refuse(takes_current ? "a voltage_bias"
                           : "a bias or a norm on its current, where the chip's is on the voltage");
      if (!takes_current)
        place_.findings.advise("The neuron's key learn_bias gives a bias that the chip can hold.");
    }
    if (block_.delays_spikes && !takes_current)
      refuse(
          "delays together with a bias or a norm; Lava delays a neuron's input, and not its "
          "spikes");
    const int channels = layer_.summary.shape.channels;
    std::vector<float> total(channels);
    for (const std::vector<double>& part : {biases.current, biases.voltage}) {
      for (int c = 0; c < channels && !part.empty(); ++c)
        total[c] += static_cast<float>(std::rint(scale_ * part[c % part.size()]));
    }
    place_.document.add(place_.group + "bias", {channels}, total);
  }

  const Place& place_;
  const Block& block_;
  const ResolvedLayer& layer_;
  const NeuronSpec& neuron_;
  const Dynamics& dynamics_;
  double scale_;
  bool current_forgets_ = false;
};

}  // namespace

void write_neurons(const Place& place, const Block& block) {
  const ResolvedLayer& layer = *block.neurons;
  if (layer.spec.neuron && layer.dynamics)
    NeuronWriter(place, block, *layer.spec.neuron, *layer.dynamics).write();
}

}  // namespace snn::net
