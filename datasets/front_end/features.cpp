// The features of each step. docs/front-ends.md has the equations.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <unsupported/Eigen/FFT>

#include "datasets/front_end/front_end.hpp"
#include "datasets/front_end/plan.hpp"
#include "snn/error.hpp"

namespace snn {
namespace front_end {
namespace {

/// Follows the channels of a signal, and gives the levels of their bands at the end of each step.
class Analyzer {
 public:
  virtual ~Analyzer() = default;
  /// Takes whole rows, all of one step.
  virtual void add(std::span<const float> rows) = 0;
  virtual void end_step(std::vector<float>& features) = 0;
};

class LogMel final : public Analyzer {
 public:
  explicit LogMel(const InputSpec& input)
      : plan_(mel_plan(input)),
        channels_(signal_channels(input)),
        recent_(plan_.window.size() * channels_),
        frame_(plan_.fft_size),
        spectrum_(plan_.fft_size / 2 + 1) {
    fft_.SetFlag(Eigen::FFT<float>::HalfSpectrum);
  }

  void add(std::span<const float> rows) override {
    recent_.insert(recent_.end(), rows.begin(), rows.end());
  }

  void end_step(std::vector<float>& features) override {
    const std::size_t length = plan_.window.size();
    recent_.erase(recent_.begin(), recent_.end() - static_cast<std::ptrdiff_t>(length * channels_));
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      for (std::size_t i = 0; i < length; ++i)
        frame_[i] = plan_.window[i] * recent_[i * channels_ + channel];
      fft_.fwd(spectrum_.data(), frame_.data(), plan_.fft_size);
      for (const MelBand& band : plan_.bands) features.push_back(level(band));
    }
  }

 private:
  [[nodiscard]] float level(const MelBand& band) const {
    const auto power = [&](int k) {
      const std::complex<float> bin = spectrum_[band.first + k];
      return bin.real() * bin.real() + bin.imag() * bin.imag();
    };
    return mel_level(band.weights.data(), static_cast<int>(band.weights.size()), power,
                     plan_.floor);
  }

  MelPlan plan_;
  std::size_t channels_;
  std::vector<float> recent_;  ///< The last window, and the rows since. It starts as silence.
  std::vector<float> frame_;
  std::vector<std::complex<float>> spectrum_;
  Eigen::FFT<float> fft_;
};

class BandLevels final : public Analyzer {
 public:
  explicit BandLevels(const InputSpec& input)
      : plan_(filter_plan(input)), states_(feature_count(input)) {}

  void add(std::span<const float> rows) override {
    for (auto x = rows.begin(); x != rows.end(); ++rows_) {
      for (auto state = states_.begin(); state != states_.end(); ++x) {
        for (const BandPass& band : plan_.bands) (state++)->filter(band, *x);
      }
    }
  }

  void end_step(std::vector<float>& features) override {
    for (Biquad& state : states_) features.push_back(state.end_step(rows_, plan_.floor));
    rows_ = 0;
  }

 private:
  FilterPlan plan_;
  std::vector<Biquad> states_;
  int rows_ = 0;
};

}  // namespace
}  // namespace front_end

struct FeatureExtractor::Impl {
  std::unique_ptr<front_end::Analyzer> analyzer;  ///< Null if the rows are the features.
  std::size_t channels = 1;
  double rows_per_step = 1;
  std::int64_t steps = 0;
  std::size_t taken = 0;  ///< The numbers of the signal that this step has so far.

  /// The numbers of the signal in this step.
  [[nodiscard]] std::size_t step_size() const {
    return front_end::rows_of_step(steps, rows_per_step) * channels;
  }
};

FeatureExtractor::FeatureExtractor(const InputSpec& input) : impl_(std::make_unique<Impl>()) {
  front_end::check(input);
  impl_->channels = signal_channels(input);
  const Features features = features_of(input);
  if (features == Features::none) return;
  if (input.front_end.rate_hz == 0) {
    throw InputError(
        "log_mel and filter_bank features need the rate of the signal, which is not known\n"
        "  Set input.sample_rate_hz.");
  }
  impl_->rows_per_step = rows_per_step(input);
  if (features == Features::log_mel) {
    impl_->analyzer = std::make_unique<front_end::LogMel>(input);
  } else {
    impl_->analyzer = std::make_unique<front_end::BandLevels>(input);
  }
}

FeatureExtractor::FeatureExtractor(FeatureExtractor&& other) noexcept = default;
FeatureExtractor& FeatureExtractor::operator=(FeatureExtractor&& other) noexcept = default;
FeatureExtractor::~FeatureExtractor() = default;

void FeatureExtractor::push(std::span<const float> signal, std::vector<float>& features) {
  Impl& s = *impl_;
  if (signal.size() % s.channels != 0) throw Error("a front end was given a part of a row.");
  if (!s.analyzer) {
    features.insert(features.end(), signal.begin(), signal.end());
    return;
  }
  while (!signal.empty()) {
    const std::size_t count = std::min(signal.size(), s.step_size() - s.taken);
    s.analyzer->add(signal.first(count));
    signal = signal.subspan(count);
    s.taken += count;
    if (s.taken < s.step_size()) return;
    s.analyzer->end_step(features);
    s.taken = 0;
    ++s.steps;
  }
}

void FeatureExtractor::finish(std::vector<float>& features) {
  if (impl_->taken > 0) push(std::vector<float>(impl_->step_size() - impl_->taken), features);
}

}  // namespace snn
