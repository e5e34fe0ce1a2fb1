#include "tests/apps/process.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>
#include <utility>

namespace snn::test {

namespace fs = std::filesystem;

std::vector<Json> Outcome::json() const {
  std::vector<Json> objects;
  std::istringstream lines(out);
  for (std::string line; std::getline(lines, line);) objects.push_back(Json::parse(line));
  return objects;
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\n" << outcome.err;
}

testing::Matcher<Outcome> exits(int status, const std::string& part) {
  return testing::AllOf(testing::Field("status", &Outcome::status, status),
                        testing::Field("err", &Outcome::err, testing::HasSubstr(part)));
}

fs::path programs_dir() { return fs::read_symlink("/proc/self/exe").parent_path(); }

Process::Process(const std::string& program, Arguments arguments, const fs::path& folder,
                 Output output) {
  arguments.insert(arguments.begin(), programs_dir() / program);
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  const fs::path out = streams_.write("out", "");
  const fs::path err = streams_.write("err", "");

  std::array<int, 2> ends{};
  std::signal(SIGPIPE, SIG_IGN);
  if (pipe2(ends.data(), O_CLOEXEC) == 0) pid_ = fork();
  if (pid_ < 0) throw Error("cannot start " + program);
  if (pid_ > 0) {
    close(ends[0]);
    input_ = ends[1];
    return;
  }
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGHUP, SIG_DFL);  // The tests may run under nohup.
  dup2(ends[0], STDIN_FILENO);
  const bool piped = output == Output::closed_pipe && pipe2(ends.data(), O_CLOEXEC) == 0;
  dup2(piped ? ends[1] : open(out.c_str(), O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  dup2(open(err.c_str(), O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  if (chdir(folder.c_str()) == 0) execv(argv[0], argv.data());
  _exit(127);
}

Process::~Process() {
  if (input_ >= 0) close(input_);
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::wait_until_it_handles(int signal) const {
  for (int tries = 0; tries < 60000; ++tries) {
    std::ifstream status("/proc/" + std::to_string(pid_) + "/status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("SigCgt:") &&
          (std::stoull(line.substr(7), nullptr, 16) >> (signal - 1)) % 2 == 1)
        return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

bool Process::wait_for(const std::string& part) const {
  for (int tries = 0; tries < 6000; ++tries) {
    const std::string text =
        read_file(streams_.path() / "out") + read_file(streams_.path() / "err");
    if (text.find(part) != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

void Process::send(int signal) const {
  if (pid_ > 0) kill(pid_, signal);
}

std::vector<pid_t> Process::children() const {
  std::vector<pid_t> found;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    std::ifstream status(entry.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line == "PPid:\t" + std::to_string(pid_)) found.push_back(std::stoi(name));
    }
  }
  return found;
}

void Process::write(std::string_view bytes) const {
  for (ssize_t done = 0; done >= 0 && !bytes.empty();) {
    done = ::write(input_, bytes.data(), bytes.size());
    if (done > 0) bytes.remove_prefix(done);
  }
}

void Process::wait_until_read() const {
  for (int tries = 0, unread = 0; tries < 6000; ++tries) {
    if (ioctl(input_, FIONREAD, &unread) != 0 || unread == 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

long Process::peak_kib() const {
  std::ifstream status("/proc/" + std::to_string(pid_) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) return std::stol(line.substr(6));
  }
  throw Error("the program has ended");
}

Outcome Process::finish() {
  close(std::exchange(input_, -1));
  return wait();
}

Outcome Process::wait() {
  int status = 0;
  waitpid(pid_, &status, 0);
  pid_ = -1;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          read_file(streams_.path() / "out"), read_file(streams_.path() / "err")};
}

ProgramTest::ProgramTest() {
  scratch.write("tiny.yaml", R"(
input: {shape: [2, 4, 5], steps: 40}
layers:
  - {type: dense, name: hidden, size: 12, weight_scale: 30, delay: true}
  - {type: dropout, probability: 0.1}
  - {type: dense, name: output, size: 3, weight_scale: 30}
data:
  generate: {type: random, train_samples: 14, test_samples: 5, density: 0.1}
training:
  epochs: 3
  batch: 4
  loss: {type: num_spikes, true_count: 10, false_count: 2}
)");
}

Outcome ProgramTest::run(const std::string& program, const Arguments& arguments) const {
  return Process(program, arguments, scratch.path()).finish();
}

Outcome ProgramTest::train(const Arguments& more) const {
  Arguments arguments{"tiny.yaml", "--device", "cpu"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return run("snn-train", arguments);
}

std::string ProgramTest::write_class_folders(const std::string& folder) {
  for (const char* name : {"/all/clap", "/all/wave"}) {
    fs::create_directories(at(folder + name));
    scratch.write(folder + name + "/a.bs2", "\1\2\x80\x04\x10");
  }
  return "--set=data={path: " + folder + ", train: all}";
}

}  // namespace snn::test
