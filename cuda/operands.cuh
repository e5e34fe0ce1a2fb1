// The matrices of a synapse's products, read in runs of eight columns without being stored.
#pragma once

#include <cstdint>

#include "core/ops/kernels.hpp"
#include "cuda/vectors.cuh"

namespace snn::cuda {

/// Rows in groups and columns in groups, each with its own strides: weights, weights with their
/// channels exchanged, or the pixels of a tensor.
class Strided {
 public:
  static Strided matrix(const void* data, DType type, int rows, int columns, int pitch) {
    return {data, type, rows, rows, 0, columns, pitch, 0};
  }
  /// Weights as [in channel, (tap, out channel)].
  static Strided exchanged(const void* data, DType type, const ConvDescriptor& w) {
    const int pitch = ops::Weights::pitch(type, w.out_channels);
    Strided s(data, type, w.in_channels, w.in_channels, 0, w.taps() * w.out_channels, pitch,
              Index{w.in_channels} * pitch);
    s.group_columns_ = Divisor(w.out_channels);
    s.aligned_ = s.aligned_ && (w.taps() == 1 || pitch == w.out_channels);
    return s;
  }
  /// [(row, pixel), channel]. Runs of a single pixel may reach into the row's padding.
  static Strided pixels(const Tensor& t, int channels) {
    const int count = t.features / channels;
    return {t.data,    t.type,   static_cast<int>(t.rows()) * count, count,
            t.pitch(), channels, count == 1 ? t.pitch() : channels,  0};
  }

  [[nodiscard]] __host__ __device__ int rows() const { return rows_; }
  [[nodiscard]] __host__ __device__ int columns() const { return columns_; }

  template <DType Type>
  [[nodiscard]] __device__ __forceinline__ Packed<Type> fetch(int row, int column) const {
    if (row >= rows_ || column >= columns_) return {};
    if (aligned_) return load_eight<Type>(data_, offset(row, column), 8, true);
    return fetch_singly<Type>(row, column);
  }

  template <DType Type>
  [[nodiscard]] __device__ __forceinline__ Packed<Type> finish(const Packed<Type>& fetched) const {
    return fetched;
  }

  /// For matrix() and pixels().
  __device__ __forceinline__ void store(int row, int column, const Eight& x) const {
    if (row >= rows_ || column >= columns_) return;
    store_eight(const_cast<void*>(data_), type_, offset(row, 0) + column, columns_ - column,
                aligned_, x);
  }

 private:
  Strided(const void* data, DType type, int rows, int group_rows, Index row_group_stride,
          int columns, int group_columns, Index column_group_stride)
      : data_(data),
        type_(type),
        aligned_(group_columns % 8 == 0),
        rows_(rows),
        columns_(columns),
        row_stride_(group_columns),
        group_rows_(group_rows),
        group_columns_(group_columns),
        row_group_stride_(row_group_stride),
        column_group_stride_(column_group_stride) {}

  [[nodiscard]] __device__ __forceinline__ Index offset(int row, int column) const {
    const int2 r = group_rows_.split(row);
    const int2 c = group_columns_.split(column);
    return r.x * row_group_stride_ + Index{r.y} * row_stride_ + c.x * column_group_stride_ + c.y;
  }

  template <DType Type>
  [[nodiscard]] __device__ __noinline__ Packed<Type> fetch_singly(int row, int column) const {
    Eight x;
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      x.v[k] = column + k < columns_ ? load_real(data_, Type, offset(row, column + k)) : 0.0F;
    }
    return Packed<Type>::pack(x);
  }

  const void* data_;
  DType type_;
  bool aligned_;
  int rows_, columns_, row_stride_;
  Divisor group_rows_, group_columns_;
  Index row_group_stride_, column_group_stride_;
};

