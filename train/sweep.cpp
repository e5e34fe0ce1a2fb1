#include "train/sweep.hpp"

namespace snn {
namespace {

int chunks_of(const DeviceGraph& network) {
  return ceil_div(network.plan().input().steps, network.plan().options().steps);
}

Tensor whole_output(const DeviceGraph& network, DType type, void* data = nullptr) {
  const Plan& plan = network.plan();
  return {data, type, plan.timing(network.graph().output).steps, plan.options().batch,
          plan[network.graph().output].shape.size()};
}

std::size_t output_bytes(const DeviceGraph& network) {
  return whole_output(network, network.plan()[network.graph().output].type).bytes();
}

std::size_t d_output_bytes(const DeviceGraph& network) {
  return whole_output(network, network.plan().arithmetic()).bytes();
}

/// The last chunk is not computed again, so its state is not kept.
std::size_t states_bytes(const DeviceGraph& network) {
  return (chunks_of(network) - 1) * network.state_bytes();
}

}  // namespace

Sweep::Sweep(DeviceGraph& network, const EventStore& events)
    : network_(network), events_(events), chunks_(chunks_of(network)) {
  if (chunks_ == 1) return;
  Backend& backend = network.backend();
  states_ = {backend, states_bytes(network)};
  output_ = {backend, output_bytes(network)};
  d_output_ = {backend, d_output_bytes(network)};
  later_gradients_ = {backend, network.gradients().size()};
}

std::size_t Sweep::bytes(const DeviceGraph& network) {
  if (chunks_of(network) == 1) return 0;
  return states_bytes(network) + output_bytes(network) + d_output_bytes(network) +
         network.plan().parameter_floats() * sizeof(float);
}

int Sweep::steps_of(int chunk) const {
  return least(first_step(chunk + 1), network_.plan().input().steps) - first_step(chunk);
}

Tensor Sweep::part_of(const Tensor& output, int chunk) const {
  const int factor = network_.plan()[network_.graph().output].lineage.time_factor;
  return output.window(first_step(chunk) / factor, ceil_div(steps_of(chunk), factor));
}

std::byte* Sweep::state_before(int chunk) const {
  return states_.data() + chunk * network_.state_bytes();
}

void Sweep::bin(const ops::Batch& batch, int chunk) {
  Pass pass = network_.pass(Mode::inference, steps_of(chunk));
  events_.bin(batch, pass.value(network_.graph().input), first_step(chunk));
}

Tensor Sweep::output(bool training) {
  const Tensor own =
      network_.pass(training ? Mode::training : Mode::inference).value(network_.graph().output);
  if (chunks_ == 1) return own;
  Tensor whole = whole_output(network_, own.type, output_.data());
  whole.gain = own.gain;
  return whole;
}

Tensor Sweep::d_output() {
  if (chunks_ == 1) return network_.pass(Mode::training).gradient(network_.graph().output);
  return whole_output(network_, network_.plan().arithmetic(), d_output_.data());
}

void Sweep::forward(const ops::Batch& batch, bool training) {
  if (chunks_ == 1) {
    network_.forward(training ? Mode::training : Mode::inference);
    return;
  }
  network_.reset();
  for (int chunk = 0; chunk < chunks_; ++chunk) {
    const bool last = chunk == chunks_ - 1;
    const Mode learning = last ? Mode::training : Mode::preview;
    if (chunk > 0) bin(batch, chunk);
    if (training && !last) network_.save_state(state_before(chunk));
    network_.forward(training ? learning : Mode::inference, steps_of(chunk));
    const Tensor part = part_of(output(training), chunk);
    network_.backend().copy(part.data,
                            network_.pass(Mode::inference).value(network_.graph().output).data,
                            part.bytes());
    if (!last) network_.carry(steps_of(chunk));
  }
}

void Sweep::backward(const ops::Batch& batch, const DeviceGraph::GradientsDone& done) {
  if (chunks_ == 1) {
    network_.backward(0, done);
    return;
  }
  Backend& backend = network_.backend();
  float* gradients = network_.gradients().data();
  const Index count = network_.plan().parameter_floats();
  later_gradients_.clear();
  for (int chunk = chunks_ - 1; chunk >= 0; --chunk) {
    if (chunk < chunks_ - 1) {
      backend.run(ops::Add{gradients, later_gradients_.data(), count});
      network_.restore_state(state_before(chunk));
      bin(batch, chunk);
      network_.forward(Mode::again, steps_of(chunk));
    }
    const Tensor part = part_of(d_output(), chunk);
    backend.copy(network_.pass(Mode::training).gradient(network_.graph().output).data, part.data,
                 part.bytes());
    network_.backward(steps_of(chunk));
  }
  backend.run(ops::Add{later_gradients_.data(), gradients, count});
  if (done) done(0);
}

}  // namespace snn
