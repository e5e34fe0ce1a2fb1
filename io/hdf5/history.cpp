#include "io/hdf5/history.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace snn::hdf5 {
namespace {

using Cell = std::optional<double>;

constexpr std::array<std::string_view, 9> fixed_columns{
    "epoch",     "train_loss",    "train_accuracy", "validation_loss", "validation_accuracy",
    "test_loss", "test_accuracy", "learning_rate",  "seconds"};

/// Further columns are named by one of these prefixes and a layer.
struct LayerMetric {
  std::string_view prefix;
  std::vector<LayerValue> EpochResult::* values;
};
constexpr std::array<LayerMetric, 2> layer_metrics{{
    {"firing_rate/", &EpochResult::firing_rates},
    {"gradient_norm/", &EpochResult::gradient_norms},
}};

std::array<Cell, fixed_columns.size()> fixed_cells(const EpochResult& e) {
  return {e.epoch,     e.train.loss,    e.train.accuracy, e.validation.loss, e.validation.accuracy,
          e.test.loss, e.test.accuracy, e.learning_rate,  e.seconds};
}

EpochResult from_fixed_cells(std::span<const Cell> cells) {
  return {.epoch = static_cast<int>(cells[0].value_or(0)),
          .train = {cells[1], cells[2]},
          .validation = {cells[3], cells[4]},
          .test = {cells[5], cells[6]},
          .learning_rate = cells[7].value_or(0),
          .seconds = cells[8].value_or(0)};
}

/// Calls visit(column, value) for each value by layer, adding the columns that are new. A search
/// starts after the previous column, which keeps each epoch's order and usually succeeds at once.
template <class Visit>
void visit_layers(const EpochResult& epoch, std::vector<std::string>& columns, Visit visit) {
  std::size_t column = fixed_columns.size();
  for (const LayerMetric& metric : layer_metrics) {
    for (const LayerValue& entry : epoch.*metric.values) {
      const auto matches = [&](std::string_view name) {
        return name.starts_with(metric.prefix) && name.substr(metric.prefix.size()) == entry.layer;
      };
      while (column < columns.size() && !matches(columns[column])) ++column;
      if (column == columns.size()) columns.push_back(std::string(metric.prefix) + entry.layer);
      visit(column++, entry.value);
    }
  }
}

void write_by_layer(Writer& writer, const std::string& group, const std::vector<LayerValue>& all) {
  std::vector<std::string> layers;
  std::vector<double> values;
  for (const LayerValue& entry : all) {
    layers.push_back(entry.layer);
    values.push_back(entry.value);
  }
  writer.write_texts(group + "/layers", layers);
  writer.write<double>(group + "/values", {std::ssize(values)}, values);
}

std::vector<LayerValue> read_by_layer(const File& file, const std::string& group) {
  const std::vector<std::string> layers = file.read_texts(group + "/layers");
  const auto values = file.read<double>(group + "/values");
  if (layers.size() != values.size()) file.fail(group, "has lists of different sizes");
  std::vector<LayerValue> all(layers.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {layers[i], values[i]};
  return all;
}

template <class T>
std::array<T, 3> read_by_split(const File& file, const std::string& name) {
  const std::vector<T> values = file.read<T>(name);
  if (values.size() != 3) file.fail(name, "should hold three numbers");
  return {values[0], values[1], values[2]};
}

}  // namespace

void write_history(Writer& writer, const std::vector<EpochResult>& history) {
  std::vector<std::string> columns(fixed_columns.begin(), fixed_columns.end());
  for (const EpochResult& epoch : history) visit_layers(epoch, columns, [](std::size_t, double) {});

  // A loss can itself be NaN, so a second table tells which cells hold a value.
  const std::size_t width = columns.size();
  std::vector<double> values(history.size() * width, std::numeric_limits<double>::quiet_NaN());
  std::vector<std::uint8_t> present(values.size(), 0);
  for (std::size_t row = 0; row < history.size(); ++row) {
    const auto put = [&](std::size_t column, double value) {
      values[row * width + column] = value;
      present[row * width + column] = 1;
    };
    for (std::size_t column = 0; const Cell& cell : fixed_cells(history[row])) {
      if (cell) put(column, *cell);
      ++column;
    }
    visit_layers(history[row], columns, put);
  }
  const std::vector<std::int64_t> shape{std::ssize(history), std::ssize(columns)};
  writer.write_texts("history/columns", columns);
  writer.write<double>("history/values", shape, values);
  writer.write<std::uint8_t>("history/present", shape, present);
}

std::vector<EpochResult> read_history(const File& file) {
  const std::vector<std::string> columns = file.read_texts("history/columns");
  const auto values = file.read<double>("history/values");
  const auto present = file.read<std::uint8_t>("history/present");
  const std::size_t width = columns.size();
  if (width < fixed_columns.size() ||
      !std::equal(fixed_columns.begin(), fixed_columns.end(), columns.begin())) {
    file.fail("history/columns", "does not start with the expected names");
  }
  if (values.size() % width != 0 || present.size() != values.size()) {
    file.fail("history", "has tables of different sizes");
  }

  std::vector<EpochResult> history;
  std::vector<Cell> cells(width);
  for (std::size_t start = 0; start < values.size(); start += width) {
    for (std::size_t column = 0; column < width; ++column) {
      cells[column] = present[start + column] != 0 ? Cell(values[start + column]) : std::nullopt;
    }
    if (!(values[start] >= 0 && values[start] <= std::numeric_limits<int>::max())) {
      file.fail("history/values", "holds an epoch that is out of range");
    }
    EpochResult epoch = from_fixed_cells(cells);
    for (std::size_t column = fixed_columns.size(); column < width; ++column) {
      for (const LayerMetric& metric : layer_metrics) {
        const Cell& cell = cells[column];
        if (!cell || !columns[column].starts_with(metric.prefix)) continue;
        (epoch.*metric.values).push_back({columns[column].substr(metric.prefix.size()), *cell});
      }
    }
    history.push_back(std::move(epoch));
  }
  return history;
}

void write_partial(Writer& writer, const detail::PartialEpoch& partial) {
  writer.write_scalar("partial/batches", partial.batches);
  writer.write<std::int64_t>("partial/samples", {3}, partial.samples);
  writer.write<double>("partial/loss_sums", {3}, partial.loss_sums);
  writer.write<std::int64_t>("partial/right", {3}, partial.right);
  write_by_layer(writer, "partial/spikes", partial.spikes);
  write_by_layer(writer, "partial/gradient_norms", partial.gradient_norms);
  writer.write_scalar("partial/seconds", partial.seconds);
}

std::optional<detail::PartialEpoch> read_partial(const File& file) {
  if (!file.has("partial")) return std::nullopt;
  return detail::PartialEpoch{file.read_scalar<std::int64_t>("partial/batches"),
                              read_by_split<std::int64_t>(file, "partial/samples"),
                              read_by_split<double>(file, "partial/loss_sums"),
                              read_by_split<std::int64_t>(file, "partial/right"),
                              read_by_layer(file, "partial/spikes"),
                              read_by_layer(file, "partial/gradient_norms"),
                              file.read_scalar<double>("partial/seconds")};
}

}  // namespace snn::hdf5
