#include "datasets/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <utility>

#include "core/slices.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/listing/classes.hpp"
#include "datasets/listing/listing.hpp"
#include "datasets/numbers/framing.hpp"
#include "datasets/parallel.hpp"
#include "datasets/pipeline/account.hpp"
#include "snn/classifier.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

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

/// The first neuron with the most spikes over all its regions. If all outputs tie, there is none.
int busiest_neuron(const std::vector<CountTarget>& counts, const Shape& output) {
  std::vector<double> totals(output.size());
  for (const CountTarget& target : counts) totals[target.neuron] += target.count;
  return predicted_class(totals);
}

/// An entry, and the samples that it gives.
struct Job {
  const Entry* entry;
  std::vector<Sample> samples{};
};

/// The entries that are read in one pass over their file.
struct File {
  std::vector<Job*> jobs;
  Account input{};
  Account target{};
};

class Loader {
 public:
  Loader(const DataSpec& data, const InputSpec& input, const Shape& output)
      : input_(input), output_(output), stride_ms_(slice_stride_ms(data, input)) {}

  void load(File& file, const Cache::Keep& keep) const {
    const std::string& path = file.jobs[0]->entry->input;
    std::vector<std::optional<Clip>> clips;
    clips.reserve(file.jobs.size());
    for (const Job* job : file.jobs) clips.push_back(job->entry->clip);
    Cuts cuts = cut_recording({path, input_, input_of(input_)}, input_, clips, stride_ms_);
    file.input.add(path, cuts, input_);
    cuts.samples[0][0].outside = cuts.tally.events.outside;
    for (std::size_t i = 0; i < clips.size(); ++i) {
      Job& job = *file.jobs[i];
      job.samples = std::move(cuts.samples[i]);
      for (Sample& sample : job.samples) {
        complete(sample, *job.entry, file.target);
        keep(sample);
      }
    }
  }

 private:
  void complete(Sample& sample, const Entry& entry, Account& targets) const {
    sample.name = entry.input;
    sample.label = entry.label;
    sample.group = entry.group;
    sample.values.assign(entry.values.begin(), entry.values.end());
    if (stride_ms_ && (!entry.target.empty() || std::ssize(entry.values) > output_.size())) {
      throw InputError(
          fmt::format("{}: the sample has a target over time, which data.slice cannot cut\n"
                      "  List each slice with its start, its end and its own target.",
                      entry.origin));
    }
    if (entry.target.empty()) return;
    if (is_count_file(entry.target)) {
      sample.counts = read_counts_for(entry.target, output_);
      if (sample.label < 0) sample.label = busiest_neuron(sample.counts, output_);
      return;
    }
    InputSpec plain = input_;
    plain.preprocess = {.start = Start::zero};
    Cuts cuts = cut_recording({entry.target, plain, output_of(output_)}, plain);
    targets.add(entry.target, cuts, input_);
    sample.has_target = true;
    sample.target = std::move(cuts.samples[0][0].input.vector());
  }

  const InputSpec& input_;
  const Shape& output_;
  std::optional<double> stride_ms_;
};

Dataset load_listing(const Listing& listing, const DataSpec& data, const InputSpec& input,
                     const Shape& output, const Cache::Keep& keep) {
  check_listing(listing, output);
  std::array<std::vector<Job>, 3> jobs;
  std::vector<File> files;
  std::map<std::string_view, std::size_t> with_clips;
  for (std::size_t split = 0; split < jobs.size(); ++split) {
    for (const Entry& entry : listing.splits[split]) jobs[split].push_back({&entry});
    for (Job& job : jobs[split]) {
      const std::size_t index =
          job.entry->clip ? with_clips.emplace(job.entry->input, files.size()).first->second
                          : files.size();
      files.resize(std::max(files.size(), index + 1));
      files[index].jobs.push_back(&job);
    }
  }
  const Loader loader(data, input, output);
  for_each_in_parallel(files.size(), [&](std::size_t i) { loader.load(files[i], keep); });

  Dataset dataset;
  const std::array splits = dataset.splits();
  for (std::size_t split = 0; split < jobs.size(); ++split) {
    for (Job& job : jobs[split]) std::ranges::move(job.samples, std::back_inserter(*splits[split]));
  }
  Account inputs;
  Account targets;
  for (const File& file : files) {
    inputs += file.input;
    targets += file.target;
  }
  inputs.report(input_of(input), input, dataset.warnings);
  targets.report(output_of(output), input, dataset.warnings);
  dataset.events = inputs.events();
  return dataset;
}

}  // namespace

Dataset load_recordings(const DataSpec& data, const InputSpec& input, const Shape& output,
                        Cache& cache, const LoadOptions& options, Wanted wanted) {
  Explorer explorer(cache, recordings_kind());
  Listing listing = list_samples(data, explorer.find(data), explorer);
  const auto keep_wanted = [&] {
    if (wanted == Wanted::test && !listing.splits[2].empty())
      listing.splits[0] = listing.splits[1] = {};
  };
  // Unless the model names its classes, their order comes from all the splits.
  if (keeps_classes(options) && !options.model->classes.empty()) keep_wanted();
  number_classes(listing, output.size(), options);
  keep_wanted();
  CacheKey key;
  key.add_settings(data, input, output);
  add_to_key(key, listing);
  const auto load = [&](const Cache::Keep& keep) {
    return load_listing(listing, data, reading_for_frames(input), output, [&](Sample& sample) {
      make_frames(sample, input);
      keep(sample);
    });
  };
  return with_listing(cache.get(key, load), listing);
}

}  // namespace snn
