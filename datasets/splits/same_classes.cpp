#include <fmt/format.h>

#include <algorithm>

#include "snn/error.hpp"
#include "snn/review.hpp"

namespace snn {

void require_same_classes(const std::filesystem::path& checkpoint,
                          const std::vector<std::string>& stored,
                          const std::vector<std::string>& found) {
  if (stored == found) return;
  const auto label = std::ranges::mismatch(stored, found).in1 - stored.begin();
  const auto name_in = [&](const std::vector<std::string>& classes) {
    return label < std::ssize(classes) ? fmt::format("\"{}\"", classes[label]) : "unnamed";
  };
  throw InputError(fmt::format(
      "{} was trained on other classes: label {} was {}, but in the data it is {}\n"
      "  Load the data for that model, which matches classes by name, or start a new run from it.",
      checkpoint.string(), label, name_in(stored), name_in(found)));
}

}  // namespace snn
