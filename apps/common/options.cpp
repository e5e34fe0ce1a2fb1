#include "common/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "common/text.hpp"
#include "snn/error.hpp"
#include "snn/event_file.hpp"
#include "snn/names.hpp"
#include "snn/version.hpp"

namespace snn::app {
namespace {

/// Read here because CLI11 takes "010" as octal and lets "-1" wrap around.
template <class T>
T number_of(const std::string& flag, const std::string& text, T lowest) {
  T number{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error == std::errc{} && end == last && number >= lowest && std::isfinite(number))
    return number;
  throw InputError(
      std::is_integral_v<T>
          ? fmt::format("{} is \"{}\"; give a whole number from {} to {}.", flag, text, lowest,
                        std::numeric_limits<T>::max())
          : fmt::format("{} is \"{}\"; give a number, {} or more.", flag, text, lowest));
}

template <class T>
CLI::Option* add_number(CLI::App& app, const std::string& flag, std::optional<T>& value, T lowest,
                        const std::string& help) {
  const auto store = [&value, flag, lowest](const std::string& text) {
    value = number_of(flag, text, lowest);
  };
  return app.add_option_function<std::string>(flag, store, help)->type_name("N");
}

template <class Enum>
Enum choice_of(const std::string& flag, const std::string& text,
               std::span<const std::string_view> names = value_names<Enum>()) {
  const auto found = std::ranges::find(names, lower_case(text));
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  throw InputError(
      fmt::format("{} is \"{}\"; give one of {}.", flag, text, fmt::join(names, ", ")));
}

using Text = const std::string&;

/// `change` is given the flag, its text and the input. Trying it at once finds a bad value early.
void add_change(CLI::App& app, InputFlags& flags, Text flag, Text kind, Text help,
                void (*change)(Text, Text, InputSpec&)) {
  const auto store = [&flags, flag, change](Text text) {
    InputSpec trial;
    change(flag, text, trial);
    flags.changes.emplace_back([=](InputSpec& input) { change(flag, text, input); });
  };
  CLI::Option* option =
      kind.empty() ? app.add_flag_callback(
                         flag, [store] { store(""); }, help)
                   : app.add_option_function<std::string>(flag, store, help)->type_name(kind);
  option->group("Events");
}

void add_reading(CLI::App& app, InputFlags& flags) {
  add_change(app, flags, "--time-unit", "U", "s, ms, us or ns, for a file that names none",
             [](Text flag, Text text, InputSpec& in) {
               in.read.time_unit = choice_of<TimeUnit>(flag, text);
             });
  add_change(app, flags, "--columns", "ORDER", "Such as xypt, for a table without headings",
             [](Text, Text text, InputSpec& in) { in.read.columns = text; });
  add_change(
      app, flags, "--sensor", "S", "Of AEDAT 1 and 2: dvs128, dvs640, davis, cochlea or cochlea64",
      [](Text flag, Text text, InputSpec& in) { in.read.sensor = choice_of<Sensor>(flag, text); });
}

Region region_of(Text flag, Text text) {
  const std::vector<std::string> parts = CLI::detail::split(text, ',');
  if (parts.size() != 4) {
    throw InputError(
        fmt::format("{} is \"{}\"; give X,Y,WIDTH,HEIGHT, such as 0,0,128,128.", flag, text));
  }
  return {number_of(flag, parts[0], 0), number_of(flag, parts[1], 0), number_of(flag, parts[2], 1),
          number_of(flag, parts[3], 1)};
}

void add_preprocessing(CLI::App& app, InputFlags& flags) {
  add_reading(app, flags);
  add_change(app, flags, "--start", "S", "Where time 0 is: zero, first_event or auto",
             [](Text flag, Text text, InputSpec& in) {
               in.preprocess.start = choice_of<Start>(flag, text);
             });
  add_change(app, flags, "--hot-pixel-hz", "N", "Drop the pixels whose mean rate is higher",
             [](Text flag, Text text, InputSpec& in) {
               in.preprocess.hot_pixel_hz = number_of(flag, text, 0.0);
             });
  add_change(app, flags, "--refractory-ms", "N", "Drop events so soon after their pixel's last",
             [](Text flag, Text text, InputSpec& in) {
               in.preprocess.refractory_ms = number_of(flag, text, 0.0);
             });
  add_change(
      app, flags, "--crop", "X,Y,W,H", "Keep this region",
      [](Text flag, Text text, InputSpec& in) { in.preprocess.crop = region_of(flag, text); });
  add_change(app, flags, "--downsample", "N", "Divide x and y by N",
             [](Text flag, Text text, InputSpec& in) {
               in.preprocess.downsample = {number_of(flag, text, 1), number_of(flag, text, 1)};
             });
  add_change(app, flags, "--swap-xy", "", "Exchange x and y",
             [](Text, Text, InputSpec& in) { in.preprocess.swap_xy = !in.preprocess.swap_xy; });
  add_change(app, flags, "--flip-x", "", "Mirror the columns",
             [](Text, Text, InputSpec& in) { in.preprocess.flip_x = !in.preprocess.flip_x; });
  add_change(app, flags, "--flip-y", "", "Mirror the rows",
             [](Text, Text, InputSpec& in) { in.preprocess.flip_y = !in.preprocess.flip_y; });
  add_change(app, flags, "--flip-polarity", "", "Exchange ON and OFF",
             [](Text, Text, InputSpec& in) {
               in.preprocess.flip_polarity = !in.preprocess.flip_polarity;
             });
  add_change(app, flags, "--merge-polarity", "", "Send every polarity to channel 0",
             [](Text, Text, InputSpec& in) { in.merge_polarity = true; });
}

CLI::Option* add_path(CLI::App& app, const std::string& flag, std::filesystem::path& path,
                      const std::string& kind, const std::string& help) {
  // An unset shell variable must not quietly select the default.
  const auto store = [&path, flag](const std::string& text) {
    if (text.empty()) throw InputError(fmt::format("{} is empty; give a path.", flag));
    path = text;
  };
  return app.add_option_function<std::string>(flag, store, help)->type_name(kind);
}

void add_json(CLI::App& app, bool& json) {
  app.add_flag("--json", json, "Print JSON Lines, and nothing else, on standard output");
}

void add_version(CLI::App& app) {
  app.set_version_flag("--version", [name = app.get_name()] {
    return fmt::format("{} (Ranvier) {}\n{}", name, version(), describe_installation());
  });
}

void add_shared(CLI::App& app, std::string& device, bool& json) {
  app.add_option("--device", device, "auto (the default), cpu, cuda or cuda:N")->type_name("D");
  add_json(app, json);
  add_version(app);
}

void add_overrides(CLI::App& app, ConfigOverrides& overrides) {
  add_path(app, "--data", overrides.data, "DIR", "Replace the config's data folder or archive");
  app.add_option("--set", overrides.set, "Change one config key; may be repeated")
      ->type_name("KEY.PATH=VALUE")
      ->allow_extra_args(false);
}

Shape shape_of(Text flag, Text text) {
  std::vector<int> sizes;
  for (Text part : CLI::detail::split(text, ',')) sizes.push_back(number_of(flag, part, 1));
  if (sizes.size() == 1) return {sizes[0], 1, 1};
  if (sizes.size() == 3) return {sizes[0], sizes[1], sizes[2]};
  throw InputError(fmt::format(
      "{} is \"{}\"; give a size, or CHANNELS,HEIGHT,WIDTH such as 2,34,34.", flag, text));
}

template <class Enum>
CLI::Option* add_choice(CLI::App& app, Text flag, std::optional<Enum>& value, Text help) {
  const auto store = [&value, flag](Text text) { value = choice_of<Enum>(flag, text); };
  return app.add_option_function<std::string>(flag, store, help)
      ->type_name(fmt::format("{}", fmt::join(value_names<Enum>(), "|")));
}

constexpr const char* import_group = "What .net and NIR files do not say";

/// Those that a config does not already answer. `prefix` is that of --integrator and --reset.
void add_conventions(CLI::App& app, ImportOptions& o, Text prefix = "--") {
  for (CLI::Option* option :
       {add_choice(app, "--nir-unit", o.unit, "The unit of time (default: s)"),
        add_number(app, "--nir-dt", o.nir_dt, 1e-12,
                   "The graph's own time in one step, if that is not --dt-ms"),
        add_choice(app, prefix + "integrator", o.integration,
                   "How a NIR time constant becomes a decay"),
        add_choice(app, prefix + "reset", o.reset, "What a spike does to a NIR neuron"),
        app.add_flag("--aligned", o.aligned, "Play a .net of Lava's without its latencies")}) {
    option->group(import_group);
  }
}

void add_model(CLI::App& app, PlayOptions& o, Text prefix = "--") {
  add_path(app, "MODEL", o.model, "FILE", "A checkpoint, a .net file or a NIR graph")->required();
  add_number(app, "--dt-ms", o.import.dt_ms, 1e-3, "The length of the data's steps")
      ->group(import_group);
  app.add_option_function<std::string>(
         "--input-shape",
         [&o](Text text) { o.import.input_shape = shape_of("--input-shape", text); },
         "How events are laid out for the first layer")
      ->type_name("C,H,W")
      ->group(import_group);
  add_conventions(app, o.import, prefix);
}

/// --integrator and --reset describe OUT if it is a graph, and otherwise can only describe MODEL.
void assign_conventions(const ImportOptions& named, ModelOptions& o) {
  if (suffix_of(o.out) != ".nir") {
    if (!o.import.integration) o.import.integration = named.integration;
    if (!o.import.reset) o.import.reset = named.reset;
    return;
  }
  o.written.integration = named.integration;
  o.written_reset = named.reset;
  o.written.subtracting_reset = named.reset.value_or(Reset::value) != Reset::value;
}

/// Returns the option of the inputs.
CLI::Option* add_inputs(CLI::App& app, PlayOptions& o, Text help) {
  add_path(app, "--data", o.data, "DIR", "Where the model's own data is now, if it has moved");
  add_number(app, "--steps", o.steps, 1, "Steps to play (default: the model's sample length)");
  app.add_flag("--frames", o.frames, "Inputs are .npy arrays of numbers, [steps, C, H, W]");
  add_preprocessing(app, o.input_flags);
  add_change(app, o.input_flags, "--bins", "B",
             "sum counts the events of a step, and \"or\" merges them",
             [](Text flag, Text text, InputSpec& in) {
               constexpr std::array<std::string_view, 2> words{"or", "sum"};
               in.sum_events = choice_of<int>(flag, text, words) == 1;
             });
  return app.add_option("INPUT", o.inputs, help)->type_name("FILE");
}

void add_pictures(CLI::App& app, SimOptions& o) {
  CLI::Option* html =
      add_path(app, "--html", o.html, "OUT.html", "Write a page that plays it back");
  for (CLI::Option* option :
       {html, add_path(app, "--gif", o.gif, "OUT.gif", "Write an animation"),
        app.add_option("--trace", o.traces,
                       "Keep this neuron's voltage in the page; may be repeated")
            ->type_name("LAYER:INDEX")
            ->allow_extra_args(false)
            ->needs(html),
        app.add_flag("--no-raster", o.no_raster, "Print no raster")}) {
    option->group("Pictures");
  }
}

void add_streaming(CLI::App& app, SimOptions& o) {
  for (CLI::Option* option :
       {add_number(app, "--window-ms", o.window_ms, 1e-3,
                   "Predict for each window, carrying the state"),
        app.add_option("--format", o.format,
                       "The format of standard input, as a suffix such as bs2")
            ->type_name("F"),
        app.add_flag("--realtime", o.realtime, "Play no faster than the events were recorded")}) {
    option->group("Streaming");
  }
}

void add_evaluation(CLI::App& app, SimOptions& o) {
  for (CLI::Option* option :
       {app.add_flag("--evaluate", o.evaluate,
                     "Report accuracy, activity and energy of all inputs"),
        add_number(app, "--synapse-pj", o.synapse_pj, 0.0, "Energy of a synaptic operation"),
        add_number(app, "--update-pj", o.update_pj, 0.0, "Energy of a neuron's step"),
        add_number(app, "--spike-pj", o.spike_pj, 0.0, "Energy of sending a spike")}) {
    option->group("Evaluation");
  }
}

bool parse(CLI::App& app, int argc, const char* const* argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answered) {
    app.exit(answered);
    return false;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}\n  See {} --help.", error.what(), app.get_name()));
  }
  return true;
}

}  // namespace

