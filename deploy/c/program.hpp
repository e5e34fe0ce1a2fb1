// The generated source while it is being put together, with an account of its memory.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "snn/fit.hpp"

namespace snn::c {

/// A C literal that gives the same float.
std::string literal(float x);
/// A C literal for any text, which is also safe within a comment.
std::string literal(std::string_view text);

/// The narrowest unsigned type that holds a number.
struct Unsigned {
  int bytes;

  explicit Unsigned(std::int64_t largest)
      : bytes(largest < 0x100     ? 1
              : largest < 0x10000 ? 2
                                  : 4) {}
  [[nodiscard]] std::string type() const { return "uint" + std::to_string(8 * bytes) + "_t"; }
};

enum class SignalId : std::int32_t {};

/// Each function that adds something returns its name in the source. A `role` begins that name.
class Program {
 public:
  /// What follows belongs to a layer, or to another part of the account.
  void begin(const std::string& part);
  /// A header of the runtime, by its path in the repository.
  void use(const std::string& header) { headers_.insert(header); }

  // Constants.
  std::string floats(std::string_view role, std::vector<float> values);
  std::string bytes(std::string_view role, std::vector<std::int8_t> values);
  std::string numbers(std::string_view role, std::vector<std::uint32_t> values, Unsigned type);
  /// A struct, or with a name that ends in [] an array of them. It may refer to all the others.
  std::string define(std::string_view type, const std::string& name, std::string_view members,
                     std::int64_t size);
  /// A new name.
  std::string name(std::string_view role);
  void assert_size(std::string_view type, std::size_t size);
  /// For PartMemory::weights.
  void describe_weights(const std::string& form);

  /// An array that a reset puts at zero.
  std::string state(std::string_view role, std::string_view type, std::int64_t count,
                    std::int64_t size_of_one);

  /// Signals of numbers share memory, unless they are kept or have a past.
  SignalId add_signal(bool binary, int size);
  /// Its values last from step to step.
  void keep(SignalId id);
  /// Names it for the coming statement, which reads it up to `oldest` steps back.
  std::string touch(SignalId id, int oldest = 0);

  /// The coming statements run under this condition.
  void when(std::string condition) { condition_ = std::move(condition); }
  void statement(std::string text);
  /// Counts code in the estimate of flash, once for each `kernel`.
  void needs_code(const std::string& kernel, std::int64_t size);

  [[nodiscard]] const std::set<std::string>& headers() const { return headers_; }
  /// The constants, the memory and the function run().
  [[nodiscard]] std::string text() const;
  [[nodiscard]] SourceMemory memory() const;

 private:
  struct Signal {
    bool binary;
    int size;
    std::size_t part;
    std::size_t first, last;  ///< The statements that touch it.
    int depth = 1;
    bool kept = false;

    [[nodiscard]] bool shares() const { return !binary && !kept && depth == 1; }
    [[nodiscard]] std::int64_t words() const {
      return std::int64_t{depth} * (binary ? (size + 31) / 32 : size);
    }
  };

  struct Statement {
    std::string condition;
    std::string text;
    std::size_t part;
  };

  /// Where each signal that shares memory starts in it, and last the floats of that memory.
  [[nodiscard]] std::vector<std::int64_t> place_shared() const;
  [[nodiscard]] std::string memory_and_signals() const;
  [[nodiscard]] std::string run_function() const;

  std::vector<PartMemory> parts_;
  std::size_t part_ = 0;
  std::set<std::string> headers_;
  std::vector<std::function<std::string()>> arrays_;  ///< Formatting these is most of the work.
  std::string states_;
  std::string definitions_;
  std::vector<Signal> signals_;
  std::vector<Statement> statements_;
  std::string condition_;
  std::set<std::string> kernels_;
  std::int64_t code_bytes_ = 0;
  int names_ = 0;
};

}  // namespace snn::c
