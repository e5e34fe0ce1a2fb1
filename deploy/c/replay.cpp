#include "deploy/c/replay.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "core/random.hpp"
#include "core/tensor.hpp"
#include "datasets/front_end/front_end.hpp"
#include "datasets/front_end/plan.hpp"
#include "deploy/c/headers.hpp"
#include "sim/player.hpp"
#include "snn/error.hpp"

namespace snn::c {

/// What folder/replay.hpp reads and writes. A kind from 0 up is a row of the comparison, with a
/// value that it sent.
struct Replay::Record {
  enum Kind : std::int32_t {
    end_step = -1,      ///< Runs a step. From the program: the row `index` has ended one.
    input_value = -2,   ///< Adds to an input, which is counted as it is stored.
    signal_value = -3,  ///< One channel of the next row for the front end.
    prediction = -4,    ///< From the program, in `index`.
  };

  std::int32_t kind;
  std::int32_t index = 0;
  float value = 0;
};

namespace {

constexpr int shell_not_found = 127;
constexpr int replayed_steps = 128;  ///< At a time.

/// Runs a fixed line of the shell, in which $1 is the folder. Returns its exit status.
int run_shell(std::string line, const std::filesystem::path& folder) {
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  std::string argument = folder.string();
  const std::array<char*, 6> arguments{shell.data(), flag.data(),     line.data(),
                                       shell.data(), argument.data(), nullptr};
  pid_t child = 0;
  if (const int error =
          posix_spawn(&child, shell.c_str(), nullptr, nullptr, arguments.data(), environ))
    throw Error(fmt::format("cannot start {}: {}", shell, std::strerror(error)));
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void write_scratch(const std::filesystem::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit(false);
}

/// Noise that swells and fades, around the means that standardize a series without features.
std::vector<float> generate_signal(const InputSpec& input) {
  const front_end::CodingPlan plan = front_end::coding_plan(input);
  const bool plain = features_of(input) == Features::none;
  const int channels = signal_channels(input);
  const int steps = input.front_end.coding == Coding::latency ? 1 : std::min(input.steps, 50);
  const auto rows = static_cast<Index>(std::ceil((steps - 0.5) * rows_per_step(input)));
  const Random random(0, Purpose::generate);
  std::vector<float> signal(rows * channels);
  for (Index i = 0; i < std::ssize(signal); ++i) {
    const float noise = 2 * random.uniform(i) - 1;
    const float swell = std::sin(9 * static_cast<float>(i) / static_cast<float>(signal.size()));
    signal[i] = plain ? plan.mean[i % channels] + 2 * plan.deviation[i % channels] * noise
                      : (0.3F * swell * swell + 0.001F) * noise;
  }
  return signal;
}

}  // namespace

Replay::Replay(const Folder& folder, const Model& model)
    : folder_(folder),
      model_(model),
      work_(std::filesystem::temp_directory_path() / "ranvier-replay"),
      exact_(is_integer(model) && !folder.rounds && !model.network.input.takes_sequences()) {
  std::error_code error;
  work_.check(std::filesystem::create_directory(work_.path(), error));
  save(folder, work_.path());
  write_scratch(work_.path() / "replay.hpp", carried_file("deploy/c/folder/replay.hpp"));
  write_scratch(work_.path() / "replay.cpp", "#include \"replay.hpp\"\n");
  const int status = run_shell(
      R"(${CXX:-c++} -std=c++17 -O2 -ffp-contract=off -fno-math-errno -fno-exceptions -fno-rtti )"
      R"(-I"$1" "$1/replay.cpp" -o "$1/replay" >"$1/log" 2>&1 </dev/null)",
      work_.path());
  compiled_ = status == 0;
  if (compiled_ || status == shell_not_found) return;
  throw Error(
      fmt::format("the export was not written, because the compiler failed on it:\n{}\n"
                  "  Set CXX to GCC or Clang for this machine, with C++17.",
                  contents_of(work_.path() / "log").substr(0, 2000)));
}

Replay::Played Replay::play(const std::vector<Record>& records, bool traces) const {
  write_scratch(work_.path() / "in",
                {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)});
  const int status = run_shell(
      fmt::format(R"("$1/replay" {} <"$1/in" >"$1/out")", traces ? "trace" : ""), work_.path());
  if (status != 0) {
    throw Error(fmt::format(
        "the export was not written, because its replay ended with status {}\n  CXX must compile "
        "for this machine, and TMPDIR must allow programs to run.",
        status));
  }
  Played played{std::vector<exchange::Trace>(folder_.traced.size() + 2), {}};
  std::vector<int> sizes;
  sizes.reserve(played.traces.size());
  const std::vector<LayerSummary> layers = summarize(model_.network);
  for (const std::string& name : folder_.traced)
    sizes.push_back(std::ranges::find(layers, name, &LayerSummary::name)->shape.size());
  sizes.insert(sizes.end(), {layers.back().shape.size(), model_.network.input.shape.size()});

