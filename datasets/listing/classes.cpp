#include "datasets/listing/classes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "core/text.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"
#include "snn/model.hpp"
#include "snn/review.hpp"

namespace snn {
namespace {

using Names = std::vector<std::string>;
using Entries = std::vector<Entry*>;

std::optional<int> as_number(const std::string& name) {
  constexpr std::size_t int_digits = 9;
  const bool digits = !name.empty() && name.find_first_not_of("0123456789") == std::string::npos;
  return digits && name.size() <= int_digits ? std::optional(std::stoi(name)) : std::nullopt;
}

bool has_name(const Entry* entry) { return !entry->class_name.empty(); }
bool has_only_name(const Entry* entry) { return has_name(entry) && entry->label < 0; }
bool has_only_number(const Entry* entry) { return !has_name(entry) && entry->label >= 0; }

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

/// A list may give a number and a name. Unless they pair off, the name only describes the sample.
void drop_descriptions(std::vector<Entry>& entries) {
  std::map<int, std::string> names;
  std::map<std::string, int> numbers;
  const auto pairs_off = [&](const Entry& e) {
    return e.label < 0 || e.class_name.empty() ||
           (names.emplace(e.label, e.class_name).first->second == e.class_name &&
            numbers.emplace(e.class_name, e.label).first->second == e.label);
  };
  if (std::ranges::all_of(entries, pairs_off)) return;
  for (Entry& entry : entries) {
    if (entry.label >= 0) entry.class_name.clear();
  }
}

/// Gives each class one spelling, and makes numbers of the names if all are. Returns the entries.
Entries tidy_names(Listing& listing) {
  const std::map<std::string, std::string> spellings = unify(listing);
  const bool numbers = std::ranges::all_of(
      spellings, [](const auto& spelling) { return as_number(spelling.second).has_value(); });
  Entries all;
  for (std::vector<Entry>& entries : listing.splits) {
    for (Entry& entry : entries) {
      all.push_back(&entry);
      if (entry.class_name.empty()) continue;
      entry.class_name = spellings.at(entry.class_name);
      if (numbers) entry.label = *as_number(std::exchange(entry.class_name, {}));
    }
    drop_descriptions(entries);
  }
  return all;
}

/// None if each number is that of an output, unless they `are_names`. Names are in rising order.
Names classes_of_numbers(const Entries& entries, int outputs, bool are_names = false) {
  std::set<int> numbers;
  for (const Entry* entry : entries) {
    if (entry->label >= 0) numbers.insert(entry->label);
  }
  Names classes;
  if (numbers.empty() || (*numbers.rbegin() < outputs && !are_names)) return classes;
  if (std::ssize(numbers) > outputs) {
    const Entry& last = **std::ranges::find(entries, *numbers.rbegin(), &Entry::label);
    throw InputError(
        fmt::format("{}: the label {} is the highest of {} different ones, but the network has {}\n"
                    "  Give the last layer a neuron for each class, or correct the label.",
                    last.origin, last.label, numbers.size(), format_count(outputs, "output")));
  }
  for (const int number : numbers) classes.push_back(std::to_string(number));
  return classes;
}

/// The order of the names, if the entries give each the number of an output; otherwise none.
Names classes_of_pairs(std::span<Entry* const> entries, int outputs) {
  Names classes;
  for (const Entry* entry : entries) {
    if (has_only_name(entry) || entry->label >= outputs) return {};
    while (std::ssize(classes) <= entry->label) classes.push_back(std::to_string(classes.size()));
    if (has_name(entry)) classes[entry->label] = entry->class_name;
  }
  return classes;
}

/// Finds outputs by the names of their classes.
class ClassIndex {
 public:
  explicit ClassIndex(const Names& classes) {
    for (int label = 0; label < std::ssize(classes); ++label) {
      exact_.emplace(normal_form(classes[label], false), label);
      any_case_.emplace(normal_form(classes[label], true), label);
      if (const std::optional<int> number = as_number(classes[label])) {
        numbers_.emplace(*number, label);
        numbers_are_outputs_ = numbers_are_outputs_ && *number == label;
      }
    }
  }

  [[nodiscard]] bool numbers_are_outputs() const { return numbers_are_outputs_; }
  [[nodiscard]] bool has(const std::string& name) const { return exact_.contains(name); }

  /// A number is a name if a class has it. It is an output only if no class has another as a name.
  [[nodiscard]] std::optional<int> find(const Entry& entry) const {
    const std::string& name = entry.class_name;
    if (!name.empty()) {
      if (exact_.contains(name)) return exact_.at(name);
      const auto similar = any_case_.find(normal_form(name, true));
      if (similar != any_case_.end()) return similar->second;
    }
    const int number = as_number(name).value_or(entry.label);
    if (numbers_.contains(number)) return numbers_.at(number);
    return name.empty() && numbers_are_outputs_ ? std::optional(number) : std::nullopt;
  }

