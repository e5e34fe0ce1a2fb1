// Spiking self-attention: scale * Q * K^T * V for each step, sample and head. With no softmax
// between the products, K^T * V comes first, so the work is linear in the tokens.
#pragma once

#include "core/tensor.hpp"

namespace snn::ops {

/// Tokens are pixels. The channels of the input are those of Q, then K, then V, each head by head.
struct Attention {
  enum Operand : std::uint8_t { query, key, value };

  int heads;
  int head_size;
  float scale;
  Tensor input;
  Tensor d_output;  ///< If present, the result is the gradient of the input.
  Tensor result;
  float* scratch;  ///< [tasks(), head_size, head_size]

  /// One head of one operand: [tokens, head_size] within a row.
  struct Head {
    const Tensor* tensor;
    int first, stride;

    [[nodiscard]] SNN_INLINE int at(int token, int i) const { return first + token * stride + i; }
  };

  [[nodiscard]] SNN_INLINE int channels() const { return heads * head_size; }
  [[nodiscard]] SNN_INLINE int tokens() const { return input.features / (3 * channels()); }
  [[nodiscard]] SNN_INLINE Index tasks() const { return input.rows() * heads; }
  [[nodiscard]] SNN_INLINE int width() const { return head_size * max(head_size, tokens()); }

  /// Calls sum(a, b) to make the matrix a^T * b, and map(a, transposed, to) to write
  /// scale * a * that matrix or its transpose.
  template <class Sum, class Map>
  SNN_INLINE void products(int head, const Sum& sum, const Map& map) const {
    const auto of = [&](const Tensor& t, Operand operand) {
      return Head{&t, operand * channels() + head * head_size, 3 * channels()};
    };
    const auto whole = [&](const Tensor& t) { return Head{&t, head * head_size, channels()}; };
    sum(of(input, key), of(input, value));
    if (d_output.data == nullptr) {
      map(of(input, query), false, whole(result));
      return;
    }
    map(whole(d_output), true, of(result, query));
    sum(of(input, query), whole(d_output));
    map(of(input, value), true, of(result, key));
    map(of(input, key), false, of(result, value));
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index row = task / heads;
    const int d = head_size;
    float* matrix = scratch + task * d * d;
    const auto read = [&](const Head& h, int token, int i) {
      return h.tensor->value(row, h.at(token, i));
    };
    const auto sum = [&](const Head& a, const Head& b) {
      team.sync();
      team.accumulate(
          d * d, tokens(), [&](int k, int n) { return read(a, n, k / d) * read(b, n, k % d); },
          [&](int k, float total) { matrix[k] = total; });
      team.sync();
    };
    const auto map = [&](const Head& a, bool transposed, const Head& to) {
      team.accumulate(
          tokens() * d, d,
          [&](int k, int i) {
            return read(a, k / d, i) * matrix[transposed ? k % d * d + i : i * d + k % d];
          },
          [&](int k, float total) { to.tensor->set(row, to.at(k / d, k % d), scale * total); });
    };
    products(static_cast<int>(task % heads), sum, map);
  }
};

}  // namespace snn::ops
