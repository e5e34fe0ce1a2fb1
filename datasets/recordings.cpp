#include "datasets/recordings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <utility>

#include "core/spec.hpp"
#include "datasets/address.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/listing/listing.hpp"
#include "datasets/parallel.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

SpikeTrain read_spike_train(const fs::path& path, const Destination& to) {
  return address_events(read_events(path, {.sensor_height = to.shape.height}), to, path.string());
}

/// Counts the events of inputs, or of targets, that are lost on the way to the network.
class Account {
 public:
  void add(const fs::path& file, const SpikeTrain& train, const InputSpec& input) {
    const std::int64_t late = count_late(train.spikes, input);
    tally_ += train.tally;
    late_ += late;
    if (train.tally.outside > 0) cropped_.add(file.string());
    if (late == std::ssize(train.spikes)) silent_.add(file.string());
  }

  Account& operator+=(const Account& other) {
    tally_ += other.tally_;
    late_ += other.late_;
    cropped_.add(other.cropped_.first, other.cropped_.count);
    silent_.add(other.silent_.first, other.silent_.count);
    return *this;
  }

  void report(const Destination& to, const InputSpec& input,
              std::vector<std::string>& warnings) const {
    require_mostly_inside(tally_, to, cropped_.describe());
    const bool is_input = to.side == Destination::Side::input;
    const auto share = [&](std::int64_t count) {
      return fmt::format("{} of {} {} events ({:.3g}%)", count, tally_.events,
                         is_input ? "input" : "target",
                         100.0 * static_cast<double>(count) / static_cast<double>(tally_.events));
    };
    if (tally_.outside > 0) {
      warnings.push_back(fmt::format("{} lie outside the {} ({}) and were dropped, in {}",
                                     share(tally_.outside), to_string(to.side), to_string(to.shape),
                                     cropped_.describe()));
    }
    if (late_ > 0) {
      warnings.push_back(fmt::format("{} come after the sample's {:g} ms and are not used",
                                     share(late_), input.steps * input.dt_ms));
    }
    if (is_input && silent_.count > 0) {  // Silence is a fair target.
      warnings.push_back(fmt::format("no events reach the network from {}", silent_.describe()));
    }
  }

 private:
  struct Files {
    std::string first;
    int count = 0;

    void add(const std::string& name, int files = 1) {
      if (count == 0) first = name;
      count += files;
    }
    [[nodiscard]] std::string describe() const {
      return count > 1 ? fmt::format("{} and {} more", first, count - 1) : first;
    }
  };

  Tally tally_;
  std::int64_t late_ = 0;
  Files cropped_;
  Files silent_;
};

struct Loaded {
  Sample sample;
  Account input;
  Account target;
};

Destination output_of(const Shape& output) { return {Destination::Side::output, output}; }

std::vector<CountTarget> read_counts_for(const fs::path& path, const Shape& output) {
  std::vector<CountTarget> counts = read_counts(path);
  if (counts.empty()) throw InputError(fmt::format("{}: holds no spike counts", path.string()));
  for (const CountTarget& target : counts) {
    if (target.neuron < output.size()) continue;
    throw InputError(fmt::format("{}: has a count for neuron {}, but the outputs are 0 to {}",
                                 path.string(), target.neuron, output.size() - 1));
  }
  return counts;
}

/// The first neuron with the most spikes over all its regions.
int busiest_neuron(const std::vector<CountTarget>& counts) {
  std::map<int, std::int64_t> totals;
  for (const CountTarget& target : counts) totals[target.neuron] += target.count;
  return std::ranges::max_element(totals, {}, [](const auto& total) { return total.second; })
      ->first;
}

Loaded load_entry(const Entry& entry, const InputSpec& input, const Shape& output) {
  Loaded loaded;
  Sample& sample = loaded.sample;
  sample.name = entry.input.string();
  sample.label = entry.label;
  sample.values.assign(entry.values.begin(), entry.values.end());
  SpikeTrain train = read_spike_train(entry.input, input_of(input));
  loaded.input.add(entry.input, train, input);
  sample.input = std::move(train.spikes);
  sample.outside = train.tally.outside;

  if (is_count_file(entry.target)) {
    sample.counts = read_counts_for(entry.target, output);
    if (sample.label < 0) sample.label = busiest_neuron(sample.counts);
  } else if (!entry.target.empty()) {
    SpikeTrain target = read_spike_train(entry.target, output_of(output));
    loaded.target.add(entry.target, target, input);
    sample.has_target = true;
    sample.target = std::move(target.spikes);
  }
  return loaded;
}

