#include "deploy/c/program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "snn/error.hpp"

namespace snn::c {
namespace {

// For the estimate of memory, as measured with GCC 12 at -O2 for a Cortex-M4.
constexpr std::int64_t interface_code = 2500;  // With the C library's functions and its doubles.
constexpr std::int64_t statement_code = 60;
constexpr std::int64_t signal_constants = 20;
constexpr std::int64_t clock_state = 16;  // Memory::steps, listener and ended.
constexpr std::int64_t stack_allowance = 1024;

template <class T, class Format>
std::string array_text(std::string_view type, const std::string& name, const std::vector<T>& values,
                       const Format& format) {
  constexpr std::size_t on_a_line = 8;
  std::string text = fmt::format("const {} {}[] = {{", type, name);
  for (std::size_t i = 0; i < values.size(); ++i)
    text.append(i % on_a_line == 0 ? "\n    " : " ").append(format(values[i])) += ',';
  return text + (values.empty() ? "0};\n" : "\n};\n");
}

/// In octal, because a hexadecimal escape would take in the digits behind it.
std::string escape(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return {'\\', static_cast<char>('0' + byte / 64), static_cast<char>('0' + byte / 8 % 8),
          static_cast<char>('0' + byte % 8)};
}

}  // namespace

std::string literal(float x) {
  if (!std::isfinite(x))
    throw InputError("a weight or another constant of this network is not finite.");
  const std::string digits = fmt::to_string(x);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0F" : "F");
}

std::string literal(std::string_view text) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _-.()";
  std::string quoted = "\"";
  for (const char c : text)
    quoted += plain.find(c) != std::string_view::npos ? std::string(1, c) : escape(c);
  return quoted + '"';
}

void Program::begin(const std::string& part) {
  part_ = std::ranges::find(parts_, part, &PartMemory::name) - parts_.begin();
  if (part_ == parts_.size()) parts_.push_back({part});
}

std::string Program::name(std::string_view role) { return fmt::format("{}_{}", role, ++names_); }

std::string Program::floats(std::string_view role, std::vector<float> values) {
  std::string own = name(role);
  parts_[part_].constant_bytes += 4 * std::ssize(values);
  arrays_.emplace_back([own, all = std::move(values)] {
    return array_text("float", own, all, [](float x) { return literal(x); });
  });
  return own;
}

// As a string, which compiles many times faster than a list.
std::string Program::bytes(std::string_view role, std::vector<std::int8_t> values) {
  std::string own = name(role);
  parts_[part_].constant_bytes += std::ssize(values) + 1;
  arrays_.emplace_back([own, all = std::move(values)] {
    constexpr std::size_t on_a_line = 64;
    std::string text = fmt::format("const int8_t {}[] = \"", own);
    for (std::size_t i = 0; i < all.size(); ++i)
      text.append(i % on_a_line == 0 ? "\"\n    \"" : "") += escape(static_cast<char>(all[i]));
    return text + "\";\n";
  });
  return own;
}

std::string Program::numbers(std::string_view role, std::vector<std::uint32_t> values,
                             Unsigned type) {
  std::string own = name(role);
  parts_[part_].constant_bytes += type.bytes * std::ssize(values);
  arrays_.emplace_back([own, type, all = std::move(values)] {
    return array_text(type.type(), own, all, [](std::uint32_t x) { return fmt::to_string(x); });
  });
  return own;
}

std::string Program::define(std::string_view type, const std::string& name,
                            std::string_view members, std::int64_t size) {
  parts_[part_].constant_bytes += size;
  definitions_ += fmt::format("constexpr {} {}{{{}}};\n", type, name, members);
  return name.substr(0, name.find('['));
}

void Program::assert_size(std::string_view type, std::size_t size) {
  definitions_ += fmt::format("static_assert(sizeof({}) == {});\n", type, size);
}

void Program::describe_weights(const std::string& form) {
  std::string& all = parts_[part_].weights;
  if (all != form) all += all.empty() ? form : ", " + form;
}

std::string Program::state(std::string_view role, std::string_view type, std::int64_t count,
                           std::int64_t size_of_one) {
  const std::string own = name(role);
  parts_[part_].ram_bytes += count * size_of_one;
  states_ += fmt::format("  {} {}[{}];\n", type, own, count);
  return "memory." + own;
}