/// [(row, output pixel), (tap, in channel)]: the inputs that each output pixel sees. Spikes count
/// as 1, whatever their gain.
class Patches {
 public:
  Patches(const ConvDescriptor& descriptor, const Tensor& input)
      : descriptor_(descriptor),
        input_(input),
        rows_(static_cast<int>(input.rows()) * descriptor.out_pixels()),
        columns_(descriptor.fan_in()),
        aligned_(descriptor.in_channels % 8 == 0 || descriptor.dense()),
        pixels_(descriptor.out_pixels()),
        width_(descriptor.x.out),
        channels_(descriptor.in_channels),
        kernel_width_(descriptor.x.kernel) {}

  [[nodiscard]] __host__ __device__ int rows() const { return rows_; }
  [[nodiscard]] __host__ __device__ int columns() const { return columns_; }

  /// Spikes are fetched as a byte, which finish() spreads out once it has arrived.
  template <DType Type>
  [[nodiscard]] __device__ __forceinline__ Packed<Type> fetch(int row, int column) const {
    if (row >= rows_ || column >= columns_) return {};
    const bool bits = input_.type == DType::bits;
    if (!aligned_) return fetch_singly<Type>(row, column);
    const int2 place = pixels_.split(row);
    const int feature = feature_of(place.y, column);
    if (feature < 0) return {};
    if (bits) return holding<Type>(input_.row<std::uint8_t>(place.x)[feature / 8]);
    const void* numbers = input_.row<void>(place.x);
    const int left = columns_ - column;
    if (input_.type == Type) return load_eight<Type>(numbers, feature, left, left >= 8);
    return Packed<Type>::pack(load_eight<DType::f32>(numbers, feature, left, left >= 8).unpack());
  }

  template <DType Type>
  [[nodiscard]] __device__ __forceinline__ Packed<Type> finish(const Packed<Type>& fetched) const {
    if (input_.type != DType::bits) return fetched;
    if constexpr (Type == DType::bf16) {
      return {spread_spikes(fetched.pairs.x)};
    } else {
      Eight x;
#pragma unroll
      for (int k = 0; k < 8; ++k)
        x.v[k] = static_cast<float>((__float_as_uint(fetched.low.x) >> k) & 1U);
      return Packed<Type>::pack(x);
    }
  }

 private:
  template <DType Type>
  __device__ __forceinline__ static Packed<Type> holding(unsigned byte) {
    Packed<Type> packed{};
    if constexpr (Type == DType::bf16) {
      packed.pairs.x = byte;
    } else {
      packed.low.x = __uint_as_float(byte);
    }
    return packed;
  }

  [[nodiscard]] __device__ __forceinline__ int feature_of(int pixel, int column) const {
    const int2 out = width_.split(pixel);
    const int2 tap_channel = channels_.split(column);
    const int2 tap = kernel_width_.split(tap_channel.x);
    const int y = descriptor_.y.source(out.x, tap.x);
    const int x = descriptor_.x.source(out.y, tap.y);
    return y < 0 || x < 0 ? -1
                          : (y * descriptor_.x.in + x) * descriptor_.in_channels + tap_channel.y;
  }

  template <DType Type>
  [[nodiscard]] __device__ __noinline__ Packed<Type> fetch_singly(int row, int column) const {
    const int2 place = pixels_.split(row);
    const bool bits = input_.type == DType::bits;
    unsigned byte = 0;
    Eight x{};
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const int feature = column + k < columns_ ? feature_of(place.y, column + k) : -1;
      if (feature < 0) continue;
      if (bits) {
        byte |= static_cast<unsigned>(input_.bit(place.x, feature)) << k;
      } else {
        x.v[k] = input_.real(place.x, feature);
      }
    }
    return bits ? holding<Type>(byte) : Packed<Type>::pack(x);
  }

  ConvDescriptor descriptor_;
  Tensor input_;
  int rows_, columns_;
  bool aligned_;
  Divisor pixels_, width_, channels_, kernel_width_;
};

}  // namespace snn::cuda
