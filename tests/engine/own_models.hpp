#pragma once

namespace snn::test {

/// Registers "twin", which is cuba_lif written as users would, with its keeps as keys.
void register_twin();
/// Registers "old_twin": the same, with GPU code for compute capability 7.5.
void register_old_twin();

}  // namespace snn::test
