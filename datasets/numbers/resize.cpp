#include "datasets/numbers/resize.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace snn {
namespace {

/// The weights of consecutive values in one value of the result.
struct ResizeTaps {
  int first;
  std::vector<float> weights;
};

/// The middle `length` of `from` values become `to` values. The filter is a triangle that is as
/// wide as a value of the coarser of the two.
std::vector<ResizeTaps> resize_taps(int from, double length, int to) {
  const double stride = length / to;
  const double reach = std::max(stride, 1.0);
  std::vector<ResizeTaps> all;
  for (int i = 0; i < to; ++i) {
    const double centre = (from - length) / 2 + (i + 0.5) * stride;
    ResizeTaps taps{std::max(static_cast<int>(std::lround(centre - reach)), 0), {}};
    double total = 0;
    for (int k = taps.first; k < from && k + 0.5 < centre + reach; ++k) {
      total += taps.weights.emplace_back(
          static_cast<float>(std::max(1 - std::abs(k + 0.5 - centre) / reach, 0.0)));
    }
    for (float& weight : taps.weights) weight = static_cast<float>(weight / total);
    all.push_back(std::move(taps));
  }
  return all;
}

/// Resizes the middle axis of an array of [any, from, inner].
std::vector<float> resize_axis(const std::vector<float>& values, std::size_t from,
                               std::size_t inner, const std::vector<ResizeTaps>& all) {
  std::vector<float> result(values.size() / from * all.size());
  float* to = result.data();
  for (std::size_t block = 0; block < values.size(); block += from * inner) {
    for (const ResizeTaps& taps : all) {
      const float* row = &values[block + taps.first * inner];
      for (const float weight : taps.weights) {
        for (std::size_t i = 0; i < inner; ++i) to[i] += weight * row[i];
        row += inner;
      }
      to += inner;
    }
  }
  return result;
}

}  // namespace

std::vector<float> resized(std::vector<float> planes, Extent from, Extent to, ImageFit fit) {
  if (from == to) return planes;
  double height = from.height;
  double width = from.width;
  if (fit == ImageFit::crop) {
    const double stride = std::min(height / to.height, width / to.width);
    height = stride * to.height;
    width = stride * to.width;
  }
  planes =
      resize_axis(planes, from.height, from.width, resize_taps(from.height, height, to.height));
  return resize_axis(planes, from.width, 1, resize_taps(from.width, width, to.width));
}

}  // namespace snn
