// Writes a file beside its place, and moves it there once the replay has passed.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"
#include "core/output_file.hpp"
#include "core/random.hpp"
#include "deploy/c/replay.hpp"
#include "deploy/exchange/export_plan.hpp"
#include "deploy/exchange/replay.hpp"
#include "deploy/xylo/xylo.hpp"
#include "sim/player.hpp"
#include "snn/error.hpp"
#include "snn/evaluation.hpp"

namespace snn {
namespace {

namespace fs = std::filesystem;

/// A share of the numbers is not 0, and is a spike, or up to white or to a few deviations above the
/// mean.
Numbers generate_numbers(const InputSpec& input, int steps, double share, const Random& random,
                         bool counts) {
  const bool image = input.kind == InputKind::images;
  const bool spikes =
      counts || (input.takes_sequences() && input.front_end.coding != Coding::direct);
  const int frames = input.frames != Framing::none ? input.steps : steps;
  const Numbers::Layout layout{input.shape, image ? 1 : frames, image};
  const std::vector<ops::ChannelScale> scales = channel_scales(input);
  std::vector<float> values(layout.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [mean, deviation] =
        scales[i / input.shape.height / input.shape.width % scales.size()];
    const float x = random.uniform(2 * i) < share ? random.uniform(2 * i + 1) : 0;
    values[i] = image ? x : spikes ? std::ceil(x) : mean + 4 * deviation * x;
  }
  return {layout, values};
}

/// For an export that is given no inputs. One of the densities, which are events for each input and
/// step, makes most networks fire. With `counts`, numbers are spikes too.
std::vector<Sample> generate_samples(const InputSpec& input, int steps, bool counts = false) {
  std::vector<Sample> samples;
  for (const double density : {0.003, 0.01, 0.03, 0.1, 0.2, 0.4}) {
    const Random random = Random(0, Purpose::parameters).stream(samples.size());
    Sample& sample = samples.emplace_back(Sample{"generated"});
    if (input.takes_numbers()) {
      sample.numbers = generate_numbers(input, steps, 2.5 * density, random, counts);
      continue;
    }
    std::uint64_t draw = 0;
    for (int step = 0; step < steps; ++step) {
      const auto t_us = static_cast<std::uint32_t>(std::ceil(1000 * input.dt_ms * (step + 0.1)));
      for (int i = 0; i < input.shape.size(); ++i) {
        if (random.uniform(draw++) < density)
          sample.input.push_back({t_us, static_cast<std::uint32_t>(i)});
      }
    }
  }
  return samples;
}

/// With `source`, the predictions are those of that export of the model.
Answers answer_all(const Model& model, const Inputs& inputs, const Device& device,
                   const c::Replay* source = nullptr) {
  Answers answers;
  std::int64_t labelled = 0;
  std::int64_t right = 0;
  const auto on_answer = [&](Answer answer) {
    if (source != nullptr) source->predict(inputs.open(answers.predictions.size()), answer);
    answers.predictions.push_back(answer.prediction);
    if (model.decoding == Decoding::each_step) {
      const StepScore score = step_score(answer);
      labelled += score.steps;
      right += score.correct;
      return;
    }
    labelled += answer.label >= 0 ? 1 : 0;
    right += answer.label >= 0 && answer.prediction == answer.label ? 1 : 0;
  };
  play_batches(model, inputs, device, {.batch = 1, .on_answer = on_answer});
  if (labelled > 0) answers.accuracy = static_cast<double>(right) / static_cast<double>(labelled);
  return answers;
}

Agreement total_of(const std::vector<Agreement>& rows) {
  Agreement sum;
  for (const Agreement& row : rows) {
    sum.spikes += row.spikes;
    sum.same += row.same;
    sum.either += row.either;
  }
  return sum;
}

std::string title_of(const Agreement& row) {
  return row.layer.empty() ? "the output" : fmt::format("layer \"{}\"", row.layer);
}

void require_exact(const fs::path& path, const ExportOptions& options, const ExportReport& report) {
  if (report.exact || (report.target == Target::nir && options.inexact)) return;
  std::string message = fmt::format(
      "{}: not written: this is an integer model, and the file does not give its spikes",
      path.string());
  for (const Agreement& row : report.layers) {
    if (row.same == row.either) continue;
    message += fmt::format("\n  {} agrees in {}", title_of(row), to_string(row));
  }
  for (const std::string& note : report.notes) message += "\n  " + note;
  if (report.target == Target::nir)
    message +=
        "\n  NIR has no integers. Export to .net for the chip's, or pass --inexact to keep this.";
  throw InputError(message);
}

/// Other tools do not read our metadata.
void replay_plainly(const Model& model, const Model& reloaded, const fs::path& file,
                    const Inputs& inputs, const Device& device, ExportReport& report) {
  try {
    const Model plain =
        import_model(file, {.integration = Integration::euler, .reset = Reset::value}).model;
    const auto same_neurons = [](const LayerSpec& a, const LayerSpec& b) {
      return a.neuron == b.neuron;
    };
    if (std::ranges::equal(plain.network.layers, reloaded.network.layers, same_neurons) &&
        plain.parameters == reloaded.parameters)
      return;
    report.euler = total_of(exchange::compare_spikes(model, plain, {}, inputs, device));
  } catch (const InputError&) {
    report.notes.emplace_back(
        "Warning: a time constant is shorter than the step, which forward Euler cannot play.");
  }
  report.notes.emplace_back(
      "Other tools play this file differently unless they are set to its integrator and its reset. "
      "Norse and snnTorch step by forward Euler and reset to 0.");
}

void warn_of_silence(ExportReport& report) {
  for (const Agreement& row : report.layers) {
    if (row.either > 0) continue;
    report.notes.push_back(
        fmt::format("Warning: {} never fired, so the replay proves little about it.\n  Name inputs "
                    "that make it fire, behind the output file.",
                    title_of(row)));
  }
}

void add_up(ExportReport& report) {
  report.total = total_of(report.layers);
  report.agreement = report.total.share();
  report.exact = report.total.same == report.total.either;
}

/// Replays C source, and then writes it. `original` is null if no predictions are to be compared.
ExportReport export_source(const exchange::ExportPlan& plan, const fs::path& path,
                           const Inputs& inputs, const Device& device, const Model* original) {
  const c::Replay replay(plan.source, plan.model);
  ExportReport report{.notes = plan.notes, .target = plan.target, .replayed = replay.compiled()};
  if (report.replayed) {
    report.layers = replay.compare(inputs, device);
    report.inputs = exchange::compared_inputs(inputs);
    add_up(report);
    if (replay.must_be_exact()) require_exact(path, {}, report);
    if (original != nullptr) {
      report.before = answer_all(*original, inputs, device);
      report.after = answer_all(plan.model, inputs, device, &replay);
    }
    warn_of_silence(report);
  } else {
    report.agreement = NAN;
    report.notes.emplace_back(
        "Warning: no C++ compiler was found, so the export was neither compiled nor replayed.\n  "
        "Install g++ or clang++, or name one in CXX.");
  }
  if (report.agreement < 0.99) {
    report.notes.emplace_back(
        "Warning: under 99% of the spikes agree. Sums round differently in the export, and this "
        "network amplifies that.\n  Compare the predictions on labelled inputs.");
  }
  c::save(plan.source, path);
  return report;
}

}  // namespace

std::string to_string(const Agreement& agreement) {
  return agreement.same == agreement.either
             ? "100%"
             : fmt::format("{:.2f}%", std::floor(1e4 * agreement.share()) / 100);
}

ExportReport export_verified(const Model& model, const fs::path& path, const ExportOptions& options,
                             const Device& device, std::span<const Sample> samples) {
  return export_verified(model, path, options, device, Inputs(model, samples));
}

ExportReport export_verified(const Model& model, const fs::path& path, const ExportOptions& options,
                             const Device& device, const Inputs& inputs, const Model* original) {
  const exchange::ExportPlan plan = exchange::plan_export(model, path, options);
  const auto& [written, target, document, notes, source] = plan;
  const bool xylo = target == Target::xylo;

  constexpr int max_generated_steps = 200;
  const InputSpec& input = written.network.input;
  const int steps = inputs.options().steps.value_or(
      std::min(input.steps, std::max(max_generated_steps, common_time_factor(written.network))));
  const bool generated = inputs.names().empty();
  const std::vector<Sample> samples =
      generated ? generate_samples(input, steps, xylo) : std::vector<Sample>{};
  const Inputs own(written, samples, {.steps = steps});
  const Inputs& played = generated ? own : inputs;
  if (original == nullptr) original = &model;
  const bool predicts = !generated && model.decoding != Decoding::values;
  if (target == Target::c) {
    ExportReport report = export_source(plan, path, played, device, predicts ? original : nullptr);
    report.generated = generated;
    return report;
  }

  const PartialPath file(path);
  document.save(file.path());
  // Xylo's file is no model. All inputs are replayed on it, so its answers are those of the model.
  const Model reloaded = xylo ? written : load_model(file.path());
  const bool integer = is_integer(written);
  const bool nir = target == Target::nir;
  ExportReport report{.inputs = xylo ? played.names().size() : exchange::compared_inputs(played),
                      .generated = generated,
                      .target = target};
  report.layers =
      xylo ? xylo::replay(written, file.path(), played, device, report.notes)
           : exchange::compare_spikes(written, reloaded, {integer, !nir}, played, device);
  add_up(report);
  if (integer) require_exact(path, options, report);
  if (nir) replay_plainly(written, reloaded, file.path(), played, device, report);
  if (predicts) {
    report.before = answer_all(*original, played, device);
    report.after = answer_all(reloaded, played, device);
  }
  file.commit();
  report.notes.insert(report.notes.end(), notes.begin(), notes.end());
  if (input.takes_sequences()) {
    report.notes.emplace_back(
        "The front end is only in the metadata. Other tools must compute the features, standardize "
        "and code them themselves; docs/front-ends.md has the equations.");
  } else if (!input.mean.empty() || !input.deviation.empty()) {
    report.notes.emplace_back(
        "Other tools must standardize the input themselves, by input.mean and input.deviation.");
  }
  warn_of_silence(report);
  if (options.quantize && !(report.before && report.before->accuracy))
    report.notes.emplace_back(
        "Warning: the change in accuracy was not measured.\n  Give labelled inputs to play.");
  return report;
}

}  // namespace snn
