#include "common/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "snn/error.hpp"
#include "snn/event_file.hpp"
#include "snn/names.hpp"
#include "snn/version.hpp"

namespace snn::app {
namespace {

using Text = const std::string&;

[[noreturn]] void refuse(Text flag, Text text, Text wanted) {
  throw InputError(fmt::format("{} is \"{}\"; give {}.", flag, text, wanted));
}

/// Read here because CLI11 takes "010" as octal and lets "-1" wrap around.
template <class T>
T number_of(Text flag, Text text, T min) {
  T number{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error == std::errc{} && end == last && number >= min && std::isfinite(number)) return number;
  refuse(flag, text,
         std::is_integral_v<T>
             ? fmt::format("a whole number from {} to {}", min, std::numeric_limits<T>::max())
             : fmt::format("a number, {} or more", min));
}

Region region_of(Text flag, Text text) {
  const std::vector<std::string> parts = CLI::detail::split(text, ',');
  if (parts.size() != 4) refuse(flag, text, "X,Y,WIDTH,HEIGHT, such as 0,0,128,128");
  return {number_of(flag, parts[0], 0), number_of(flag, parts[1], 0), number_of(flag, parts[2], 1),
          number_of(flag, parts[3], 1)};
}

Shape shape_of(Text flag, Text text) {
  std::vector<int> sizes;
  for (Text part : CLI::detail::split(text, ',')) sizes.push_back(number_of(flag, part, 1));
  if (sizes.size() == 1) return {sizes[0], 1, 1};
  if (sizes.size() == 3) return {sizes[0], sizes[1], sizes[2]};
  refuse(flag, text, "a size, or CHANNELS,HEIGHT,WIDTH such as 2,34,34");
}

/// Adds options to a command, under one heading of its help. `kind` names the value there.
struct Flags {
  CLI::App& app;
  std::string heading = app.option_defaults()->get_group();

  [[nodiscard]] Flags under(Text title) const { return {app, title}; }

