// Comparing and quoting what users typed.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/text.hpp"

namespace snn::yaml {

using Words = std::span<const std::string_view>;

/// A word that people bring from elsewhere, and the one that is valid here.
struct Synonym {
  std::string_view foreign;
  std::string_view valid;
};

/// Lower case without `_`, `-` or spaces: "NumSpikes" and "num_spikes" give the same.
std::string fold(std::string_view word);

/// In quotes and cut to a readable length, for a message.
std::string excerpt(std::string_view text);

/// "a, b, c"
std::string join(Words words);

/// The valid word that `typed` most likely stands for; empty if none is close.
std::string_view closest(std::string_view typed, Words valid,
                         std::span<const Synonym> synonyms = {});

/// A question about what closest() found, with a space after it; empty if that found nothing.
std::string suggestion(std::string_view word);

}  // namespace snn::yaml