void check_values(const Entry& entry, const InputSpec& input, const Shape& output) {
  const std::int64_t count = std::ssize(entry.values);
  const std::int64_t for_all_steps = std::int64_t{output.size()} * input.steps;
  if (count != 0 && count != output.size() && count != for_all_steps) {
    throw InputError(fmt::format(
        "{}: sample {} has {} value{}, but the network has {} output{}\n"
        "  Give one value for each output, or such a row for each of the {} steps ({} in all).",
        entry.origin, entry.input.filename().string(), count, count == 1 ? "" : "s", output.size(),
        output.size() == 1 ? "" : "s", input.steps, for_all_steps));
  }
  for (const double value : entry.values) {
    if (std::abs(value) <= std::numeric_limits<float>::max()) continue;
    throw InputError(
        fmt::format("{}: the value {} is not finite in 32 bits\n  Keep values within 3.4e38 of 0.",
                    entry.origin, value));
  }
}

/// Finds what it can before any recording is read, while the entry's line is at hand.
void check_entry(const Entry& entry, const InputSpec& input, const Shape& output) {
  if (entry.label >= output.size()) {
    throw InputError(
        fmt::format("{}: sample {} has label {}, but the network's {} outputs allow 0 to {}\n"
                    "  Number the classes from 0, or give the last layer more neurons.",
                    entry.origin, entry.input.filename().string(), entry.label, output.size(),
                    output.size() - 1));
  }
  check_values(entry, input, output);
  for (const fs::path* file : {&entry.input, &entry.target}) {
    if (file->empty() || is_file(*file)) continue;
    throw InputError(
        fmt::format("{}: there is no file {}\n"
                    "  Correct the name, or pass --data with the folder that holds it.",
                    entry.origin, file->string()));
  }
}

}  // namespace

std::int64_t count_late(const std::vector<Spike>& spikes, const InputSpec& input) {
  const auto in_time = [&](const Spike& spike) {
    const double step = spike.t_us / (input.dt_ms * 1000.0);
    return (input.binning == Binning::round ? std::nearbyint(step) : step) < input.steps;
  };
  return spikes.end() - std::ranges::partition_point(spikes, in_time);
}

Sample load_sample(const fs::path& path, const InputSpec& input) {
  SpikeTrain train = read_spike_train(path, input_of(input));
  require_mostly_inside(train.tally, input_of(input), path.string());
  return {.name = path.string(), .input = std::move(train.spikes), .outside = train.tally.outside};
}

Dataset load_recordings(const DataSpec& data, const InputSpec& input, const Shape& output) {
  Listing listing = list_samples(data);
  if (std::ssize(listing.classes) > output.size()) {
    throw InputError(fmt::format(
        "the data has {} class folders (\"{}\" to \"{}\"), but the network has {} outputs\n"
        "  Give the last layer a neuron for each class.",
        listing.classes.size(), listing.classes.front(), listing.classes.back(), output.size()));
  }
  for (const std::vector<Entry>& entries : listing.splits) {
    for (const Entry& entry : entries) check_entry(entry, input, output);
  }

  Dataset dataset{.classes = std::move(listing.classes), .warnings = std::move(listing.warnings)};
  const std::array splits{&dataset.train, &dataset.validation, &dataset.test};
  Account inputs;
  Account targets;
  for (std::size_t split = 0; split < splits.size(); ++split) {
    const std::vector<Entry>& entries = listing.splits[split];
    std::vector<Loaded> loaded(entries.size());
    for_each_in_parallel(entries.size(),
                         [&](std::size_t i) { loaded[i] = load_entry(entries[i], input, output); });
    for (Loaded& one : loaded) {
      splits[split]->push_back(std::move(one.sample));
      inputs += one.input;
      targets += one.target;
    }
  }
  inputs.report(input_of(input), input, dataset.warnings);
  targets.report(output_of(output), input, dataset.warnings);
  return dataset;
}

}  // namespace snn
