// Stores the weights of a product in the smallest form that loses nothing.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "deploy/c/wiring.hpp"
#include "graph/nodes/product.hpp"
#include "graph/nodes/unfolding.hpp"

namespace snn::c {
namespace {

/// The matrix of runtime/products.hpp, which has no zeros between groups.
std::vector<float> matrix_of(const Product& product, Context& ctx) {
  const ConvDescriptor& w = product.descriptor();
  const auto* stored = static_cast<const float*>(product.weights(ctx).data);
  const int groups = product.parametrization().groups();
  const Index columns = w.out_channels / groups;
  const int stored_rows = w.in_channels / w.groups;
  std::vector<float> matrix;
  for (Index tap = 0; tap < w.taps(); ++tap) {
    for (int c = 0; c < w.in_channels; ++c) {
      const float* row = stored + (tap * stored_rows + c % stored_rows) * w.out_channels +
                         c / (w.in_channels / groups) * columns;
      matrix.insert(matrix.end(), row, row + columns);
    }
  }
  return matrix;
}

/// A number of which all weights are multiples that fit in a byte, if there is one.
std::optional<float> common_step(const std::vector<float>& weights) {
  float smallest = std::numeric_limits<float>::max();
  for (const float w : weights) smallest = w != 0 ? std::min(smallest, std::abs(w)) : smallest;
  for (int multiple = 1; multiple <= 128; ++multiple) {
    const float step = smallest / static_cast<float>(multiple);
    const auto fits = [step](float w) {
      const float steps = std::rint(w / step);
      return steps >= -128 && steps <= 127 && steps * step == w;
    };
    if (std::ranges::all_of(weights, fits)) return step;
  }
  return std::nullopt;
}

std::string store_values(Program& program, std::vector<float> values, std::optional<float> step) {
  if (!step) return program.floats("weights", std::move(values));
  std::vector<std::int8_t> steps(values.size());
  std::ranges::transform(values, steps.begin(),
                         [&](float w) { return static_cast<std::int8_t>(std::rint(w / *step)); });
  return program.bytes("weights", std::move(steps));
}

struct StoredMatrix {
  std::string type;
  std::string arrays;
};

StoredMatrix store_matrix(Program& program, std::vector<float> matrix, Index columns,
                          std::optional<float> step) {
  const std::string_view weight = step ? "int8_t" : "float";
  const std::string form = step ? "int8" : "float";
  const Index weight_bytes = step ? 1 : 4;
  const Index used = std::ssize(matrix) - std::ranges::count(matrix, 0.0F);
  const Unsigned column(columns - 1);
  const Unsigned start(used);
  const Index sparse_bytes =
      used * (weight_bytes + column.bytes) + (std::ssize(matrix) / columns + 1) * start.bytes;
  if (sparse_bytes >= std::ssize(matrix) * weight_bytes) {
    program.describe_weights(form);
    return {fmt::format("DenseWeights<{}>", weight),
            store_values(program, std::move(matrix), step)};
  }

  std::vector<float> values;
  std::vector<std::uint32_t> places;
  std::vector<std::uint32_t> starts{0};
  for (Index i = 0; i < std::ssize(matrix); ++i) {
    if (matrix[i] != 0) {
      values.push_back(matrix[i]);
      places.push_back(i % columns);
    }
    if ((i + 1) % columns == 0) starts.push_back(values.size());
  }
  program.describe_weights("sparse " + form);
  std::string arrays = store_values(program, std::move(values), step);
  arrays += ", " + program.numbers("places", std::move(places), column);
  arrays += ", " + program.numbers("starts", std::move(starts), start);
  return {fmt::format("SparseWeights<{}, {}, {}>", weight, column.type(), start.type()), arrays};
}

}  // namespace

std::string define_window(Program& program, const ConvDescriptor& window) {
  const auto axis = [](const Axis& a) {
    return fmt::format("{{{}, {}, {}, {}, {}, {}, {}}}", a.in, a.out, a.kernel, a.stride, a.padding,
                       a.dilation, a.transposed);
  };
  return program.define("ConvDescriptor", program.name("window"),
                        fmt::format("{}, {}, {}, {}, {}", axis(window.y), axis(window.x),
                                    window.in_channels, window.out_channels, window.groups),
                        sizeof(ConvDescriptor));
}

Wiring::Linear linear_of(Wiring& wiring, const Product& product) {
  Program& program = wiring.program;
  ConvDescriptor window = product.descriptor();
  window.groups = product.parametrization().groups();
  const int columns = window.out_channels / window.groups;
  std::vector<float> matrix = matrix_of(product, wiring.ctx);
  const std::optional<float> step = common_step(matrix);
  const auto [type, arrays] = store_matrix(program, std::move(matrix), columns, step);
  const std::string weights =
      program.define(type, program.name("matrix"),
                     fmt::format("{}, {}, {}", arrays, columns, literal(step.value_or(1))), 20);

  ValueId source = product.input();
  int taps = 0;
  if (const Node* writer = wiring.graph.writer(source);
      writer != nullptr && writer->is<Unfolding>()) {
    source = writer->input();
    taps = window.in_channels / Tensor{.features = wiring.graph[source].shape.size()}.pitch();
  }
  return {{"products", "product", 1200,
           fmt::format("{} {} {}", type, wiring.is_binary(source), taps > 0)},
          {define_window(program, window), weights},
          source,
          taps};
}

}  // namespace snn::c
