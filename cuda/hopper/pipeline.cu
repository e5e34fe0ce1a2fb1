#include "cuda/hopper/pipeline.cuh"

#include <dlfcn.h>

#include <array>

namespace snn::cuda::hopper {

CUtensorMap map_matrix(const void* data, int columns, int pitch,
                       std::initializer_list<RowAxis> rows, int box_width) {
  static auto* const encode = reinterpret_cast<decltype(cuTensorMapEncodeTiled)*>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuTensorMapEncodeTiled"));
  constexpr int max_rank = 4;
  std::array<cuuint64_t, max_rank> sizes{static_cast<cuuint64_t>(columns)};
  std::array<cuuint64_t, max_rank> strides{};
  std::array<cuuint32_t, max_rank> box{static_cast<cuuint32_t>(box_width)};
  constexpr std::array<cuuint32_t, max_rank> steps{1, 1, 1, 1};
  unsigned rank = 1;
  for (const RowAxis& axis : rows) {
    sizes.at(rank) = axis.size;
    box.at(rank) = axis.box;
    strides.at(rank - 1) = Index{2} * pitch * axis.stride;
    ++rank;
  }
  CUtensorMap map{};
  const CUresult status =
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, rank, const_cast<void*>(data), sizes.data(),
             strides.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
             box_width == box_columns ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_64B,
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    throw DeviceError("CUDA failed to describe a matrix: error " + std::to_string(status));
  return map;
}

}  // namespace snn::cuda::hopper
