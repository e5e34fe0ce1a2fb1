#include "datasets/signals/signal_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <limits>
#include <map>
#include <utility>

#include "datasets/files/archive.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/files/signature.hpp"
#include "datasets/front_end/front_end.hpp"
#include "datasets/signals/columns.hpp"
#include "datasets/signals/resampler.hpp"
#include "datasets/signals/signal_arrays.hpp"
#include "datasets/signals/units.hpp"
#include "datasets/splits/fingerprint.hpp"
#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

struct TimedRow {
  std::vector<double> values{};  ///< The channels, and then the targets.
  double time = 0;
  int label = -1;
  std::string place{};  ///< Only of a row that was read ahead.
};

/// The mean of the intervals that are near their median, so that neither a gap nor the rounding of
/// the times counts. 0 if the times do not rise.
double usual_interval(const std::deque<TimedRow>& rows) {
  std::vector<double> intervals;
  for (std::size_t i = 1; i < rows.size(); ++i)
    intervals.push_back(rows[i].time - rows[i - 1].time);
  std::erase_if(intervals, [](double interval) { return !(interval > 0); });
  if (intervals.empty()) return 0;
  std::ranges::sort(intervals);
  const double median = intervals[(intervals.size() - 1) / 2];
  std::erase_if(intervals, [&](double x) { return x > 1.6 * median || x < 0.4 * median; });
  double sum = 0;
  for (const double interval : intervals) sum += interval;
  return sum / static_cast<double>(intervals.size());
}

std::unique_ptr<SignalTable> open_stream_table(ByteStream bytes, const InputSpec& input,
                                               const std::string& format) {
  if (!format.empty() && format != "s16" && format != "f32" && format != "wav" &&
      format != "flac" && format != "csv") {
    bytes.fail(
        fmt::format("\"{}\" is not a format of signals\n  Give s16 or f32 for bare samples. WAV, "
                    "FLAC and text need none.",
                    format));
  }
  if (format == "s16" || format == "f32" || is_sound(bytes.peek(4)))
    return open_sound_table(std::move(bytes), input, format);
  return open_text_table(std::move(bytes), signal_channels(input));
}

std::unique_ptr<SignalTable> open_file_table(const InputFile& file, const InputSpec& input) {
  if (file.size() == 0)
    throw InputError(fmt::format("{}: is empty\n  Copy it again, or remove it.", file.name()));
  if (is_sound(ByteStream(file).peek(4))) return open_sound_table(file);
  ByteStream bytes = open_content(file);
  const Signature signature = signature_of(bytes.peek(signature_bytes));
  using enum Content;
  const Content content = signature.content;
  if (content == npy || content == zip || content == hdf5 || content == matlab)
    return SignalArrays(file, input, SignalArrays::Holds::one).table(0);
  if (input.kind == InputKind::sound && content != text && !is_sound(bytes.peek(4))) {
    bytes.fail(fmt::format("its content is {}, not WAV or FLAC\n  Convert it to one of those.",
                           signature.description));
  }
  return open_stream_table(std::move(bytes), input, "");
}

void require_units(const SignalReader& reader, const InputSpec& input) {
  const auto found =
      find_conflict(as_stated(input, reader.columns(), reader.units()), input.signal);
  if (!found) return;
  throw InputError(fmt::format(
      "{}: has column {} in {}, but the input takes it in {}\n  Convert the readings. To train on "
      "them as they are, name their units in input.signal.",
      reader.name(), found->column, found->first, found->second));
}

}  // namespace

bool same_rate(double a_hz, double b_hz) { return std::abs(a_hz - b_hz) <= 0.02 * b_hz; }

std::string SignalTable::label(std::size_t column) {
  const double value = number(column);
  if (std::isnan(value) || value == -1) return "";
  if (value >= 0 && value < 1e9 && value == std::floor(value))
    return std::to_string(static_cast<int>(value));
  throw InputError(fmt::format(
      "{}: the label is {}\n  A label is a name, a whole number from 0, or -1 for none. If this is "
      "no column of labels, set input.signal.labels to none.",
      place(), value));
}

