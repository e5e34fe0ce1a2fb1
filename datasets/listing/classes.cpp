#include "datasets/listing/classes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/text.hpp"

namespace snn {
namespace {

bool is_label(const std::string& name) {
  constexpr std::size_t int_digits = 9;
  return name.size() <= int_digits && name.find_first_not_of("0123456789") == std::string::npos;
}

/// By each spelling, the name of its class. What is typed in a list may differ in letter case,
/// unless it is one letter: "a" and "A" may be two classes.
std::map<std::string, std::string> unify(const Listing& listing) {
  std::map<std::string, std::string> spellings;
  std::map<std::string, std::string> exact;
  std::map<std::string, std::string> any_case;
  for (const bool folders : {true, false}) {
    for (const std::vector<Entry>& entries : listing.splits) {
      for (const Entry& entry : entries) {
        const std::string& name = entry.class_name;
        if (name.empty() || entry.named_by_folder != folders || spellings.contains(name)) continue;
        const std::string own = normal_form(name, false);
        const std::string& similar = any_case.emplace(normal_form(name, true), own).first->second;
        const auto letters =
            std::ranges::count_if(own, [](unsigned char c) { return c >> 6U != 2; });
        spellings[name] = exact.emplace(own, !folders && letters > 1 ? similar : own).first->second;
      }
    }
  }
  return spellings;
}

}  // namespace

void number_classes(Listing& listing) {
  const std::map<std::string, std::string> spellings = unify(listing);
  std::set<std::string> names;
  for (const auto& [spelling, name] : spellings) names.insert(name);
  const bool are_labels = std::ranges::all_of(names, is_label);
  if (!are_labels) listing.classes.assign(names.begin(), names.end());

  for (std::vector<Entry>& entries : listing.splits) {
    for (Entry& entry : entries) {
      if (entry.class_name.empty()) continue;
      const std::string& name = spellings.at(entry.class_name);
      entry.label = are_labels ? std::stoi(name)
                               : static_cast<int>(std::ranges::lower_bound(listing.classes, name) -
                                                  listing.classes.begin());
      if (&entries == listing.splits.data()) names.erase(name);
    }
  }
  const auto is_named = [](const Entry& entry) { return !entry.class_name.empty(); };
  if (are_labels || std::ranges::none_of(listing.splits[0], is_named)) return;
  for (const std::string& name : names) {
    listing.warnings.push_back(fmt::format("class \"{}\" has no training samples", name));
  }
}

}  // namespace snn
