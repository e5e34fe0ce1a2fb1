#include <gmock/gmock.h>
#include <omp.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "snn/dataset.hpp"
#include "tests/datasets/records.hpp"
#include "tests/support/files.hpp"

namespace snn::test::images_test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* image_name = "a-images-idx3-ubyte";
constexpr const char* label_name = "a-labels-idx1-ubyte";

std::string idx(std::initializer_list<std::uint32_t> sizes, const std::string& values) {
  std::string bytes = big_endian(0x800 + sizes.size(), 4);
  for (const std::uint32_t size : sizes) bytes += big_endian(size, 4);
  return bytes + values;
}

/// Two images of 2 rows and 3 columns, and their labels.
const std::string two_images = idx({2, 2, 3}, "\xff\0\0\0\0\x80\0\x01\0\xcc\0\0"s);
const std::string two_labels = idx({2}, "\7\2");

class Images : public testing::Test {
 protected:
  Images() {
    dir.write(image_name, two_images);
    dir.write(label_name, two_labels);
  }

  Dataset load() {
    data.images = spec;
    return load_dataset(data, input, {10, 1, 1});
  }
  std::string refusal() {
    return input_error([&] { load(); });
  }
  /// Images of so few pixels are not taken for copies.
  SplitSpec copy_as(const std::string& prefix) {
    dir.write(prefix + "-labels-idx1-ubyte", read_file(dir.path() / label_name));
    return {dir.write(prefix + "-images-idx3-ubyte", read_file(dir.path() / image_name))};
  }
  /// The spikes of a square image of one grey.
  std::vector<Spike> square(std::uint32_t side, int grey) {
    dir.write(image_name, idx({1, side, side}, std::string(side * side, static_cast<char>(grey))));
    dir.write(label_name, idx({1}, "\1"));
    return load().train[0].input;
  }

  ScratchDir dir;
  ImageSpec spec{.encoding = ImageEncoding::latency};
  DataSpec data{.path = dir.path(), .train = {image_name}};
  InputSpec input{.shape = {1, 2, 3}, .steps = 10};
};

TEST_F(Images, LatencyIsShorterForBrighterAndBlackIsSilent) {
  const Dataset set = load();
  EXPECT_EQ(listed(set.train), "a-images-idx3-ubyte:0=7 a-images-idx3-ubyte:1=2 ");
  EXPECT_THAT(set.train[0].input, ElementsAre(Spike{250, 0}, Spike{4250, 5}));
  EXPECT_THAT(set.train[1].input, ElementsAre(Spike{2250, 3}, Spike{9250, 1}));
  input.shape = {6, 1, 1};
  EXPECT_EQ(load().train[0].input, set.train[0].input);
  input.shape = {2, 4, 7};  // One row down, two columns in, on the ON channel.
  EXPECT_THAT(load().train[0].input,
              ElementsAre(Spike{250, (1 * 7 + 2) * 2 + 1}, Spike{4250, (2 * 7 + 4) * 2 + 1}));
}

TEST_F(Images, AreFoundInEverySpellingAndUnpackedByContent) {
  const std::vector<Spike> expected = load().train[1].input;
  for (const auto& [images, labels] : std::vector<std::array<std::string, 2>>{
           {"b-images-idx3-ubyte.gz", "b-labels-idx1-ubyte.gz"},
           {"c-images.idx3-ubyte", "c-labels.idx1-ubyte"},
           {"d-images.idx3-ubyte", "d-labels-idx1-ubyte.gz"},
           {"images-idx3/e-images-idx3-ubyte.gz", "images-idx3/e-labels.idx1-ubyte"}}) {
    for (const bool packed : {false, true}) {
      data.train.source = dir.write(images, packed ? gzip(two_images) : two_images);
      dir.write(labels, packed ? two_labels : gzip(two_labels));
      const Sample sample = load().train.at(1);
      EXPECT_EQ(sample.input, expected) << images;
      EXPECT_EQ(sample.label, 2) << images;
    }
  }
}

TEST_F(Images, LabelsBeyondTheOutputsAreNames) {
  dir.write(label_name, idx({2}, "\32\1"));
  const Dataset set = load();
  EXPECT_THAT(set.classes, ElementsAre("1", "26"));
  EXPECT_EQ(set.train[0].label, 1);
}

TEST_F(Images, CopiesOfTestImagesAreNotTrainedOn) {
  const auto write = [&](const std::string& prefix, const std::string& greys) {
    std::string pixels;
    for (const char grey : greys) pixels += std::string(16, grey);
    const auto count = static_cast<std::uint32_t>(greys.size());
    dir.write(prefix + "-labels-idx1-ubyte", idx({count}, std::string(count, '\1')));
    return SplitSpec{dir.write(prefix + "-images-idx3-ubyte", idx({count, 4, 4}, pixels))};
  };
  input.shape = {1, 4, 4};
  data.train = write("a", "abc");
  data.test = write("b", "xby");
  const Dataset set = load();
  EXPECT_EQ(listed(set.train), "a-images-idx3-ubyte:0=1 a-images-idx3-ubyte:2=1 ");
  EXPECT_EQ(set.test.size(), 3);
  data.test = write("b", "cab");
  EXPECT_THAT(refusal(), HasSubstr("same content"));
  data.test = data.train;
  EXPECT_TRUE(load().test.empty());
}