struct SignalReader::Impl {
  Impl(std::unique_ptr<SignalTable> opened, const InputSpec& input)
      : table(std::move(opened)),
        columns(*table, input),
        holds(input.signal.missing == Missing::hold),
        is_sound(input.kind == InputKind::sound && table->rate_hz > 0),
        names_targets(input.signal.forecast && !input.signal.forecast->columns.empty()),
        unlabelled(input.signal.unlabelled),
        rate_hz(input.front_end.rate_hz),
        file_rate_hz(table->rate_hz),
        numbers(columns.channels) {
    numbers.insert(numbers.end(), columns.targets.begin(), columns.targets.end());
    last.assign(numbers.size(), NAN);
    if (columns.time) measure_times(input.signal.time_unit);
    if (rate_hz == 0) rate_hz = file_rate_hz;
    if (rate_hz == 0 && features_of(input) != Features::none) {
      throw InputError(
          fmt::format("{}: does not say its sample rate, which the features need\n  Set "
                      "input.sample_rate_hz{}.",
                      table->name, columns.time ? ", or input.signal.time_unit" : ""));
    }
    if (file_rate_hz == 0 || file_rate_hz == rate_hz) return;
    if (is_sound && file_rate_hz <= 1000 * rate_hz && rate_hz <= 100 * file_rate_hz) {
      resampler.emplace(file_rate_hz, rate_hz, signal_channels(input));
    } else if (!same_rate(file_rate_hz, rate_hz)) {
      throw InputError(fmt::format(
          "{}: its sample rate is {:g} Hz, but that of the input is {:g} Hz\n  Resample it, or "
          "remove it. The input's rate is input.sample_rate_hz, or that of the training data.",
          table->name, file_rate_hz, rate_hz));
    }
  }

  /// Reads some rows ahead, to learn the interval between two.
  void measure_times(TimeUnit given) {
    unit = Heading(table->headings[*columns.time]).unit;
    if (unit == TimeUnit::automatic) unit = given;
    const std::size_t wanted = table->is_live ? 8 : 500;
    while (ahead.size() < wanted && take(row)) ahead.emplace_back(row).place = table->place();
    interval = usual_interval(ahead);
    if (interval == 0 || unit == TimeUnit::automatic || file_rate_hz > 0) return;
    const double per_second = 1e6 / microseconds_in(unit);
    // So few rows cannot tell their jitter from another rate.
    if (table->is_live && rate_hz > 0 && std::abs(interval * rate_hz / per_second - 1) < 0.1)
      interval = per_second / rate_hz;
    const double rate = per_second / interval;
    if (!(rate > 1e-12 && rate <= 1e9)) {
      throw InputError(fmt::format(
          "{}: its times give a sample rate of {:g} Hz\n  Check their unit.", table->name, rate));
    }
    // Slow readings come at a round interval, such as an hour, and fast ones at a round rate.
    const double usual = std::max(rate, 1 / rate);
    const double digit = std::pow(10.0, 3 - std::floor(std::log10(usual)));
    const double rounded = std::round(usual * digit) / digit;
    file_rate_hz = rate < 1 ? 1 / rounded : rounded;
  }

  int class_of(const std::string& label) {
    const std::string& own = label.empty() ? unlabelled : label;
    if (own.empty()) return -1;
    const auto [found, is_new] = indexes.try_emplace(own, static_cast<int>(classes.size()));
    if (is_new) {
      classes.push_back(own);
      limits::check(table->name, classes.size(), limits::step_classes, "different labels");
    }
    return found->second;
  }

  bool take(TimedRow& to) {
    ended = ended || !table->next();
    if (ended) return false;
    to.values.resize(numbers.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) to.values[i] = table->number(numbers[i]);
    if (columns.time) to.time = table->time(*columns.time, unit);
    if (columns.labels) to.label = class_of(table->label(*columns.labels));
    return true;
  }

  bool advance() {
    row.place.clear();
    if (ahead.empty()) return take(row);
    row = std::move(ahead.front());
    ahead.pop_front();
    return true;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError(
        fmt::format("{}: {}", row.place.empty() ? table->place() : row.place, problem));
  }

