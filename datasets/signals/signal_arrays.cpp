#include "datasets/signals/signal_arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/front_end/front_end.hpp"
#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using View = SignalArrays::View;

class ColumnTable final : public SignalTable {
 public:
  bool next() override { return ++row_ <= rows; }
  double number(std::size_t column) override { return columns[column][row_ - 1]; }
  [[nodiscard]] std::string place() const override {
    return fmt::format("{}, row {}", name, row_ - 1);
  }

  std::vector<Column> columns;
  std::int64_t rows = 0;

 private:
  std::int64_t row_ = 0;  ///< From 1.
};

/// Axes of size 1 change no order, and MATLAB gives every array at least two.
std::vector<DenseArray::Axis> long_axes(const DenseArray& array) {
  std::vector<DenseArray::Axis> axes = array.axes;
  std::erase_if(axes, [](DenseArray::Axis axis) { return axis.size == 1; });
  return axes;
}

/// Empty unless there is an axis for each letter.
std::optional<View> view_as(const DenseArray& array, std::span<const DenseArray::Axis> axes,
                            std::string_view order) {
  if (axes.size() != order.size()) return std::nullopt;
  View view{array};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (order[i] == '_' && axes[i].size != 1) return std::nullopt;
    if (order[i] == '_') continue;
    (order[i] == 'n' ? view.n : order[i] == 't' ? view.t : view.c) = axes[i];
    view.order += order[i];
  }
  return view;
}

/// The first of the orders that gives so many channels.
std::optional<View> first_fit(const DenseArray& array, std::initializer_list<std::string> orders,
                              std::int64_t channels) {
  for (const std::string& order : orders) {
    std::optional<View> view = view_as(array, long_axes(array), order);
    if (view && view->c.size == channels) return view;
  }
  return std::nullopt;
}

/// Whether the channels that the input takes need not be all that the array has.
bool picks_channels(const InputSpec& input) {
  const SignalSpec& own = input.signal;
  const auto is_number = [](const std::string& name) {
    return !name.empty() && name.find_first_not_of("0123456789") == std::string::npos;
  };
  return std::ranges::any_of(own.columns, is_number) || is_number(own.labels) ||
         is_number(own.time);
}

std::optional<View> view_of_one(const DenseArray& array, const InputSpec& input) {
  if (auto view = first_fit(array, {"", "t", "c", "tc", "ct"}, signal_channels(input))) return view;
  const std::vector<DenseArray::Axis> axes = long_axes(array);
  if (axes.size() != 2 || (input.kind != InputKind::sound && !picks_channels(input)))
    return std::nullopt;
  return view_as(array, axes, axes[0].size < axes[1].size ? "ct" : "tc");
}

std::optional<View> view_of_many(const DenseArray& array, const InputSpec& input) {
  const int channels = signal_channels(input);
  if (auto view = first_fit(array, {"ntc", "nct", "nt"}, channels)) {
    if (view->order == "ntc" && view->t.size == channels)
      array.fail(", in which either of two axes may be time\n  Set input.axes to ntc or nct.");
    return view;
  }
  return picks_channels(input) ? view_as(array, long_axes(array), "ntc") : std::nullopt;
}

View view_by_axes(const DenseArray& array, const InputSpec& input, bool may_be_many) {
  std::string order = input.axes;
  if (order.size() == array.axes.size() + 1) std::erase(order, 'n');
  std::optional<View> view = view_as(array, array.axes, order);
  if (!view) view = view_as(array, long_axes(array), order);
  if (!view && may_be_many && order.find('n') == std::string::npos)
    view = view_as(array, array.axes, 'n' + order);
  if (view && (may_be_many || view->n.size == 1)) return *view;
  array.fail(
      fmt::format(", which is not that of {} with the input.axes \"{}\"\n"
                  "  Give a letter for each axis: n for samples, t for time, c for channels.",
                  may_be_many ? "signals" : "one signal", input.axes));
}

