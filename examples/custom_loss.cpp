// A loss of one's own: a hinge on spike counts, in a loop of forward, gradient, backward and step.
// The data is generated.   Usage: custom_loss [DEVICE]
#include <cstdio>
#include <snn/classifier.hpp>
#include <snn/eigen.hpp>
#include <snn/error.hpp>
#include <snn/network.hpp>
#include <span>
#include <vector>

namespace {

constexpr int classes = 10;
constexpr std::size_t batch = 10;

/// [samples, classes], from an output of [time, samples, classes].
snn::Matrix spike_counts(const snn::Array& output) {
  const snn::Matrix sums = snn::matrix(output).colwise().sum();
  return sums.reshaped<Eigen::RowMajor>(output.shape[1], classes);
}

/// The right class should lead each other by `margin` spikes. Returns the loss, and fills
/// `d_output`.
float hinge(const snn::Array& output, std::span<const snn::Sample> samples, snn::Array& d_output) {
  constexpr float margin = 15;
  const snn::Matrix counts = spike_counts(output);
  snn::Matrix d_counts = snn::Matrix::Zero(counts.rows(), classes);
  float loss = 0;
  for (int i = 0; i < counts.rows(); ++i) {
    const int label = samples[i].label;
    for (int other = 0; other < classes; ++other) {
      const float shortfall = margin + counts(i, other) - counts(i, label);
      if (other == label || shortfall <= 0) continue;
      loss += shortfall;
      d_counts(i, other) += 1;
      d_counts(i, label) -= 1;
    }
  }
  // A count is a sum over time, so every step has its gradient.
  d_output = output;
  snn::matrix(d_output).rowwise() = d_counts.reshaped<Eigen::RowMajor>().transpose();
  return loss;
}

double accuracy(snn::Network& network, std::span<const snn::Sample> samples) {
  network.forward(samples, {.training = false});
  const snn::Matrix counts = spike_counts(network.output());
  double right = 0;
  for (int i = 0; i < counts.rows(); ++i) {
    // Unlike the index of the maximum, this does not credit a silent network with class 0.
    const std::vector<double> scores(counts.row(i).begin(), counts.row(i).end());
    right += snn::predicted_class(scores) == samples[i].label ? 1 : 0;
  }
  return right / static_cast<double>(samples.size());
}

}  // namespace

int main(int argc, char** argv) try {
  const snn::InputSpec input{.shape = {2, 24, 24}, .steps = 100};
  const snn::NetworkSpec spec{
      .input = input, .neuron = {.model = "srm"}, .layers = {{.size = 256}, {.size = classes}}};
  const snn::Dataset data = snn::load_dataset({.generate = snn::GeneratorSpec{}}, input, {classes});
  const std::span<const snn::Sample> train = data.train;

  snn::Network network(spec, snn::Device(argc > 1 ? argv[1] : "auto"));
  network.forward(train.first(batch));
  network.calibrate(0.02);
  snn::Optimizer optimizer(network, {.learning_rate = 0.01});

  snn::Array d_output;
  for (int epoch = 1; epoch <= 5; ++epoch) {
    double loss = 0;
    for (std::size_t first = 0; first + batch <= train.size(); first += batch) {
      network.forward(train.subspan(first, batch));
      loss += hinge(network.output(), train.subspan(first, batch), d_output);
      network.backward(snn::view(d_output));
      optimizer.step();
    }
    std::printf("epoch %d: loss %.2f\n", epoch, loss / static_cast<double>(train.size()));
  }
  std::printf("test accuracy %.3f\n", accuracy(network, data.test));
} catch (const snn::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
