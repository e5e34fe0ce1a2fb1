#include <string>
#include <vector>

#include "tests/config/support.hpp"

namespace snn::test {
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
  const ImageSpec expected{ImageEncoding::latency, 0.3, 1.5, 0.25, 7, 100};
  for (const DataSpec& data :
       read_twice("{train: a, images: {encoding: latency, threshold: 0.3, amplitude_px: 1.5, "
                  "max_rate: 0.25, seed: 7, limit: 100}}")) {
    EXPECT_EQ(data.images, expected);
  }
  for (const DataSpec& data : read_twice("{train: a, images: {}}")) {
    EXPECT_EQ(data.images, ImageSpec{});
  }
  for (const DataSpec& data : read_twice("{train: a}")) EXPECT_FALSE(data.images);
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
}  // namespace snn::test
