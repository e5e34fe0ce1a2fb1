#include "snn/version.hpp"

namespace snn {

std::string_view version() { return SNN_VERSION; }

}  // namespace snn
