#include "graph/transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "snn/error.hpp"
#include "snn/simulator.hpp"

namespace snn {
namespace {

std::string shape_text(const std::vector<std::int64_t>& shape) {
  std::string text;
  for (const std::int64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", size);
  return "[" + text + "]";
}

const Array& array_for(const Parameter& parameter, const Parameters& arrays) {
  const auto found = arrays.find(parameter.name());
  if (found == arrays.end()) {
    throw InputError(fmt::format("the parameter \"{}\" is missing.", parameter.name()));
  }
  const Array& array = found->second;
  if (array.shape != parameter.shape || std::ssize(array.values) != parameter.count()) {
    throw InputError(fmt::format(
        "the parameter \"{}\" has shape {} and {} values, but the network needs shape {}.",
        parameter.name(), shape_text(array.shape), array.values.size(),
        shape_text(parameter.shape)));
  }
  if (!std::all_of(array.values.begin(), array.values.end(),
                   [](float x) { return std::isfinite(x); })) {
    throw InputError(fmt::format("the parameter \"{}\" holds NaN or infinity.", parameter.name()));
  }
  return array;
}

/// Calls move(the users' index, the index in the flat buffer) for each element. The two orders are
/// roughly each other's transposes, so a few rows go side by side to use whole cache lines.
template <class Move>
void for_each_element(const Parameter& parameter, const Move& move) {
  constexpr Index together = 16;
  const Index rows = parameter.shape.front();
  const Index columns = parameter.count() / rows;
#pragma omp parallel for if (rows * columns > 100000)
  for (Index first = 0; first < rows; first += together) {
    for (Index column = 0; column < columns; ++column) {
      for (Index row = first; row < min(first + together, rows); ++row) {
        const Index i = row * columns + column;
        move(i, parameter.offset + (parameter.stored ? parameter.stored(i) : i));
      }
    }
  }
}

}  // namespace

std::vector<float> pack_parameters(const Graph& graph, const Parameters& arrays) {
  const std::vector<Parameter>& parameters = graph.parameters();
  for (const auto& given : arrays) {
    if (std::none_of(parameters.begin(), parameters.end(),
                     [&](const Parameter& p) { return p.name() == given.first; })) {
      throw InputError(fmt::format("the network has no parameter \"{}\".", given.first));
    }
  }
  std::vector<float> flat(graph.parameter_floats());
  for (const Parameter& parameter : parameters) {
    const std::vector<float>& values = array_for(parameter, arrays).values;
    for_each_element(parameter, [&](Index i, Index stored) { flat[stored] = values[i]; });
  }
  return flat;
}

Parameters unpack_parameters(const Graph& graph, const std::vector<float>& flat) {
  Parameters arrays;
  for (const Parameter& parameter : graph.parameters()) {
    Array& array = arrays[parameter.name()];
    array = {parameter.shape, std::vector<float>(parameter.count())};
    for_each_element(parameter, [&](Index i, Index stored) { array.values[i] = flat[stored]; });
  }
  return arrays;
}

void upload_frames(Backend& backend, std::span<const Array> frames, Index first, const Shape& shape,
                   const Tensor& tensor) {
  std::vector<float> values(tensor.rows() * tensor.row_bytes() / sizeof(float));
  Tensor host = tensor;
  host.data = values.data();
  for (Index b = 0; b < std::ssize(frames); ++b) {
    const float* next = frames[b].values.data() + first * tensor.features;
    for (Index row = b; row < host.rows(); row += host.batch) {
      for (int i = 0; i < host.features; ++i) host.set(row, stored_index(shape, i), *next++);
    }
  }
  backend.upload(tensor.data, values.data(), values.size() * sizeof(float));
}

HostTensor::HostTensor(Backend& backend, const Tensor& tensor, const Shape& shape)
    : words_(tensor.rows() * tensor.row_bytes() / sizeof(Word)), layout_(tensor), shape_(shape) {
  backend.download(words_.data(), tensor.data, words_.size() * sizeof(Word));
}

Tensor HostTensor::view() const {
  Tensor t = layout_;
  t.data = const_cast<Word*>(words_.data());
  return t;
}

void HostTensor::append(const HostTensor& later) {
  words_.insert(words_.end(), later.words_.begin(), later.words_.end());
  layout_.steps += later.layout_.steps;
}

void HostTensor::count_active(std::span<const int> lengths,
                              std::vector<std::int64_t>& totals) const {
  const Tensor t = view();
  for (Index row = 0; row < t.rows(); ++row) {
    if (row % t.batch >= std::ssize(lengths) || row / t.batch >= lengths[row % t.batch]) continue;
    const Index first = row * t.words();
    for (int f = 0; f < t.features; ++f) {
      if (t.type == DType::bits && words_[first + f / word_bits] == 0) {
        f += word_bits - 1;
      } else if (t.value(row, f) != 0) {
        ++totals[f];
      }
    }
  }
}

void HostTensor::count_inputs(std::span<const int> lengths, InputCounts& totals) const {
  const Tensor t = view();
  if (t.type == DType::bits) {
    count_active(lengths, totals.binary);
    return;
  }
  for (Index row = 0; row < t.rows(); ++row) {
    if (row % t.batch >= std::ssize(lengths) || row / t.batch >= lengths[row % t.batch]) continue;
    const std::span values(t.row<float>(row), t.features);
    const bool binary = std::ranges::all_of(values, [](float x) { return x == 0 || x * x == 1; });
    std::vector<std::int64_t>& counts = binary ? totals.binary : totals.graded;
    for (int f = 0; f < t.features; ++f) counts[f] += values[f] != 0 ? 1 : 0;
  }
}

Array HostTensor::sample(int index) const {
  const Tensor t = view();
  Array array{{t.steps, shape_.channels, shape_.height, shape_.width}, {}};
  array.values.reserve(Index{t.steps} * t.features);
  for (Index row = index; row < t.rows(); row += t.batch) {
    for (int i = 0; i < t.features; ++i)
      array.values.push_back(t.value(row, stored_index(shape_, i)));
  }
  return array;
}

void HostTensor::add_up(int index, const Span& span, std::vector<OutputTally>& totals) const {
  const Tensor t = view();
  for (int i = 0; i < t.features; ++i) {
    const int feature = stored_index(shape_, i);
    for (Index step = 0; step < min<Index>(t.steps, span.end); ++step) {
      const double x = totals[i].latest = t.value(step * t.batch + index, feature);
      totals[i].sum += x;
      if (step >= span.first && step < span.last) {
        totals[i].region_sum += x;
        ++totals[i].region_steps;
      }
      totals[i].maximum = max(totals[i].maximum, x);
      if (totals[i].maximum <= 0) ++totals[i].silent_steps;
    }
  }
}

void HostTensor::add_softmax(int index, const Span& span, std::vector<OutputTally>& totals) const {
  const Tensor t = view();
  std::vector<double> shares(t.features);
  const auto last = min(span.last, min<Index>(t.steps, span.end));
  for (auto step = max<Index>(span.first, 0); step < last; ++step) {
    for (int i = 0; i < t.features; ++i)
      shares[i] = t.value(step * t.batch + index, stored_index(shape_, i));
    const double highest = std::ranges::max(shares);
    for (double& share : shares) share = std::exp(share - highest);
    const double total = std::reduce(shares.begin(), shares.end());
    for (int i = 0; i < t.features; ++i) totals[i].softmax_sum += shares[i] / total;
  }
}

}  // namespace snn
