#include "common/events.hpp"

#include <fmt/format.h>

#include <array>

#include "common/format.hpp"

namespace snn::app {
namespace {

struct Reason {
  const char* key;
  std::string_view words;
  std::int64_t EventCounts::* count;
};

constexpr std::array reasons{
    Reason{"hot", "of hot pixels", &EventCounts::hot},
    Reason{"refractory", "refractory", &EventCounts::refractory},
    Reason{"cropped", "cropped", &EventCounts::cropped},
    Reason{"outside", "outside the input", &EventCounts::outside},
    Reason{"late", "after the last step", &EventCounts::late},
    Reason{"unused", "at times not used", &EventCounts::unused},
};

}  // namespace

std::string describe(const EventCounts& counts, std::string_view kept) {
  std::string text = format_count(counts.read, "event") + " read";
  if (counts.repeated > 0) text += fmt::format(" and {} used again", format_count(counts.repeated));
  text += fmt::format(": {} {}", format_count(counts.binned), kept);
  if (counts.merged > 0) text += fmt::format(", {} merged", format_count(counts.merged));
  std::string_view lead = " (";
  text += fmt::format(", {} dropped", format_count(counts.dropped()));
  for (const Reason& reason : reasons) {
    if (counts.*reason.count == 0) continue;
    text += fmt::format("{}{} {}", lead, format_count(counts.*reason.count), reason.words);
    lead = ", ";
  }
  return counts.dropped() > 0 ? text + ")" : text;
}

std::string describe_splits(const Dataset& data) {
  return fmt::format(
      "{} training, {} validation and {} test samples", format_count(std::ssize(data.train)),
      format_count(std::ssize(data.validation)), format_count(std::ssize(data.test)));
}

Json to_json(const EventCounts& counts) {
  Json object{{"read", counts.read},
              {"repeated", counts.repeated},
              {"binned", counts.binned},
              {"merged", counts.merged},
              {"dropped", counts.dropped()}};
  for (const Reason& reason : reasons) object[reason.key] = counts.*reason.count;
  return object;
}

}  // namespace snn::app