std::optional<TrainOptions> parse_train_options(int argc, const char* const* argv) {
  TrainOptions o;
  CLI::App app("Trains a spiking neural network on event data.", "snn-train");
  add_path(app, "CONFIG", o.config, "FILE", "YAML, in Ranvier's dialect or SLAYER's")->required();
  add_overrides(app, o.overrides);
  add_path(app, "--out", o.out, "DIR",
           "Folder for results (default: the config's, else runs/NAME)");
  add_number(app, "--epochs", o.epochs, 1, "Epochs in total, those already resumed included");
  add_number<std::uint64_t>(app, "--seed", o.seed, 0,
                            "Seed of weights, shuffling, dropout and augmentation");
  auto* resume = app.add_flag("--resume", o.resume, "Continue from last.h5 in the results folder");
  add_path(app, "--start-from", o.start_from, "MODEL",
           "Take the initial parameters from a checkpoint, .net file or NIR graph");
  add_number(app, "--save-every", o.save_every_s, 0.0,
             "Seconds between checkpoints within an epoch (default: 60)");
  const auto store_seeds = [&o](Text text) { o.seeds = text.empty() ? " " : text; };
  auto* seeds = app.add_option_function<std::string>(
                       "--seeds", store_seeds,
                       "Train with so many seeds, or with those listed, such as 1,4,7 or 1-3")
                    ->type_name("N|LIST");
  auto* grid = app.add_option("--grid", o.grid, "Train with each of these values; may be repeated")
                   ->type_name("KEY.PATH=A,B,C")
                   ->allow_extra_args(false);
  add_conventions(app, o.import);
  app.add_flag("--overwrite", o.overwrite, "Replace the run in the results folder")
      ->excludes(resume);
  auto* dry_run = app.add_flag("--dry-run", o.dry_run, "Print layers, parameters and memory");
  app.add_flag("--benchmark", o.benchmark, "Time the training step; write no files")
      ->excludes(resume)
      ->excludes(dry_run)
      ->excludes(seeds)
      ->excludes(grid);
  add_shared(app, o.device, o.json);
  if (!parse(app, argc, argv)) return std::nullopt;
  return o;
}