  /// Returns how many rows are missing before the present one.
  std::int64_t check_time() {
    if (!std::isfinite(row.time)) fail("has no time\n  Give it one, or remove the row.");
    const double before = std::exchange(last_time, row.time);
    if (std::isnan(before)) {
      first_time = row.time;
      return 0;
    }
    const double intervals = interval > 0 ? (row.time - before) / interval : 0;
    if (!(intervals >= 0.5)) {
      fail(fmt::format(
          "the time goes from {} to {}, where rows are usually {:g} apart\n  Give one recording in "
          "each file, with evenly rising times. If only the times are wrong, set input.signal.time "
          "to none.",
          before, row.time, interval));
    }
    const double missing = intervals <= 1.5 ? 0 : std::round(intervals) - 1;
    if (missing > (holds ? limits::gap_rows : 0)) {
      fail(fmt::format(
          "there is a gap in time from {} to {}, in which {:g} rows are missing\n  Split the file "
          "there{}.",
          before, row.time, missing,
          holds ? fmt::format("; at most {} are filled", limits::gap_rows)
                : ", or train with input.signal.missing set to hold"));
    }
    elapsed += missing + 1;
    return static_cast<std::int64_t>(missing);
  }

  /// A rate that changes by less than a gap would show only in the whole length.
  void check_length() const {
    const double expected = elapsed * interval;
    if (table->is_live ||
        std::abs(last_time - first_time - expected) <= 0.02 * expected + interval || elapsed == 0)
      return;
    throw InputError(fmt::format(
        "{}: its sample rate changes: its first rows are {:g} apart, and all on average {:g}\n"
        "  Resample it to one rate.",
        table->name, interval, (last_time - first_time) / elapsed));
  }

  /// Makes the present row the last. False while some column has yet to have a value.
  bool accept() {
    bool complete = true;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const double value = row.values[i];
      if (std::abs(value) <= std::numeric_limits<float>::max()) {
        last[i] = static_cast<float>(value);
        continue;
      }
      if (!holds || !std::isnan(value)) {
        const std::string& heading = table->headings[numbers[i]];
        fail(fmt::format("the value of column {} is {}\n  {}",
                         heading.empty() ? std::to_string(numbers[i] + 1) : '"' + heading + '"',
                         std::isnan(value) ? "missing or NaN" : fmt::to_string(value),
                         std::isnan(value)
                             ? "Fill it in, or train with input.signal.missing set to hold."
                             : "Give numbers that are finite in 32 bits."));
      }
      filled = true;
      complete = complete && !std::isnan(last[i]);
    }
    return complete;
  }

  void emit(SignalBlock& block, int label) {
    const std::size_t channels = columns.channels.size();
    float sum = 0;
    for (std::size_t i = 0; i < channels; ++i) {
      const float value = last[i];
      if (value != 0) fingerprint.add(rows * channels + i, std::bit_cast<std::uint32_t>(value));
      sum += value;
      if (!columns.mixed) block.rows.push_back(value);
    }
    if (columns.mixed) block.rows.push_back(sum / static_cast<float>(channels));
    for (std::size_t i = channels; i < last.size(); ++i) block.targets.push_back(last[i]);
    if (columns.labels) block.classes.push_back(label);
    ++rows;
  }

  /// False at the end.
  bool add_row(SignalBlock& block) {
    if (!advance()) return false;
    const std::int64_t missing = columns.time ? check_time() : 0;
    for (std::int64_t i = 0; i < missing && rows > 0; ++i) emit(block, -1);
    filled = filled || missing > 0;
    if (accept()) emit(block, row.label);
    return true;
  }

  std::unique_ptr<SignalTable> table;
  SignalColumns columns;
  bool holds;
  bool is_sound;
  bool names_targets;
  std::string unlabelled;
  double rate_hz;
  double file_rate_hz;
  std::vector<std::size_t> numbers;  ///< The columns of TimedRow::values.
  std::optional<Resampler> resampler;

  TimedRow row;
  std::deque<TimedRow> ahead;
  std::vector<float> last;  ///< The last value of each of `numbers`.
  bool ended = false;       ///< Of the table.
  bool finished = false;
  bool filled = false;
  std::uint64_t rows = 0;
  Fingerprint fingerprint;
  std::vector<std::string> classes;
  std::map<std::string, int> indexes;

  TimeUnit unit = TimeUnit::automatic;
  double interval = 0;  ///< In that unit, as are the next two.
  double first_time = 0;
  double last_time = NAN;
  double elapsed = 0;  ///< In intervals.
};

