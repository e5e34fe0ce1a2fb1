#include "datasets/tables/npy_header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/text.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

class Parser {
 public:
  Parser(std::string_view text, const ByteStream& source) : rest_(text), source_(source) {}

  [[noreturn]] void fail() const {
    source_.fail(
        fmt::format("cannot read its NumPy header from \"{}\" on\n"
                    "  Save a plain array of numbers, or one with flat, named fields.",
                    to_utf8(trim(rest_.substr(0, 30)))));
  }

  [[nodiscard]] std::string_view rest() const { return trim(rest_, " \n"); }

  bool accept(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) fail();
  }

  std::string_view text() {
    const std::string_view quote = accept("'") ? "'" : accept("\"") ? "\"" : "";
    const std::size_t end = rest_.find(quote);
    if (quote.empty() || end == std::string_view::npos) fail();
    const std::string_view content = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return content;
  }

  /// Calls `item` for each of those before `close`.
  template <class Item>
  void list(std::string_view close, const Item& item) {
    while (!accept(close)) {
      item();
      if (accept(",")) continue;
      expect(close);
      break;
    }
  }

  std::vector<std::uint64_t> sizes() {
    std::vector<std::uint64_t> sizes;
    expect("(");
    list(")", [&] {
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), sizes.emplace_back());
      if (error != std::errc{}) fail();
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 wrote it.
    });
    return sizes;
  }

  /// Such as '<i8'.
  NumberType type() {
    const std::string_view code = text();
    if (code.starts_with("|O")) {
      source_.fail("holds pickled Python objects\n  Save the events as an array of numbers.");
    }
    std::uint16_t size = 0;
    if (code.size() > 2) std::from_chars(code.data() + 2, code.data() + code.size(), size);
    if (size == 0) fail();
    using enum NumberType::Kind;
    const char letter = code[1];
    return {letter == 'i'                    ? integer
            : letter == 'u' || letter == 'b' ? natural
            : letter == 'f'                  ? real
                                             : other,
            std::size_t{size} * (letter == 'U' ? 4 : 1), code[0] == '>'};
  }

  [[nodiscard]] std::uint64_t product(const std::vector<std::uint64_t>& sizes,
                                      std::uint64_t limit) const {
    std::uint64_t result = 1;
    for (const std::uint64_t size : sizes) {
      if (__builtin_mul_overflow(result, size, &result)) result = ~std::uint64_t{0};
      limits::check(source_.name(), std::max(result, size), limit, "items in one array");
    }
    return result;
  }

 private:
  std::string_view rest_;
  const ByteStream& source_;
};

/// 'name' or ('title', 'name'). NumPy knows a field by either, so the one that is known here
/// counts.
std::string read_name(Parser& parser) {
  if (!parser.accept("(")) return to_utf8(parser.text());
  const std::string title = to_utf8(parser.text());
  parser.expect(",");
  const std::string name = to_utf8(parser.text());
  parser.expect(")");
  return layout_of({&name, 1}).columns == Layout{}.columns ? title : name;
}

/// ('name', 'type') or ('name', 'type', shape).
void read_field(Parser& parser, NpyHeader& header) {
  parser.expect("(");
  Field field{.name = read_name(parser), .offset = header.item_bytes, .type = {}};
  parser.expect(",");
  field.type = parser.type();
  const std::uint64_t count = parser.accept(",") ? parser.product(parser.sizes(), 1U << 20U) : 1;
  parser.expect(")");
  header.item_bytes += field.type.bytes * count;
  if (count == 2 && names_pairs(field.name)) {
    header.fields.push_back({"x", field.offset, field.type});
    header.fields.push_back({"y", field.offset + field.type.bytes, field.type});
  } else if (!field.name.empty() && count == 1) {
    header.fields.push_back(std::move(field));
  }
}

}  // namespace

NpyHeader::NpyHeader(ByteStream& bytes) {
  const std::string_view start = bytes.require(8, "its header");
  if (!start.starts_with("\x93NUMPY")) bytes.fail("is not a NumPy array");
  const std::size_t length =
      start[6] == 1 ? little_endian<std::uint16_t>(bytes.require(2, "its header").data())
                    : little_endian<std::uint32_t>(bytes.require(4, "its header").data());
  limits::check(bytes.name(), length, limits::line_bytes, "bytes of header");
  Parser parser(bytes.require(length, "its header"), bytes);
  parser.expect("{");
  parser.list("}", [&] {
    const std::string_view key = parser.text();
    parser.expect(":");
    if (key == "shape") {
      shape = parser.sizes();
    } else if (key == "fortran_order") {
      fortran_order = parser.accept("True");
      if (!fortran_order) parser.expect("False");
    } else if (key != "descr" || item_bytes != 0) {
      parser.fail();
    } else if (parser.accept("[")) {
      structured = true;
      parser.list("]", [&] { read_field(parser, *this); });
    } else {
      fields = {{.name = "", .type = parser.type()}};
      item_bytes = fields[0].type.bytes;
    }
  });
  if (fields.empty()) parser.fail();
  comment = parser.rest();
  items = parser.product(shape, std::uint64_t{1} << 48U);
  if (bytes.size() && items > (*bytes.size() - bytes.position()) / item_bytes) {
    bytes.fail(
        fmt::format("declares the shape {} with items of {} bytes, but has only {} bytes\n"
                    "  Download or copy the file again.",
                    shape_text(), item_bytes, *bytes.size()));
  }
}

std::string NpyHeader::shape_text() const { return fmt::format("({})", fmt::join(shape, ", ")); }

NpzFile::NpzFile(InputFile archive) : file(std::move(archive)) {
  visit_members(file, [&](const Member& member) {
    if (member.name.ends_with(".npy")) members.push_back(member);
    return true;
  });
  if (members.empty()) {
    throw InputError(
        fmt::format("{}: its content is a zip archive with no NumPy array in it\n"
                    "  Unpack it, or name it as a config's data.",
                    file.name()));
  }
  limits::check(file.name(), members.size(), limits::arrays, "arrays");
  double unpacked = 0;
  for (const Member& member : members) {
    names.push_back(member.name.substr(0, member.name.size() - 4));
    unpacked += static_cast<double>(member.size);
  }
  limits::check_expansion(file.name(), unpacked, file.size());
}

}  // namespace snn
