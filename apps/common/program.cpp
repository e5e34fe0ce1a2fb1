#include "common/program.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <iostream>
#include <new>
#include <system_error>
#include <thread>

#include "snn/error.hpp"
#include "snn/files.hpp"

namespace snn::app {
namespace {

std::atomic<int> own_rank = 0;

}  // namespace

void speak_as(const Ranks& ranks) { own_rank = ranks.rank(); }

bool is_first_rank() { return own_rank == 0; }

int run_program(std::string_view name, const std::function<void()>& body) noexcept {
  // A limit on file size then fails the write, which is cleaned up, rather than killing us.
  std::signal(SIGXFSZ, SIG_IGN);
  exit_if_hdf5_crashes(name);
  const auto fail = [&](std::string_view message, int status) {
    if (is_first_rank()) {
      std::cerr << name << ": " << message << '\n';
    } else {
      // Most errors come to every rank, and once rank 0 has told of one, the launcher ends the
      // rest.
      std::signal(SIGTERM, SIG_DFL);
      std::this_thread::sleep_for(std::chrono::seconds(3));
      std::cerr << std::string(name) + " (rank " + std::to_string(own_rank) + "): " << message
                << '\n';
    }
    return status;
  };
  try {
    body();
    return 0;
  } catch (const InputError& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory\n  Try a smaller batch or fewer steps at a time.", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

void print_result(std::string_view line) {
  if (is_first_rank() && !(std::cout << line << '\n' << std::flush)) {
    throw Error("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void print_note(std::string_view line) {
  if (is_first_rank()) std::cerr << fmt::format("{}\n", line);
}

void print_notes(std::span<const std::string> lines) {
  for (const std::string& line : lines) print_note(line);
}

void print_warnings(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) print_note("Warning: " + warning);
}

bool has_suffix(const std::filesystem::path& path, const char* suffix) {
  return strcasecmp(path.extension().c_str(), suffix) == 0;
}

Device open_device(std::string_view request, const Ranks& ranks) {
  Device device = ranks.device(request);
  if (!device.fallback_reason().empty()) {
    print_note(fmt::format("Using the CPU: {}", device.fallback_reason()));
  }
  return device;
}

Model open_model(const PlayOptions& options) {
  auto [model, notes] = import_model(options.model, options.import);
  check_import_options(options.model, options.import, model);
  print_notes(notes);
  if (!options.frames && !options.inputs.empty()) require_dt(model);
  model.network.input = options.input_flags.applied_to(model.network.input);
  return model;
}

Inputs open_inputs(const PlayOptions& options, const Model& model, bool whole) {
  return {model,
          options.inputs,
          {.steps = options.steps,
           .whole = whole,
           .frames = options.frames,
           .model_file = options.model,
           .data = options.data,
           .adjust = [flags = options.input_flags](
                         const InputSpec& input) { return flags.applied_to(input); },
           .note = print_note}};
}

}  // namespace snn::app