/// A matrix with a label for each row: is a row an instant, or a sample?
View settle_rows(const View& series, const InputSpec& input, bool sliced) {
  if (sliced || input.signal.forecast || features_of(input) != Features::none) return series;
  if (input.front_end.coding != Coding::latency) {
    series.array.fail(
        ", which may be one long series, or many samples of one row\n  For a series, set "
        "data.slice to true, or input.axes to tc. For samples, set input.axes to nc.");
  }
  View samples = series;
  std::swap(samples.n, samples.t);
  std::ranges::replace(samples.order, 't', 'n');
  return samples;
}

[[noreturn]] void fail_shape(const DenseArray& array, const InputSpec& input) {
  array.fail(fmt::format(
      ", but the input takes a signal of {0} channels\n  One signal is (instants, {0}), and many "
      "are (samples, instants, {0}). Set input.axes for another order.",
      signal_channels(input)));
}

ArrayFile::Parts named_parts(const ArrayFile& file, const SignalSpec& spec, std::size_t split) {
  ArrayFile::Parts parts =
      spec.array.empty() || spec.labels.empty() ? file.parts(split) : ArrayFile::Parts{};
  if (!spec.array.empty()) {
    const ArrayFile::Item* named = file.find(spec.array, split);
    if (named == nullptr && file.items()[0].name.empty()) named = file.items().data();  // A .npy.
    if (named == nullptr)
      file.fail(fmt::format("input.signal.array is \"{}\"; give one of these.", spec.array));
    parts = {named, named == parts.samples ? parts.labels : nullptr};
  }
  if (!spec.labels.empty()) parts.labels = file.find(spec.labels, split);
  return parts;
}

bool has_fractions(const View& view) {
  if (view.array.type.kind != NumberType::Kind::real) return false;
  const auto is_fraction = [](double x) { return std::isfinite(x) && x != std::floor(x); };
  for (std::int64_t i = 0; i < view.n.size * view.c.size; ++i) {
    if (std::ranges::any_of(view.column(i / view.c.size, i % view.c.size), is_fraction))
      return true;
  }
  return false;
}

double stated_rate(const ArrayFile& file) {
  for (const char* name : {"fs", "sample_rate", "sampling_rate", "sample_rate_hz"}) {
    const ArrayFile::Item* item = file.find(name, 0);
    if (item == nullptr) continue;
    const DenseArray array(item->open());
    const std::optional<View> view = view_as(array, long_axes(array), "");
    const double rate = view ? view->column(0, 0)[0] : 0;
    if (rate > 0 && rate <= 1e9) return rate;
  }
  return 0;
}

}  // namespace

Column SignalArrays::View::column(std::size_t sample, std::int64_t channel) const {
  Column values(t.size);
  const char* first =
      array.data + static_cast<std::int64_t>(sample) * n.stride + channel * c.stride;
  array.type.read(first + (t.stride < 0 ? (t.size - 1) * t.stride : 0), std::abs(t.stride), values);
  if (t.stride < 0) std::ranges::reverse(values);
  return values;
}

SignalArrays::SignalArrays(DenseArray array, const InputSpec& input) : name_(array.name) {
  signal_ = input.axes.empty() ? view_of_one(array, input) : view_by_axes(array, input, false);
  if (!signal_) fail_shape(array, input);
  const bool is_pcm = array.type.kind == NumberType::Kind::integer && array.type.bytes == 2;
  scale_ = input.kind == InputKind::sound && is_pcm ? 0x1p-15 : 1;
}

