// The file has a header, the inputs in any order of samples, and an index of all else.
#include "datasets/cache/packed.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>

#include "datasets/files/byte_stream.hpp"
#include "datasets/parallel.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

struct Header {
  std::array<char, 16> format{"ranvier-cache"};
  std::uint64_t version = 2;
  std::uint64_t index_at = 0;
  std::uint64_t index_sum = 0;
};

/// What the index has in place of a sample's spikes or numbers.
struct Run {
  std::uint64_t first = 0;  ///< In words of 64 bits, as is the count.
  std::uint64_t count = 0;
  std::uint64_t sum = 0;
  // The layout of numbers, in types that any bytes are valid for. Spikes have no steps.
  Shape shape{};
  int steps = 0;
  float divisor = 1;
  std::uint16_t element = 0;
  std::uint16_t held = 0;
};

/// Fletcher's sums over whole words, which keep up with the memory.
std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t plain = bytes.size();
  std::uint64_t weighted = 0;
  for (std::size_t at = 0; at + 8 <= bytes.size(); at += 8) {
    weighted += plain += little_endian<std::uint64_t>(&bytes[at]);
  }
  return plain + (weighted << 1U) * 0x9e3779b97f4a7c15U;
}

template <class T>
std::string_view bytes_of(const T* items, std::size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(T)};
}

/// Calls `io` with each part of the index, for writing or for reading.
template <class Data, class Runs, class Io>
void visit(Data& dataset, Runs& runs, Io& io) {
  io.number(dataset.events);
  io.list(dataset.warnings, [&](auto& text) { io.array(text); });
  for (auto* samples : {&dataset.train, &dataset.validation, &dataset.test}) {
    io.list(*samples, [&](auto& sample) {
      [[maybe_unused]] auto& [name, input, label, has_target, target, counts, outside, values,
                              slice, start_us, segment, group, filtered, warnings, unit_assumed,
                              numbers, step_labels, sequence, framed] = sample;
      io.array(name);
      io.array(group);
      io.array(target);
      io.array(values);
      io.array(step_labels);
      io.list(counts, [&](auto& count) {
        io.number(count.neuron, count.start_us, count.stop_us, count.count);
      });
      io.number(label, outside, slice, segment, framed);
      io.flag(has_target);
      io.flag(sequence.unscaled);
      io.flag(sequence.values_by_step);
      io.number(sequence.rate_hz);
      io.list(sequence.columns, [&](auto& text) { io.array(text); });
      io.list(sequence.units, [&](auto& text) { io.array(text); });
      io.list(sequence.classes, [&](auto& text) { io.array(text); });
      io.array(sequence.step_classes);
    });
  }
  io.array(runs);
}

struct IndexWriter {
  std::string bytes;

  void number(const auto&... values) { ((bytes += bytes_of(&values, 1)), ...); }
  void flag(bool value) { bytes += value ? '\1' : '\0'; }
  void array(const auto& items) {
    number(std::uint64_t{items.size()});
    bytes += bytes_of(items.data(), items.size());
  }
  void list(const auto& items, const auto& each) {
    number(std::uint64_t{items.size()});
    for (const auto& item : items) each(item);
  }
};

struct IndexReader {
  std::string_view rest;
  bool failed = false;

  void copy(void* to, std::size_t count) {
    failed = failed || count > rest.size();
    if (failed || count == 0) return;
    std::memcpy(to, rest.data(), count);
    rest.remove_prefix(count);
  }
  std::size_t count(std::size_t item_bytes) {
    std::uint64_t items = 0;
    number(items);
    failed = failed || items > rest.size() / item_bytes;
    return failed ? 0 : items;
  }

  void number(auto&... values) { (copy(&values, sizeof(values)), ...); }
  void flag(bool& value) {
    char byte = 0;
    number(byte);
    value = byte != 0;
  }
  void array(auto& items) {
    items.resize(count(sizeof(items[0])));
    copy(items.data(), items.size() * sizeof(items[0]));
  }
  void list(auto& items, const auto& each) {
    items.resize(count(8));
    for (auto& item : items) each(item);
  }
};

template <class Data>
auto inputs_of(Data& dataset) {
  std::vector<decltype(dataset.train.data())> inputs;
  for (auto* samples : {&dataset.train, &dataset.validation, &dataset.test}) {
    for (auto& sample : *samples) inputs.push_back(&sample);
  }
  return inputs;
}

std::string_view bytes_of(const Sample& sample) {
  const std::span<const std::byte> numbers = sample.numbers.bytes();
  return numbers.empty() ? bytes_of(sample.input.data(), sample.input.size())
                         : bytes_of(numbers.data(), numbers.size());
}

/// Null if it fails. Changes to it stay in memory, and it may reach beyond the file's end.
std::shared_ptr<void> map_file(int descriptor, std::size_t size) {
  void* start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
  if (start == MAP_FAILED) return nullptr;
  return {start, [size](void* mapped) { munmap(mapped, size); }};
}

