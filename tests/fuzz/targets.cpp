// What each fuzzer does with its bytes. Only an InputError may come of them.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <string>

#include "core/hdf5/global_heap.hpp"
#include "datasets/cache/packed.hpp"
#include "datasets/formats/decoders.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/images/cifar.hpp"
#include "datasets/images/idx.hpp"
#include "datasets/images/pictures.hpp"
#include "datasets/listing/gesture.hpp"
#include "datasets/listing/pattern.hpp"
#include "datasets/listing/sample_list.hpp"
#include "datasets/numbers/array_file.hpp"
#include "datasets/signals/signal_arrays.hpp"
#include "datasets/signals/signal_reader.hpp"
#include "snn/error.hpp"

namespace snn::fuzz {
namespace {

template <class Action>
void attempt(const Action& action) {
  try {
    action();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): refusing is right.
  }
}

ByteStream stream(const std::string& bytes) { return ByteStream(InputFile("a", bytes)); }

template <class Open>
void drain(const Open& open) {
  attempt([&] {
    const DecoderPtr decoder = open();
    while (!decoder->next().empty()) {
    }
  });
}

/// The parsers of HDF5 and matio are not ours to fuzz.
void read_as(const std::string& name, const std::string& bytes, const ReadOptions& options = {}) {
  if (!bytes.starts_with("\x89HDF") && !bytes.starts_with("MATLAB"))
    drain([&] { return open_events(InputFile(name, bytes), "", options); });
}

[[maybe_unused]] void aedat(const std::string& bytes) {
  drain([&] { return open_aedat2(stream(bytes), static_cast<Sensor>(bytes.size() % 6)); });
  drain([&] { return open_aedat3(stream(bytes)); });
}

[[maybe_unused]] void aedat4(const std::string& bytes) {
  drain([&] { return open_aedat4(stream(bytes)); });
}

[[maybe_unused]] void event_stream(const std::string& bytes) {
  drain([&] { return open_event_stream(stream(bytes)); });
}

[[maybe_unused]] void prophesee(const std::string& bytes) {
  drain([&] { return open_prophesee(stream(bytes)); });
}

[[maybe_unused]] void slayer(const std::string& bytes) {
  for (const char* name : {"a.bs1", "a.bs2", "a.bs3", "a.bin"}) read_as(name, bytes);
  attempt([&] { decode_bsn(stream(bytes)); });
}

[[maybe_unused]] void numpy(const std::string& bytes) { read_as("a.npy", bytes); }

[[maybe_unused]] void text(const std::string& bytes) {
  drain([&] { return open_text(stream(bytes), {}); });
  drain([&] { return open_text(stream(bytes), {.time_unit = TimeUnit::ms, .columns = "xy_t"}); });
}

[[maybe_unused]] void list(const std::string& bytes) {
  attempt([&] {
    const std::vector<Row> rows = read_table(InputFile("a", bytes));
    FileFinder files({"."}, recordings_kind());
    attempt([&] { read_gesture_labels(rows, "a", "b"); });
    attempt([&] { list_gesture_trials(rows, "a", files); });
    std::vector<std::string> warnings;
    read_sample_list(rows, "a", files, TimeUnit::ms, warnings);
  });
}

[[maybe_unused]] void images(const std::string& bytes) {
  attempt([&] { read_picture(InputFile("a", bytes)); });
  attempt([&] {
    read_idx_images(
        stream(bytes.substr(0, bytes.size() / 2)),
        [&] { return stream(bytes.substr(bytes.size() / 2)); }, 9);
  });
  attempt([&] { read_cifar(stream(bytes), 9); });
  attempt([&] { read_cifar(ByteStream(InputFile("test_batch.bin", bytes)), 9); });
  if (bytes.starts_with("\x89HDF")) return;
  for (const bool pictures : {true, false}) {
    attempt([&] {
      const ArrayFile file(InputFile("a", bytes));
      const bool many = file.is_labelled();
      const SampleAxes array(many ? file.samples(0) : file.one_sample(), {.shape = {3}}, pictures,
                             many);
      static_cast<void>(array.read(array.samples() - 1));
      if (pictures) images_in(array, 9);
      static_cast<void>(file.labels(0, array.samples()));
    });
  }
}

/// Few bytes of sound may stand for hours, so only the first blocks are read.
[[maybe_unused]] void signals(const std::string& bytes) {
  if (bytes.starts_with("\x89HDF") || bytes.starts_with("MATLAB")) return;
  const auto read = [](SignalReader reader) {
    SignalBlock block;
    for (int blocks = 0; blocks < 8 && reader.read(block);) ++blocks;
  };
  for (const int channels : {1, 2, 3}) {
    InputSpec input{.shape = {channels},
                    .steps = 4,
                    .kind = channels == 1 ? InputKind::sound : InputKind::series};
    if (channels == 1) input.front_end.rate_hz = 8000;
    if (channels == 2) input.signal = {.missing = Missing::hold, .forecast = Forecast{}};
    attempt([&] { read({InputFile("a", bytes), input}); });
    attempt([&] { read({stream(bytes), input}); });
    attempt([&] {
      const SignalArrays arrays(InputFile("a", bytes), input, SignalArrays::Holds::one_or_many);
      read({arrays.table(arrays.samples() - 1), input});
      static_cast<void>(arrays.truth(0));
    });
  }
  attempt([&] {
    static_cast<void>(
        NamePattern(bytes.substr(0, bytes.size() / 2)).match(bytes.substr(bytes.size() / 2, 255)));
  });
}

[[maybe_unused]] void global_heap(const std::string& bytes) {
  hdf5::parse_heap_collection(bytes, 2U << (bytes.size() % 3));
  hdf5::parse_heap_collection("GCOL\1" + bytes, 8);
}

[[maybe_unused]] void cache(const std::string& bytes) {
  const auto words = std::make_shared<std::vector<std::uint64_t>>(bytes.size() / 8 + 1);
  std::memcpy(words->data(), bytes.data(), bytes.size());
  view_packed({reinterpret_cast<char*>(words->data()), bytes.size()}, words);
}

[[maybe_unused]] void config(const std::string& bytes) {
  static const int file = memfd_create("config", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();
  attempt([&] { to_yaml(load_config("/proc/self/fd/" + std::to_string(file))); });
}

}  // namespace
}  // namespace snn::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  snn::fuzz::SNN_FUZZ_TARGET(std::string(data, data + size));
  return 0;
}