SignalId Program::add_signal(bool binary, int size) {
  parts_[part_].constant_bytes += signal_constants;
  signals_.push_back({binary, size, part_, statements_.size(), statements_.size()});
  return static_cast<SignalId>(signals_.size() - 1);
}

void Program::keep(SignalId id) { signals_[static_cast<int>(id)].kept = true; }

std::string Program::touch(SignalId id, int oldest) {
  Signal& signal = signals_[static_cast<int>(id)];
  signal.depth = std::max(signal.depth, oldest + 1);
  signal.last = statements_.size();
  return fmt::format("signal_{}", static_cast<int>(id));
}

void Program::statement(std::string text) {
  statements_.push_back({condition_, std::move(text), part_});
}

void Program::needs_code(const std::string& kernel, std::int64_t size) {
  if (kernels_.insert(kernel).second) code_bytes_ += size;
}

std::vector<std::int64_t> Program::place_shared() const {
  std::vector<std::int64_t> starts(signals_.size() + 1);
  for (std::size_t i = 0; i < signals_.size(); ++i) {
    if (!signals_[i].shares()) continue;
    std::vector<std::pair<std::int64_t, std::int64_t>> taken;
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (signals_[earlier].shares() && signals_[earlier].last >= signals_[i].first)
        taken.emplace_back(starts[earlier], starts[earlier] + signals_[earlier].size);
    }
    std::ranges::sort(taken);
    for (const auto& [first, end] : taken) {
      if (starts[i] + signals_[i].size > first) starts[i] = std::max(starts[i], end);
    }
    starts.back() = std::max(starts.back(), starts[i] + signals_[i].size);
  }
  return starts;
}

std::string Program::memory_and_signals() const {
  const std::vector<std::int64_t> starts = place_shared();
  std::string members = states_;
  std::string signals;
  if (starts.back() > 0) members += fmt::format("  float shared[{}];\n", starts.back());
  for (std::size_t i = 0; i < signals_.size(); ++i) {
    const Signal& own = signals_[i];
    const std::string_view type = own.binary ? "Bits" : "float";
    std::string place = own.shares() ? fmt::format("memory.shared + {}, {}", starts[i], own.size)
                                     : fmt::format("memory.rows_{}, {}", i, own.size);
    if (!own.shares()) members += fmt::format("  {} rows_{}[{}];\n", type, i, own.words());
    if (own.depth > 1) {
      members += fmt::format("  int newest_{};\n", i);
      place += fmt::format(", {}, &memory.newest_{}", own.depth, i);
    }
    signals += fmt::format("constexpr Signal<{}> signal_{}{{{}}};\n", type, i, place);
  }
  return fmt::format(
      "struct Memory {{\n  Index steps;\n  void (*listener)();\n  bool ended;\n{}}} memory;\n\n{}",
      members, signals);
}

std::string Program::run_function() const {
  std::string text = "void run(const Clock& clock) {\n";
  const Statement* before = nullptr;
  for (const Statement& own : statements_) {
    if (before == nullptr || own.condition != before->condition)
      text += fmt::format("{}  if ({}) {{\n", before != nullptr ? "  }\n" : "", own.condition);
    if (before == nullptr || own.part != before->part)
      text += fmt::format("    // {}\n", literal(parts_[own.part].name));
    text += fmt::format("    {};\n", own.text);
    before = &own;
  }
  return text + "  }\n}\n";
}

std::string Program::text() const {
  std::string all;
  for (const auto& array : arrays_) all += array();
  return all + fmt::format("\n{}\n{}\n{}", memory_and_signals(), definitions_, run_function());
}

SourceMemory Program::memory() const {
  SourceMemory total{
      .parts = parts_,
      .code_bytes = interface_code + code_bytes_ + statement_code * std::ssize(statements_),
      .stack_bytes = stack_allowance};
  for (const Signal& own : signals_) {
    if (!own.shares())
      total.parts[own.part].ram_bytes += 4 * (own.words() + (own.depth > 1 ? 1 : 0));
  }
  total.parts.push_back({.name = "(shared)", .ram_bytes = clock_state + 4 * place_shared().back()});
  for (const PartMemory& part : total.parts) {
    total.constant_bytes += part.constant_bytes;
    total.static_bytes += part.ram_bytes;
  }
  return total;
}

}  // namespace snn::c
