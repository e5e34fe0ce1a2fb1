"""What each module and function becomes. A handler gets the arguments of its call."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from torch import nn

from . import neurons
from .builder import NO_NEURONS, Builder, Keys, Misshapen, Unsupported, Value, as_image, require
from .trace import takes_all_steps


def _axes(m: nn.Module) -> int:
    """Of one sample of a convolution or a pool: the channels, and one or two more."""
    return 2 if type(m).__name__.endswith("1d") else 3


def _extent(m: nn.Module, value: Any, neutral: int) -> list[int]:
    sizes = [value] * (_axes(m) - 1) if isinstance(value, int) else list(value)
    return [neutral, *sizes] if _axes(m) == 2 else (sizes * 2)[:2]


def _window(m: Any) -> Keys:
    kernel, dilation = _extent(m, m.kernel_size, 1), _extent(m, getattr(m, "dilation", 1), 1)
    if isinstance(m.padding, str):
        spans = [(m.padding == "same") * d * (k - 1) for k, d in zip(kernel, dilation, strict=True)]
        if any(span % 2 for span in spans):
            raise Unsupported("padding='same', which is uneven for this kernel")
        padding = [span // 2 for span in spans]
    else:
        padding = _extent(m, m.padding, 0)
    stride = _extent(m, m.stride or m.kernel_size, 1)
    return {"kernel": kernel, "stride": stride, "padding": padding, "dilation": dilation}


def _slide(b: Builder, x: Value, axes: int, keys: Keys) -> Value:
    return b.add([b.shaped(x, b.sample(x, axes))], keys, b.shape[-axes:])


def _weighted(m: Any) -> Keys:
    return {"neuron": NO_NEURONS} | ({} if m.bias is None else {"bias": True})


def linear(b: Builder, x: Value, m: Any) -> Value:
    b.sample(x, 1)
    # The mean over time may as well come after an affine map.
    each_step = replace(x, over_time="") if x.over_time == "mean" else x
    keys = {"type": "dense", "size": m.out_features, **_weighted(m)}
    y = replace(b.add([each_step], keys, (m.out_features,)), over_time=x.over_time)
    return b.bind(y, m, weight="weight", current_bias="bias")


def convolution(b: Builder, x: Value, m: Any) -> Value:
    require(m, padding_mode="zeros", output_padding=(0,) * len(m.output_padding))
    window, kind = _window(m), "conv_transpose" if m.transposed else "conv"
    keys = {"type": kind, "channels": m.out_channels, "groups": m.groups, **window, **_weighted(m)}
    channels, *pixels = b.shapes[x.layer]
    pointwise = (window["kernel"], window["stride"], window["padding"]) == ([1, 1], [1, 1], [0, 0])
    if pointwise and b.sample(x, _axes(m))[0] == channels:  # An image may stay one, as tokens.
        y = b.add([x], keys, b.shape[-_axes(m) :], (m.out_channels, *pixels))
    else:
        y = _slide(b, x, _axes(m), keys)
    return b.bind(y, m, weight="weight", current_bias="bias")


def batch_norm(b: Builder, x: Value, m: Any) -> Value:
    require(m, eps=1e-5, momentum=0.1, track_running_stats=True)
    if b.steps is None and m.training:
        raise Unsupported(
            "in training it normalizes each step alone. Call SpikingJelly's "
            "functional.set_step_mode(model, 'm'), or eval() to keep the running statistics"
        )
    first = 2 if takes_all_steps(m) else 1
    channels, *pixels = b.sample(x, len(x.shape) - first)
    if channels != b.shapes[x.layer][0]:
        x = b.shaped(x, (channels, *pixels))
    y = b.extend(x, {"norm": "fixed_batch" if b.steps is None or b.is_frozen(m) else "batch"})
    b.bind(y, m, norm_scale="weight", norm_shift="bias")
    return b.bind(y, m, running_mean="running_mean", running_variance="running_var")


def max_pool(b: Builder, x: Value, m: Any) -> Value:
    require(m, ceil_mode=False, return_indices=False)
    return _slide(b, x, _axes(m), {"type": "max_pool", **_window(m)})


def average_pool(b: Builder, x: Value, m: Any) -> Value:
    window = _window(m)
    padded = {"count_include_pad": True} if any(window["padding"]) else {}
    require(m, ceil_mode=False, divisor_override=None, **padded)
    return _slide(b, x, _axes(m), {"type": "avg_pool", **window})


def adaptive_pool(b: Builder, x: Value, m: Any) -> Value:
    before, after = as_image(b.sample(x, _axes(m)))[1:], as_image(b.shape[-_axes(m) :])[1:]
    sides = list(zip(before, after, strict=True))
    if before == after:
        return b.same(x)
    if after == (1, 1):
        keys: Keys = {"type": "global_pool"}
    elif all(old % new == 0 for old, new in sides):
        keys = {"type": "avg_pool", "kernel": [old // new for old, new in sides]}
    elif all(new % old == 0 for old, new in sides):
        kernel = [new // old for old, new in sides]
        keys = {"type": "unpool", "kernel": kernel, "weight": 1, "neuron": NO_NEURONS}
    else:
        raise Misshapen(f"from {list(before)} to {list(after)} pixels, its windows are uneven")
    return _slide(b, x, _axes(m), keys)


def dropout(b: Builder, x: Value, m: Any) -> Value:
    if m.p == 0 or b.is_frozen(m):
        return b.same(x)
    # SpikingJelly's keeps its mask, unless it is given the steps as further samples.
    each_step = type(m) is nn.Dropout or (b.steps is not None and not takes_all_steps(m))
    return b.add([x], {"type": "dropout", "probability": m.p, "each_step": each_step})


def voting(b: Builder, x: Value, m: Any) -> Value:
    if b.sample(x, 1)[0] % m.voting_size:
        raise Unsupported(f"its {x.shape[-1]} inputs are not a multiple of {m.voting_size}")
    return b.add([x], {"type": "average", "size": b.shape[-1]}, b.shape[-1:])


def view(b: Builder, x: Value, *_: Any, **__: Any) -> Value:
    return b.same(x)


def _pair(b: Builder, first: Any, second: Any) -> list[Value]:
    if not (isinstance(first, Value) and isinstance(second, Value)):
        raise Unsupported("one of its operands is a constant")
    if first.shape != second.shape:
        raise Misshapen(f"it broadcasts {list(first.shape)} with {list(second.shape)}")
    return [first, b.shaped(second, b.shapes[first.layer])]


def add(b: Builder, first: Any, second: Any) -> Value:
    return b.add(_pair(b, first, second), {"type": "sum"})


def subtract(b: Builder, first: Any, second: Any) -> Value:
    if first != 1 or not isinstance(second, Value):
        raise Unsupported("the only difference that is supported is 1 - x")
    return replace(second, inverted=not second.inverted)


def multiply(b: Builder, first: Any, second: Any) -> Value:
    gate, signal = (second, first) if getattr(second, "inverted", False) else (first, second)
    inverted = getattr(gate, "inverted", False)
    sources = _pair(b, replace(gate, inverted=False) if inverted else gate, signal)
    return b.add(sources, {"type": "sew", "function": "iand" if inverted else "and"})


def concatenate(b: Builder, tensors: Sequence[Value], dim: int = 0) -> Value:
    axes = len(b.shape) - dim % len(b.shape)
    parts = [b.shaped(x, b.sample(x, axes)) for x in tensors]
    if axes > 3 or len(parts) < 2:
        raise Unsupported("it must join two or more signals or images along their channels")
    return b.add(parts, {"type": "concat"}, b.shape[-axes:])


def _reduction(name: str) -> Callable[..., Value]:
    def reduce(b: Builder, x: Value, dim: Any = None, keepdim: bool = False) -> Value:
        given = [] if dim is None else [dim] if isinstance(dim, int) else dim
        dims = sorted(own % len(x.shape) for own in given)
        if dims == [0] and x.shape[0] == b.steps and not (x.over_time or x.inverted or keepdim):
            return replace(b.same(x), over_time=name)
        last = list(range(len(x.shape) - len(dims), len(x.shape)))
        if name != "mean" or not dims or dims != last or math.prod(b.shape) % b.rows(x):
            raise Unsupported("only a mean or a sum over time, or a mean over the last axes")
        groups = math.prod(b.shape) // b.rows(x)
        by_channel = groups == b.shapes[x.layer][0]
        keys = {"type": "global_pool"} if by_channel else {"type": "average", "size": groups}
        return b.add([x], keys, (groups,))

    return reduce


def attention(b: Builder, qkv: Value, heads: int, scale: float) -> Value:
    channels, *pixels = b.shapes[qkv.layer]
    keys = {"type": "attention", "heads": heads, "scale": scale, "neuron": NO_NEURONS}
    return b.add([qkv], keys, b.shape[2:], (channels // 3, *pixels))


def voltage(b: Builder, spikes: Value) -> Value:
    return replace(spikes, voltage=True)


def _as_module(handler: Callable[..., Value], kind: Any) -> Callable[..., Value]:
    return lambda b, x, *args, **keys: handler(b, x, kind(*args, **keys))


# SpikingJelly's layers of these names are PyTorch's, but for their step mode.
_SHARED: dict[str, Callable[..., Value]] = {
    "Linear": linear,
    **dict.fromkeys(["Conv1d", "Conv2d", "ConvTranspose1d", "ConvTranspose2d"], convolution),
    **dict.fromkeys(["BatchNorm1d", "BatchNorm2d"], batch_norm),
    **dict.fromkeys(["MaxPool1d", "MaxPool2d"], max_pool),
    **dict.fromkeys(["AvgPool1d", "AvgPool2d"], average_pool),
    **dict.fromkeys(["AdaptiveAvgPool1d", "AdaptiveAvgPool2d"], adaptive_pool),
    "Dropout": dropout,
    "Flatten": view,
}
_VIEWS = "clone contiguous flatten float reshape squeeze unflatten unsqueeze view"

HANDLERS: dict[str, Callable[..., Value]] = {
    # Modules, by kind_of(). The module comes after the arguments of its call.
    **{f"{package}.{name}": own for package in ("nn", "layer") for name, own in _SHARED.items()},
    "nn.Identity": view,
    "nn.Unflatten": view,
    "layer.ThresholdDependentBatchNorm1d": batch_norm,
    "layer.ThresholdDependentBatchNorm2d": batch_norm,
    "layer.VotingLayer": voting,
    "neuron.IFNode": neurons.jelly_if,
    "neuron.LIFNode": neurons.jelly_lif,
    "neuron.ParametricLIFNode": neurons.jelly_plif,
    "neuron.PSN": neurons.jelly_psn,
    "neuron.SlidingPSN": neurons.jelly_sliding_psn,
    "snntorch.Leaky": neurons.snntorch_lif,
    "snntorch.Synaptic": neurons.snntorch_lif,
    # Functions, operators and methods, by their names.
    **dict.fromkeys(_VIEWS.split(), view),
    "add": add,
    "sub": subtract,
    "mul": multiply,
    "cat": concatenate,
    "concat": concatenate,
    "mean": _reduction("mean"),
    "sum": _reduction("sum"),
    "max_pool2d": _as_module(max_pool, nn.MaxPool2d),
    "avg_pool2d": _as_module(average_pool, nn.AvgPool2d),
    "adaptive_avg_pool2d": _as_module(adaptive_pool, nn.AdaptiveAvgPool2d),
    "attend": attention,
    "voltage_of": voltage,
}
