#pragma once

#include <stdexcept>

namespace snn {

/// Base of everything the library throws. A message says where, what was found and what to do.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, config or argument is at fault. The programs exit with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A device is missing, out of memory or has failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// Training has made numbers that are not finite. Every rank throws it in the same step.
class DivergenceError : public Error {
 public:
  using Error::Error;
};

}  // namespace snn