  std::ifstream out(work_.path() / "out", std::ios::binary);
  for (Record r{}; out.read(reinterpret_cast<char*>(&r), sizeof(r));) {
    if (r.kind == Record::prediction) played.predictions.push_back(r.index);
    if (r.kind == Record::end_step) ++played.traces.at(r.index).steps;
    if (r.kind < 0) continue;
    exchange::Trace& trace = played.traces.at(r.kind);
    trace.sent.emplace_back(trace.steps * sizes[r.kind] + r.index, r.value);
  }
  return played;
}

std::vector<Replay::Record> Replay::records_of(Input input) const {
  const InputSpec& spec = model_.network.input;
  const int size = spec.shape.size();
  std::vector<Record> records;
  for (std::int64_t step = 0; step < input.steps; ++step) {
    const std::variant<Sample, Array> taken = input.take(1);
    if (const auto* sample = std::get_if<Sample>(&taken)) {
      for (const Spike& spike : sample->input)
        records.push_back({Record::input_value, static_cast<std::int32_t>(spike.index), 1});
    }
    const auto* frame = std::get_if<Array>(&taken);
    for (int i = 0; frame != nullptr && i < size; ++i) {
      const float x = frame->values[i];
      if (x != 0 && x != 1 && !spec.takes_numbers() && !spec.sum_events) {
        throw InputError(fmt::format(
            "{}: has the number {}, but this model's export takes only spikes\n  Pass --bins sum "
            "for an export that takes any numbers.",
            input.name, x));
      }
      if (x != 0) records.push_back({Record::input_value, stored_index(spec.shape, i), x});
    }
    records.push_back({Record::end_step});
  }
  return records;
}

Agreement Replay::compare_front_end() const {
  const InputSpec& input = model_.network.input;
  const std::vector<float> signal = generate_signal(input);
  std::vector<float> features;
  FeatureExtractor extractor(input);
  extractor.push(signal, features);
  extractor.finish(features);
  std::vector<float> coded;
  Encoder encoder(input);
  encoder.push(features, coded);
  encoder.finish(coded);

  exchange::Trace ours;
  const std::int64_t steps = std::ssize(coded) / input.shape.size();
  ours.append({{steps}, coded});
  std::vector<Record> records(signal.size());
  const int channels = signal_channels(input);
  for (int i = 0; i < std::ssize(signal); ++i)
    records[i] = {Record::signal_value, i % channels, signal[i]};
  Agreement row{.layer = "(front end)"};
  exchange::tally(ours, play(records, true).traces.back(), steps, 1, false, row);
  return row;
}

std::vector<Agreement> Replay::compare(const Inputs& inputs, const Device& device) const {
  std::vector<Agreement> rows(folder_.traced.size() + 1);
  for (std::size_t i = 0; i < folder_.traced.size(); ++i) rows[i].layer = folder_.traced[i];
  const int unit = common_time_factor(model_.network);
  const int chunk = ceil_div(replayed_steps, unit) * unit;
  Simulator simulator(
      model_, device,
      {.chunk = chunk, .record = folder_.traced, .frames = inputs.options().frames});
  const std::size_t count = exchange::compared_inputs(inputs);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t index = i * inputs.names().size() / count;
    const auto ours = exchange::record(simulator, inputs.open(index), rows, chunk);
    const auto theirs = play(records_of(inputs.open(index)), true).traces;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      exchange::tally(ours[row], theirs[row], std::max(ours[row].steps, theirs[row].steps), 1,
                      exact_, rows[row]);
    }
  }
  if (model_.network.input.takes_sequences()) rows.insert(rows.begin(), compare_front_end());
  return rows;
}

void Replay::predict(Input input, Answer& answer) const {
  const std::vector<int> predictions = play(records_of(std::move(input)), false).predictions;
  answer.prediction = predictions.empty() ? no_prediction : predictions.back();
  if (!answer.step_predictions.empty()) answer.step_predictions = predictions;
}

}  // namespace snn::c
