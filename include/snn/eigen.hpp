// Weights and recordings as Eigen matrices. Only this header needs Eigen; link Eigen3::Eigen.
#pragma once

#include <Eigen/Core>

#include "snn/array_view.hpp"

namespace snn {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A view with a column for each index of the last axes, and a row for each of the first `axes`.
/// Weights are then [output, fan-in], recordings [step, neuron], and with two axes a Network's
/// signals are [step * batch + sample, neuron].
inline Eigen::Map<const Matrix> matrix(const Array& array, std::size_t axes = 1) {
  const ArrayView checked = view(array);
  Eigen::Index rows = 1;
  Eigen::Index columns = 1;
  for (std::size_t k = 0; k < checked.shape.size(); ++k)
    (k < axes ? rows : columns) *= checked.shape[k];
  return {array.values.data(), rows, columns};
}

inline Eigen::Map<Matrix> matrix(Array& array, std::size_t axes = 1) {
  const auto shape = matrix(static_cast<const Array&>(array), axes);
  return {array.values.data(), shape.rows(), shape.cols()};
}

/// The view would outlive the array.
void matrix(Array&& array, std::size_t axes = 1) = delete;

}  // namespace snn
