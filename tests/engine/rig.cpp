#include "tests/engine/rig.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "core/ops/signals.hpp"
#include "graph/nodes/neurons.hpp"
#include "graph/transfer.hpp"
#include "layers/lower.hpp"

namespace snn::test {
namespace {

GraphOptions with_numbers(GraphOptions options, const NetworkSpec& spec) {
  options.steps = spec.input.steps;
  options.training = options.real_input = options.input_gradient = true;
  return options;
}

/// Calls move(index in the array, row, feature) for each element.
template <class Move>
void for_each_element(const Tensor& t, const Shape& shape, const Move& move) {
  for (Index i = 0; i < t.rows() * t.features; ++i) {
    const Index series = i / t.steps;
    move(i, i % t.steps * t.batch + series / t.features,
         stored_index(shape, static_cast<int>(series % t.features)));
  }
}

}  // namespace

Array steps_of(const Array& array, int first, int count) {
  Array part{array.shape, {}};
  part.shape.back() = count;
  for (auto series = array.values.begin(); series != array.values.end();
       series += array.shape.back()) {
    part.values.insert(part.values.end(), series + first, series + first + count);
  }
  return part;
}

void extend(Array& array, const Array& later) {
  const Index before = array.shape.empty() ? 0 : array.shape.back();
  const Index added = later.shape.back();
  Array whole{later.shape, {}};
  whole.shape.back() += before;
  for (Index s = 0; s < std::ssize(later.values) / added; ++s) {
    std::copy_n(array.values.begin() + s * before, before, std::back_inserter(whole.values));
    std::copy_n(later.values.begin() + s * added, added, std::back_inserter(whole.values));
  }
  array = whole;
}

Array scaled(Array array, float factor) {
  for (float& x : array.values) x *= factor;
  return array;
}

Array random_array(Dice& dice, std::vector<std::int64_t> shape, float low, float high) {
  std::vector<float> values(
      std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>()));
  for (float& x : values) x = dice.real(low, high);
  return {std::move(shape), values};
}

Rig::Rig(const NetworkSpec& spec, GraphOptions options, const std::shared_ptr<Backend>& backend)
    : network_(lower(spec, with_numbers(std::move(options), spec)), backend) {
  network_.allocate();
  load({});
}

void Rig::load(const Parameters& changed) {
  Parameters all = network_.initial_parameters();
  for (const auto& [name, array] : changed) all.at(name).values = array.values;
  network_.load(all);
}

Parameters Rig::parameters() {
  return unpack_parameters(network_.graph(), network_.parameters().download());
}

Parameters Rig::gradients() {
  return unpack_parameters(network_.graph(), network_.gradients().download());
}

Array Rig::read(const Tensor& tensor, ValueId like) {
  Tensor plain{nullptr, DType::f32, tensor.steps, tensor.batch, tensor.features};
  const Buffer<float> buffer(network_.backend(), plain.bytes() / sizeof(float));
  plain.data = buffer.data();
  network_.backend().run(ops::Sum{tensor, {}, plain});
  const std::vector<float> values = buffer.download();
  Array array{{plain.batch, plain.features, plain.steps},
              std::vector<float>(plain.rows() * plain.features)};
  for_each_element(plain, network_.graph()[like].shape, [&](Index i, Index row, int f) {
    array.values[i] = values[row * plain.pitch() + f];
  });
  return array;
}

void Rig::write(const Array& array, const Tensor& tensor, ValueId like) {
  Tensor plain{nullptr, DType::f32, tensor.steps, tensor.batch, tensor.features};
  std::vector<float> values(plain.bytes() / sizeof(float));
  for_each_element(plain, network_.graph()[like].shape, [&](Index i, Index row, int f) {
    values[row * plain.pitch() + f] = array.values.at(i);
  });
  const Buffer<float> buffer(network_.backend(), values);
  plain.data = buffer.data();
  network_.backend().run(ops::Sum{plain, {}, tensor});
  network_.backend().synchronize();
}

Array Rig::forward(const Array& input, Mode mode) {
  const Graph& graph = network_.graph();
  steps_ = static_cast<int>(input.shape.back());
  Context ctx = network_.context(mode, steps_);
  write(input, ctx.value(graph.input), graph.input);
  network_.forward(mode, steps_);
  network_.backend().join();
  return read(ctx.value(graph.output), graph.output);
}

Array Rig::backward(const Array& d_output) {
  const Graph& graph = network_.graph();
  Context ctx = network_.context(Mode::training, steps_);
  write(d_output, ctx.gradient(graph.output), graph.output);
  network_.backward(steps_);
  return read(ctx.gradient(graph.input), graph.input);
}

void Rig::carry() {
  network_.carry(steps_);
  const Buffer<std::byte> state(network_.backend(), network_.state_bytes());
  network_.save_state(state.data());
  network_.reset();
  network_.restore_state(state.data());
  network_.backend().synchronize();
}

Array Rig::voltages() {
  const Layer& last = network_.graph().layers.back();
  Context ctx = network_.context(Mode::training, steps_);
  return read(last.neurons->voltage(ctx), last.shown);
}

Array Rig::state(int word, bool integer) {
  const Layer& last = network_.graph().layers.back();
  Context ctx = network_.context(Mode::training, steps_);
  const HostTensor host(network_.backend(), last.neurons->state(ctx).window(word, 1),
                        last.summary.shape);
  Array array{{ctx.options().batch, last.summary.shape.size(), 1}, {}};
  for (int b = 0; b < ctx.options().batch; ++b) {
    for (const float x : host.sample(b).values) {
      array.values.push_back(integer ? static_cast<float>(std::bit_cast<std::int32_t>(x)) : x);
    }
  }
  return array;
}

}  // namespace snn::test
