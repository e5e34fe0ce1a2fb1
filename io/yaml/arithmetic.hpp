// Arithmetic on the parameters of a config, as in "4 * $width".
#pragma once

#include <functional>
#include <string_view>

#include "io/yaml/value.hpp"

namespace snn::yaml {

/// The letters, digits and _ that `text` starts with.
std::string_view leading_word(std::string_view text);

/// Works out numbers, $parameters, brackets, +, -, *, / and //, with Python's meaning.
double evaluate(const Value& expression, const std::function<double(std::string_view)>& parameter);

}  // namespace snn::yaml
