// Playing recordings on a simulator, with the checks and the warnings of snn-sim.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "snn/classifier.hpp"
#include "snn/evaluation.hpp"
#include "snn/review.hpp"

namespace snn::python {
namespace {

using Samples = std::vector<Sample>;
using Scores = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

/// Plays each from rest. `batch` and `chunk` are the simulator's.
std::vector<int> predict(Simulator& simulator, const Model& model, const Samples& samples,
                         int batch, int chunk, std::optional<int> steps, bool whole,
                         PlaybackReview& review) {
  std::vector<int> predictions;
  const auto on_chunk = [](const Simulator&, std::size_t, std::span<const Input>) {
    check_signals();
  };
  const auto on_batch = [&](const Simulator&, std::size_t, std::span<const Input> inputs) {
    for (int i = 0; i < std::ssize(inputs); ++i) {
      predictions.push_back(simulator.prediction(i));
      review.add_played(inputs[i]);
      review.add_prediction(inputs[i], predictions.back());
    }
  };
  play_batches(simulator, model, Inputs(model, samples, {.steps = steps, .whole = whole}),
               {.batch = batch, .chunk = chunk, .on_chunk = on_chunk, .on_batch = on_batch});
  return predictions;
}

std::vector<int> classes_of(const Scores& scores) {
  std::vector<int> classes(scores.shape(0));
  for (std::size_t row = 0; row < classes.size(); ++row) {
    classes[row] = predicted_class({scores.data() + row * scores.shape(1), scores.shape(1)});
  }
  return classes;
}

}  // namespace

void bind_playback(nb::module_& m) {
  nb::class_<PlaybackReview>(m, "PlaybackReview")
      .def(nb::init<const Model&>())
      .def("add_opened",
           [](PlaybackReview& review, const Sample& sample, const NetworkSpec& spec) {
             if (sample.outside > 0 || !sample.warnings.empty())
               review.add_opened(Input(sample, spec.input));
           })
      .def("warnings", &PlaybackReview::warnings);
  m.def("predict", predict, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
        nb::arg(), nb::arg(), Unlocked());
  m.attr("MAX_PLAYED_STEPS") = max_played_steps;
  m.def("predicted_classes", classes_of);
  m.def("is_open_ended", [](const Model& model) { return model.open_ended; });
  m.def("length_of", [](const Sample& sample, const NetworkSpec& spec) {
    return Input(sample, spec.input).length();
  });
  m.def("review_samples", [](const std::vector<const Sample*>& samples, const NetworkSpec& spec) {
    return review_samples(samples, spec.input);
  });
}

}  // namespace snn::python
