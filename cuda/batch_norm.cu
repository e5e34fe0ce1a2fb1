// Batch norm on bf16 currents, eight channels in a thread.
#include "cuda/channel_tile.cuh"
#include "cuda/kernels.cuh"

namespace snn::cuda {
namespace {

using Run = Packed<DType::bf16>;

__device__ __forceinline__ const Run& run_at(const Tensor& t, Index row, int feature) {
  return t.row<Run>(row)[feature / 8];
}

template <bool Backward>
__global__ void __launch_bounds__(channel_tile_threads, 4)
    take_sums(const ops::NormSums op, const Divisor pixels, const Divisor batch_slots) {
  constexpr int in_flight = Backward ? 2 : 4;
  const ChannelTile<8> tile(op.parts);
  const int channels = op.parts.channels;
  const Index positions = op.input.rows() * (op.input.features / channels);
  const Eight centre = Backward ? load_eight<DType::f32>(op.means, tile.channel, 8, true).unpack()
                                : run_at(op.input, 0, tile.channel).unpack();
  float sums[2][8]{};
  for (Index first = tile.first; first < positions; first += Index{in_flight} * tile.stride) {
    Run x[in_flight];
    Run d[in_flight];
    bool counts[in_flight];
#pragma unroll
    for (int j = 0; j < in_flight; ++j) {
      const Index position = first + Index{j} * tile.stride;
      // From the end, which was written last and is still in the cache.
      const int2 place = pixels.split(static_cast<int>(max<Index>(positions - 1 - position, 0)));
      x[j] = run_at(op.input, place.x, place.y * channels + tile.channel);
      if (Backward) d[j] = run_at(op.d_output, place.x, place.y * channels + tile.channel);
      const int2 when = batch_slots.split(place.x);
      counts[j] = position < positions && op.batch.counts(when.x, when.y);
    }
#pragma unroll
    for (int j = 0; j < in_flight; ++j) {
      if (!counts[j]) continue;
      const Eight currents = x[j].unpack();
      const Eight gradients = Backward ? d[j].unpack() : Eight{};
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        const float u = currents.v[k] - centre.v[k];
        const float v = Backward ? gradients.v[k] : u;
        sums[0][k] += v;
        sums[1][k] = fmaf(v, u, sums[1][k]);
      }
    }
  }
  tile.store(op.parts, sums);
}

__global__ void __launch_bounds__(channel_tile_threads)
    apply_norm(const ops::ApplyNorm op, const Divisor runs, const Divisor channel_runs) {
  using enum ops::NormTable::Row;
  const int2 place = runs.split(static_cast<int>(blockIdx.x * channel_tile_threads + threadIdx.x));
  if (place.x >= op.input.rows()) return;
  const int channel = 8 * channel_runs.split(place.y).y;
  const auto numbers = [&](ops::NormTable::Row row) {
    return load_eight<DType::f32>(op.table[row], channel, 8, true).unpack();
  };
  const bool backward = op.d_output.data != nullptr;
  const Eight x = run_at(op.input, place.x, 8 * place.y).unpack();
  const Eight factor = numbers(backward ? d_slope : scale);
  Eight y = numbers(backward ? d_offset : shift);
#pragma unroll
  for (int k = 0; k < 8; ++k) y.v[k] = fmaf(factor.v[k], x.v[k], y.v[k]);
  if (backward) {
    const Eight d = run_at(op.d_output, place.x, 8 * place.y).unpack();
    const Eight scales = numbers(scale);
#pragma unroll
    for (int k = 0; k < 8; ++k) y.v[k] = fmaf(scales.v[k], d.v[k], y.v[k]);
  }
  const bool empty = !op.batch.counts(place.x / op.input.batch, place.x % op.input.batch);
  store_eight(op.result.row<void>(place.x), op.result.type, Index{8} * place.y, 8, true,
              empty ? Eight{} : y);
}

bool has_runs(const Tensor& input, int channels) {
  return input.type == DType::bf16 && channels % 8 == 0;
}

}  // namespace

bool run_batch_norm(const Stream& stream, const ops::Portable& erased) {
  if (const auto* op = erased.as<ops::NormSums>();
      op != nullptr && has_runs(op->input, op->parts.channels)) {
    launch(stream, op->means != nullptr ? take_sums<true> : take_sums<false>,
           dim3(op->parts.blocks(), op->parts.count), channel_tile_threads, *op,
           Divisor(op->input.features / op->parts.channels), Divisor(op->input.batch));
    return true;
  }
  const auto* op = erased.as<ops::ApplyNorm>();
  if (op == nullptr || !has_runs(op->input, op->table.channels)) return false;
  const int runs = op->input.features / 8;
  launch(stream, apply_norm, ceil_div<Index>(op->input.rows() * runs, channel_tile_threads),
         channel_tile_threads, *op, Divisor(runs), Divisor(op->table.channels / 8));
  return true;
}

}  // namespace snn::cuda
