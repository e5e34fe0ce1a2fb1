#include "datasets/labelled.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/text_lines.hpp"
#include "datasets/formats/collections.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/images/cifar.hpp"
#include "datasets/images/idx.hpp"
#include "datasets/listing/file_finder.hpp"
#include "datasets/listing/layout.hpp"
#include "datasets/numbers/array_file.hpp"
#include "datasets/sequences/fitting.hpp"
#include "datasets/sequences/sequence_set.hpp"
#include "datasets/sources.hpp"
#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using Cells = std::vector<std::string_view>;

/// Split in the way that gives most cells. Spaces come last, because names may have them.
Cells cells_of(std::string_view line) {
  Cells best;
  Cells cells;
  for (const char separator : std::string_view("\t;,| ")) {
    if (separator == ' ' && best.size() > 1) break;
    split_cells(line, separator, cells);
    if (cells.size() > best.size()) best = cells;
  }
  return best;
}

bool names_a_sample(const Cells& cells, FileFinder& files, bool below_headings) {
  const auto is_number = [](std::string_view cell) { return parse_number(cell).has_value(); };
  if (cells.size() > 2 && !below_headings && std::ranges::all_of(cells, is_number)) return false;
  return std::ranges::any_of(cells, [&](const std::string_view& cell) {
    if (cell.empty() || (is_number(cell) && &cell != cells.data())) return false;
    return is_event_file(cell) || pictures_kind().matches(cell) ||
           sequences_kind({.kind = InputKind::sound}).matches(cell) ||
           files.sample(std::string(cell));
  });
}

SampleKind kind_of(const std::optional<ImageSpec>& images, const InputSpec& input) {
  if (input.takes_sequences()) return sequences_kind(input);
  return images ? pictures_kind() : recordings_kind();
}

/// For a folder that has no split named as training data: such as "test100.txt", or its only list.
/// Empty if there is none, or if several class folders may be the data.
fs::path find_test_part(const fs::path& folder, bool may_be_classes) {
  std::vector<fs::path> tests;
  std::vector<fs::path> lists;
  int folders = 0;
  for (const auto& [name, path] : Explorer::parts(folder)) {
    if (!is_labelled_set(path, {})) continue;
    const bool is_list = is_file(path) && !is_archive(path);
    const bool is_test = split_named(name) == 2 || lower_case(name).starts_with("test");
    if (is_test && (is_list || !may_be_classes)) tests.push_back(path);
    if (is_list) lists.push_back(path);
    folders += is_list ? 0 : 1;
  }
  const std::vector<fs::path>& found = tests.empty() && folders < 2 ? lists : tests;
  if (found.size() <= 1) return found.empty() ? fs::path() : found[0];
  throw InputError(fmt::format("{}: {} and {} may both be the samples to play\n  Give one of them.",
                               folder.string(), found[0].filename().string(),
                               found[1].filename().string()));
}

}  // namespace

// Events and SLAYER's lists are both rows of numbers, so most of the first rows must name files.
bool is_sample_list(const fs::path& path, const fs::path& folder, const SampleKind& kind) {
  constexpr int opening_lines = 24;
  TextLines lines(open_content(InputFile(path)));
  FileFinder files({path.parent_path(), folder.empty() ? path.parent_path() : folder}, kind);
  bool below_headings = false;
  int rows = 0;
  int named = 0;
  for (std::optional<std::string_view> line;
       lines.number() < opening_lines && (line = lines.next());) {
    if (lower_case(*line).starts_with("#sample")) return true;
    const Cells cells = cells_of(trim(*line, " \t#%"));
    const std::vector<std::string> headings(cells.begin(), cells.end());
    if (layout_of(headings).complete()) return false;
    if (cells.empty() || line->starts_with('#') || line->starts_with('%')) continue;
    ++rows;
    named += names_a_sample(cells, files, below_headings) ? 1 : 0;
    below_headings = below_headings || lower_case(*line).find("label") != std::string::npos;
  }
  return named > 0 && 2 * named >= rows;
}

bool is_labelled_set(const fs::path& path, const fs::path& folder) {
  if (is_folder(path)) return true;
  if (!is_file(path)) return false;
  try {
    if (is_text_file(path)) return is_sample_list(path, folder, recordings_kind());
    if (is_archive(path) || is_cifar_file(path)) return true;
    if (!is_event_file(path)) return is_idx_images(path);
    return (suffix_of(path) == ".h5" || suffix_of(path) == ".hdf5") && read_collection(path);
  } catch (const InputError&) {  // Reading it as a recording will say what is wrong.
    return false;
  }
}

bool is_labelled_array(const fs::path& path) {
  return is_file(path) && is_array_file(path) && ArrayFile(InputFile(path)).is_labelled();
}

DataSpec describe_set(const fs::path& path, const fs::path& folder,
                      const std::optional<ImageSpec>& images, const InputSpec& input) {
  DataSpec data{.path = fs::absolute(path), .images = images};
  if (is_text_file(path) && !folder.empty()) {
    data.train.source = std::exchange(data.path, fs::absolute(folder));
  }
  if (is_file(path) && !is_archive(path)) return data;
  Cache cache(true);
  Explorer explorer(cache, kind_of(images, input));
  const fs::path root = is_folder(path) ? data.path : cache.unpack(data.path);
  const fs::path training = explorer.discover(root).sources[0];
  if (!training.empty() && (training != root || input.takes_sequences() || is_cifar_folder(root)))
    return data;
  // A folder that holds nothing but "test" is opened down to that.
  fs::path part = explorer.open(root, Explorer::above_classes);
  if (part == root || split_named(part.filename()) != 2) {
    part = find_test_part(explorer.open(root, Explorer::innermost), !training.empty());
  }
  if (!part.empty()) data.train.source = part.lexically_relative(root);
  if (!part.empty() || !training.empty()) return data;
  throw InputError(
      fmt::format("{}: found no splits, class folders or sample list in it\n"
                  "  To play {}s that have no labels, give the files themselves.",
                  path.string(), explorer.kind().noun));
}

bool is_still_there(const DataSpec& data, const InputSpec& input) {
  Cache cache(data.cache);
  try {
    const fs::path folder = Explorer(cache, kind_of(data.images, input)).find(data).folder;
    return std::ranges::all_of(
        std::array{&data.train, &data.validation, &data.test}, [&](const SplitSpec* split) {
          return split->samples.empty() || is_file(ItemPath(folder / split->samples[0].input).file);
        });
  } catch (const InputError&) {
    return false;
  }
}

Dataset load_for_scoring(DataSpec data, const InputSpec& input, const Shape& output,
                         const Model& model, int keep_steps) {
  const LoadOptions options{.model = &model, .keep_steps = keep_steps};
  if (data.generate || data.test_fraction > 0 || !data.leave_out.empty())
    return load_dataset(data, input, output, options);
  data.validation_fraction = 0;
  Cache cache(data.cache);
  if (input.takes_sequences()) {
    const InputSpec own = with_fit_of(input, model.network.input);
    require_fitted(own);
    Dataset dataset = load_sequences(data, own, output, cache, options, Wanted::test);
    if (!dataset.test.empty()) dataset.train = dataset.validation = {};
    finish_sequences(dataset, data, own, keep_steps);
    return dataset;
  }
  return is_dense(data, input) ? load_dense(data, input, output, cache, options, Wanted::test)
                               : load_recordings(data, input, output, cache, options, Wanted::test);
}

}  // namespace snn