SignalArrays::SignalArrays(const InputFile& file, const InputSpec& input, Holds holds,
                           std::size_t split, bool sliced)
    : name_(file.name()) {
  const ArrayFile arrays(file);
  if (arrays.items().empty()) arrays.fail("Save an array of numbers in it.");
  ArrayFile::Parts parts = named_parts(arrays, input.signal, split);
  const bool may_be_many = holds == Holds::one_or_many;
  rate_hz_ = stated_rate(arrays);
  if (parts.samples != nullptr) {
    const DenseArray array(parts.samples->open());
    if (!input.axes.empty()) signal_ = view_by_axes(array, input, may_be_many);
    if (!signal_ && may_be_many) signal_ = view_of_many(array, input);
    if (!signal_) signal_ = view_of_one(array, input);
    // Vectors x, y and z are three channels, and not samples and their labels.
    const bool is_column =
        long_axes(array).size() == 1 && input.signal.array.empty() && !parts.samples->name.empty();
    if (!signal_ && !is_column) fail_shape(array, input);
    if (!signal_) parts = {nullptr, input.signal.labels.empty() ? nullptr : parts.labels};
    const bool is_pcm = array.type.kind == NumberType::Kind::integer && array.type.bytes == 2;
    scale_ = input.kind == InputKind::sound && is_pcm ? 0x1p-15 : 1;
  }
  if (signal_ && may_be_many && input.axes.empty() && parts.labels != nullptr &&
      signal_->n.size == 1 && signal_->t.size > 1) {
    signal_ = settle_rows(*signal_, input, sliced);
  }
  many_ = signal_ && signal_->n.size > 1;
  if (many_) {
    lengths_ = for_each_sample(arrays.find("lengths", split));
    groups_ = for_each_sample(arrays.find("groups", split));
  } else {
    add_columns(arrays, signal_ ? parts : ArrayFile::Parts{});
  }
  labels_heading_ = input.signal.labels.empty() ? "label" : input.signal.labels;
  if (signal_ && parts.labels != nullptr && !input.signal.forecast)
    add_labels(DenseArray(parts.labels->open()));
}

/// Those that are as long as the signal or, if no array is known to be that, as the longest.
void SignalArrays::add_columns(const ArrayFile& file, const ArrayFile::Parts& used) {
  std::int64_t rows = signal_ ? signal_->t.size : 0;
  for (const ArrayFile::Item& item : file.items()) {
    if (&item == used.samples || &item == used.labels || item.name.empty()) continue;
    const NumberArray stored = item.open();
    const auto is_long = [](std::uint64_t size) { return size != 1; };
    if (std::ranges::count_if(stored.shape, is_long) != 1 ||
        std::ranges::count(stored.shape, 0) > 0)
      continue;
    const auto size = static_cast<std::int64_t>(std::ranges::max(stored.shape));
    if (!signal_ && size > rows) {
      rows = size;
      columns_.clear();
    }
    if (size != rows) continue;
    const DenseArray array(stored);
    columns_.emplace_back(item.name, view_as(array, long_axes(array), "t")->column(0, 0));
  }
  if (!signal_ && columns_.empty())
    file.fail("Name the one with the signal in input.signal.array.");
}

void SignalArrays::add_labels(DenseArray array) {
  std::string like_signal = signal_->order;
  if (like_signal.find('c') == std::string::npos) like_signal += 'c';
  std::string without_channels = like_signal;
  std::erase(without_channels, 'c');
  for (const std::string& order :
       std::initializer_list<std::string>{without_channels, like_signal, without_channels + 'c',
                                          'c' + without_channels, "n", "nc", "", "c"}) {
    labels_ = view_as(array, long_axes(array), order);
    const bool by_step = order.find('t') != std::string::npos;
    if (labels_ && labels_->n.size == signal_->n.size &&
        (!by_step || labels_->t.size == signal_->t.size)) {
      limits::check(array.name, labels_->c.size, limits::step_classes, "classes");
      labels_are_values_ = has_fractions(*labels_);
      return;
    }
  }
  array.fail(fmt::format(
      ", but there are {} samples of {} instants\n  Give a label or a one-hot row for each sample, "
      "or for each of its instants; or set input.signal.labels to none.",
      signal_->n.size, signal_->t.size));
}

std::optional<View> SignalArrays::for_each_sample(const ArrayFile::Item* item) const {
  if (item == nullptr) return std::nullopt;
  const DenseArray array(item->open());
  std::optional<View> view = view_as(array, long_axes(array), "n");
  if (view && view->n.size == signal_->n.size) return view;
  array.fail(fmt::format(", but should have a number for each of {} samples", signal_->n.size));
}

