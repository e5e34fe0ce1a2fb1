// An operation that every back end runs from the same source. It is plain data, and its work is
// written once, as tasks() independent tasks, each run by a team (a CUDA block of about width()
// threads, or one CPU thread with its SIMD lanes) that provides
//   each(n, f)                    f(i) for i < n, independently; i always goes to the same member
//   each_in_turn(n, f)            the same where calls may touch the same memory, by atomic_or
//   once(f)                       f() on one member
//   sum(n, f), maximum(n, f)      over f(i), in a fixed order, returned to every member
//   accumulate(n, terms, f, put)  put(i, the sum over k < terms of f(i, k)) for i < n
//   correlate(k, taps, s, x, n, y)  y[i] = the sum over j < taps of k[j] * x[i + s * j] for i < n
//   copy(from, n, to)             n 64-bit words, with many loads in flight
//   atomic_subtract(count, amount)  on a 64-bit count that other teams change too
//   sync()                        makes each member's writes visible to the others
// An operation that calls only each() and accumulate() says so by `elementwise`. A CUDA block can
// then hold several of its teams.
#pragma once

#include <typeinfo>

namespace snn::ops {

template <class... Ops>
struct List {};

/// A reference to a portable operation, whose type each back end looks up among its kernels. Code
/// that only passes operations on therefore needs none of their headers.
struct Portable {
  template <class Op>
    requires requires(const Op& typed) { typed.tasks(); }
  Portable(const Op& typed) : type(&typeid(Op)), op(&typed) {}

  /// Null if the operation has another type.
  template <class Op>
  [[nodiscard]] const Op* as() const {
    return *type == typeid(Op) ? static_cast<const Op*>(op) : nullptr;
  }

  const std::type_info* type;
  const void* op;
};

}  // namespace snn::ops
