// The keys of an input of numbers, and the rules between them and other settings.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "datasets/front_end/front_end.hpp"
#include "io/settings/checks.hpp"
#include "io/settings/tables.hpp"

namespace snn {
namespace {

std::optional<Violation> check_axes(const InputSpec& input) {
  const std::string_view letters = input.kind == InputKind::images   ? "nchw"
                                   : input.kind == InputKind::series ? "ntc"
                                                                     : "ntchw";
  const auto is_valid = [&](char letter) {
    return letter == '_' || (letters.find(letter) != std::string_view::npos &&
                             std::ranges::count(input.axes, letter) == 1);
  };
  if (std::ranges::all_of(input.axes, is_valid)) return std::nullopt;
  return Violation{"input.axes",
                   fmt::format("expected letters of \"{}\", each at most once, found \"{}\"",
                               letters, input.axes)};
}

/// Other tools give these in levels up to 255, which would leave the network next to no input.
std::optional<Violation> check_image_scale(const InputSpec& input) {
  for (const auto& [key, given] :
       {std::pair{"input.mean", &input.mean}, {"input.deviation", &input.deviation}}) {
    for (const double number : *given) {
      if (std::abs(number) <= 4) continue;
      return Violation{
          key,
          fmt::format("an image goes from 0 to 1, so {} is too large; divide it by 255", number)};
    }
  }
  return std::nullopt;
}

std::optional<Violation> check_source(const InputSpec& input, const DataSpec& data) {
  const bool direct = data.images && data.images->encoding == ImageEncoding::direct;
  if (data.images && input.kind != (direct ? InputKind::images : InputKind::events)) {
    return Violation{
        "input.kind",
        fmt::format("data.images gives {}; remove one of the two{}", direct ? "images" : "events",
                    direct ? "" : ", or set data.images.encoding to direct")};
  }
  if (data.generate && data.generate->type != Generator::random && input.kind != InputKind::events)
    return Violation{"input.kind", "this generator gives events; only \"random\" gives numbers"};
  const Shape& shape = input.shape;
  if (input.kind == InputKind::images && shape.channels != 1 && shape.channels != 3) {
    return Violation{"input.shape",
                     fmt::format("expected [1, height, width] for grey images or [3, height, "
                                 "width] for colour, found {}",
                                 to_string(shape))};
  }
  if (input.resize_from && shape.height == 1 && shape.width == 1)
    return Violation{"input.resize_from", "a flat input has no height and width to resize"};
  return std::nullopt;
}

}  // namespace

Fields number_fields(InputSpec& spec) {
  const bool events = spec.kind == InputKind::events;
  const bool images = spec.kind == InputKind::images;
  const IdleReason for_numbers{"it is for an input of numbers, and this one takes events",
                               "Remove it, or set input.frames or input.kind.",
                               {"kind", "frames"}};
  const auto only = [](std::string_view reason) {
    return IdleReason{reason, "Remove it, or change input.kind.", {"kind"}};
  };
  constexpr Range spread{1e-30, largest_number, "a finite number above 0"};
  Fields table{
      ConfigField("kind", choice(&spec.kind, {"events", "images", "arrays", "sound", "series"})),
      ConfigField("frames", choice(&spec.frames, {"none", "by_count", "by_time"}))
          .also({"split_by"})
          .idle_if(!events, only("frames are made of events")),
      ConfigField("resize_from", &spec.resize_from, integers(1, max_extent))
          .also({"sensor_size"})
          .idle_if(!spec.takes_numbers(), for_numbers)
          .idle_if(images, only("images of any size are resized without it"))
          .idle_if(spec.takes_sequences(), only("a sequence is not resized")),
      ConfigField("fit", choice(&spec.fit, {"crop", "stretch"}))
          .idle_if(!images, only("it is for images; resize_from resizes other numbers")),
      ConfigField("axes", &spec.axes)
          .also({"layout"})
          .idle_if(events, only("it is for arrays, and the input takes events"))
          .idle_if(spec.kind == InputKind::sound, only("it is for arrays, not sound files")),
      ConfigField("mean", &spec.mean).idle_if(!spec.takes_numbers(), for_numbers),
      ConfigField("deviation", &spec.deviation, spread)
          .also({"std"})
          .idle_if(!spec.takes_numbers(), for_numbers)};
  for (ConfigField& field : table) field.is_sparse = true;
  return table;
}

std::optional<Violation> find_number_violation(const Config& config) {
  const InputSpec& input = config.network.input;
  if (!input.takes_numbers()) return std::nullopt;
  if (input.takes_sequences()) {
    if (const auto found = find_front_end_problem(input))
      return Violation{found->key, found->problem};
    const std::optional<Violation> found = check_source(input, config.data);
    return found || input.kind == InputKind::sound ? found : check_axes(input);
  }
  for (const auto& [key, given] :
       {std::pair{"input.mean", &input.mean}, {"input.deviation", &input.deviation}}) {
    if (given->size() <= 1 || std::ssize(*given) == input.shape.channels) continue;
    return Violation{key,
                     fmt::format("expected one number, or one for each of {} channels, found {}",
                                 input.shape.channels, given->size())};
  }
  std::optional<Violation> found = check_source(input, config.data);
  if (!found && input.kind == InputKind::images) found = check_image_scale(input);
  return found || input.kind == InputKind::events ? found : check_axes(input);
}

}  // namespace snn