TEST_F(Images, TheLimitAppliesToEachSplit) {
  data.validation = copy_as("b");
  data.test = copy_as("c");
  spec.limit = 1;
  const Dataset set = load();
  for (const auto& split : {set.train, set.validation, set.test}) {
    EXPECT_EQ(listed(split).substr(1), "-images-idx3-ubyte:0=7 ");
  }
  spec.limit = 3;
  EXPECT_EQ(load().test.size(), 2);
}

TEST_F(Images, BadFilesAreNamedWithWhatWasFound) {
  const std::string packed = gzip(two_images);
  std::string wrong_sum = packed;
  ++wrong_sum[packed.size() - 8];
  const std::vector<std::array<std::string, 3>> cases{
      {image_name, "", "is empty"},
      {image_name, "<html>Not found</html>", "is text"},
      {image_name, two_labels, "is IDX labels, not IDX images"},
      {image_name, "\0\0\x0d\3"s, "type 0x0d"},
      {image_name, two_images.substr(0, 10), "within its header"},
      {image_name, two_images.substr(0, 27), "declares 2 images, but it ends after 1"},
      {image_name, two_images + "x", "goes on after the 2 images"},
      {image_name, idx({0, 2, 3}, ""), "0 images"},
      {image_name, idx({1, 0xffffffff, 0xffffffff}, "x"), "4294967295x4294967295"},
      {image_name, gzip(idx({0xffffffff, 30000, 30000}, "x")), "ends after 0"},
      {image_name, packed.substr(0, packed.size() - 12), "cut short"},
      {image_name, wrong_sum, "damaged"},
      {label_name, idx({3}, "\1\1\1"), "has 3 labels, but a-images-idx3-ubyte has 2 images"},
      {label_name, idx({2}, "\1"), "declares 2 labels, but it ends after 1"},
      {label_name, two_images, "not IDX labels"}};
  for (const auto& [name, bytes, what] : cases) {
    dir.write(image_name, two_images);
    dir.write(name, bytes);
    EXPECT_THAT(refusal(), AllOf(HasSubstr(name + ": "), HasSubstr(what)));
  }
}

TEST_F(Images, MistakesInTheConfigAreExplained) {
  EXPECT_THAT(input_error([&] { load_dataset(data, input, {10, 1, 1}); }),
              HasSubstr("images: {encoding: camera}"));
  input.shape = {1, 3, 2};
  EXPECT_THAT(refusal(), AllOf(HasSubstr("2x3 pixels"), HasSubstr("[1, 2, 3]")));
  spec.encoding = ImageEncoding::camera;
  input.shape = {1, 2, 3};
  EXPECT_THAT(refusal(), HasSubstr("[2, 2, 3]"));
  input.shape = {2, 2, 3};
  spec.threshold = 0;
  EXPECT_THAT(refusal(), HasSubstr("data.images.threshold is 0"));
  data.train.source = dir.write("b-images.idx3-ubyte", two_images);
  EXPECT_THAT(refusal(), HasSubstr("no file b-labels.idx1-ubyte"));
  data.train.source = dir.write("pictures", two_images);
  EXPECT_THAT(refusal(), HasSubstr("NAME-labels-idx1-ubyte"));
  data.train.source = "absent";
  EXPECT_THAT(refusal(), HasSubstr("data.train: there is no file or folder"));
  data.train.source = ".";
  EXPECT_THAT(refusal(), HasSubstr("no class folders with images"));
}

TEST_F(Images, PngAndNumpyGiveWhatIdxDoes) {
  dir.write(image_name, idx({1, 2, 3}, "\0\xff\x33\x66\0\0"s));
  dir.write(label_name, idx({1}, "\1"));
  const SpikeList expected = load().train.at(0).input;
  ASSERT_EQ(expected.size(), 3);
  data.path = fixture("images");
  data.test.source = "keras.npz";
  const std::string list = dir.write("list.csv", "file;label\nPictures\\b\\real;x\n");
  for (const auto& [source, labels] : std::vector<std::array<std::string, 2>>{
           {"pictures", "deep.png=0 grey.png=0 clear.png=1 colour.png=1 real.npy=1 "},
           {list, "real.npy=0 "},
           {"train_images.npy", "train_images.npy:0=1 "},
           {"keras.npz", "keras.npz:0=1 keras.npz:1=0 "}}) {
    data.train.source = source;
    const Dataset set = load();
    EXPECT_EQ(listed(set.train), labels);
    EXPECT_EQ(listed(set.test), "keras.npz:0=2 ");
    for (const Sample& sample : set.train) EXPECT_EQ(sample.input, expected) << sample.name;
  }
}

TEST_F(Images, ABlackImageIsReported) {
  input.shape = {1, 3, 3};
  square(3, 0);
  EXPECT_THAT(load().warnings, ElementsAre(HasSubstr("1 of 1 images give no events")));
}

