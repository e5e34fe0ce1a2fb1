#include "datasets/tables/headings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "core/text.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// The place of `word` among those in `list`, each of which has a space on both sides.
std::size_t rank_in(std::string_view list, const std::string& word) {
  return list.find(' ' + word + ' ');
}

constexpr std::array<std::string_view, 5> unit_words{
    "", " s sec secs second seconds ", " ms msec msecs millis millisecond milliseconds ",
    " us µs μs usec usecs µsec micros microsecond microseconds ",
    " ns nsec nanos nanosecond nanoseconds "};

// The better name comes first.
constexpr std::array<std::string_view, 4> field_words{
    " t ts timestamp timestamps time times spiketime spiketimes ",
    " x xs xpos posx xcoord xcoordinate xaddr xaddress col column unit units neuron neurons "
    "neuronid sender senders i address addresses addr channel channels xy xys ",
    " y ys ypos posy ycoord ycoordinate yaddr yaddress row ",
    " p ps pol pols polarity polarities on ison sign channel c "};

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  unsigned char before = ' ';
  const auto is_letter = [](unsigned char c) { return c >= 0x80 || std::isalnum(c) != 0; };
  for (const unsigned char c : text) {
    if (is_letter(c)) {
      if (!is_letter(before) || (std::islower(before) != 0 && std::isupper(c) != 0)) {
        words.emplace_back();
      }
      words.back() += static_cast<char>(c);
    }
    before = c;
  }
  for (std::string& word : words) word = normal_form(word, true);
  return words;
}

}  // namespace

Heading::Heading(std::string_view text) {
  std::vector<std::string> words = words_of(text.substr(0, text.find('@')));
  if (words.size() > 1 &&
      rank_in(" event events clip segment ", words[0]) != std::string_view::npos)
    words.erase(words.begin());
  if (words.size() == 1 && rank_in(" ms us ns sec seconds ", words[0]) != std::string_view::npos)
    words.insert(words.begin(), "t");
  for (std::size_t i = 1; i < unit_words.size() && words.size() > 1; ++i) {
    if (rank_in(unit_words[i], words.back()) == std::string_view::npos) continue;
    unit = static_cast<TimeUnit>(i);
    words.pop_back();
    if (words.back() == "in") words.pop_back();
    break;
  }
  if (words.size() > 1 && rank_in(" px pixel pixels ", words.back()) != std::string_view::npos) {
    words.pop_back();
  }
  for (const std::string& word : words) stem += word;
}

double microseconds_in(TimeUnit unit) {
  constexpr std::array factors{1.0, 1e6, 1e3, 1.0, 1e-3};
  return factors.at(static_cast<std::size_t>(unit));
}

std::vector<std::size_t> Layout::candidates(std::size_t count,
                                            const std::function<bool(std::size_t)>& matches) const {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < count && complete(); ++i) {
    if (std::ranges::count(columns, i) > 0 || (!(columns[y] && columns[p]) && matches(i)))
      chosen.push_back(i);
  }
  return chosen;
}

bool names_pairs(std::string_view heading) {
  return rank_in(" xy xys ", Heading(heading).stem) != std::string_view::npos;
}

bool names_channels(std::string_view heading) {
  return rank_in(" channel c ", Heading(heading).stem) != std::string_view::npos;
}

Layout layout_of(std::span<const std::string> headings) {
  const std::vector<Heading> parsed(headings.begin(), headings.end());
  Layout layout;
  for (std::size_t field = 0; field < field_words.size(); ++field) {
    std::size_t best = std::string_view::npos;
    for (std::size_t i = 0; i < parsed.size(); ++i) {
      const std::size_t rank = rank_in(field_words[field], parsed[i].stem);
      if (rank >= best || std::ranges::count(layout.columns, i) > 0) continue;
      best = rank;
      layout.columns[field] = i;
    }
  }
  if (layout.columns[Layout::t]) layout.unit = parsed[*layout.columns[Layout::t]].unit;
  return layout;
}

Layout layout_of_letters(std::string_view letters) {
  std::string order = lower_case(letters);
  std::erase_if(order, [](char c) { return c == ',' || c == ' '; });
  Layout layout;
  bool valid = true;
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (order[i] == '_') continue;
    const std::size_t field = std::string_view("txyp").find(order[i]);
    valid = valid && field < layout.columns.size() && !layout.columns[field];
    if (valid) layout.columns[field] = i;
  }
  if (valid && layout.complete()) return layout;
  throw InputError(fmt::format(
      "the columns are given as \"{}\"\n"
      "  Give t, x and optionally y and p in the file's order, with _ for any other, as in xypt.",
      letters));
}

}  // namespace snn
