#include "core/environment.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <cstring>

#include "snn/error.hpp"

namespace snn {

int number_from_environment(const char* name, int fallback) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return fallback;
  const char* end = text + std::strlen(text);
  int number = -1;
  if (std::from_chars(text, end, number).ptr == end && number >= 0) return number;
  throw InputError(fmt::format("{} is \"{}\"; give a whole number, 0 or more.", name, text));
}

}  // namespace snn
