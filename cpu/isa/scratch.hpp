#pragma once

#include <new>

#include "core/portable.hpp"

namespace snn::cpu::SNN_ISA {

/// Host memory for one thread that only ever grows, so that steps after the first allocate nothing.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { ::operator delete(data_, line); }

  T* reserve(Index count) {
    if (count > size_) {
      T* larger = static_cast<T*>(::operator new(count * sizeof(T), line));
      ::operator delete(data_, line);
      data_ = larger;
      size_ = count;
    }
    return data_;
  }

 private:
  static constexpr std::align_val_t line{64};
  T* data_ = nullptr;
  Index size_ = 0;
};

}  // namespace snn::cpu::SNN_ISA
