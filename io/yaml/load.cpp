// From a file or a text to a Config.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "io/settings/checks.hpp"
#include "io/yaml/dialects.hpp"
#include "io/yaml/node.hpp"
#include "io/yaml/parse.hpp"
#include "snn/config.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

// yaml-cpp may hold a few hundred bytes of tokens for each byte of a file.
constexpr std::size_t max_file_bytes = std::size_t{2} << 20;

std::string read_bytes(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw InputError(fmt::format("{}: this is a folder; expected a YAML config", path.string()));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(fmt::format("{}: cannot open the config: {}", path.string(),
                                 std::generic_category().message(errno)));
  }
  std::string bytes(max_file_bytes + 1, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  if (file.bad()) throw InputError(fmt::format("{}: cannot read the config", path.string()));
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

std::string with_plain_line_ends(std::string_view text) {
  std::string result;
  char previous = '\0';
  for (const char c : text) {
    if (c != '\n' || previous != '\r') result += c == '\r' ? '\n' : c;
    previous = c;
  }
  return result;
}

/// A config file as UTF-8 with "\n" line ends, however an editor saved it.
std::string read_text_file(const std::filesystem::path& path) {
  const std::string bytes = read_bytes(path);
  const std::string text = to_utf8(bytes);
  if (text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: this is not text in UTF-8 or UTF-16; expected a YAML config",
                                 path.string()));
  }
  if (bytes.size() > max_file_bytes) {
    throw InputError(fmt::format(
        "{}: a config may have at most {} MiB\n  Put long lists of samples in a list file.",
        path.string(), max_file_bytes >> 20));
  }
  return with_plain_line_ends(text);
}

yaml::Node parse_root(const std::string& text, const std::string& source_name) {
  const yaml::Place start{std::make_shared<const std::string>(source_name), 1, 1};
  yaml::Node root = yaml::parse_document(text, start);
  if (root.kind == yaml::Node::Kind::null) start.fail("the config is empty");
  if (root.kind != yaml::Node::Kind::map) {
    yaml::Value(root).reject(R"(a config with "input:" and "layers:", or SLAYER's "simulation:")");
  }
  return root;
}

/// A misspelt `simulation` counts too, so that the message about it comes from the right dialect.
bool is_slayer(const yaml::Node& root) {
  constexpr std::array<std::string_view, 1> mark{"simulation"};
  bool resembles = false;
  for (const yaml::Node& entry : root.children) {
    if (entry.key == mark[0]) return true;
    resembles = resembles || !yaml::closest(entry.key, mark).empty();
  }
  return resembles && !yaml::Value(root)["input"];
}

/// Links are followed, so that removing a ".." after the folder leads where the system would go.
std::filesystem::path real_folder(const std::filesystem::path& folder) {
  std::error_code error;
  const std::filesystem::path full = std::filesystem::absolute(folder / ".", error);
  if (error) throw InputError("cannot find the working directory: " + error.message());
  std::filesystem::path real = std::filesystem::weakly_canonical(full, error);
  if (error) real = full.lexically_normal();
  return real.has_filename() ? real : real.parent_path();
}

/// Gives a config without layers those of another network, where --set can then reach them.
void graft_network(yaml::Node& tree, const ConfigOverrides& overrides) {
  yaml::Node trial = tree;
  for (const std::string& assignment : overrides.set) {
    if (assignment.starts_with("input") || assignment.starts_with("layers="))
      yaml::apply_override(trial, assignment);
  }
  if (yaml::Value(trial)["layers"]) return;
  const Config given{overrides.network(yaml::read_input(yaml::Value(trial)["input"])), {}, {}};
  yaml::Node written = parse_root(to_yaml(given), "the starting model");
  for (yaml::Node& entry : written.children) {
    const bool wanted =
        entry.key == "layers" || entry.key == "neuron" || entry.key == "weight_bits";
    if (wanted && !yaml::Value(tree)[entry.key]) tree.children.push_back(std::move(entry));
  }
}

Config read_config(yaml::Node tree, const std::filesystem::path& folder,
                   const ConfigOverrides& overrides) {
  const bool slayer = is_slayer(tree);
  std::vector<std::string> ignored;
  if (slayer) yaml::remove_foreign_keys(tree, ignored);
  if (overrides.network && !slayer) graft_network(tree, overrides);
  for (const std::string& assignment : overrides.set) yaml::apply_override(tree, assignment);
  const std::vector<std::string> warnings =
      slayer ? std::vector<std::string>{} : yaml::expand_blocks(tree);

  yaml::Folders folders{.config = real_folder(folder)};
  if (!overrides.data.empty()) folders.data = real_folder(overrides.data);
  const yaml::Value root(tree, slayer ? &ignored : nullptr);
  Config config = slayer ? yaml::read_slayer(root, folders) : yaml::read_ranvier(root, folders);
  config.warnings.insert(config.warnings.end(), warnings.begin(), warnings.end());
  if (!slayer) yaml::check_ranvier(root, config, folders);
  yaml::check_settings(root, slayer ? yaml::Dialect::slayer : yaml::Dialect::ranvier, config);
  if (!ignored.empty()) {
    std::ranges::sort(ignored);
    config.warnings.push_back(fmt::format("{}: these keys are ignored, as SLAYER ignores them: {}.",
                                          *tree.place.source, fmt::join(ignored, ", ")));
  }
  return config;
}

}  // namespace

Config load_config(const std::filesystem::path& path, const ConfigOverrides& overrides) {
  return read_config(parse_root(read_text_file(path), path.string()), path.parent_path(),
                     overrides);
}

Config from_yaml(const std::string& text, const ConfigOverrides& overrides) {
  return read_config(parse_root(text, "config"), {}, overrides);
}

InputSpec parse_input(const std::string& text, const std::string& source_name) {
  const yaml::Node tree = parse_root(text, source_name);
  return yaml::read_input(yaml::Value(tree));
}

Config parse_config(const std::string& text, const std::string& source_name) {
  const yaml::Node tree = parse_root(text, source_name);
  Config config = yaml::read_ranvier(yaml::Value(tree), {});
  clear_idle_settings(config);
  return config;
}

}  // namespace snn
