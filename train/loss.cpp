#include "train/loss.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/spec.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

InputSpec output_of(const DeviceGraph& network) {
  return network.plan().timing(network.graph().output);
}

bool is_filtered(LossType type) {
  return type == LossType::spike_time || type == LossType::num_spikes ||
         type == LossType::van_rossum;
}

/// The filter of the losses that have one: the PSP, or `order` exponentials in series.
std::vector<float> kernel_of(const LossSpec& spec, const DeviceGraph& network) {
  if (spec.type != LossType::van_rossum) return network.graph().output_psp;
  const InputSpec output = output_of(network);
  const double keep = std::exp(-output.dt_ms / spec.tau_ms);
  std::vector<double> taps(clamped(whole_steps(spec.length_ms, output.dt_ms), 1, output.steps));
  taps[0] = 1;
  for (int i = 0; i < spec.order; ++i) {
    for (std::size_t j = 1; j < taps.size(); ++j) taps[j] += keep * taps[j - 1];
  }
  return {taps.begin(), taps.end()};
}

std::size_t series_of(const DeviceGraph& network) {
  return static_cast<std::size_t>(network.plan().options().batch) * output_of(network).shape.size();
}

std::size_t scratch_floats(const LossSpec& spec, const DeviceGraph& network) {
  const InputSpec output = output_of(network);
  const int batch = network.plan().options().batch;
  if (spec.type == LossType::prob_spikes)
    return batch * ops::WindowLoss::task_scratch(output.steps);
  if (is_filtered(spec.type)) {
    return series_of(network) *
           ops::FilteredLoss::task_scratch(output.steps,
                                           static_cast<int>(kernel_of(spec, network).size()));
  }
  const bool windowed = spec.moving_window_ms > 0 || spec.type == LossType::mse;
  return batch * ops::RateLoss::task_scratch(output.steps, output.shape.size(), windowed);
}

}  // namespace

Loss::Loss(const LossSpec& spec, DeviceGraph& network, const std::vector<const Sample*>& samples)
    : spec_(spec),
      backend_(network.backend()),
      output_(output_of(network)),
      region_{nearest_step(spec.start_ms, output_),
              spec.stop_ms ? nearest_step(*spec.stop_ms, output_) : output_.steps,
              static_cast<float>(spec.false_count)},
      targets_(spec, output_, network.plan().options().batch, backend_, samples),
      losses_(backend_, series_of(network)),
      counts_(backend_, series_of(network)),
      scratch_(backend_, scratch_floats(spec, network)) {
  if (spec.type != LossType::spike_time && region_.stop <= region_.start) {
    throw InputError(fmt::format(
        "the loss counts spikes from step {} to step {} of {}, which is no time at all.\n  Change "
        "the start or the stop of its region.",
        region_.start, region_.stop, output_.steps));
  }
  if (spec.type == LossType::first_spike &&
      network.plan()[network.graph().output].type != DType::bits) {
    throw InputError(
        "the first_spike loss needs spikes, but the last layer sends numbers.\n  Use cross_entropy "
        "or mse.");
  }
  const std::vector<float> kernel = kernel_of(spec, network);
  kernel_ = {backend_, kernel};
  std::vector<float> sums(kernel.size() + 1);
  std::partial_sum(kernel.begin(), kernel.end(), sums.begin() + 1);
  kernel_sums_ = {backend_, sums};
}

std::size_t Loss::bytes(const LossSpec& spec, const DeviceGraph& network) {
  return sizeof(float) * (2 * series_of(network) + scratch_floats(spec, network));
}

float Loss::weight(Index terms) const {
  return spec_.reduction == Reduction::mean ? 1 / static_cast<float>(terms) : 1;
}

ops::RateLoss Loss::rate_loss(const ops::LossSignals& io, const Tensor& target) const {
  using Kind = ops::Criterion::Kind;
  const bool squares = spec_.type == LossType::spike_rate || spec_.type == LossType::mse;
  const bool by_share =
      spec_.type == LossType::spike_max && spec_.confidence != Confidence::softmax;
  const bool moving = spec_.moving_window_ms > 0 &&
                      (spec_.type == LossType::spike_rate || spec_.type == LossType::spike_max);
  const int window = moving ? max(nearest_step(spec_.moving_window_ms, output_), 1)
                            : static_cast<int>(targets_.values_by_step());
  const int length = region_.stop - region_.start;
  const ops::Criterion criterion{
      squares    ? Kind::squares
      : by_share ? Kind::probability
                 : Kind::softmax,
      weight(Index{window > 0 ? length : 1} * (squares ? io.output.features : 1)),
      static_cast<float>(spec_.true_rate),
      static_cast<float>(spec_.false_rate),
      static_cast<float>(spec_.logit_scale),
      0.5F / static_cast<float>(window > 0 ? window : length)};
  return {io,
          criterion,
          decoding_of(spec_) == Decoding::maximum,
          region_.start,
          region_.stop,
          window,
          targets_.values(),
          target};
}

ops::Portable Loss::operation(const ops::LossSignals& io, const Tensor& target) const {
  if (spec_.type == LossType::prob_spikes) {
    return ops::WindowLoss{io, region_.start, region_.stop,
                           max(nearest_step(spec_.window_ms, output_), 1)};
  }
  if (spec_.type == LossType::first_spike) {
    return ops::FirstSpikeLoss{
        io, target, nearest_step(spec_.true_ms, output_),
        spec_.false_ms ? nearest_step(*spec_.false_ms, output_) : output_.steps,
        weight(io.output.features)};
  }
  if (!is_filtered(spec_.type)) return rate_loss(io, target);
  const float factor = spec_.type == LossType::van_rossum
                           ? 2 * weight(Index{output_.steps} * io.output.features)
                           : static_cast<float>(output_.dt_ms);
  return ops::FilteredLoss{io,
                           target,
                           targets_.counts(),
                           region_,
                           static_cast<float>(spec_.true_count),
                           kernel_.data(),
                           kernel_sums_.data(),
                           static_cast<int>(kernel_.size()),
                           factor};
}

void Loss::evaluate(const ops::Batch& batch, const Tensor& output, const Tensor& d_output,
                    ops::Outcome* outcomes) {
  const ops::LossSignals io{batch,    targets_.labels(), output_.shape,  output,
                            d_output, losses_.data(),    counts_.data(), scratch_.data()};
  backend_.run(operation(io, targets_.spikes(batch)));
  backend_.on_side_stream(0, [&] { backend_.run(ops::ScoreSamples{io, outcomes}); });
}

}  // namespace snn
