#pragma once

#include <filesystem>

namespace snn {

/// Whether what an archive holds lies beside it, under other names than the archive's own. Thus
/// CIFAR10DVS.zip gives airplane.zip and nine more, and n-cars_train.zip gives train/. Only the
/// first members are compared, since listing a compressed tar means unpacking it.
bool is_unpacked_in_place(const std::filesystem::path& archive);

}  // namespace snn
