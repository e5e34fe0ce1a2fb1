#include "sim/mailbox.hpp"

#include <algorithm>

#include "graph/device.hpp"
#include "graph/moves.hpp"

namespace snn {

std::unique_ptr<Mailbox> Mailbox::open(Backend& device, std::span<const Letter> letters) {
  constexpr std::size_t max_bytes = 256 << 10;
  std::size_t bytes = 0;
  for (const Letter& letter : letters) bytes += letter.tensor.bytes();
  if (device.identity().empty() || bytes > max_bytes) return nullptr;
  return std::make_unique<Mailbox>(device, bytes);
}

Mailbox::Mailbox(Backend& device, std::size_t bytes)
    : device_(device),
      host_(backend_of(Device("cpu"))),
      words_(device, bytes / sizeof(Word), Place::host) {}

void Mailbox::lay_out(std::span<const Letter> letters) {
  before_.clear();
  after_.clear();
  copies_.clear();
  Word* next = words_.data();
  for (const auto& [tensor, early] : letters) {
    if (copies_.empty()) {
      before_.push_back(ops::Move::of(next, tensor.data, tensor.bytes()));
    } else {
      (early ? before_ : after_).push_back(ops::Move::of(tensor.data, next, tensor.bytes()));
    }
    copies_.emplace_back(tensor.data, next);
    const std::size_t words = tensor.bytes() / sizeof(Word);
    next += words;
  }
}

Tensor Mailbox::copy_of(const Tensor& tensor) const {
  Tensor copy = tensor;
  copy.history = 0;
  copy.data =
      std::ranges::find(copies_, tensor.data, &std::pair<const void*, Word*>::first)->second;
  return copy;
}

void Mailbox::before_pass() const { run_moves(device_, before_); }
void Mailbox::after_pass() const { run_moves(device_, after_); }

}  // namespace snn
