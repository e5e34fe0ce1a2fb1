#pragma once

#include "datasets/listing/listing.hpp"

namespace snn {

/// Gives labels to the entries that have class names, and sets the listing's classes. The names of
/// all splits are numbered together, since one split may lack a class.
void number_classes(Listing& listing);

}  // namespace snn
