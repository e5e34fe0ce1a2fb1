#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/config/support.hpp"

namespace snn::test::data_test {
namespace {

class DataKeys : public ConfigTest {
 protected:
  static std::string with(const std::string& data) {
    return std::string(smallest_ranvier) + "data: " + data + "\n";
  }
  /// As read, and as read again after being written.
  std::vector<DataSpec> read_twice(const std::string& data) {
    const Config config = load(with(data));
    return {config.data, load(to_yaml(config)).data};
  }
};

TEST_F(DataKeys, Images) {
  for (const DataSpec& data :
       read_twice("{train: a, images: {threshold: 0.3, amplitude_px: 1.5, limit: 100}}")) {
    EXPECT_EQ(data.images, (ImageSpec{.threshold = 0.3, .amplitude_px = 1.5, .limit = 100}));
  }
  for (const DataSpec& data :
       read_twice("{train: a, images: {encoding: rate, max_rate: 0.25, seed: 7}}")) {
    EXPECT_EQ(data.images,
              (ImageSpec{.encoding = ImageEncoding::rate, .max_rate = 0.25, .seed = 7}));
  }
  for (const DataSpec& data : read_twice("{train: a, images: {}}")) {
    EXPECT_EQ(data.images, ImageSpec{});
  }
  for (const DataSpec& data : read_twice("{train: a}")) EXPECT_FALSE(data.images);
}

TEST_F(DataKeys, Recordings) {
  for (const DataSpec& data : read_twice(
           "{name: shd, test_fraction: 0.2, clip_unit: S, slice_stride_ms: 50, cache: no}")) {
    EXPECT_EQ(data.path, folder() / "shd");
    EXPECT_EQ(std::tie(data.name, data.test_fraction, data.clip_unit, data.slice,
                       data.slice_stride_ms, data.cache),
              std::tuple("shd", 0.2, TimeUnit::s, true, 50, false));
  }
}

TEST_F(DataKeys, ReadingAndPreprocessing) {
  const Config config = load(
      smallest_ranvier, {"input={shape: [2, 8, 8], steps: 5, bins: sum, time_unit: ms, columns: "
                         "[x, y, p, t], sensor: DAVIS, "
                         "start: first_event, hot_pixel_hz: 500, refractory_ms: 0.5, crop: {x: 1, "
                         "y: 2, width: 3, height: 4}, "
                         "downsample: [2, 3], swap_xy: true, flip_y: true, flip_polarity: true}"});
  for (const InputSpec& input : {config.network.input, load(to_yaml(config)).network.input}) {
    EXPECT_TRUE(input.sum_events);
    EXPECT_EQ(input.read, (ReadOptions{TimeUnit::ms, "xypt", Sensor::davis}));
    EXPECT_EQ(
        input.preprocess,
        (Preprocessing{
            Start::first_event, 500, 0.5, Region{1, 2, 3, 4}, {2, 3}, true, false, true, true}));
  }
  EXPECT_THAT(error(smallest_ranvier, {"input.binning=sum"}), testing::HasSubstr("bins: sum"));
}

TEST_F(DataKeys, Timing) {
  const GeneratorSpec expected{
      .type = Generator::timing, .span_ms = 12.5, .repeats = 2, .jitter_ms = 0, .noise_spikes = 0};
  for (const DataSpec& data : read_twice("{generate: {type: timing, span_ms: 12.5, repeats: 2, "
                                         "jitter_ms: 0, noise_spikes: 0}}")) {
    EXPECT_EQ(data.generate, expected);
  }
  EXPECT_FALSE(has(to_yaml(load(with("{generate: {}}"))), "span_ms"));
}

TEST_F(DataKeys, Values) {
  for (const DataSpec& data :
       read_twice("{train: [{input: a, values: [0.3, -1.2, 1e-9]}, {input: b, values: 4}]}")) {
    EXPECT_EQ(data.train.samples.at(0).values, (std::vector{0.3, -1.2, 1e-9}));
    EXPECT_EQ(data.train.samples.at(1).values, std::vector{4.0});
    EXPECT_EQ(data.train.samples.at(1).label, -1);
  }
}

TEST_F(DataKeys, MistakesNameTheLineAndTheKey) {
  for (const auto& [data, part] : std::vector<std::pair<std::string, std::string>>{
           {"{images: {encoding: poisson}}", "latency"},
           {"{images: {treshold: 1}}", "Did you mean \"threshold\""},
           {"{images: {threshold: 0}}", "data.images.threshold"},
           {"{images: {max_rate: 100}}", "a probability per step"},
           {"{images: {limit: -1}}", "data.images.limit"},
           {"{images: {}, generate: {}}", R"("generate" and "images" are both given)"},
           {"{generate: {repeats: 0}}", "data.generate.repeats"},
           {"{train: [{input: a, values: [1, .nan]}]}", "data.train[0].values[1]"},
           {"{train: [{input: a, values: 1e39}]}", "a finite number"},
           {"{train: [{input: a, values: []}]}", "the list is empty"}}) {
    const std::string message = error(with(data));
    EXPECT_TRUE(has(message, "net.yaml:3"));
    EXPECT_TRUE(has(message, part));
  }
}

}  // namespace
}  // namespace snn::test::data_test
