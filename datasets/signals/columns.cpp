#include "datasets/signals/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datasets/files/text_lines.hpp"
#include "datasets/front_end/front_end.hpp"
#include "datasets/signals/units.hpp"
#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn {
namespace {

// The better name comes first.
constexpr std::string_view time_stems =
    " time timestamp timestamps times datetime elapsed elapsedtime secondselapsed ts t date ";
constexpr std::string_view label_stems = " label labels class classname activity category ";
constexpr std::string_view counter_stems = " index idx row sample step frame id unnamed0 ";

std::size_t stem_rank(std::string_view stems, const std::string& heading) {
  return heading.empty() ? std::string_view::npos : stems.find(' ' + Heading(heading).stem + ' ');
}

bool is_named(const SignalTable& table) {
  const std::size_t count = table.own_channels > 0 ? table.own_channels : table.headings.size();
  return std::ranges::any_of(std::span(table.headings).first(count),
                             [](const std::string& heading) { return !heading.empty(); });
}

std::string list_columns(const SignalTable& table, std::vector<std::size_t> columns) {
  constexpr std::size_t most = 20;
  std::vector<std::string> names;
  for (const std::size_t i : std::span(columns).first(std::min(most, columns.size())))
    names.push_back(table.headings[i].empty() ? std::to_string(i + 1) : table.headings[i]);
  return fmt::format("{}{}", fmt::join(names, ", "), columns.size() > most ? ", ..." : "");
}

[[noreturn]] void fail_column(const SignalTable& table, std::string_view key,
                              const std::string& name) {
  std::vector<std::size_t> all(table.headings.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = i;
  throw InputError(
      fmt::format("{}: has no column \"{}\", which input.signal.{} names\n  Its columns are {}.",
                  table.name, name, key, list_columns(table, all)));
}

std::optional<std::size_t> find_column(const SignalTable& table, const std::string& name) {
  const std::vector<std::string>& headings = table.headings;
  const auto is_similar = [&](const std::string& heading) { return same_column(heading, name); };
  const auto exact = std::ranges::count(headings, name);
  const auto similar = exact > 0 ? exact : std::ranges::count_if(headings, is_similar);
  if (similar > 1) {
    throw InputError(fmt::format("{}: has {} columns called \"{}\"\n  Give its number, from 1.",
                                 table.name, similar, name));
  }
  if (exact > 0) return std::ranges::find(headings, name) - headings.begin();
  if (similar > 0) return std::ranges::find_if(headings, is_similar) - headings.begin();
  const int number = parse_whole_number(name).value_or(0);
  if (number < 1 || number > std::ssize(headings)) return std::nullopt;
  return number - 1;
}

std::optional<std::size_t> guess_column(const SignalTable& table, std::string_view stems,
                                        const std::vector<std::size_t>& taken) {
  std::optional<std::size_t> found;
  std::size_t best = std::string_view::npos;
  for (std::size_t i = 0; i < table.headings.size(); ++i) {
    const std::size_t rank = stem_rank(stems, table.headings[i]);
    if (rank >= best || std::ranges::count(taken, i) > 0) continue;
    best = rank;
    found = i;
  }
  return found;
}

/// Empty if one of them is not there.
std::vector<std::size_t> find_columns(const SignalTable& table,
                                      const std::vector<std::string>& names,
                                      std::string* lacking = nullptr) {
  std::vector<std::size_t> columns;
  for (const std::string& name : names) {
    const std::optional<std::size_t> column = find_column(table, name);
    if (!column && lacking != nullptr) *lacking = name;
    if (!column) return {};
    columns.push_back(*column);
  }
  return columns;
}

std::vector<std::size_t> other_columns(const SignalTable& table, const SignalColumns& known,
                                       bool has_own_targets) {
  const bool named = is_named(table);
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < (table.own_channels > 0 ? table.own_channels : table.headings.size());
       ++i) {
    const std::string& heading = table.headings[i];
    const auto is_one_of = [&](std::string_view stems) {
      return stem_rank(stems, heading) != std::string_view::npos;
    };
    const bool describes = named && (heading.empty() || is_one_of(time_stems) ||
                                     is_one_of(label_stems) || is_one_of(counter_stems));
    if (!describes && i != known.time && i != known.labels &&
        !(has_own_targets && std::ranges::count(known.targets, i) > 0))
      columns.push_back(i);
  }
  return columns;
}

/// `is_now` says that the targets have no horizon.
void refuse_answers_as_input(const SignalColumns& columns, const SignalTable& table, bool is_now) {
  const std::vector<std::size_t>& channels = columns.channels;
  if (std::ranges::count(channels, columns.labels) > 0 ||
      (is_now && std::ranges::find_first_of(channels, columns.targets) != channels.end())) {
    throw InputError(fmt::format(
        "{}: a column of the input is also the answer for the same step\n  Take it out of "
        "input.signal.columns{}.",
        table.name, is_now ? ", or give the forecast a horizon of 1 or more" : ""));
  }
}

}  // namespace

bool names_times_or_labels(const std::vector<std::string>& headings) {
  return std::ranges::any_of(headings, [](const std::string& heading) {
    return std::min(stem_rank(time_stems, heading), stem_rank(label_stems, heading)) !=
           std::string_view::npos;
  });
}

bool same_column(const std::string& a, const std::string& b) {
  const auto plain = [](const std::string& text) { return normal_form(text, true); };
  const auto bare = [&](const std::string& text) {
    return plain(std::string(trim(std::string_view(text).substr(0, text.find_first_of("([")))));
  };
  if (a.empty() || b.empty()) return false;
  return a == b || plain(a) == plain(b) || bare(a) == plain(b) || plain(a) == bare(b) ||
         (bare(a) == bare(b) && !unit_in(a).empty() && unit_in(a) == unit_in(b));
}

SignalColumns::SignalColumns(const SignalTable& table, const InputSpec& input) {
  const SignalSpec& spec = input.signal;
  std::string lacking;
  channels = find_columns(table, spec.columns, &lacking);
  // A file without headings has the channels in their order.
  if (!lacking.empty() && (is_named(table) || parse_whole_number(lacking)))
    fail_column(table, "columns", lacking);
  if (spec.forecast) targets = find_columns(table, spec.forecast->columns);
  std::vector<std::size_t> taken = channels;
  taken.insert(taken.end(), targets.begin(), targets.end());
  if (spec.time != "none") {
    time =
        spec.time.empty() ? guess_column(table, time_stems, taken) : find_column(table, spec.time);
    if (!time && !spec.time.empty() && is_named(table)) fail_column(table, "time", spec.time);
  }
  if (spec.labels != "none" && !spec.forecast)
    labels = spec.labels.empty() ? guess_column(table, label_stems, taken)
                                 : find_column(table, spec.labels);

  const auto wanted = static_cast<std::size_t>(signal_channels(input));
  const bool is_now = spec.forecast && spec.forecast->horizon == 0;
  if (channels.empty()) channels = other_columns(table, *this, is_now);
  mixed = input.kind == InputKind::sound && wanted == 1 && channels.size() > 1 && !is_named(table);
  if (channels.size() != wanted && !mixed) {
    throw InputError(fmt::format(
        "{}: has {} ({}), but the input takes {}\n  Choose them in input.signal.columns, or change "
        "input.shape.",
        table.name, format_count(std::ssize(channels), "channel"), list_columns(table, channels),
        wanted));
  }
  if (spec.forecast && spec.forecast->columns.empty() && !mixed) targets = channels;
  refuse_answers_as_input(*this, table, is_now);
}

}  // namespace snn
