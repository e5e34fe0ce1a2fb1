#pragma once

#include "snn/config.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// The config with the class weights of its loss, if it has any, as one number for each output.
/// Their mean over the training samples is 1, so no batch depends on the labels of another rank or
/// micro-batch. Throws InputError if the weights do not suit the classes of the data.
Config with_class_weights(Config config, const Dataset& data);

}  // namespace snn
