// One step of a layer's neurons. The mathematics is that of the model's own header.
#pragma once

#include <cstdint>
#include <cstring>

#include "deploy/c/runtime/signals.hpp"
#include "neurons/cell_scan.hpp"
#include "neurons/response.hpp"

namespace snn::embedded {

/// The exporter works out a model's Constants and Params, and stores them as words.
template <class T>
SNN_INLINE T from_words(const std::uint32_t* words) {
  T value;
  std::memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

template <class Model>
struct CellLayer {
  using Params = typename Model::template Params<Scalar>;

  const std::uint32_t* constants;
  const std::uint32_t* params;
  int kinds;  ///< How many Params there are: 1, or one for each channel or neuron.
  typename Model::template State<Scalar>* states;
};

/// Only models with two currents read `imag`.
template <class Model, class T>
void step_cells(const CellLayer<Model>& layer, const Signal<float>& real, const Signal<float>& imag,
                const Signal<T>& output) {
  using Params = typename CellLayer<Model>::Params;
  const auto constants = from_words<typename Model::Constants>(layer.constants);
  const float* first = real[0].data;
  const float* second = imag[0].data;
  const Row<T> sent = output.next_cleared();
  for (int i = 0, kind = 0; i < sent.size; ++i) {
    const auto params = from_words<Params>(layer.params + kind * (sizeof(Params) / 4));
    const Currents<Scalar> currents{first[i], Model::currents == 2 ? second[i] : 0};
    const auto step = Model::step(constants, params, layer.states[i], currents);
    if (!Row<T>::binary || step.spike) sent.set(i, Row<T>::binary ? 1 : step.output);
    kind = kind + 1 < layer.kinds ? kind + 1 : 0;
  }
}

template <class Model>
struct ResponseLayer {
  const std::uint32_t* constants;
  int spike_lag;
  typename Model::template State<Scalar>* states;
};

/// `lagged` is the current of Dynamics::current_lag steps ago.
template <class Model>
void step_responses(const ResponseLayer<Model>& layer, const Signal<float>& current,
                    const Signal<float>& lagged, const Signal<Bits>& output) {
  const auto constants = from_words<typename Model::Constants>(layer.constants);
  const float* now = current[0].data;
  const float* before = lagged[0].data;
  const Row<Bits> spikes = output.next_cleared();
  const Row<Bits> expired = output[layer.spike_lag];
  for (int i = 0; i < spikes.size; ++i) {
    const Drive<Scalar> drive{now[i], Model::integer ? Scalar::truncate(now[i]) : 0, before[i],
                              expired[i] != 0};
    if (Model::step(constants, layer.states[i], drive).spike) spikes.set(i, 1);
  }
}

}  // namespace snn::embedded
