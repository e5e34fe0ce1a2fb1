// Playing recordings on a simulator, with the checks and the warnings of snn-sim.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "snn/classifier.hpp"
#include "snn/review.hpp"
#include "snn/streaming.hpp"

namespace snn::python {
namespace {

using Samples = std::vector<Sample>;
using Given = std::variant<std::vector<std::string>, Samples>;
using Scores = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

void check_signals_in_chunk(const Simulator&, std::size_t, std::span<const Input>) {
  check_signals();
}

/// Plays each from rest. `batch` and `chunk` are the simulator's.
std::vector<int> predict(Simulator& simulator, const Model& model, const Samples& samples,
                         int batch, int chunk, std::optional<int> steps, bool whole,
                         PlaybackReview& review) {
  std::vector<int> predictions;
  play_batches(simulator, model, Inputs(model, samples, {.steps = steps, .whole = whole}),
               {.batch = batch,
                .chunk = chunk,
                .on_chunk = check_signals_in_chunk,
                .on_answer = [&](const Answer& one) { predictions.push_back(one.prediction); },
                .review = &review});
  return predictions;
}

/// The classes of the steps of one sample, and their values. One of the two is empty.
std::tuple<std::vector<int>, std::vector<float>> predict_steps(Simulator& simulator,
                                                               const Model& model,
                                                               const Sample& sample, int chunk,
                                                               std::optional<int> steps, bool whole,
                                                               PlaybackReview& review) {
  Answer answer;
  play_batches(simulator, model,
               Inputs(model, std::span(&sample, 1), {.steps = steps, .whole = whole}),
               {.batch = 1,
                .chunk = chunk,
                .on_chunk = check_signals_in_chunk,
                .on_answer = [&](const Answer& one) { answer = one; },
                .review = &review});
  return {std::move(answer.step_predictions), std::move(answer.step_values)};
}

Inputs inputs_of(const Model& model, const Given& given, const InputOptions& options) {
  return std::visit([&](const auto& list) { return Inputs(model, list, options); }, given);
}

/// `pj` is in the order of EnergyCosts.
std::string evaluate_as_json(const Model& model, const Given& given, const InputOptions& options,
                             const Device& device, const std::array<double, 3>& pj) {
  PlaybackReview review(model);
  const Evaluation result = evaluate(model, inputs_of(model, given, options), device,
                                     {.on_chunk = check_signals_in_chunk, .review = &review});
  for (const std::string& warning : review.warnings()) options.note("Warning: " + warning);
  return summary_json(result, {pj[0], pj[1], pj[2]});
}

void stream(const Model& model, const Given& given, const InputOptions& options,
            const Device& device, std::optional<double> window_ms, const std::string& format,
            bool realtime, nb::handle on_window) {
  const auto tell = [&](const WindowAnswer& w) {
    const nb::gil_scoped_acquire acquire;
    on_window(w.input, w.number, w.start_ms, w.stop_ms, w.prediction, w.counts, w.values,
              w.played_events, w.late_events);
  };
  const auto never = [] {
    check_signals();
    return false;
  };
  play_windows(model, inputs_of(model, given, options), device,
               {.window_ms = window_ms,
                .format = format,
                .realtime = realtime,
                .on_window = tell,
                .should_stop = never});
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
  m.def("predict_steps", predict_steps, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
        nb::arg().none(), nb::arg(), nb::arg(), Unlocked());
  nb::class_<InputOptions>(m, "InputOptions")
      .def(nb::init<>())
      .def_rw("steps", &InputOptions::steps, nb::arg().none())
      .def_rw("whole", &InputOptions::whole)
      .def_rw("model_file", &InputOptions::model_file)
      .def_rw("data", &InputOptions::data)
      .def_rw("note", &InputOptions::note);
  m.def("evaluate", evaluate_as_json, Unlocked());
  m.def("stream", stream, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
        nb::arg(), nb::arg(), Unlocked());
  const EnergyCosts loihi;
  m.attr("LOIHI_PJ") = std::array{loihi.synapse_pj, loihi.update_pj, loihi.spike_pj};
  m.attr("MAX_PLAYED_STEPS") = max_played_steps;
  m.def("predicted_classes", classes_of);
  m.def("is_open_ended", [](const Model& model) { return model.open_ended; });
  m.def("takes_sequences", [](const NetworkSpec& spec) { return spec.input.takes_sequences(); });
  m.def("sample_rate_hz", [](const NetworkSpec& spec) { return spec.input.front_end.rate_hz; });
  m.def("length_of", [](const Sample& sample, const NetworkSpec& spec) {
    return Input(sample, spec.input).length();
  });
  m.def("review_samples", [](const std::vector<const Sample*>& samples, const NetworkSpec& spec) {
    return review_samples(samples, spec.input);
  });
}

}  // namespace snn::python
