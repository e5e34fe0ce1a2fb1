// Running the built programs as a user does.
#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/support/files.hpp"

namespace snn::test {

using Arguments = std::vector<std::string>;
using Json = nlohmann::json;

struct Outcome {
  int status = 0;  ///< The exit status, or minus the signal that ended the program.
  std::string out;
  std::string err;

  /// Throws unless every line of `out` is JSON.
  [[nodiscard]] std::vector<Json> json() const;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// Matches an Outcome with this status, and with `part` somewhere on standard error.
testing::Matcher<Outcome> exits(int status, const std::string& part = "");

enum class Output : std::uint8_t { file, closed_pipe };

/// The folder of this test's executable.
std::filesystem::path programs_dir();

/// A program from there, or one with a whole path, started in `folder`. Its standard input is a
/// pipe.
class Process {
 public:
  Process(const std::string& program, Arguments arguments, const std::filesystem::path& folder,
          Output output = Output::file);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// False if `part` has not appeared on standard output or error within a minute.
  [[nodiscard]] bool wait_for(const std::string& part) const;
  [[nodiscard]] bool wait_until_it_handles(int signal) const;
  void send(int signal) const;
  /// The processes that it has started.
  [[nodiscard]] std::vector<pid_t> children() const;
  /// To its standard input. What it does not stay to read is lost.
  void write(std::string_view bytes) const;
  void wait_until_read() const;
  /// The most memory that it has had resident so far.
  [[nodiscard]] long peak_kib() const;
  /// Both wait for its end, and finish() closes its standard input first.
  Outcome wait();
  Outcome finish();

 private:
  ScratchDir streams_;
  pid_t pid_ = -1;
  int input_ = -1;
};

/// Tests in a scratch folder that holds tiny.yaml, a network that trains in milliseconds.
class ProgramTest : public testing::Test {
 protected:
  ProgramTest();

  [[nodiscard]] Outcome run(const std::string& program, const Arguments& arguments) const;
  /// Trains tiny.yaml on the CPU.
  [[nodiscard]] Outcome train(const Arguments& more) const;
  /// Writes a recording each into FOLDER/all/clap and FOLDER/all/wave, and returns the flag that
  /// makes tiny.yaml train on them.
  std::string write_class_folders(const std::string& folder);
  [[nodiscard]] std::filesystem::path at(const std::string& name) const {
    return scratch.path() / name;
  }

  ScratchDir scratch;
};

}  // namespace snn::test
