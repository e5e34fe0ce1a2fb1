#include "common/program.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <iostream>
#include <new>
#include <system_error>

#include "snn/error.hpp"

namespace snn::app {

int run_program(std::string_view name, const std::function<void()>& body) noexcept {
  // A limit on file size then fails the write, which is cleaned up, rather than killing us.
  std::signal(SIGXFSZ, SIG_IGN);
  const auto fail = [&](std::string_view message, int status) {
    std::cerr << name << ": " << message << '\n';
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
  if (!(std::cout << line << '\n' << std::flush)) {
    throw Error("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void print_note(std::string_view line) { std::cerr << fmt::format("{}\n", line); }

Device open_device(std::string_view request) {
  Device device(request);
  if (!device.fallback_reason().empty()) {
    print_note(fmt::format("Using the CPU: {}", device.fallback_reason()));
  }
  return device;
}

}  // namespace snn::app
