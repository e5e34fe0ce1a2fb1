#include "train/updater.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "graph/transfer.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// The masks are stored as one more moment.
constexpr const char* mask_name = "mask";

/// As checkpoints name them.
std::vector<std::string> moment_names(const OptimizerSpec& spec) {
  if (spec.type == OptimizerType::sgd) return {"first"};
  if (spec.amsgrad) return {"first", "second", "largest_second"};
  return {"first", "second"};
}

}  // namespace

Updater::Updater(const OptimizerSpec& spec, Executor& network, const ops::RateCurve& curve,
                 bool masked)
    : spec_(spec),
      curve_(curve),
      network_(network),
      parts_(network.backend(),
             ceil_div<std::size_t>(network.parameters().size(), ops::task_elements)),
      squares_(network.backend(), network.graph().parameters().size()),
      faults_(network.backend(), squares_.size() + 1),
      idle_(network.backend(), spec.clip_norm > 0 ? 2 : 0) {
  for (const std::string& name : moment_names(spec)) {
    moments_[name] = {network.backend(), network.parameters().size()};
  }
  if (masked)
    moments_[mask_name] = {network.backend(), std::vector<float>(network.parameters().size(), 1)};
}

std::size_t Updater::bytes(const OptimizerSpec& spec, const Executor& network, bool masked) {
  const auto floats = static_cast<std::size_t>(network.graph().parameter_floats());
  const std::size_t buffers = moment_names(spec).size() + (masked ? 1 : 0);
  return sizeof(float) * (buffers * floats + floats / ops::task_elements);
}

void Updater::compute_bias_correction() {
  network_.backend().run(
      ops::BiasCorrection{network_.clock().data(), spec_.type, spec_.beta1, spec_.beta2, curve_});
}

void Updater::sum_squares(const float* numbers, Index count, std::size_t place) {
  const ops::SumSquares squares{numbers, count, parts_.data()};
  network_.backend().run(squares);
  network_.backend().run(
      ops::SumRows{parts_.data(), static_cast<int>(squares.tasks()), 1, squares_.data() + place});
}

std::vector<float> Updater::masks() const { return moments_.at(mask_name).download(); }

void Updater::set_masks(const std::vector<float>& masks) {
  moments_.at(mask_name).upload(masks);
  for (const std::string& name : moment_names(spec_)) prune(moments_.at(name));
  prune(network_.parameters());
  network_.refresh(Stale::all);
}

void Updater::prune(Buffer<float>& flat) {
  network_.backend().run(
      ops::Prune{moments_.at(mask_name).data(), flat.data(), network_.graph().parameter_floats()});
}

void Updater::update() {
  if (moments_.contains(mask_name)) prune(network_.gradients());
  if (spec_.clip_norm > 0) {
    sum_squares(network_.gradients().data(), network_.graph().parameter_floats(), 0);
    ops::Updates watch;  // By itself, since the updates of one launch have the same moments.
    watch.add(watch_of_norm());
    network_.backend().run(watch);
  }
  ops::Updates updates;
  for (const Parameter& parameter : network_.graph().parameters()) {
    if (!parameter.learned) continue;
    if (updates.count == ops::Updates::capacity)
      network_.backend().run(std::exchange(updates, ops::Updates{}));
    updates.add(update_of(parameter));
  }
  if (updates.count > 0) network_.backend().run(updates);
  network_.refresh(Stale::derived);
}