SignalReader::SignalReader(const InputFile& file, const InputSpec& input)
    : SignalReader(open_file_table(file, input), input) {}

SignalReader::SignalReader(ByteStream bytes, const InputSpec& input, const std::string& format)
    : SignalReader(open_stream_table(std::move(bytes), input, format), input) {}

SignalReader::SignalReader(std::unique_ptr<SignalTable> table, const InputSpec& input)
    : impl_(std::make_unique<Impl>(std::move(table), input)) {
  require_units(*this, input);
}

SignalReader::SignalReader(SignalReader&& other) noexcept = default;
SignalReader& SignalReader::operator=(SignalReader&& other) noexcept = default;
SignalReader::~SignalReader() = default;

bool SignalReader::read(SignalBlock& block) {
  constexpr std::size_t block_numbers = 16384;
  Impl& s = *impl_;
  block.rows.clear();
  block.classes.clear();
  block.targets.clear();
  if (s.finished) return false;
  do {
    s.finished = !s.add_row(block);
  } while (!s.finished && block.rows.size() < block_numbers &&
           (!s.ahead.empty() || s.table->ready()));
  constexpr float loudest = 100;
  const auto too_loud =
      std::ranges::find_if(block.rows, [](float x) { return std::abs(x) > loudest; });
  if (s.is_sound && too_loud != block.rows.end()) {
    throw InputError(
        fmt::format("{}: has the sample {:g}, but full scale is 1\n  If these are 16-bit values, "
                    "divide them by "
                    "32768 or save them as integers.",
                    name(), *too_loud));
  }
  if (s.resampler) s.resampler->convert(block.rows, s.finished);
  if (s.finished && s.columns.time) s.check_length();
  return true;
}

const std::string& SignalReader::name() const { return impl_->table->name; }
double SignalReader::rate_hz() const { return impl_->rate_hz; }
double SignalReader::file_rate_hz() const { return impl_->file_rate_hz; }
double SignalReader::file_rows_per_row() const {
  return impl_->resampler ? file_rate_hz() / rate_hz() : 1;
}
const std::vector<std::string>& SignalReader::classes() const { return impl_->classes; }
std::uint64_t SignalReader::recording() const { return impl_->fingerprint.value(name()); }

std::vector<std::string> SignalReader::columns() const {
  std::vector<std::string> names;
  for (const std::size_t column : impl_->columns.channels) {
    if (impl_->table->headings[column].empty()) return {};
    names.push_back(impl_->table->headings[column]);
  }
  return names;
}

std::vector<std::string> SignalReader::units() const {
  if (impl_->columns.mixed) return {};
  const SignalTable& table = *impl_->table;
  std::vector<std::string> all;
  for (const std::size_t column : impl_->names_targets ? impl_->numbers : impl_->columns.channels) {
    const bool in_row = column < table.units.size() && !table.units[column].empty();
    all.push_back(in_row ? known_unit(table.units[column]) : unit_in(table.headings[column]));
  }
  if (std::ranges::all_of(all, &std::string::empty)) return {};
  return all;
}

std::vector<std::string> SignalReader::warnings() const {
  std::vector<std::string> all = impl_->table->warnings;
  if (impl_->filled) all.push_back(name() + ": missing values were filled with the last ones");
  if (impl_->table->has_empty_rows && !impl_->columns.time)
    all.push_back(name() + ": empty rows were skipped, and no times show whether they are gaps");
  if (impl_->resampler) {
    all.push_back(
        fmt::format("{}: resampled from {:g} to {:g} Hz", name(), file_rate_hz(), rate_hz()));
  }
  return all;
}

}  // namespace snn