std::optional<SimOptions> parse_sim_options(int argc, const char* const* argv) {
  SimOptions o;
  CLI::App app("Plays event recordings through a trained spiking neural network.", "snn-sim");
  add_model(app, o);
  add_inputs(app, o,
             "Event files, - for standard input, a labelled set, or test or test:N (from 0) of the "
             "model's own data")
      ->required();
  auto* whole =
      app.add_flag("--whole", o.whole, "Play each input to its last event")->excludes("--steps");
  add_number(app, "--chunk", o.chunk, 1, "Steps played at a time; changes memory, not results");
  add_number(app, "--batch", o.batch, 1, "Inputs played side by side");
  auto* record = add_path(app, "--record", o.record, "OUT.h5", "Write spikes and voltages");
  app.add_option("--layer", o.layers, "Record this layer; may be repeated (default: all neurons)")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->needs(record);
  app.add_flag("--benchmark", o.benchmark, "Time the playback of the inputs")
      ->excludes(record)
      ->excludes(whole);
  add_pictures(app, o);
  add_streaming(app, o);
  add_evaluation(app, o);
  add_shared(app, o.device, o.json);
  if (!parse(app, argc, argv)) return std::nullopt;
  return o;
}

std::optional<ModelOptions> parse_model_options(int argc, const char* const* argv) {
  ModelOptions o;
  CLI::App app("Describes, exports and sizes trained networks.", "snn-model");
  add_version(app);
  app.require_subcommand(1);
  const std::string inputs =
      "Event files or a labelled set to play (default: the model's own data)";

  CLI::App& info =
      *app.add_subcommand("info", "List the layers, and the targets that can hold them");
  add_model(info, o);
  add_json(info, o.json);

  CLI::App& save =
      *app.add_subcommand("export", "Write a .net or NIR file, and check it by replay");
  add_model(save, o, "--read-");
  add_path(save, "OUT", o.out, "FILE", "Ends in .net or .nir")->required();
  add_inputs(save, o, inputs);
  add_choice(save, "--target", o.written.target, "Who is to read it (default: by the neurons)");
  ImportOptions named;
  add_choice(save, "--integrator", named.integration,
             "How the reader of a .nir steps (default: euler); for a .net, --read-integrator");
  add_choice(save, "--reset", named.reset,
             "subtract leaves such a reset to the metadata of a .nir; for a .net, --read-reset");
  add_number(save, "--write-dt", o.written.nir_dt, 1e-12,
             "The step of a .nir's reader in seconds: 0.0001 for snnTorch (default: the model's)");
  save.add_option("--weights", o.weights,
                  "SLAYER's text weights, a file for each layer; MODEL is then its YAML config")
      ->type_name("FILE");
  save.add_option("--set", o.set, "Change one key of that config; may be repeated")
      ->type_name("KEY.PATH=VALUE")
      ->allow_extra_args(false)
      ->needs("--weights");
  save.add_flag("--quantize", o.written.quantize,
                "Convert floating-point neurons to Loihi's integers");
  save.add_flag("--inexact", o.written.inexact,
                "Keep a NIR file of an integer model whose spikes differ");
  bool overwrite = false;
  save.add_flag("--overwrite", overwrite, "Replace OUT if it exists");
  add_shared(save, o.device, o.json);

  CLI::App& fit =
      *app.add_subcommand("fit", "Estimate the cores that Loihi needs, and find overflows");
  add_model(fit, o);
  add_inputs(fit, o, inputs);
  fit.add_option("--chip", o.chip, "loihi1 (the default) or loihi2")->type_name("NAME");
  fit.add_flag("--quantize", o.written.quantize,
               "Convert floating-point neurons to Loihi's integers first");
  add_shared(fit, o.device, o.json);

  if (!parse(app, argc, argv)) return std::nullopt;
  assign_conventions(named, o);
  o.written.overwrite = overwrite ? Overwrite::any : Overwrite::none;
  if (save.parsed()) o.command = ModelOptions::Command::export_model;
  if (fit.parsed()) o.command = ModelOptions::Command::fit;
  return o;
}

