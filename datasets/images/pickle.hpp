// The plain data in a Python pickle. Nothing is imported or called: a call is only written down.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace snn {

class Pickle {
 public:
  struct Object {
    enum class Kind : std::uint8_t { none, number, text, list, call };

    Kind kind = Kind::none;
    std::int64_t number = 0;  ///< True is 1.
    std::string_view text{};  ///< Also bytes.
    /// Of a list or a tuple; the keys and values of a dict in turn; or the function of a call, its
    /// arguments, and any state that the result was given.
    std::vector<std::size_t> items{};
  };

  /// Reads protocols 2 to 4. The bytes must outlive this. Throws InputError, which names `name`.
  Pickle(std::string_view bytes, std::string name);

  /// The value of a key of the outermost dict; null if there is none.
  [[nodiscard]] const Object* find(std::string_view key) const;
  /// Throws InputError if it has no such item.
  [[nodiscard]] const Object& item(const Object& of, std::size_t index) const;

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void execute(char code);
  std::string_view take(std::uint64_t count);
  std::uint64_t take_number(std::size_t bytes);
  void push(Object object);
  /// Removes the top `count` objects, or all above the last mark.
  std::vector<std::size_t> pop(std::size_t count);
  std::vector<std::size_t> pop_to_mark();
  std::size_t top();
  void extend(const std::vector<std::size_t>& items);
  void remember(std::uint64_t slot);
  void recall(std::uint64_t slot);

  std::string name_;
  std::string_view rest_;
  std::vector<Object> objects_;
  std::vector<std::size_t> stack_;
  std::vector<std::size_t> marks_;
  std::vector<std::size_t> memo_;
  std::size_t root_ = 0;
};

}  // namespace snn
