// Field tables. A table binds each key of a config to a member of one struct:
//
//   Fields fields(RatePenaltySpec& spec) {
//     return {ConfigField("weight", &spec.weight, not_negative).required(),
//             {"target", &spec.target, zero_to_one}};
//   }
//
// Reading and writing YAML, the checks of a config built in code, and the comparison of two configs
// all come from it. The defaults are those of the struct.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "snn/spec.hpp"

namespace snn {

/// Allowed numbers, ends included.
struct Range {
  double lowest;
  double highest;
  std::string_view description{};  ///< For messages. If empty: "a whole number from ... to ...".
};

// The engine computes in float, so a larger number would be infinite there.
inline constexpr double largest_number = std::numeric_limits<float>::max();
inline constexpr int largest_count = 1 << 30;
inline constexpr int max_extent = 1 << 15;

inline constexpr Range any_number{-largest_number, largest_number, "a finite number"};
inline constexpr Range not_negative{0, largest_number, "a finite number, 0 or more"};
inline constexpr Range positive{std::numeric_limits<double>::min(), largest_number,
                                "a finite number above 0"};
inline constexpr Range below_one{0, 1 - std::numeric_limits<double>::epsilon() / 2,
                                 "a number from 0 to less than 1"};
inline constexpr Range zero_to_one{0, 1, "a number from 0 to 1"};

/// The range of an int, or of both sides of an Extent.
constexpr Range integers(int lowest, int highest = largest_count) {
  return {static_cast<double>(lowest), static_cast<double>(highest)};
}

struct ConfigField;
using Fields = std::vector<ConfigField>;

/// An enum or a bool that is written as one of several words. Made by choice().
struct WordChoice {
  std::uint8_t* index;
  std::vector<std::string_view> words;  ///< In the enum's order.
};

/// A struct, or an optional one, that has a table of its own. Made by nested().
struct NestedSpec {
  void* spec;
  Fields (*open)(void* spec);  ///< Returns its table. An empty optional is filled first.
  const Fields& (*defaults)();
  bool (*present)(void* spec);
  void (*reset)(void* spec);
};

struct ClassWeights;
struct SplitSpec;

/// Why a key has no effect with the other values of its struct.
struct IdleReason {
  std::string_view reason;
  std::string_view remedy;
  std::vector<std::string_view> causes;  ///< The keys of the same table that make it so.
};

struct ConfigField {
  /// std::monostate is for a key that the reader and writer of its section handle themselves.
  using Member =
      std::variant<std::monostate, bool*, std::optional<bool>*, int*, std::optional<int>*,
                   std::uint64_t*, double*, std::optional<double>*, std::vector<double>*,
                   std::string*, std::vector<std::string>*, Extent*, std::optional<Extent>*, Shape*,
                   std::optional<NeuronSpec>*, SplitSpec*, ClassWeights*, WordChoice, NestedSpec>;

  std::string_view key;
  Member member;
  Range range;
  std::vector<std::string_view> synonyms;
  std::vector<std::uint8_t> users;  ///< See only_for(). Empty: every type.
  std::optional<IdleReason> idle;
  double neutral_value = 0;
  bool is_required = false;
  bool is_implied = false;
  bool is_sparse = false;
  bool takes_flag = false;
  bool is_lenient = false;

  ConfigField(std::string_view name, Member bound, const Range& allowed = any_number)
      : key(name), member(std::move(bound)), range(allowed) {}

  /// A file must give the key.
  ConfigField&& required() && { return set(is_required); }
  /// An optional struct that is present even if a file leaves it out, and cannot be turned off.
  ConfigField&& implied() && { return set(is_implied); }
  /// The key is written only if its value is not the default.
  ConfigField&& sparse() && { return set(is_sparse); }
  /// An optional that may also be `true`, for its default value, or `false`.
  ConfigField&& or_flag() && { return set(takes_flag); }
  /// A struct of a type without this key may still have the member set, which is then ignored.
  ConfigField&& lenient() && { return set(is_lenient); }

  /// Words that people bring from other tools. An error message then suggests this key.
  ConfigField&& also(std::initializer_list<std::string_view> words) && {
    synonyms = words;
    return std::move(*this);
  }
  /// The key has an effect only if the table's first field, a choice(), has one of these values.
  template <class Enum>
  ConfigField&& only_for(std::initializer_list<Enum> types) && {
    for (const Enum type : types) users.push_back(static_cast<std::uint8_t>(type));
    return std::move(*this);
  }
  /// The key has no effect if `condition` holds. The first reason that holds is reported.
  ConfigField&& idle_if(bool condition, const IdleReason& why) && {
    if (condition && !idle) idle = why;
    return std::move(*this);
  }
  /// The number that asks for nothing, and so is accepted where the key has no effect. Default: 0.
  ConfigField&& neutral(double value) && {
    neutral_value = value;
    return std::move(*this);
  }

 private:
  ConfigField&& set(bool& property) {
    property = true;
    return std::move(*this);
  }
};

template <class Enum>
WordChoice choice(Enum* value, std::span<const std::string_view> words) {
  static_assert(sizeof(Enum) == 1);
  return {reinterpret_cast<std::uint8_t*>(value), {words.begin(), words.end()}};
}

template <class Enum>
WordChoice choice(Enum* value, std::initializer_list<std::string_view> words) {
  return choice(value, std::span<const std::string_view>(words.begin(), words.size()));
}

/// The table of a default-constructed Spec. Nothing may write through it.
template <class Spec>
const Fields& default_fields() {
  static Spec spec;
  static const Fields table = fields(spec);
  return table;
}

template <class Spec>
NestedSpec nested(Spec* member) {
  return {member, [](void* spec) { return fields(*static_cast<Spec*>(spec)); },
          &default_fields<Spec>, [](void*) { return true; },
          [](void* spec) { *static_cast<Spec*>(spec) = {}; }};
}

template <class Spec>
NestedSpec nested(std::optional<Spec>* member) {
  using Optional = std::optional<Spec>;
  return {member,
          [](void* spec) {
            Optional& optional = *static_cast<Optional*>(spec);
            return fields(optional ? *optional : optional.emplace());
          },
          &default_fields<Spec>,
          [](void* spec) { return static_cast<Optional*>(spec)->has_value(); },
          [](void* spec) { static_cast<Optional*>(spec)->reset(); }};
}

}  // namespace snn