ops::Update Updater::update_of(const Parameter& parameter) {
  const bool sgd = spec_.type == OptimizerType::sgd;
  const auto moment = [&](const char* name) {
    const auto found = moments_.find(name);
    return found == moments_.end() ? nullptr : found->second.data() + parameter.offset;
  };
  Context ctx = network_.context(Mode::training);
  const bool own_rate = parameter.learning_rate > 0 && spec_.learning_rate > 0;
  ops::LowPrecisionCopy weight_copy = parameter.weight_copy_layout;
  weight_copy.data = ctx.memory<std::byte>(parameter.weight_copy);
  return {.type = spec_.type,
          .keep1 = static_cast<float>(sgd ? spec_.momentum : spec_.beta1),
          .take1 = static_cast<float>(sgd ? 1 : 1 - spec_.beta1),
          .keep2 = static_cast<float>(spec_.beta2),
          .take2 = static_cast<float>(1 - spec_.beta2),
          .epsilon = static_cast<float>(spec_.epsilon),
          .weight_decay = static_cast<float>(parameter.decays ? spec_.weight_decay : 0),
          .clip_norm = static_cast<float>(spec_.clip_norm),
          .clock = ctx.clock(),
          .squared_norm = spec_.clip_norm > 0 ? squares_.data() : nullptr,
          .count = parameter.count(),
          .values = network_.parameters().data() + parameter.offset,
          .gradients = network_.gradients().data() + parameter.offset,
          .first = moment("first"),
          .second = moment("second"),
          .largest = moment("largest_second"),
          .lowest = parameter.lowest,
          .highest = parameter.highest,
          .weight_copy = weight_copy,
          .rate_factor =
              parameter.rate_factor *
              (own_rate ? static_cast<float>(parameter.learning_rate / spec_.learning_rate) : 1),
          .fault = faults_.data() + (&parameter - network_.graph().parameters().data())};
}

// The squares of finite gradients can overflow too, which skips the update as well. So their sum
// is watched as one more gradient, of a number that nothing reads.
ops::Update Updater::watch_of_norm() {
  ops::Update watch{};
  watch.clock = network_.clock().data();
  watch.gradients = watch.squared_norm = squares_.data();
  watch.count = 1;
  watch.values = idle_.data();
  watch.first = idle_.data() + 1;
  watch.fault = faults_.data() + squares_.size();
  return watch;
}

// Gradients flow backward, so of the layers that failed in one update, the last is the source.
std::optional<Updater::Fault> Updater::take_fault() {
  const std::vector<std::int64_t> updates = faults_.download();
  std::optional<Fault> first;
  for (std::size_t i = 0; i < squares_.size(); ++i) {
    if (updates[i] > 0 && (!first || updates[i] <= first->update))
      first = {network_.graph().parameters()[i].layer, updates[i]};
  }
  if (!first && updates.back() > 0) {
    const std::vector<LayerValue> sizes = gradient_norms();
    first = {std::ranges::max(sizes, {}, &LayerValue::value).layer, updates.back()};
  }
  if (first) faults_.clear();
  return first;
}

std::vector<LayerValue> Updater::norms(const Buffer<float>& flat) {
  const std::vector<Parameter>& parameters = network_.graph().parameters();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    sum_squares(flat.data() + parameters[i].offset, parameters[i].count(), i);
  }
  const std::vector<float> squares = squares_.download();
  std::vector<LayerValue> norms;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].learned) continue;
    if (norms.empty() || norms.back().layer != parameters[i].layer) {
      norms.push_back({parameters[i].layer, 0});
    }
    // An update that clipping has skipped is no fault.
    norms.back().value += std::isfinite(squares[i]) || spec_.clip_norm == 0 ? squares[i] : FLT_MAX;
  }
  for (LayerValue& norm : norms) norm.value = std::sqrt(norm.value);
  return norms;
}

std::map<std::string, Parameters> Updater::state() const {
  std::map<std::string, Parameters> state;
  for (const auto& [name, buffer] : moments_) {
    state[name] = unpack_parameters(network_.graph(), buffer.download());
  }
  return state;
}

void Updater::restore(const std::map<std::string, Parameters>& state) {
  for (auto& [name, buffer] : moments_) {
    const auto found = state.find(name);
    if (found == state.end()) {
      throw InputError(
          fmt::format("the checkpoint has no \"{}\" moment; it was made {}.", name,
                      name == mask_name ? "without pruning" : "with another optimizer"));
    }
    buffer.upload(pack_parameters(network_.graph(), found->second));
  }
}

}  // namespace snn
