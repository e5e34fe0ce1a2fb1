#include "layers/window.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

namespace snn {
namespace {

/// Fills in `out`.
Axis with_output(Axis a, bool overhang, const char* side) {
  if (a.kernel < 1 || a.stride < 1 || a.dilation < 1 || a.padding < 0) {
    throw InputError("kernel, stride and dilation must be at least 1, and padding at least 0.");
  }
  const Index span = Index{a.dilation} * (a.kernel - 1) + 1;
  const Index room = a.in + 2 * Index{a.padding} - span;
  Index out = 0;
  if (a.transposed) {
    out = Index{a.in - 1} * a.stride - 2 * Index{a.padding} + span;
  } else if (overhang) {
    // No window starts beyond the edge.
    out = min(ceil_div<Index>(max<Index>(room, 0), a.stride) + 1,
              ceil_div<Index>(Index{a.in} + a.padding, a.stride));
  } else if (room >= 0) {
    out = room / a.stride + 1;
  }
  if (out < 1 || out > (1 << 22) || span > (1 << 22) || a.padding > (1 << 22)) {
    throw InputError(fmt::format(
        "a kernel of {} (stride {}, padding {}, dilation {}) on a {} of {} gives an output {} of "
        "{}.\n  Change the kernel or the padding.",
        a.kernel, a.stride, a.padding, a.dilation, side, a.in, side, max<Index>(out, 0)));
  }
  a.out = static_cast<int>(out);
  return a;
}

}  // namespace

ConvDescriptor window_of(const LayerSpec& layer, const Shape& in, const WindowRule& rule) {
  const auto [pooling, transposed, overhang] = rule;

  if (!pooling &&
      (layer.groups < 1 || in.channels % layer.groups != 0 || layer.size % layer.groups != 0)) {
    throw InputError(fmt::format(
        "groups is {}, but it must divide both the {} input channels and the {} output channels.",
        layer.groups, in.channels, layer.size));
  }
  const bool shrinking = !transposed && (pooling || layer.padding == Extent{0, 0});
  if (shrinking && in.size() == in.channels && layer.kernel != Extent{}) {
    throw InputError(
        fmt::format("its input is flat: {0} channels of one pixel, with nothing for a kernel to "
                    "move over.\n  For "
                    "a row of {0} inputs, give the input the shape [1, {0}].",
                    in.channels));
  }
  const Extent stride = layer.stride.value_or(pooling ? layer.kernel : Extent{});
  const Axis y{
      in.height, 0, layer.kernel.height, stride.height, layer.padding.height, layer.dilation.height,
      transposed};
  const Axis x{
      in.width,  0, layer.kernel.width, stride.width, layer.padding.width, layer.dilation.width,
      transposed};
  if (static_cast<double>(y.kernel) * x.kernel * in.channels > 0x1p26) {
    throw InputError(fmt::format("a kernel of {}x{} is too large.", y.kernel, x.kernel));
  }
  return {with_output(y, overhang, "height"), with_output(x, overhang, "width"), in.channels,
          pooling ? in.channels : layer.size};
}

bool covers_input(const Axis& axis) {
  for (int out = 0; out < axis.out; ++out) {
    int tap = 0;
    while (tap < axis.kernel && axis.source(out, tap) < 0) ++tap;
    if (tap == axis.kernel) return false;
  }
  return 2 * axis.padding <= axis.kernel;
}

}  // namespace snn
