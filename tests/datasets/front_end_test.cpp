// Features and codings, against closed forms and values from SciPy.
#include "datasets/front_end/front_end.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "core/random.hpp"
#include "tests/support/files.hpp"

namespace snn::test::front_end_test {
namespace {

using Floats = std::vector<float>;
using testing::ElementsAre;
using testing::HasSubstr;

InputSpec sound(Features features, int bands, double rate_hz) {
  return {.shape = {bands},
          .dt_ms = 10,
          .steps = 100,
          .kind = InputKind::sound,
          .front_end = {.rate_hz = rate_hz, .features = features}};
}

InputSpec series(int inputs, const FrontEnd& front_end, int steps = 8) {
  return {.shape = {inputs}, .steps = steps, .kind = InputKind::series, .front_end = front_end};
}

Floats features_in(std::span<const float> signal, const InputSpec& input,
                   std::size_t piece = 1 << 20) {
  FeatureExtractor extractor(input);
  Floats features;
  for (std::size_t at = 0; at < signal.size(); at += piece)
    extractor.push(signal.subspan(at, std::min(piece, signal.size() - at)), features);
  extractor.finish(features);
  return features;
}

Floats coded(const Floats& features, const InputSpec& input) {
  const snn::Numbers numbers = encode(features, input);
  Floats values(numbers.layout().size());
  for (int i = 0; i < std::ssize(values); ++i) values[i] = numbers[i];
  return values;
}

/// A chirp from 100 Hz, of 430 samples at 8 kHz.
Floats chirp() {
  Floats signal(430);
  for (int n = 0; n < std::ssize(signal); ++n)
    signal[n] = static_cast<float>(0.5 * std::sin(2 * std::numbers::pi * (n / 80.0 + n * n / 2e3)));
  return signal;
}

void expect_near(const Floats& found, const Floats& wanted) {
  EXPECT_THAT(found, testing::Pointwise(testing::FloatNear(2e-3F), wanted));
}

// scipy.signal.stft(x after 120 zeros, nperseg=200, noverlap=120, nfft=256, boundary=None), squared
// and weighted by triangles on HTK's scale.
TEST(LogMel, EqualsSciPysTransform) {
  expect_near(
      features_in(chirp(), sound(Features::automatic, 4, 8000)),
      {-4.0588F,  -6.9983F,  -12.7350F, -14.1454F, -2.9762F,  -2.8197F,  -5.6517F, -15.9135F,
       -7.5017F,  -3.0253F,  -2.6669F,  -6.5438F,  -19.4040F, -7.1680F,  -2.5828F, -3.1312F,
       -22.7556F, -18.9643F, -4.4587F,  -2.2884F,  -11.1827F, -10.6834F, -9.7783F, -2.6886F});
}

// scipy.signal.iirpeak at the peak of each triangle, as wide as half its base, and lfilter.
TEST(FilterBank, EqualsSciPysPeakFilters) {
  expect_near(features_in(chirp(), sound(Features::filter_bank, 4, 8000)),
              {-1.4482F, -1.9108F, -2.7455F, -3.1917F, -2.0925F, -1.3537F, -1.5768F, -2.2063F,
               -2.6981F, -2.0930F, -1.2607F, -1.5966F, -3.2132F, -2.6942F, -1.8821F, -1.2116F,
               -3.8275F, -3.3430F, -2.6309F, -1.3967F, -4.8347F, -4.5209F, -3.9710F, -2.8404F});
}

TEST(Features, DoNotDependOnThePiecesOrOnWhatFollowsOrOnOtherChannels) {
  const Random random(1, Purpose::generate);
  Floats both(2 * 2300);
  Floats second;
  for (std::size_t i = 0; i < both.size(); ++i) {
    both[i] = random.uniform(i) - 0.5F;
    if (i % 2 == 1) second.push_back(both[i]);
  }
  for (const Features kind : {Features::log_mel, Features::filter_bank}) {
    InputSpec stereo = sound(kind, 6, 22050);  // A step is 220.5 samples.
    stereo.front_end.bands = 3;
    EXPECT_EQ(signal_channels(stereo), 2);
    const Floats whole = features_in(both, stereo);
    ASSERT_EQ(whole.size(), 11 * 6);
    for (const std::size_t piece : {2, 442, 1000})
      EXPECT_EQ(features_in(both, stereo, piece), whole);
    EXPECT_EQ(features_in(std::span(both).first(2 * 2205), stereo),
              Floats(whole.begin(), whole.begin() + 10 * 6));
    const Floats alone = features_in(second, sound(kind, 3, 22050));
    for (std::size_t i = 0; i < alone.size(); ++i)
      EXPECT_EQ(alone[i], whole[i / 3 * 6 + 3 + i % 3]);
  }
}

TEST(Features, AreTheFloorInSilenceAndNoBandIsEmpty) {
  EXPECT_FLOAT_EQ(features_in(Floats(80), sound(Features::log_mel, 1, 8000))[0], std::log(1e-10F));
  EXPECT_FLOAT_EQ(features_in(Floats(80), sound(Features::filter_bank, 1, 8000))[0],
                  std::log(1e-5F));
  Floats click(80);
  click[0] = 1;
  EXPECT_THAT(features_in(click, sound(Features::log_mel, 200, 8000)),
              testing::Each(testing::Gt(-20)));
}

TEST(Coding, DirectStandardizesAndHoldsOneRow) {
  InputSpec input = series(2, {});
  input.mean = {1, 10};
  input.deviation = {2};
  EXPECT_THAT(coded({3, 10, 0, 14}, input), ElementsAre(1, 0, -0.5, 2));
  EXPECT_TRUE(encode(Floats{3, 10}, input).layout().held);
  EXPECT_THAT(input_error([&] { encode(Floats{3, NAN}, input); }), HasSubstr("feature 1 is nan"));
}

TEST(Coding, DeltaFollowsTheFeatureByThresholds) {
  const Floats wave{0.4F, 0.6F, 2.1F, 2.1F, 2.1F, 1.4F};
  EXPECT_THAT(coded(wave, series(2, {.coding = Coding::delta, .threshold = 0.5})),
              ElementsAre(0, 0, 1, 0, 1, 0, 1, 0, 1, 0, 0, 1));
  EXPECT_THAT(coded(wave, series(2, {.coding = Coding::delta, .threshold = 0.5, .max_spikes = 15})),
              ElementsAre(0, 0, 1, 0, 3, 0, 0, 0, 0, 0, 0, 1));
}

TEST(Coding, RateGivesEvenlySpacedSpikes) {
  EXPECT_THAT(coded({0.25F}, series(1, {.coding = Coding::rate})),
              ElementsAre(0, 1, 0, 0, 0, 1, 0, 0));
  InputSpec standardized = series(1, {.coding = Coding::rate, .max_spikes = 4});
  standardized.mean = {10};
  EXPECT_THAT(coded({0, 10, 11, 99}, standardized), ElementsAre(0, 2, 3, 4));
}

TEST(Coding, LatencyGivesOneSpikeForEachValue) {
  FrontEnd latency{.coding = Coding::latency, .latency_ms = 3, .reference_spike = true};
  EXPECT_THAT(coded({0.3F, 1}, series(3, latency, 4)),
              ElementsAre(0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 1, 0));
  EXPECT_THAT(input_error([&] { coded({0, 0, 0, 0}, series(3, latency, 4)); }),
              HasSubstr("one row"));
  EXPECT_THAT(coded({1}, series(1, {.coding = Coding::latency}, 4)), ElementsAre(0, 0, 1, 0));
  EXPECT_THAT(coded({1}, series(1, {.coding = Coding::latency, .range = {1, 0}}, 4)),
              ElementsAre(1, 0, 0, 0));
}

}  // namespace
}  // namespace snn::test::front_end_test
