// The trained network of the BRF paper, on the heartbeats of the QT Database.
#include <cmath>
#include <cstring>

#include "datasets/numbers/array_file.hpp"
#include "snn/evaluation.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"

namespace snn::test::brf_paper_test {
namespace {

/// All its arrays are float32.
Parameters read_arrays(const std::filesystem::path& path) {
  Parameters arrays;
  const ArrayFile file{InputFile(path)};
  for (const ArrayFile::Item& item : file.items()) {
    const DenseArray stored(item.open());
    Array& array = arrays[item.name];
    std::int64_t count = 1;
    for (const DenseArray::Axis& axis : stored.axes) count *= array.shape.emplace_back(axis.size);
    array.values.resize(count);
    std::memcpy(array.values.data(), stored.data, count * sizeof(float));
  }
  return arrays;
}

using BrfPaper = OnEachDevice;

TEST_P(BrfPaper, ItsWeightsGiveItsScore) {
  SNN_REQUIRE_DATA("qtdb-ecg");
  Parameters theirs = read_arrays(data_dir() / "qtdb-ecg/brf_published_weights.npz");
  for (float& tau : theirs.at("tau_out").values) tau = -std::expm1(-1 / std::abs(tau));
  const NeuronSpec readout{
      "readout", {}, {{"decay_input", "true"}, {"learn_decays", "true"}, {"per_channel", "true"}}};
  Model model{
      {{.shape = {4}, .steps = 1300, .kind = InputKind::series, .signal = {.unlabelled = "0"}},
       {"brf"},
       {{.type = LayerType::recurrent, .name = "hidden", .size = 36},
        {.name = "out", .size = 6, .neuron = readout}}},
      {{"hidden/weight", theirs.at("w_in")},
       {"hidden/recurrent_weight", theirs.at("w_rec")},
       {"hidden/omega", theirs.at("omega")},
       {"hidden/b_offset", theirs.at("b_offset")},
       {"out/weight", theirs.at("w_out")},
       {"out/voltage_decay", theirs.at("tau_out")}},
      {},
      Decoding::each_step};
  const Dataset data =
      load_dataset({.path = data_dir() / "qtdb-ecg", .cache = false}, model.network.input, {6});
  model.network.input = fitted_input(model.network.input, data);
  const Evaluation score = evaluate(model, Inputs(model, data.test), Device(GetParam()));
  ASSERT_EQ(score.labelled, 141 * 1300);
  // Before the first spike all outputs tie. The authors' argmax then says class 0.
  const std::int64_t right = score.correct + score.confusion.at({0, no_prediction});
  const double accuracy = static_cast<double>(right) / static_cast<double>(score.labelled);
  RecordProperty("accuracy", std::to_string(accuracy));
  EXPECT_NEAR(accuracy, 0.8622, 0.0005);
  EXPECT_NEAR(static_cast<double>(score.layers.at(0).spikes) / 141, 6913, 7);
}

SNN_ON_EACH_DEVICE(BrfPaper);

}  // namespace
}  // namespace snn::test::brf_paper_test
