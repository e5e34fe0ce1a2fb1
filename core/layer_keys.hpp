// The keys of each layer type in Ranvier's dialect: one table for reading, writing and checking.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "core/spec.hpp"

namespace snn {

class LayerKeys {
 public:
  explicit LayerKeys(LayerType type) {
    switch (type) {
      case LayerType::dense:
        all_ = {"size", "synaptic_delay"};
        break;
      case LayerType::recurrent:
        all_ = {"size", "recurrent_weight_scale", "synaptic_delay"};
        break;
      case LayerType::kwta:
        all_ = {"size", "winners", "self_excitation", "weight"};
        break;
      case LayerType::conv:
      case LayerType::conv_transpose:
        all_ = {"channels", "kernel", "stride", "padding", "dilation", "groups"};
        break;
      case LayerType::input:
        all_ = {"weight", "bias", "whole_current", "norm", "neuron"};
        break;
      case LayerType::neurons:
        all_ = {"norm", "neuron"};
        break;
      case LayerType::reshape:
      case LayerType::feedback:
        all_ = {"shape"};
        break;
      case LayerType::decimate:
        all_ = {"factor"};
        break;
      case LayerType::pool:
      case LayerType::unpool:
        all_ = {"kernel", "stride", "padding", "dilation", "weight", "neuron"};
        break;
      case LayerType::max_pool:
        all_ = {"kernel", "stride", "padding", "dilation"};
        break;
      case LayerType::average:
        all_ = {"size"};
        break;
      case LayerType::dropout:
        all_ = {"probability"};
        break;
      case LayerType::filter_bank:
        all_ = {"filters", "length_ms"};
        break;
      case LayerType::flatten:
      case LayerType::delay:
      case LayerType::psp:
      case LayerType::sum:
      case LayerType::concat:
        break;
    }
    if (is_dense(type) || has("channels")) {
      all_.insert(all_.end(),
                  {"weight_scale", "weight_norm", "weight_bits", "bias", "norm", "neuron"});
    }
    all_.insert(all_.end(), {"type", "name", "from", "delay", "frozen"});
  }

  [[nodiscard]] const std::vector<std::string_view>& all() const { return all_; }

  [[nodiscard]] bool has(std::string_view key) const {
    return std::ranges::find(all_, key) != all_.end();
  }

  /// The key of LayerSpec::size; empty if the type has none.
  [[nodiscard]] std::string_view size_key() const {
    for (const std::string_view key : {"size", "channels", "filters", "factor"}) {
      if (has(key)) return key;
    }
    return {};
  }

 private:
  std::vector<std::string_view> all_;
};

}  // namespace snn
