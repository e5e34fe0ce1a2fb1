// The constants of a front end, with every default worked out. They are computed in double and
// rounded once; what is done with them at each step is float arithmetic.
#pragma once

#include <vector>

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

/// y[n] = gain * (x[n] - x[n - 2]) - a1 * y[n - 1] - a2 * y[n - 2]
struct BandPass {
  float gain = 0;
  float a1 = 0;
  float a2 = 0;
};

struct FilterPlan {
  std::vector<BandPass> bands;
  float floor = 0;  ///< An amplitude.
};

FilterPlan filter_plan(const InputSpec& input);

struct CodingPlan {
  std::vector<float> mean;  ///< One for each feature, as is the next.
  std::vector<float> deviation;
  float threshold = 0;
  float max_spikes = 0;
  float low = 0;  ///< The standardized feature that stands for 0.
  float high = 0;
  float latency_steps = 0;
};

CodingPlan coding_plan(const InputSpec& input);

}  // namespace snn::front_end