std::optional<DataOptions> parse_data_options(int argc, const char* const* argv) {
  DataOptions o;
  CLI::App app("Describes, converts, shows and downloads event data.", "snn-data");
  add_version(app);
  app.require_subcommand(1);

  CLI::App& info = *app.add_subcommand("info", "Describe event files, or the data of a config");
  info.add_option("FILE", o.files, "Event files in any format, or YAML configs")->required();
  add_overrides(info, o.overrides);
  info.add_flag("--benchmark", o.benchmark, "Time the decoding of each file into memory");
  add_json(info, o.json);
  add_reading(info, o.input_flags);

  CLI::App& convert = *app.add_subcommand("convert", "Write events in another format");
  add_path(convert, "IN", o.in, "FILE", "An event file in any format")->required();
  add_path(convert, "OUT", o.out, "FILE", "Ends in .csv, .npy, .h5, .bs1, .bs2, .bs3 or .bin")
      ->required();
  convert.add_flag("--overwrite", o.overwrite, "Replace OUT if it exists");
  add_number(convert, "--from-ms", o.from_ms, 0.0, "Keep events from this time, which becomes 0");
  add_number(convert, "--to-ms", o.to_ms, 0.0, "Keep events before this time");
  add_json(convert, o.json);
  add_preprocessing(convert, o.input_flags);

  CLI::App& show = *app.add_subcommand("show", "Draw events in the terminal, or as an animation");
  add_path(show, "FILE", o.in, "FILE", "An event file in any format")->required();
  add_path(show, "--gif", o.out, "OUT.gif", "Write an animation");
  add_number(show, "--from-ms", o.from_ms, 0.0, "Show events from this time");
  add_number(show, "--to-ms", o.to_ms, 0.0, "Show events before this time");
  add_number(show, "--frame-ms", o.frame_ms, 1e-3, "The time that each frame covers");
  add_json(show, o.json);
  add_preprocessing(show, o.input_flags);

  CLI::App& download = *app.add_subcommand("download", "Fetch, check and unpack a data set");
  download
      .add_option(
          "NAME", o.name,
          fmt::format("{}; or the address of a file", fmt::join(downloadable_datasets(), ", ")))
      ->required();
  add_path(download, "DIR", o.out, "DIR", "The folder to put it in")->required();
  download.add_option("--mirror", o.mirror, "Fetch the set's files from URL/FILE")
      ->type_name("URL");
  download.add_option("--md5", o.md5, "The checksum of the file at an address")->type_name("HEX");
  add_json(download, o.json);

  if (!parse(app, argc, argv)) return std::nullopt;
  if (convert.parsed()) o.command = DataOptions::Command::convert;
  if (show.parsed()) o.command = DataOptions::Command::show;
  if (download.parsed()) o.command = DataOptions::Command::download;
  return o;
}

}  // namespace snn::app
