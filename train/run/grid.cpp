// Turns the text of --seeds and --grid into the runs of a series.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <string_view>

#include "core/text.hpp"
#include "datasets/sources.hpp"
#include "snn/error.hpp"
#include "snn/series.hpp"
#include "snn/simulator.hpp"
#include "train/run/tables.hpp"

namespace snn {
namespace {

constexpr std::size_t max_runs = 10000;

std::string trimmed(std::string_view text) { return std::string(trim(text, " ")); }

/// At the commas that are outside brackets and quotes.
std::vector<std::string> split_values(std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  char quote = 0;
  for (const char c : text) {
    if (quote != 0) {
      quote = c == quote ? '\0' : quote;
    } else if (c == '"' || (c == '\'' && trimmed(values.back()).empty())) {
      quote = c;
    } else if (c == '[' || c == '{' || c == ']' || c == '}') {
      depth += c == '[' || c == '{' ? 1 : -1;
    } else if (c == ',' && depth == 0) {
      values.emplace_back();
      continue;
    }
    values.back() += c;
  }
  for (std::string& value : values) value = trimmed(value);
  return values;
}

/// A name that had to be changed ends in the FNV-1a hash of the text, which keeps it apart.
std::string folder_name(const GridChoice& choice) {
  constexpr std::size_t longest = 100;
  const std::string text = choice.key + "=" + choice.value;
  std::string name;
  std::uint32_t hash = 2166136261U;
  for (const char c : text) {
    const bool plain = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                       std::string_view("._=+-[]").find(c) != std::string_view::npos;
    if (name.size() < longest && (plain || !name.ends_with('_'))) name += plain ? c : '_';
    hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  }
  return name == text ? name : fmt::format("{}-{:08x}", name, hash);
}

/// An empty grid gives one setting without choices.
std::vector<GridSetting> settings_of(const std::vector<std::string>& grid) {
  std::vector<GridSetting> settings(1);
  for (const std::string& axis : grid) {
    const std::size_t equals = std::min(axis.find('='), axis.size());
    const std::string key = trimmed(axis.substr(0, equals));
    const std::vector<std::string> values =
        split_values(axis.substr(std::min(equals + 1, axis.size())));
    if (key.empty() || std::ranges::count(values, "") > 0) {
      throw InputError(fmt::format(
          "--grid is \"{}\"; give a key and its values, such as training.batch=8,16,32.", axis));
    }
    if (settings.size() * values.size() > max_runs)
      throw InputError(fmt::format("--grid makes over {} settings; split it up.", max_runs));
    std::vector<GridSetting> longer;
    for (const GridSetting& setting : settings) {
      for (const std::string& value : values) {
        GridSetting& next = longer.emplace_back(setting);
        next.choices.push_back({key, value});
        next.folder /= folder_name(next.choices.back());
      }
    }
    settings = std::move(longer);
  }
  return settings;
}

std::vector<std::uint64_t> seeds_of(const std::string& text, std::uint64_t first) {
  const auto refuse = [&] {
    return InputError(fmt::format(
        "--seeds is \"{}\"; give a count such as 5, or up to {} different seeds such as 1,4,7 or "
        "1-3.",
        text, max_runs));
  };
  const auto number = [&](const std::string& part) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), value);
    if (error != std::errc{} || end != part.data() + part.size()) throw refuse();
    return value;
  };
  std::vector<std::uint64_t> seeds;
  const auto add = [&](std::uint64_t low, std::uint64_t high) {
    if (high < low || high - low >= max_runs - seeds.size()) throw refuse();
    for (std::uint64_t i = 0; i <= high - low; ++i) {
      if (std::ranges::count(seeds, low + i) > 0) throw refuse();
      seeds.push_back(low + i);
    }
  };
  if (text.find_first_of(",-") == std::string::npos) {
    add(first, first + number(text) - 1);
    return seeds;
  }
  for (const std::string& part : split_values(text)) {
    const std::size_t dash = part.find('-');
    add(number(part.substr(0, dash)),
        number(dash == std::string::npos ? part : part.substr(dash + 1)));
  }
  return seeds;
}

Config config_for(const GridSetting& setting, const ConfigReader& read_config) {
  std::vector<std::string> set;
  set.reserve(setting.choices.size());
  for (const GridChoice& choice : setting.choices) set.push_back(choice.key + "=" + choice.value);
  try {
    return read_config(set);
  } catch (const InputError& error) {
    std::string message = error.what();
    for (const GridChoice& choice : setting.choices) {
      if (message.starts_with("--set " + choice.key + "=")) message.replace(0, 5, "--grid");
    }
    throw InputError(message);
  }
}

}  // namespace

std::vector<GridSetting> plan_series(const std::vector<std::string>& grid, const std::string& seeds,
                                     const ConfigReader& read_config) {
  std::vector<GridSetting> series = settings_of(grid);
  std::map<std::string, std::string> seen;
  for (GridSetting& setting : series) {
    Config& config = setting.config = config_for(setting, read_config);
    for (const std::uint64_t seed : seeds_of(seeds.empty() ? "1" : seeds, config.training.seed))
      setting.runs.push_back({seed, setting.folder / fmt::format("seed-{}", seed)});
    config.training.seed = setting.runs[0].seed;
    if (const auto [other, is_new] = seen.emplace(to_yaml(config), setting.folder); !is_new) {
      throw InputError(fmt::format(
          "--grid: {} and {} are the same run\n  A value is repeated, has no effect, or "
          "is replaced by a flag such as --epochs.",
          other->second, setting.folder.string()));
    }
  }
  return series;
}

std::vector<GridSetting> leave_one_group_out(const std::vector<GridSetting>& series,
                                             const std::string& field) {
  std::vector<GridSetting> all;
  for (GridSetting setting : series) {
    DataSpec& data = setting.config.data;
    if (field != "group" && data.pattern.empty()) {
      throw InputError(fmt::format(
          "--leave-one-out is \"{}\", but there is no data.pattern with such a field\n  For the "
          "groups of a list or of a public data set, give \"group\".",
          field));
    }
    if (!data.leave_out.empty())
      throw InputError("--leave-one-out sets data.leave_out; remove that key.");
    const NetworkSpec& network = setting.config.network;
    if (network.input.takes_sequences() &&
        !(network.input.mean.empty() && network.input.deviation.empty())) {
      throw InputError(
          "--leave-one-out fits the standardization without each group, but the config has one "
          "already, which may have seen them all.\n  Remove input.mean and input.deviation, or "
          "start from "
          "your own config and not from a run's.");
    }
    if (field != "group") data.group = field;
    data.test_where.clear();
    data.test_fraction = 0;
    const std::vector<std::string> groups =
        list_groups(data, network.input, summarize(network).back().shape);
    if ((all.size() + groups.size()) * setting.runs.size() > max_runs)
      throw InputError(
          fmt::format("--leave-one-out makes over {} runs; use fewer groups.", max_runs));
    for (const std::string& group : groups) {
      GridSetting& next = all.emplace_back(setting);
      next.config.data.leave_out = group;
      next.choices.push_back({std::string(leave_out_key), group});
      next.folder /= folder_name(next.choices.back());
      for (SeedRun& run : next.runs) run.folder = next.folder / run.folder.filename();
    }
  }
  return all;
}

}  // namespace snn
