// The operations are those of Python's pickletools.
#include "datasets/images/pickle.hpp"

#include <fmt/format.h>

#include <utility>

#include "datasets/files/limits.hpp"
#include "snn/error.hpp"

namespace snn {

Pickle::Pickle(std::string_view bytes, std::string name) : name_(std::move(name)), rest_(bytes) {
  if (!bytes.starts_with('\x80')) fail("is not a pickle of protocol 2 or later");
  std::uint64_t operations = 0;
  for (char code = take(1)[0]; code != '.'; code = take(1)[0]) {
    limits::check(name_, ++operations, limits::pickle_operations, "operations");
    execute(code);
  }
  root_ = top();
}

void Pickle::fail(std::string_view problem) const {
  throw InputError(fmt::format(
      "{}: {}\n  Use CIFAR's own files, in their Python or their binary version.", name_, problem));
}

const Pickle::Object* Pickle::find(std::string_view key) const {
  const std::vector<std::size_t>& items = objects_[root_].items;
  for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
    if (objects_[items[i]].text == key) return &objects_[items[i + 1]];
  }
  return nullptr;
}

const Pickle::Object& Pickle::item(const Object& of, std::size_t index) const {
  if (index >= of.items.size()) fail("the pickle does not hold what a file of CIFAR does");
  return objects_[of.items[index]];
}

std::string_view Pickle::take(std::uint64_t count) {
  if (count > rest_.size()) fail("the file ends within its pickle");
  return std::exchange(rest_, rest_.substr(count)).substr(0, count);
}

std::uint64_t Pickle::take_number(std::size_t bytes) {
  const std::string_view digits = take(bytes);
  std::uint64_t value = 0;
  for (std::size_t i = bytes; i-- > 0;) value = value << 8U | static_cast<unsigned char>(digits[i]);
  return value;
}

void Pickle::push(Object object) {
  stack_.push_back(objects_.size());
  objects_.push_back(std::move(object));
}

std::vector<std::size_t> Pickle::pop(std::size_t count) {
  if (count > stack_.size()) fail("the pickle is damaged");
  std::vector<std::size_t> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
  stack_.resize(stack_.size() - count);
  return items;
}

std::vector<std::size_t> Pickle::pop_to_mark() {
  if (marks_.empty() || marks_.back() > stack_.size()) fail("the pickle is damaged");
  const std::size_t count = stack_.size() - marks_.back();
  marks_.pop_back();
  return pop(count);
}

std::size_t Pickle::top() {
  if (stack_.empty()) fail("the pickle is damaged");
  return stack_.back();
}

void Pickle::extend(const std::vector<std::size_t>& items) {
  std::vector<std::size_t>& own = objects_[top()].items;
  own.insert(own.end(), items.begin(), items.end());
}

// Python 2's cPickle counts its slots from 1.
void Pickle::remember(std::uint64_t slot) {
  if (slot > memo_.size() + 1) fail("the pickle is damaged");
  if (slot >= memo_.size()) memo_.resize(slot + 1);
  memo_[slot] = top();
}

void Pickle::recall(std::uint64_t slot) {
  if (slot >= memo_.size()) fail("the pickle is damaged");
  stack_.push_back(memo_[slot]);
}

void Pickle::execute(char code) {
  using enum Object::Kind;
  const auto push_number = [&](std::int64_t value) { push({number, value}); };
  const auto push_text = [&](std::size_t bytes) { push({text, 0, take(take_number(bytes))}); };
  const auto skip_line = [&] { take(std::min(rest_.find('\n'), rest_.size()) + 1); };
  // NOLINTBEGIN(readability-avoid-return-with-void-value)
  // clang-format off
  switch (code) {
    case '\x80': take(1); return;  // PROTO
    case '\x95': take(8); return;  // FRAME
    case '(': return marks_.push_back(stack_.size());
    case 'N': return push({});
    case '\x88': return push_number(1);
    case '\x89': return push_number(0);
    case 'K': return push_number(static_cast<std::int64_t>(take_number(1)));
    case 'M': return push_number(static_cast<std::int64_t>(take_number(2)));
    case 'J': return push_number(static_cast<std::int32_t>(take_number(4)));
    case 'U': case 'C': case '\x8c': return push_text(1);
    case 'T': case 'B': case 'X': return push_text(4);
    case '}': case ']': case ')': return push({list});
    case 't': return push({list, 0, {}, pop_to_mark()});
    case '\x85': case '\x86': case '\x87': return push({list, 0, {}, pop(code - '\x84')});
    case 'a': case 'b': return extend(pop(1));  // APPEND, BUILD
    case 's': return extend(pop(2));  // SETITEM
    case 'e': case 'u': return extend(pop_to_mark());  // APPENDS, SETITEMS
    case 'c': skip_line(); skip_line(); return push({});  // GLOBAL
    case '\x93': pop(2); return push({});  // STACK_GLOBAL
    case 'R': return push({call, 0, {}, pop(2)});  // REDUCE
    case 'q': return remember(take_number(1));
    case 'r': return remember(take_number(4));
    case '\x94': return remember(memo_.size());
    case 'h': return recall(take_number(1));
    case 'j': return recall(take_number(4));
    default: fail(fmt::format("its pickle has the operation {:#04x}, which is not read here",
                              static_cast<unsigned char>(code)));
  }
  // clang-format on
  // NOLINTEND(readability-avoid-return-with-void-value)
}

}  // namespace snn