TEST_F(Images, RateIsInProportionToIntensity) {
  spec = {.encoding = ImageEncoding::rate, .max_rate = 0.5};
  input = {.shape = {1, 20, 20}, .steps = 100};
  for (const int grey : {255, 102, 10}) {
    const double p = 0.5 * grey / 255;
    const std::vector<Spike> spikes = square(20, grey);
    EXPECT_NEAR(spikes.size(), 40000 * p, 4 * std::sqrt(40000 * p * (1 - p)));
    EXPECT_TRUE(std::ranges::is_sorted(spikes, {}, &Spike::t_us));
    EXPECT_TRUE(std::ranges::adjacent_find(spikes) == spikes.end());
  }
  spec.max_rate = 1;
  EXPECT_EQ(square(20, 255).size(), 40000);
  spec.max_rate = 0;
  EXPECT_EQ(square(20, 255).size(), 0);
}

TEST_F(Images, RateDependsOnTheSeedAndThePositionAlone) {
  dir.write(image_name, idx({40, 2, 3}, std::string(240, '\x80')));
  dir.write(label_name, idx({40}, std::string(40, '\1')));
  spec.encoding = ImageEncoding::rate;
  input.steps = 100;
  data.test = copy_as("b");
  const int threads = omp_get_max_threads();
  omp_set_num_threads(3);
  const Dataset all = load();
  omp_set_num_threads(1);
  spec.limit = 20;
  const Dataset some = load();
  omp_set_num_threads(threads);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(some.test[i].input, all.test[i].input);
  EXPECT_NE(all.train[0].input, all.train[1].input);
  EXPECT_NE(all.train[0].input, all.test[0].input);
  spec.seed = 1;
  EXPECT_NE(load().train[0].input, all.train[0].input);
}

class Camera : public Images {
 protected:
  Camera() {
    spec = {};
    input = {.shape = {2, 21, 21}, .steps = 90};
  }
};

TEST_F(Camera, ADotGoesRoundTheTriangle) {
  spec = {.threshold = 0.05, .amplitude_px = 6};
  const std::vector<Spike> spikes = square(1, 255);
  ASSERT_GT(spikes.size(), 500);
  const double reach = 6 * std::sqrt(0.75);
  const std::array xs{10 - reach, 10.0, 10 + reach, 10 - reach};
  const std::array ys{7.0, 16.0, 7.0, 7.0};
  std::array<double, 2> lead{};  // Along the motion, by polarity.
  for (const Spike& spike : spikes) {
    const double path = 3 * spike.t_us / 89500.0;
    const int leg = static_cast<int>(path);
    const int pixel = static_cast<int>(spike.index / 2);
    const int row = pixel / 21;
    const double dx = pixel % 21 - std::lerp(xs.at(leg), xs.at(leg + 1), path - leg);
    const double dy = row - std::lerp(ys.at(leg), ys.at(leg + 1), path - leg);
    EXPECT_LT(std::max(std::abs(dx), std::abs(dy)), 1.5) << spike.t_us;
    lead.at(spike.index % 2) += dx * (xs[leg + 1] - xs[leg]) + dy * (ys[leg + 1] - ys[leg]);
  }
  EXPECT_LT(lead[0], 0);
  EXPECT_GT(lead[1], 0);
}

TEST_F(Camera, CountsGreyLevelsInThresholds) {
  spec.amplitude_px = 4;
  for (const int grey : {20, 50, 100, 160, 255}) {
    // The pixel at row 14, column 10 is on black, then wholly on the square, then on black again.
    const std::vector<Spike> spikes = square(7, grey);
    const int crossings = static_cast<int>(std::log(1 + 1.71828 * grey / 255) / spec.threshold);
    EXPECT_EQ(std::ranges::count(spikes, (14 * 21 + 10) * 2 + 1, &Spike::index), crossings);
    EXPECT_EQ(std::ranges::count(spikes, (14 * 21 + 10) * 2, &Spike::index), crossings);
  }
}

TEST_F(Camera, GivesTheSameEventsAtAnyLength) {
  const auto counts = [&](int steps, double dt_ms) {
    input.steps = steps;
    input.dt_ms = dt_ms;
    const std::vector<Spike> spikes = square(21, 200);  // It leaves the sensor in part.
    EXPECT_TRUE(std::ranges::is_sorted(spikes, {}, &Spike::t_us));
    EXPECT_LT(std::nearbyint(spikes.at(spikes.size() - 1).t_us / (1000 * dt_ms)), steps);
    EXPECT_GT(spikes.back().t_us, 900 * dt_ms * steps);
    std::map<std::uint32_t, int> by_neuron;
    for (const Spike& spike : spikes) ++by_neuron[spike.index];
    return by_neuron;
  };
  const auto brief = counts(30, 1);
  EXPECT_EQ(counts(100, 0.5), brief);
  EXPECT_EQ(counts(4000, 1000), brief);
}

}  // namespace
}  // namespace snn::test::images_test
