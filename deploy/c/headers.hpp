// The files that the library carries as text, and their form on a device.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace snn::c {

/// By its path in the repository.
std::string_view carried_file(std::string_view path);

/// The path of the neuron header that defines a struct.
std::string header_of(std::string_view model_struct);

/// One header with these and the carried headers that they include, each after those that it needs.
std::string amalgamate(const std::set<std::string>& paths);

/// A header that the library shares with devices, without what only the host can compile. That is
/// each function which is neither SNN_INLINE nor constexpr, and each declaration that names the C++
/// library, an operation, or a type of neurons/catalog.hpp.
std::string device_part(std::string_view header);

}  // namespace snn::c
