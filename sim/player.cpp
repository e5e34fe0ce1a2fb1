#include "sim/player.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/recorded_time.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "layers/lower.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

// Budgets count values: one for each neuron of the largest layer, sample and step.
constexpr std::int64_t cpu_values = 1 << 21;        // 8 MiB of floats stay in the last cache.
constexpr std::int64_t gpu_values = 1'000'000'000;  // 4 GB. A GPU gains from every further step.
constexpr std::int64_t recorded_values = 1 << 24;   // The host holds a copy of each recorded layer.
constexpr std::int64_t good_chunk = 64;             // Worth more than a larger batch.
constexpr std::int64_t shortest_chunk = 16;
constexpr std::int64_t longest_chunk = 8192;

/// The smallest batch that plays the inputs in as few batches as `limit` does, because the empty
/// places of the last one take time too.
std::int64_t even_batch(std::int64_t inputs, std::int64_t limit) {
  const std::int64_t batches = (inputs + limit - 1) / limit;
  return (inputs + batches - 1) / batches;
}

std::vector<LayerSummary> choose_layers(std::vector<LayerSummary> layers,
                                        const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::ranges::count(layers, name, &LayerSummary::name) > 0) continue;
    std::string valid;
    for (const LayerSummary& layer : layers) valid.append(valid.empty() ? "" : ", ") += layer.name;
    throw InputError(
        fmt::format("--layer: unknown layer \"{}\"\n  Valid layers: {}.", name, valid));
  }
  std::erase_if(layers, [&](const LayerSummary& layer) {
    return names.empty() ? layer.neuron.empty() : std::ranges::count(names, layer.name) == 0;
  });
  return layers;
}

void check_whole_samples(const NetworkSpec& network, const InputOptions& played, int chunk) {
  const int steps = network.input.steps;
  if (played.steps.value_or(steps) != steps)
    require_causal(lower(network), "--steps gives it another length", "Leave that out");
  if (chunk > 0 && chunk < steps)
    require_causal(lower(network), "--chunk cuts it", "Leave that out");
}

}  // namespace

int common_time_factor(const NetworkSpec& network) { return chunk_unit(lower(network)); }

bool differ_in_length(const Model& model, const Inputs& inputs) {
  return inputs.options().whole || model.network.input.takes_sequences();
}

SimulatorOptions choose_sizes(const Model& model, const Inputs& inputs, const Device& device,
                              const BatchOptions& options) {
  if (options.batch < 0 || options.chunk < 0)
    throw InputError("a batch or chunk cannot be negative.");
  const InputSpec& input = model.network.input;
  const InputOptions& played = inputs.options();
  const bool numbers = input.sum_events || input.takes_numbers() || played.frames;
  std::int64_t largest = std::max(input.shape.size() / (numbers ? 1 : 32), 32);
  for (const LayerSummary& layer : summarize(model.network))
    largest = std::max<std::int64_t>(largest, layer.shape.size());
  if (played.steps) check_played_steps(*played.steps, "--steps");
  check_whole_samples(model.network, played, options.chunk);
  const std::int64_t factor = common_time_factor(model.network);
  std::int64_t values = device.is_gpu() ? gpu_values : cpu_values;
  if (!options.record.empty()) values = std::min(values, recorded_values);

  const bool singly = differ_in_length(model, inputs);
  const std::int64_t count = singly ? 1 : std::max<std::int64_t>(std::ssize(inputs.names()), 1);
  const std::int64_t steps = played.whole ? max_played_steps : played.steps.value_or(input.steps);
  const std::int64_t limit =
      std::clamp<std::int64_t>(values / (largest * good_chunk), 1, device.is_gpu() ? 64 : 16);
  const std::int64_t batch =
      options.batch > 0 ? std::min<std::int64_t>(options.batch, count) : even_batch(count, limit);
  const std::int64_t chunk =
      options.chunk > 0 ? options.chunk
                        : std::clamp(values / (largest * batch), shortest_chunk, longest_chunk);
  return {.batch = static_cast<int>(batch),
          .chunk = static_cast<int>(
              std::min<std::int64_t>((chunk + factor - 1) / factor * factor, steps)),
          .record = options.record,
          .frames = played.frames};
}

Answer answer_of(const Simulator& simulator, int sample, const Model& model) {
  Answer answer{.prediction = simulator.prediction(sample), .counts = simulator.counts(sample)};
  if (model.decoding == Decoding::values) answer.values = simulator.values(sample);
  if (model.decoding != Decoding::softmax_sum) return answer;
  answer.confidences = simulator.scores(sample);
  const double steps = std::reduce(answer.confidences.begin(), answer.confidences.end());
  for (double& share : answer.confidences) share = steps > 0 ? share / steps : 0;
  return answer;
}

Recorder::Recorder(const Model& model, const Inputs& inputs, std::vector<std::string> layers,
                   const std::filesystem::path& file)
    : names_(std::move(layers)) {
  if (file.empty()) return;
  written_ = choose_layers(summarize(model.network), std::exchange(names_, {}));
  const double dt_ms = recorded_step_ms(model.network.input);
  std::vector<double> steps_ms;
  for (const LayerSummary& layer : written_) {
    names_.push_back(layer.name);
    steps_ms.push_back(dt_ms * layer.time_factor);
  }
  writer_.emplace(file, dt_ms, inputs.names(), names_).write_steps(steps_ms);
}

void Recorder::append(const Simulator& simulator, std::size_t first, std::size_t count) {
  for (const LayerSummary& layer : written_) {
    for (std::size_t i = 0; i < count; ++i) {
      const int sample = static_cast<int>(i);
      writer_->append_spikes(first + i, layer.name, simulator.spikes(layer.name, sample));
      if (layer.neuron.empty()) continue;
      writer_->append_voltages(first + i, layer.name, simulator.voltages(layer.name, sample));
    }
  }
}

void Recorder::finish() {
  if (writer_) writer_->finish();
}

}  // namespace snn
