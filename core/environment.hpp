#pragma once

namespace snn {

/// `fallback` if the variable is unset or empty. Throws InputError unless it is a whole number.
int number_from_environment(const char* name, int fallback);

}  // namespace snn