Spike* spikes_at(void* file, std::uint64_t offset) {
  return reinterpret_cast<Spike*>(static_cast<char*>(file) + offset);
}

/// Throws InputError if the layout is that of numbers which do not fill the words.
void view_input(Sample& sample, const Numbers::Layout& layout, std::span<Spike> words,
                const std::shared_ptr<void>& owner) {
  if (layout.steps == 0) {
    sample.input = SpikeList(words, owner);
  } else {
    sample.numbers = {layout, std::as_bytes(words), owner};
  }
}

}  // namespace

PackedWriter::PackedWriter(const std::filesystem::path& path, std::uint64_t max_bytes)
    : file_(path),
      max_bytes_(max_bytes),
      mapping_(map_file(file_.descriptor(), max_bytes)),
      end_(sizeof(Header)) {
  if (!mapping_) failure_ = max_bytes == 0 ? EFBIG : errno;
}

void PackedWriter::keep(Sample& sample) {
  const std::string_view bytes = bytes_of(sample);
  const std::uint64_t offset = end_.fetch_add(bytes.size());
  if (offset + bytes.size() > max_bytes_) failure_ = EFBIG;
  for (std::size_t done = 0; done < bytes.size() && failure_ == 0;) {
    const ssize_t count = pwrite(file_.descriptor(), &bytes[done], bytes.size() - done,
                                 static_cast<off_t>(offset + done));
    if (count >= 0) {
      done += count;
    } else if (errno != EINTR) {
      failure_ = errno;
    }
  }
  if (failure_ != 0) return;
  view_input(sample, sample.numbers.layout(),
             {spikes_at(mapping_.get(), offset), bytes.size() / sizeof(Spike)}, mapping_);
}

void PackedWriter::commit(const Dataset& dataset) {
  if (failure_ == EFBIG) throw Error("it is larger than RANVIER_CACHE_GB, or half the free disk");
  if (failure_ != 0) throw Error(std::generic_category().message(failure_));
  const std::vector<const Sample*> inputs = inputs_of(dataset);
  std::vector<Run> runs(inputs.size());
  for_each_in_parallel(runs.size(), [&](std::size_t i) {
    const std::string_view bytes = bytes_of(*inputs[i]);
    const char* start = static_cast<const char*>(mapping_.get()) + sizeof(Header);
    const Numbers::Layout& layout = inputs[i]->numbers.layout();
    runs[i] = {bytes.empty() ? 0 : (bytes.data() - start) / sizeof(Spike),
               bytes.size() / sizeof(Spike),
               checksum(bytes),
               layout.shape,
               layout.steps,
               layout.divisor,
               static_cast<std::uint16_t>(layout.element),
               static_cast<std::uint16_t>(layout.held)};
  });
  IndexWriter index;
  visit(dataset, runs, index);
  index.bytes.resize((index.bytes.size() + 7) / 8 * 8);
  const Header header{.index_at = end_, .index_sum = checksum(index.bytes)};
  file_.write(bytes_of(&header, 1));
  file_.seek(header.index_at);
  file_.write(index.bytes);
  file_.commit(false);  // The checksums show what a power cut has lost.
}

std::optional<Dataset> view_packed(std::span<char> bytes, const std::shared_ptr<void>& owner) {
  IndexReader index{{bytes.data(), bytes.size()}};
  Header header;
  index.number(header);
  if (index.failed || header.format != Header{}.format || header.version != Header{}.version ||
      header.index_at < sizeof(Header) || header.index_at > bytes.size()) {
    return std::nullopt;
  }
  index.rest.remove_prefix(header.index_at - sizeof(Header));
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION  // A fuzzer would never get past it.
  if (checksum(index.rest) != header.index_sum) return std::nullopt;
#endif
  Dataset dataset;
  std::vector<Run> runs;
  visit(dataset, runs, index);
  const std::vector<Sample*> inputs = inputs_of(dataset);
  if (index.failed || runs.size() != inputs.size()) return std::nullopt;

  const std::span spikes(spikes_at(bytes.data(), sizeof(Header)),
                         spikes_at(bytes.data(), header.index_at));
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Run& run = runs[i];
    if (run.first > spikes.size() || run.count > spikes.size() - run.first) return std::nullopt;
    try {
      view_input(
          *inputs[i],
          {run.shape, run.steps, run.held != 0, run.divisor, static_cast<Element>(run.element)},
          spikes.subspan(run.first, run.count), owner);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }
  std::atomic<bool> intact = true;
  for_each_in_parallel(runs.size(), [&](std::size_t i) {
    if (checksum(bytes_of(*inputs[i])) != runs[i].sum) intact = false;
  });
  return intact ? std::optional(std::move(dataset)) : std::nullopt;
}

std::optional<Dataset> read_packed(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  const auto size = static_cast<std::size_t>(lseek(descriptor, 0, SEEK_END));
  const std::shared_ptr<void> mapping = map_file(descriptor, size);
  close(descriptor);
  return mapping ? view_packed({static_cast<char*>(mapping.get()), size}, mapping) : std::nullopt;
}

}  // namespace snn
