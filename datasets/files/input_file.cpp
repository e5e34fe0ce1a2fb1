#include "datasets/files/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "snn/error.hpp"

namespace snn {

struct InputFile::State {
  std::string name;
  std::string bytes;
  int descriptor = -1;
  std::uint64_t size = 0;
  std::uint64_t position = 0;

  ~State() {
    if (descriptor >= 0) close(descriptor);
  }

  [[noreturn]] void fail(std::string_view why) const {
    throw InputError(fmt::format("{}: cannot be read: {}", name, why));
  }
};

InputFile::InputFile(const std::filesystem::path& path) : state_(std::make_shared<State>()) {
  state_->name = path.string();
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  state_->descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status{};
  if (state_->descriptor < 0 || fstat(state_->descriptor, &status) != 0) {
    state_->fail(std::generic_category().message(errno));
  }
  if (!S_ISREG(status.st_mode)) {
    state_->fail(S_ISDIR(status.st_mode) ? "it is a folder" : "it is not an ordinary file");
  }
  state_->size = status.st_size;
}

InputFile::InputFile(std::string name, std::string bytes) : state_(std::make_shared<State>()) {
  state_->name = std::move(name);
  state_->size = bytes.size();
  state_->bytes = std::move(bytes);
}

const std::string& InputFile::name() const { return state_->name; }
std::uint64_t InputFile::size() const { return state_->size; }
std::uint64_t InputFile::position() const { return state_->position; }

std::size_t InputFile::read(std::uint64_t offset, std::span<char> buffer) const {
  offset = std::min(offset, size());
  const std::size_t count = std::min<std::uint64_t>(buffer.size(), size() - offset);
  state_->position = offset + count;
  if (state_->descriptor < 0) return state_->bytes.copy(buffer.data(), count, offset);
  for (std::size_t done = 0; done < count;) {
    const ssize_t got =
        pread(state_->descriptor, &buffer[done], count - done, static_cast<off_t>(offset + done));
    if (got == 0) state_->fail("it shrank while it was open");
    if (got < 0 && errno != EINTR) state_->fail(std::generic_category().message(errno));
    done += std::max<ssize_t>(got, 0);
  }
  return count;
}

}  // namespace snn