 private:
  std::map<std::string, int> exact_;
  std::map<std::string, int> any_case_;
  std::map<int, int> numbers_;
  bool numbers_are_outputs_ = true;
};

/// `entries` starts with the `training` ones.
Names classes_of_data(Names classes, const Entries& entries, std::size_t training, int outputs) {
  if (std::ranges::none_of(entries, has_name))
    return classes.empty() ? classes_of_numbers(entries, outputs) : classes;
  if (classes.empty()) {
    const auto train = std::span(entries).first(training > 0 ? training : entries.size());
    const auto numbered = std::ranges::find_if(train, has_only_number);
    const auto named = std::ranges::find_if(entries, has_only_name);
    if (numbered != train.end() && named != entries.end()) {
      throw InputError(
          fmt::format("{} gives its class by number, and {} by name\n"
                      "  Give names everywhere, or numbers; or say which number each name has "
                      "(in Python, with classes=).",
                      (*numbered)->origin, (*named)->origin));
    }
    classes = classes_of_pairs(train, outputs);
  }
  const ClassIndex known(classes);
  std::set<std::string> others;
  for (const Entry* entry : entries) {
    if (!has_name(entry) || known.has(entry->class_name)) continue;
    if (entry->label >= 0 && entry->label < std::ssize(classes) &&
        classes[entry->label] == std::to_string(entry->label)) {
      continue;  // Its number finds it.
    }
    others.insert(entry->class_name);
  }
  classes.insert(classes.end(), others.begin(), others.end());
  if (std::ssize(classes) > outputs) {
    throw InputError(fmt::format(
        "the data has {} classes (\"{}\" to \"{}\"), but the network has {}\n"
        "  Give the last layer a neuron for each class.",
        classes.size(), classes.front(), classes.back(), format_count(outputs, "output")));
  }
  return classes;
}

/// The outputs of a model without names are known by their numbers. Names alone can be matched only
/// by their order, and only if there is one for each output.
Names classes_for_unnamed_model(Listing& listing, const Entries& entries, int outputs) {
  if (std::ranges::none_of(entries, has_only_name)) {
    const Names classes =
        std::ranges::any_of(entries, has_name) ? classes_of_pairs(entries, outputs) : Names{};
    if (classes.empty()) {
      for (Entry* entry : entries) entry->class_name.clear();
    }
    return classes;
  }
  const Names classes =
      classes_of_data(listing.classes, entries, listing.splits[0].size(), outputs);
  if (std::ssize(classes) != outputs) {
    throw InputError(fmt::format(
        "{}: the model does not name its {}, so it is not known which of them the {} named "
        "classes are\n  Give each class the number of its output, as its folder's name or its "
        "label.",
        (*std::ranges::find_if(entries, has_only_name))->origin, format_count(outputs, "output"),
        classes.size()));
  }
  listing.warnings.push_back(
      fmt::format("the model does not name its outputs; they are taken to be, in this order: {}",
                  fmt::join(classes, ", ")));
  return classes;
}

}  // namespace

void number_classes(Listing& listing, int outputs, const LoadOptions& options) {
  const Entries entries = tidy_names(listing);
  if (!keeps_classes(options)) {
    // Numbers that are names to the model that a run starts from are names in its data too.
    if (options.model != nullptr && !ClassIndex(options.model->classes).numbers_are_outputs() &&
        listing.classes.empty() && std::ranges::none_of(entries, has_name)) {
      listing.classes = classes_of_numbers(entries, outputs, true);
    }
    listing.classes = classes_of_data(listing.classes, entries, listing.splits[0].size(), outputs);
  } else if (options.model->classes.empty()) {
    listing.classes = classes_for_unnamed_model(listing, entries, outputs);
  } else {
    listing.classes = options.model->classes;
  }

  const ClassIndex index(listing.classes);
  for (Entry* entry : entries) {
    if (entry->label < 0 && !has_name(entry)) continue;
    const std::optional<int> label = index.find(*entry);
    if (label && *label < outputs) {
      entry->label = *label;
      continue;
    }
    const std::string name = has_name(entry) ? entry->class_name : std::to_string(entry->label);
    throw InputError(fmt::format(
        "{}: has the class \"{}\", which the model does not know\n  Its classes are {}.",
        entry->origin, name,
        listing.classes.empty() ? fmt::format("0 to {}", outputs - 1)
                                : fmt::format("{}", fmt::join(listing.classes, ", "))));
  }
}

void copy_labels(const Listing& listing, Dataset& dataset) {
  for (std::size_t split = 0; split < listing.splits.size(); ++split) {
    for (std::size_t i = 0; Sample& sample : *dataset.splits()[split])
      sample.label = listing.splits[split][i++].label;
  }
}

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
