#include "sim/mailbox.hpp"

#include <algorithm>

#include "graph/device.hpp"
#include "graph/moves.hpp"

namespace snn {

std::unique_ptr<Mailbox> Mailbox::open(Backend& device, std::span<const Tensor> tensors) {
  constexpr std::size_t max_bytes = 256 << 10;
  std::size_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.bytes();
  if (device.identity().empty() || bytes > max_bytes) return nullptr;
  return std::make_unique<Mailbox>(device, bytes);
}

Mailbox::Mailbox(Backend& device, std::size_t bytes)
    : device_(device),
      host_(backend_of(Device("cpu"))),
      words_(device, bytes / sizeof(Word), Place::host) {}

void Mailbox::lay_out(std::span<const Tensor> tensors) {
  moves_.clear();
  Word* next = words_.data();
  for (const Tensor& tensor : tensors)
    next += moves_.emplace_back(ops::Move::of(tensor.data, next, tensor.bytes())).words;
}

Tensor Mailbox::copy_of(const Tensor& tensor) const {
  Tensor copy = tensor;
  copy.history = 0;
  copy.data = std::ranges::find(moves_, tensor.data, &ops::Move::from)->to;
  return copy;
}

void Mailbox::receive_input() const {
  const ops::Move& out = moves_.front();
  const ops::Move in{out.to, const_cast<Word*>(out.from), out.words, out.period};
  run_moves(device_, {&in, 1});
}

void Mailbox::send_results() const { run_moves(device_, std::span(moves_).subspan(1)); }

}  // namespace snn
