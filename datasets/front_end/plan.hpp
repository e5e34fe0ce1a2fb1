// The constants of a front end, with every default worked out. They are computed in double and
// rounded once; what is done with them at each step is float arithmetic.
#pragma once

#include <vector>

#include "datasets/front_end/arithmetic.hpp"
#include "snn/input_spec.hpp"

namespace snn::front_end {

/// Throws InputError for what find_front_end_problem() finds.
void check(const InputSpec& input);

/// The weights of the bins of a spectrum from `first` on.
struct MelBand {
  int first = 0;
  std::vector<float> weights;
};

struct MelPlan {
  std::vector<float> window;  ///< Hann's, with a sum of 1.
  int fft_size = 0;
  std::vector<MelBand> bands;
  float floor = 0;  ///< A power.
};

MelPlan mel_plan(const InputSpec& input);

struct FilterPlan {
  std::vector<BandPass> bands;
  float floor = 0;  ///< An amplitude.
};

FilterPlan filter_plan(const InputSpec& input);

struct CodingPlan : CodingRule {
  std::vector<float> mean;  ///< One for each feature, as is the next.
  std::vector<float> deviation;
  int held_steps = 1;  ///< The length of a sample of one row.
};

CodingPlan coding_plan(const InputSpec& input);

}  // namespace snn::front_end