  // Few callers need the option that these return.
  // NOLINTBEGIN(modernize-use-nodiscard)
  CLI::Option* flag(Text name, bool& value, Text help) const {
    return app.add_flag(name, value, help)->group(heading);
  }
  template <class T>
  CLI::Option* text(Text name, Text kind, T& value, Text help) const {
    return app.add_option(name, value, help)->type_name(kind)->group(heading);
  }
  CLI::Option* repeated(Text name, Text kind, std::vector<std::string>& values, Text help) const {
    return text(name, kind, values, help)->allow_extra_args(false);
  }
  /// Stores read(name, text).
  template <class T, class Read>
  CLI::Option* parsed(Text name, Text kind, T& value, Read read, Text help) const {
    const auto store = [&value, name, read](Text given) { value = read(name, given); };
    return app.add_option_function<std::string>(name, store, help)->type_name(kind)->group(heading);
  }
  template <class T>
  CLI::Option* number(Text name, std::optional<T>& value, T min, Text help) const {
    const auto read = [min](Text own, Text given) { return number_of(own, given, min); };
    return parsed(name, "N", value, read, help);
  }
  /// Without a `kind`, the help lists the words.
  template <class Enum>
  CLI::Option* choice(Text name, std::optional<Enum>& value, Text help, Text kind = "",
                      std::span<const std::string_view> words = value_names<Enum>()) const {
    const auto read = [words](Text own, Text given) {
      const auto found = std::ranges::find(words, CLI::detail::to_lower(given));
      if (found == words.end())
        refuse(own, given, fmt::format("one of {}", fmt::join(words, ", ")));
      return static_cast<Enum>(found - words.begin());
    };
    return parsed(name, kind.empty() ? fmt::to_string(fmt::join(words, "|")) : kind, value, read,
                  help);
  }
  /// An unset shell variable must not quietly select the default.
  CLI::Option* path(Text name, Text kind, std::filesystem::path& value, Text help) const {
    const auto read = [](Text own, Text given) {
      if (given.empty()) throw InputError(own + " is empty; give a path.");
      return given;
    };
    return parsed(name, kind, value, read, help);
  }
  // NOLINTEND(modernize-use-nodiscard)
};

void add_reading(const Flags& command, InputFlags& o) {
  const Flags add = command.under("Events");
  add.choice("--time-unit", o.time_unit, "s, ms, us or ns, for a file that names none", "U");
  const auto as_given = [](Text, Text text) { return text; };
  add.parsed("--columns", "ORDER", o.columns, as_given,
             "Such as xypt, for a table without headings");
  add.choice("--sensor", o.sensor, "Of AEDAT 1 and 2: dvs128, dvs640, davis, cochlea or cochlea64",
             "S");
}

void add_preprocessing(const Flags& command, InputFlags& o) {
  add_reading(command, o);
  const Flags add = command.under("Events");
  add.choice("--start", o.start, "Where time 0 is: zero, first_event or auto", "S");
  add.number("--hot-pixel-hz", o.hot_pixel_hz, 0.0, "Drop the pixels whose mean rate is higher");
  add.number("--refractory-ms", o.refractory_ms, 0.0,
             "Drop events so soon after their pixel's last");
  add.parsed("--crop", "X,Y,W,H", o.crop, region_of, "Keep this region");
  add.number("--downsample", o.downsample, 1, "Divide x and y by N");
  add.flag("--swap-xy", o.swap_xy, "Exchange x and y");
  add.flag("--flip-x", o.flip_x, "Mirror the columns");
  add.flag("--flip-y", o.flip_y, "Mirror the rows");
  add.flag("--flip-polarity", o.flip_polarity, "Exchange ON and OFF");
  add.flag("--merge-polarity", o.merge_polarity, "Send every polarity to channel 0");
}

void add_json(const Flags& add, bool& json) {
  add.flag("--json", json, "Print JSON Lines, and nothing else, on standard output");
}

void add_version(CLI::App& app) {
  app.set_version_flag("--version", [name = app.get_name()] {
    return fmt::format("{} (Ranvier) {}\n{}", name, version(), describe_installation());
  });
}

void add_shared(const Flags& add, std::string& device, bool& json) {
  add.text("--device", "D", device, "auto (the default), cpu, cuda or cuda:N");
  add_json(add, json);
  add_version(add.app);
}

void add_overrides(const Flags& add, ConfigOverrides& overrides) {
  add.path("--data", "DIR", overrides.data, "Replace the config's data folder or archive");
  add.repeated("--set", "KEY.PATH=VALUE", overrides.set, "Change one config key; may be repeated");
}

constexpr const char* import_heading = "What .net and NIR files do not say";

/// Those that a config does not already answer. `prefix` is that of --integrator and --reset.
void add_conventions(const Flags& command, ImportOptions& o, Text prefix = "--") {
  const Flags add = command.under(import_heading);
  add.choice("--nir-unit", o.unit, "The unit of time (default: s)");
  add.number("--nir-dt", o.nir_dt, 1e-12,
             "The graph's own time in one step, if that is not --dt-ms");
  add.choice(prefix + "integrator", o.integration, "How a NIR time constant becomes a decay");
  add.choice(prefix + "reset", o.reset, "What a spike does to a NIR neuron");
  add.flag("--aligned", o.aligned, "Play a .net of Lava's without its latencies");
}

void add_model(const Flags& command, PlayOptions& o, Text prefix = "--") {
  command.path("MODEL", "FILE", o.model, "A checkpoint, a .net file or a NIR graph")->required();
  const Flags add = command.under(import_heading);
  add.number("--dt-ms", o.import.dt_ms, 1e-3, "The length of the data's steps");
  add.parsed("--input-shape", "C,H,W", o.import.input_shape, shape_of,
             "How events are laid out for the first layer");
  add_conventions(add, o.import, prefix);
}

/// Returns the option of the inputs.
CLI::Option* add_inputs(const Flags& add, PlayOptions& o, Text help) {
  static constexpr std::array<std::string_view, 2> bins{"or", "sum"};
  add.path("--data", "DIR", o.data, "Where the model's own data is now, if it has moved");
  add.number("--steps", o.steps, 1, "Steps to play (default: the model's sample length)");
  add.flag("--frames", o.frames, "Play .npy arrays as they are, [steps, C, H, W]");
  add_preprocessing(add, o.input_flags);
  add.under("Events").choice("--bins", o.input_flags.sum_events,
                             "sum counts the events of a step, and \"or\" merges them", "B", bins);
  return add.text("INPUT", "FILE", o.inputs, help);
}

/// False if --help or --version has been answered.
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

InputSpec InputFlags::applied_to(InputSpec input) const {
  const InputSpec before = input;
  input.read.time_unit = time_unit.value_or(input.read.time_unit);
  input.read.columns = columns.value_or(input.read.columns);
  input.read.sensor = sensor.value_or(input.read.sensor);
  Preprocessing& own = input.preprocess;
  own.start = start.value_or(own.start);
  own.hot_pixel_hz = hot_pixel_hz.value_or(own.hot_pixel_hz);
  own.refractory_ms = refractory_ms.value_or(own.refractory_ms);
  if (crop) own.crop = crop;
  if (downsample) own.downsample = {*downsample, *downsample};
  own.swap_xy = own.swap_xy != swap_xy;
  own.flip_x = own.flip_x != flip_x;
  own.flip_y = own.flip_y != flip_y;
  own.flip_polarity = own.flip_polarity != flip_polarity;
  input.merge_polarity = input.merge_polarity || merge_polarity;
  input.sum_events = sum_events.value_or(input.sum_events);
  if (input.kind != InputKind::events && input != before)
    throw InputError(
        "the flags for events do not apply to images, arrays or signals. Leave them out.");
  if (input.frames != Framing::none && sum_events)
    throw InputError("--bins does not apply to frames, which always count events. Leave it out.");
  return input;
}

std::optional<TrainOptions> parse_train_options(int argc, const char* const* argv) {
  TrainOptions o;
  CLI::App app("Trains a spiking neural network on events, images or arrays.", "snn-train");
  const Flags add{app};
  add.path("CONFIG", "FILE", o.config, "YAML, in Ranvier's dialect or SLAYER's")->required();
  add_overrides(add, o.overrides);
  add.path("--out", "DIR", o.out, "Folder for results (default: the config's, else runs/NAME)");
  add.number("--epochs", o.epochs, 1, "Epochs in total, those already resumed included");
  add.number<std::uint64_t>("--seed", o.seed, 0,
                            "Seed of weights, shuffling, dropout and augmentation");
  auto* resume = add.flag("--resume", o.resume, "Continue from last.h5 in the results folder");
  add.path("--start-from", "MODEL", o.start_from,
           "Take the initial parameters from a checkpoint, .net file or NIR graph");
  add.number("--save-every", o.save_every_s, 0.0,
             "Seconds between checkpoints within an epoch (default: 60)");
  const auto never_empty = [](Text, Text text) { return text.empty() ? " " : text; };
  auto* seeds = add.parsed("--seeds", "N|LIST", o.seeds, never_empty,
                           "Train with so many seeds, or with those listed, such as 1,4,7 or 1-3");
  auto* grid = add.repeated("--grid", "KEY.PATH=A,B,C", o.grid,
                            "Train with each of these values; may be repeated");
  auto* groups = add.parsed("--leave-one-out", "FIELD", o.leave_one_out, never_empty,
                            "Test on each group in turn: \"group\", or a field of data.pattern");
  add_conventions(add, o.import);
  add.flag("--overwrite", o.overwrite, "Replace the run in the results folder")->excludes(resume);
  auto* dry_run = add.flag("--dry-run", o.dry_run, "Print layers, parameters and memory");
  add.flag("--benchmark", o.benchmark, "Time the training step; write no files")
      ->excludes(resume, dry_run, seeds, grid, groups);
  add_shared(add, o.device, o.json);
  if (!parse(app, argc, argv)) return std::nullopt;
  return o;
}

std::optional<SimOptions> parse_sim_options(int argc, const char* const* argv) {
  SimOptions o;
  CLI::App app("Plays events, images and signals through a trained spiking neural network.",
               "snn-sim");
  const Flags add{app};
  add_model(add, o);
  add_inputs(add, o,
             "Files, - for standard input, a labelled set, or test or test:N (from 0) of the "
             "model's own data")
      ->required();
  add.flag("--whole", o.whole, "Play each input to its end")->excludes("--steps");
  add.number("--chunk", o.chunk, 1, "Steps played at a time; changes memory, not results");
  add.number("--batch", o.batch, 1, "Inputs played side by side");
  add.path("--record", "OUT.h5", o.record, "Write spikes and voltages");
  add.repeated("--layer", "NAME", o.layers,
               "Record this layer; may be repeated (default: all neurons)")
      ->needs("--record");
  add.flag("--benchmark", o.benchmark, "Time the playback of the inputs")
      ->excludes("--record", "--whole");

  const Flags pictures = add.under("Pictures");
  pictures.path("--html", "OUT.html", o.html, "Write a page that plays it back");
  pictures.path("--gif", "OUT.gif", o.gif, "Write an animation");
  pictures
      .repeated("--trace", "LAYER:INDEX", o.traces,
                "Keep this neuron's voltage in the page; may be repeated")
      ->needs("--html");
  pictures.flag("--no-raster", o.no_raster, "Print no raster");

  const Flags streaming = add.under("Streaming");
  streaming.number("--window-ms", o.window_ms, 1e-3, "Predict for each window, carrying the state");
  streaming.text("--format", "F", o.format,
                 "The format of standard input, such as bs2, or s16 for bare audio samples");
  streaming.flag("--realtime", o.realtime, "Play no faster than the events were recorded");

  const Flags evaluation = add.under("Evaluation");
  evaluation.flag("--evaluate", o.evaluate, "Report accuracy, activity and energy of all inputs");
  evaluation.number("--synapse-pj", o.synapse_pj, 0.0, "Energy of a synaptic operation");
  evaluation.number("--update-pj", o.update_pj, 0.0, "Energy of a neuron's step");
  evaluation.number("--spike-pj", o.spike_pj, 0.0, "Energy of sending a spike");
  add_shared(add, o.device, o.json);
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

  const Flags info{
      *app.add_subcommand("info", "List the layers, and the targets that can hold them")};
  add_model(info, o);
  add_json(info, o.json);

  const Flags save{*app.add_subcommand(
      "export", "Write a .net or NIR file or C source, and check it by replay")};
  add_model(save, o, "--read-");
  save.path("OUT", "FILE", o.out, "Ends in .net or .nir; for xylo, in .h5; for c, a folder")
      ->required();
  add_inputs(save, o, inputs);
  save.choice("--target", o.written.target, "Who is to read it (default: by the neurons)");
  save.choice("--integrator", o.written.integration,
              "How the reader of a .nir steps (default: euler); for a .net, --read-integrator");
  save.choice("--reset", o.written_reset,
              "subtract leaves such a reset to the metadata of a .nir; for a .net, --read-reset");
  save.number("--write-dt", o.written.nir_dt, 1e-12,
              "The step of a .nir's reader in seconds: 0.0001 for snnTorch (default: the model's)");
  save.text("--weights", "FILE", o.weights,
            "SLAYER's text weights, a file for each layer; MODEL is then its YAML config");
  save.repeated("--set", "KEY.PATH=VALUE", o.set, "Change one key of that config; may be repeated")
      ->needs("--weights");
  save.flag("--quantize", o.written.quantize,
            "Convert floating-point neurons to Loihi's integers, or Speck's");
  save.flag("--inexact", o.written.inexact,
            "Keep a NIR file of an integer model whose spikes differ");
  save.flag("--overwrite", o.overwrite, "Replace OUT if it exists");
  add_shared(save, o.device, o.json);

  const Flags fit{
      *app.add_subcommand("fit", "Find out whether a network fits a chip, or a C export's memory")};
  add_model(fit, o);
  add_inputs(fit, o, inputs);
  fit.text("--chip,--target", "NAME", o.chip,
           "loihi1, loihi2, xylo, xylo-audio2, xylo-imu, speck, or c for a microcontroller "
           "(default: the model's target, or loihi1)");
  fit.flag("--quantize", o.written.quantize,
           "Convert floating-point neurons to Loihi's integers first");
  add_shared(fit, o.device, o.json);

  if (!parse(app, argc, argv)) return std::nullopt;
  o.command = app.get_subcommands().front()->get_name();
  return o;
}

std::optional<DataOptions> parse_data_options(int argc, const char* const* argv) {
  DataOptions o;
  CLI::App app("Describes, converts, shows and downloads event data.", "snn-data");
  add_version(app);
  app.require_subcommand(1);

  const Flags info{*app.add_subcommand("info", "Describe event files, or the data of a config")};
  info.text("FILE", "TEXT", o.files, "Event files in any format, or YAML configs")->required();
  add_overrides(info, o.overrides);
  info.flag("--benchmark", o.benchmark, "Time the decoding of each file into memory");
  add_json(info, o.json);
  add_reading(info, o.input_flags);

  const Flags convert{*app.add_subcommand("convert", "Write events in another format")};
  convert.path("IN", "FILE", o.in, "An event file in any format")->required();
  convert.path("OUT", "FILE", o.out, "Ends in .csv, .npy, .h5, .bs1, .bs2, .bs3 or .bin")
      ->required();
  convert.flag("--overwrite", o.overwrite, "Replace OUT if it exists");
  convert.number("--from-ms", o.from_ms, 0.0, "Keep events from this time, which becomes 0");
  convert.number("--to-ms", o.to_ms, 0.0, "Keep events before this time");
  add_json(convert, o.json);
  add_preprocessing(convert, o.input_flags);

  const Flags show{*app.add_subcommand("show", "Draw events in the terminal, or as an animation")};
  show.path("FILE", "FILE", o.in, "An event file in any format")->required();
  show.path("--gif", "OUT.gif", o.out, "Write an animation");
  show.number("--from-ms", o.from_ms, 0.0, "Show events from this time");
  show.number("--to-ms", o.to_ms, 0.0, "Show events before this time");
  show.number("--frame-ms", o.frame_ms, 1e-3, "The time that each frame covers");
  add_json(show, o.json);
  add_preprocessing(show, o.input_flags);

  const Flags download{*app.add_subcommand("download", "Fetch, check and unpack a data set")};
  const std::string names = fmt::to_string(fmt::join(downloadable_datasets(), ", "));
  download.text("NAME", "TEXT", o.name, names + "; or the address of a file")->required();
  download.path("DIR", "DIR", o.out, "The folder to put it in")->required();
  download.text("--mirror", "URL", o.mirror, "Fetch the set's files from URL/FILE");
  download.text("--md5", "HEX", o.md5, "The checksum of the file at an address");
  add_json(download, o.json);

  if (!parse(app, argc, argv)) return std::nullopt;
  o.command = app.get_subcommands().front()->get_name();
  return o;
}

}  // namespace snn::app
