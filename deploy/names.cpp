#include "snn/names.hpp"

#include "core/exchange_names.hpp"
#include "core/input_names.hpp"
#include "snn/exchange.hpp"

namespace snn {
namespace {

using Names = std::span<const std::string_view>;

Names names_for(TimeUnit) { return time_unit_names; }
Names names_for(Sensor) { return sensor_names; }
Names names_for(Start) { return start_names; }
Names names_for(Target) { return target_names; }
Names names_for(NirUnit) { return nir_unit_names; }
Names names_for(Integration) { return integration_names; }
Names names_for(Reset) { return reset_names; }

}  // namespace

template <class Enum>
Names value_names() {
  return names_for(Enum{});
}

template Names value_names<TimeUnit>();
template Names value_names<Sensor>();
template Names value_names<Start>();
template Names value_names<Target>();
template Names value_names<NirUnit>();
template Names value_names<Integration>();
template Names value_names<Reset>();

}  // namespace snn