Column SignalArrays::labels_of(std::size_t sample) const {
  if (labels_->c.size == 1) return labels_->column(sample, 0);
  Column labels(labels_->t.size, -1);
  for (std::int64_t label = 0; label < labels_->c.size; ++label) {
    const Column marks = labels_->column(sample, label);
    for (std::size_t row = 0; row < marks.size(); ++row) {
      if (marks[row] == 0 || std::isnan(marks[row])) continue;
      if (marks[row] != 1 || labels[row] >= 0) {
        throw InputError(
            fmt::format("{}: row {} of sample {} is not one-hot\n  Give at most one 1 in a row, "
                        "and otherwise 0.",
                        labels_->array.name, row, sample));
      }
      labels[row] = static_cast<double>(label);
    }
  }
  return labels;
}

/// One of many ends where its array of lengths says, or before the rows of NaN that pad it.
std::int64_t SignalArrays::length_of(std::size_t sample) const {
  if (!many_) return signal_ ? signal_->t.size : std::ssize(columns_[0].second);
  if (lengths_) {
    const double length = lengths_->column(sample, 0)[0];
    if (length >= 1 && length <= static_cast<double>(signal_->t.size) &&
        length == std::floor(length))
      return static_cast<std::int64_t>(length);
    throw InputError(
        fmt::format("{}: sample {} has the length {}; give a whole number from 1 to {}.",
                    lengths_->array.name, sample, length, signal_->t.size));
  }
  std::int64_t length = 1;
  for (std::int64_t channel = 0; channel < signal_->c.size && length < signal_->t.size; ++channel) {
    const Column values = signal_->column(sample, channel);
    const auto last =
        std::find_if(values.rbegin(), values.rend(), [](double x) { return !std::isnan(x); });
    length = std::max<std::int64_t>(length, values.rend() - last);
  }
  return length;
}

std::unique_ptr<SignalTable> SignalArrays::table(std::size_t sample) const {
  auto table = std::make_unique<ColumnTable>();
  table->name = many_ ? fmt::format("{}:{}", signal_->array.name, sample) : name_;
  table->rate_hz = rate_hz_;
  table->rows = length_of(sample);
  table->own_channels = signal_ ? signal_->c.size : 0;
  limits::check(name_, table->own_channels, limits::signal_columns, "channels");
  for (std::size_t channel = 0; channel < table->own_channels; ++channel) {
    table->headings.emplace_back();
    for (double& x :
         table->columns.emplace_back(signal_->column(sample, static_cast<std::int64_t>(channel))))
      x *= scale_;
  }
  if (labels_ && labels_->t.size > 1 && !labels_are_values_) {
    table->headings.push_back(labels_heading_);
    table->columns.push_back(labels_of(sample));
  }
  for (const auto& [heading, column] : columns_) {
    table->headings.push_back(heading);
    table->columns.push_back(column);
  }
  return table;
}

SampleTruth SignalArrays::truth(std::size_t sample) const {
  SampleTruth truth;
  if (groups_) truth.group = fmt::format("{}", groups_->column(sample, 0)[0]);
  if (!labels_) return truth;
  if (labels_are_values_) {
    const std::int64_t rows = labels_->t.size > 1 ? length_of(sample) : 1;
    truth.values.resize(rows * labels_->c.size);
    for (std::int64_t output = 0; output < labels_->c.size; ++output) {
      const Column values = labels_->column(sample, output);
      for (std::int64_t row = 0; row < rows; ++row)
        truth.values[row * labels_->c.size + output] = static_cast<float>(values[row]);
    }
    if (std::ranges::all_of(truth.values, [](float x) { return std::isfinite(x); })) return truth;
  } else if (labels_->t.size > 1) {
    return truth;
  } else if (const double label = labels_of(sample)[0]; label >= 0 && label < 1e9) {
    truth.label = static_cast<int>(label);
    return truth;
  }
  throw InputError(
      fmt::format("{}: sample {} has no label, or values that are not finite\n  Labels are whole "
                  "numbers from 0.",
                  labels_->array.name, sample));
}

}  // namespace snn
