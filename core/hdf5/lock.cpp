#include "core/hdf5/lock.hpp"

#include <hdf5.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <string>

#include "snn/files.hpp"

namespace snn {
namespace {

// What the signal handler reads. Only the holder of the lock changes the first two.
std::atomic<const char*> path_being_read = nullptr;
std::atomic<pid_t> reading_thread = 0;
std::array<char, 64> program_name{};
std::array<struct sigaction, NSIG> earlier_actions{};

void on_crash(int signal) {
  const char* path = path_being_read;
  if (path == nullptr || reading_thread != gettid()) {
    sigaction(signal, &earlier_actions[signal], nullptr);
    raise(signal);
    return;
  }
  for (const char* text :
       std::array<const char*, 4>{program_name.data(), ": ", path,
                                  ": the HDF5 library crashed on it: the file is damaged\n"
                                  "  Copy, download or export it again.\n"}) {
    if (write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
  }
  _exit(2);
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_hdf5() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  // After a write has failed, HDF5's exit handler visits the half-closed file and can crash. This
  // must be the first call of the library.
  [[maybe_unused]] static const herr_t once = H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // Each thread has its own setting.
  return lock;
}

hdf5::ReadLock::ReadLock(const std::filesystem::path& path)
    : lock_(lock_hdf5()), outer_path_(path_being_read) {
  reading_thread = gettid();
  path_being_read = path.c_str();
}

hdf5::ReadLock::~ReadLock() { path_being_read = outer_path_; }

void exit_if_hdf5_crashes(std::string_view program) {
  if (program_name[0] != '\0') return;
  program.copy(program_name.data(), program_name.size() - 1);
  // A cycle among a file's pointers overflows the stack, so the handler needs its own.
  static std::array<char, 1U << 16U> memory;
  const stack_t stack{.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_crash;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT})
    sigaction(signal, &action, &earlier_actions[signal]);
}

}  // namespace snn
