// Comparing what runs have left in their folders.
#pragma once

#include <filesystem>
#include <string>

namespace snn::test {

/// The checkpoints and the metrics, bit for bit, but for the seconds.
void expect_same_run(const std::filesystem::path& a, const std::filesystem::path& b);

/// Makes tiny.yaml's epochs a thousand batches long, over all three splits.
inline const std::string long_epochs =
    "--set=data={generate: {type: random, train_samples: 3001, test_samples: 900, density: 0.1}, "
    "validation_fraction: 0.2}";

}  // namespace snn::test
