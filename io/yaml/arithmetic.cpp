#include "io/yaml/arithmetic.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace snn::yaml {
namespace {

/// Recursive descent, with a function for each level of precedence.
class Calculator {
 public:
  Calculator(const Value& expression, const std::function<double(std::string_view)>& parameter)
      : expression_(expression), parameter_(parameter), rest_(expression.text("arithmetic")) {}

  double whole() {
    const double result = sum(0);
    if (!trim(rest_).empty()) refuse("an operator");
    if (!std::isfinite(result))
      expression_.fail(excerpt(expression_.node().text) + " gives no finite number");
    return result;
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    const std::string_view found = trim(rest_);
    expression_.fail(fmt::format("in {}, expected {}, found {}", excerpt(expression_.node().text),
                                 expected, found.empty() ? "the end" : excerpt(found)),
                     "Write arithmetic as in 4 * $width, with +, -, *, /, // and round brackets.");
  }

  bool take(std::string_view symbol) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  double sum(int depth) {
    double result = product(depth);
    while (true) {
      if (take("+")) {
        result += product(depth);
      } else if (take("-")) {
        result -= product(depth);
      } else {
        return result;
      }
    }
  }

  double product(int depth) {
    double result = factor(depth);
    while (true) {
      if (take("*")) {
        result *= factor(depth);
      } else if (take("//")) {
        result = std::floor(result / divisor(depth));
      } else if (take("/")) {
        result /= divisor(depth);
      } else {
        return result;
      }
    }
  }

  double divisor(int depth) {
    const double value = factor(depth);
    if (value == 0) expression_.fail(excerpt(expression_.node().text) + " divides by 0");
    return value;
  }

  double factor(int depth) {
    constexpr int max_brackets = 32;
    if (depth > max_brackets) refuse("fewer levels of brackets and signs");
    if (take("-")) return -factor(depth + 1);
    if (take("(")) {
      const double inner = sum(depth + 1);
      if (!take(")")) refuse("\")\"");
      return inner;
    }
    if (take("$")) {
      const std::string_view name = leading_word(rest_);
      if (name.empty()) refuse("the name of a parameter after $");
      rest_.remove_prefix(name.size());
      return parameter_(name);
    }
    double number = 0;
    const auto [stop, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (error != std::errc{}) refuse("a number or a $parameter");
    rest_.remove_prefix(stop - rest_.data());
    return number;
  }

  const Value& expression_;
  const std::function<double(std::string_view)>& parameter_;
  std::string_view rest_;
};

}  // namespace

std::string_view leading_word(std::string_view text) {
  return text.substr(
      0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"));
}

double evaluate(const Value& expression, const std::function<double(std::string_view)>& parameter) {
  return Calculator(expression, parameter).whole();
}

}  // namespace snn::yaml
