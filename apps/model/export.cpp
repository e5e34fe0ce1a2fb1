// Writes a file beside its place, and moves it there once the replay has passed.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "apps/common/program.hpp"
#include "apps/model/commands.hpp"
#include "apps/model/verdict.hpp"
#include "datasets/files/paths.hpp"
#include "io/exchange/exchange.hpp"
#include "io/exchange/leaky.hpp"
#include "snn/checkpoint.hpp"
#include "snn/error.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;

class Unchecked {
 public:
  explicit Unchecked(const fs::path& out)
      : out_(out), path_(fmt::format("{}.unchecked-{}", out.string(), getpid())) {}
  Unchecked(const Unchecked&) = delete;
  Unchecked& operator=(const Unchecked&) = delete;
  ~Unchecked() {
    std::error_code ignored;
    fs::remove(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }
  void accept() const {
    std::error_code error;
    fs::rename(path_, out_, error);
    if (error) throw Error(fmt::format("{}: cannot write: {}", out_.string(), error.message()));
  }

 private:
  fs::path out_;
  fs::path path_;
};

void check_place(const ModelOptions& options) {
  const std::string out = options.out.string();
  const std::string suffix = suffix_of(options.out);
  std::error_code ignored;
  if (suffix != ".net" && suffix != ".nir")
    throw InputError(
        fmt::format("{}: the format is not known\n  End the name in .net or .nir.", out));
  if (options.target && (options.target == Target::nir) != (suffix == ".nir"))
    throw InputError(
        fmt::format("{}: its suffix is not that of --target\n  Only nir is written to .nir.", out));
  if (!fs::is_directory(fs::absolute(options.out).parent_path(), ignored))
    throw InputError(fmt::format("{}: its folder does not exist", out));
  if (fs::equivalent(options.out, options.model, ignored))
    throw InputError(fmt::format("{}: this is the model itself\n  Choose another name.", out));
  if (fs::exists(options.out, ignored) &&
      (!options.overwrite || !fs::is_regular_file(options.out, ignored)))
    throw InputError(
        fmt::format("{}: it exists already\n  Choose another name, or pass --overwrite.", out));
}

Target choose_target(const ModelOptions& options, const Model& model) {
  if (suffix_of(options.out) == ".nir") return Target::nir;
  if (options.target) return *options.target;
  try {
    const std::optional<Target> named = load_checkpoint(options.model).config.target;
    if (named && named != Target::nir) return *named;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): only a checkpoint has a config.
  }
  return exchange::net_target(model.network);
}

std::string title_of(const Agreement& row) {
  return row.layer.empty() ? "the output" : fmt::format("layer \"{}\"", row.layer);
}

void require_exact(const ModelOptions& options, const Verdict& verdict) {
  if (agrees(verdict.rows) || (verdict.target == Target::nir && options.inexact)) return;
  std::string message = fmt::format(
      "{}: not written: this is an integer model, and the file does not give its spikes",
      verdict.file);
  for (const Agreement& row : verdict.rows) {
    if (row.same == row.either) continue;
    message += fmt::format("\n  {} agrees in {}", title_of(row), format_share(row));
  }
  if (verdict.target == Target::nir)
    message +=
        "\n  NIR has no integers. Export to .net for the chip's, or pass --inexact to keep this.";
  throw InputError(message);
}

/// Other tools do not read our metadata.
void replay_plainly(const Model& model, const Model& reloaded, const fs::path& file,
                    const ReplayInputs& inputs, const Device& device, Verdict& verdict) {
  try {
    const Model plain =
        import_model(file, {.integration = Integration::euler, .reset = Reset::value}).model;
    const auto same_neurons = [](const LayerSpec& a, const LayerSpec& b) {
      return a.neuron == b.neuron;
    };
    if (std::ranges::equal(plain.network.layers, reloaded.network.layers, same_neurons) &&
        plain.parameters == reloaded.parameters)
      return;
    verdict.plain = compare_spikes(model, plain, {}, inputs, device);
  } catch (const InputError&) {
    print_note(
        "Warning: a time constant is shorter than the step, which forward Euler cannot play.");
  }
  print_note(
      "Other tools may play this file differently; --integrator euler writes time constants for "
      "those that "
      "step by forward Euler, such as snnTorch and Norse. A reset by subtraction must be set in "
      "each.");
}

void warn_of_silence(const Verdict& verdict) {
  for (const Agreement& row : verdict.rows) {
    if (row.either > 0) continue;
    print_note(
        fmt::format("Warning: {} never fired, so the replay proves little about it.\n  Name inputs "
                    "that make it fire, behind the output file.",
                    title_of(row)));
  }
}

}  // namespace

Model quantized(const Model& model) {
  ImportedModel result = quantize_for_loihi(model);
  for (const std::string& note : result.notes) print_note(note);
  return std::move(result.model);
}

void run_export(const ModelOptions& options) {
  check_place(options);
  const Model given = options.weights.empty() ? open_model(options) : read_text_weights(options);
  const Model model = options.quantize ? quantized(given) : given;
  const Target target = choose_target(options, model);
  const Unchecked file(options.out);
  const ExportOptions how{target, options.import.integration,
                          options.import.reset.value_or(Reset::value) != Reset::value};
  const std::vector<std::string> notes = export_model(model, file.path(), how);
  const Model reloaded = load_model(file.path());

  const ReplayInputs inputs(options, given);
  const Device device = open_device(options.device);
  const bool integer = exchange::is_integer(dissect(model));
  Verdict verdict{
      options.out.string(),
      target,
      inputs.generated(),
      options.quantize,
      inputs.chosen().size(),
      compare_spikes(model, reloaded, {integer, target != Target::nir}, inputs, device)};
  if (integer) require_exact(options, verdict);
  if (target == Target::nir) replay_plainly(model, reloaded, file.path(), inputs, device, verdict);
  if (!inputs.generated() && model.decoding != Decoding::values) {
    verdict.before = answer_all(given, inputs, device);
    verdict.after = answer_all(reloaded, inputs, device);
  }
  file.accept();
  for (const std::string& note : notes) print_note(note);
  warn_of_silence(verdict);
  if (options.quantize && !(verdict.before && verdict.before->accuracy))
    print_note(
        "Warning: the change in accuracy was not measured.\n  Name a labelled set behind the "
        "output file.");
  print_verdict(verdict, options.json);
}

}  // namespace snn::app
