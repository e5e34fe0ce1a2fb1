#pragma once

namespace snn::test {

/// Registers "twin", which is cuba_lif written as users would, with its keeps as keys.
void register_twin();

}  // namespace snn::test
