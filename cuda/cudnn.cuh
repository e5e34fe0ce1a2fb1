// Convolutions in bf16 through cuDNN, which is loaded when first needed and may be absent.
#pragma once

#include "cuda/synapses.cuh"

namespace snn::cuda::cudnn {

/// Which of the three arrays of a convolution is computed from the other two.
enum class Result : std::uint8_t { output, input, weights };

struct Convolution {
  ConvDescriptor descriptor;
  Result result;
  Index rows;
  void* input;  ///< Both are without padding between the rows.
  void* output;
  void* weights;  ///< [out channel, tap, in channel]
  void* workspace;
  std::size_t workspace_bytes;
  bool adds;  ///< To what the result holds.
};

/// Chooses the first engine that cuDNN's heuristics name, of those that repeat their results and
/// fit the workspace. No engine is timed, so each run makes the same choice. Returns false if there
/// is none. It reads no data.
bool prepare(const Stream& stream, const Convolution& convolution);
/// For a convolution that has been prepared.
void run(const Stream& stream, const Convolution& convolution);

}  // namespace snn::cuda::cudnn
