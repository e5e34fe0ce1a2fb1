"""The handlers of SpikingJelly's and snnTorch's neurons."""

import inspect
import math
from typing import Any

import torch

from .builder import Builder, Change, Keys, Misshapen, Shape, Unsupported, Value, require
from .trace import takes_all_steps

_JELLY_SURROGATES = {
    "Sigmoid": "sigmoid",
    "ATan": "arctan",
    "PiecewiseQuadratic": "triangle",
    "PiecewiseExp": "exponential",
    "SoftSign": "fast_sigmoid",
    "Rect": "box",
}


def _fire(b: Builder, x: Value, m: Any, keys: Keys) -> Value:
    if b.path in b.names:
        raise Unsupported("it is called more than once; convert a model without a loop over time")
    if takes_all_steps(m) != (b.steps is not None):
        raise Unsupported("it takes one step at a time, and other parts of the model take all")
    if b.steps is not None and x.shape[0] != b.steps:
        raise Misshapen(f"its input {list(x.shape)} does not start with the {b.steps} steps")
    return b.extend(x, {"neuron": keys})


def _jelly_surrogate(m: Any) -> Keys:
    function = m.surrogate_function
    own = type(function)
    if not own.__module__.startswith("spikingjelly.") or own.__name__ not in _JELLY_SURROGATES:
        raise Unsupported(f"the surrogate {own.__name__}; use {', '.join(_JELLY_SURROGATES)}")
    require(function, spiking=True)
    return {"surrogate": _JELLY_SURROGATES[own.__name__], "surrogate_alpha": float(function.alpha)}


def _jelly(m: Any, model: str, **keys: Any) -> Keys:
    if torch.as_tensor(m.v_threshold).numel() != 1 or m.v_threshold <= 0:
        raise Unsupported("its threshold is not one positive number")
    if (torch.as_tensor(m._memories_rv["v"]) != (m.v_reset or 0)).any():
        raise Unsupported("it starts from another voltage than v_reset, as after set_reset_value()")
    reset = {"reset": "soft"} if m.v_reset is None else {"v_reset": float(m.v_reset)}
    keys |= {"threshold": float(m.v_threshold), "detach_reset": bool(m.detach_reset)}
    return {"model": model, **keys, **reset, **_jelly_surrogate(m)}


def jelly_if(b: Builder, x: Value, m: Any) -> Value:
    return _fire(b, x, m, _jelly(m, "sj_if"))


def jelly_lif(b: Builder, x: Value, m: Any) -> Value:
    return _fire(b, x, m, _jelly(m, "sj_lif", tau=float(m.tau), decay_input=bool(m.decay_input)))


def jelly_plif(b: Builder, x: Value, m: Any) -> Value:
    fired = _fire(b, x, m, _jelly(m, "plif", decay_input=bool(m.decay_input)))
    return b.bind(fired, m, decay_logit="w")


def jelly_psn(b: Builder, x: Value, m: Any) -> Value:
    fired = _fire(b, x, m, {"model": "psn", **_jelly_surrogate(m)})
    return b.bind(fired, m, time_mixing="weight", time_offset="bias")


def jelly_sliding_psn(b: Builder, x: Value, m: Any) -> Value:
    fired = _fire(b, x, m, {"model": "sliding_psn", "window": m.k, **_jelly_surrogate(m)})
    # Ranvier lists the window from the newest step, and SpikingJelly from the oldest.
    return b.bind(b.bind(fired, m, "flip", time_mixing="weight"), m, time_offset="bias")


def _snntorch_surrogate(function: Any) -> tuple[str, float, float]:
    """Its form, its width and its peak. snnTorch keeps the slope in a closure."""
    name = getattr(function, "__qualname__", type(function).__name__).partition(".")[0]
    known = getattr(function, "__module__", "") == "snntorch.surrogate"
    if not known or name not in ("atan", "fast_sigmoid", "sigmoid"):
        raise Unsupported(f"the surrogate {name}; use atan(), fast_sigmoid() or sigmoid()")
    (slope,) = inspect.getclosurevars(function).nonlocals.values()
    if name == "atan":
        return "arctan", 1 / slope, slope / 2
    return (name, 1 / slope, 1) if name == "fast_sigmoid" else (name, 2 / slope, slope / 4)


def _sharing(decay: torch.Tensor, x: Value, image: Shape) -> str:
    """Whether, once it is broadcast to x, a value belongs to the layer, a channel or a neuron."""
    count, sample = decay.numel(), (1, *x.shape[1:])
    if count == 1:
        return "layer"
    sizes = zip(reversed(decay.shape), reversed(sample), strict=False)
    if decay.ndim <= len(sample) and all(own in (1, size) for own, size in sizes):
        order = torch.arange(count)
        used = order.view(decay.shape).expand(sample).flatten()
        for sharing, wanted in ("channel", image[0]), ("neuron", math.prod(image)):
            if count == wanted and used.equal(order.repeat_interleave(len(used) // count)):
                return sharing
    raise Misshapen(
        f"its decay of shape {list(decay.shape)} is not one for the layer, for each channel or for "
        "each neuron"
    )


def snntorch_lif(b: Builder, x: Value, m: Any) -> Value:
    """Leaky, and Synaptic with its alpha."""
    decays = {"voltage_decay": "beta"} | ({"current_decay": "alpha"} if hasattr(m, "alpha") else {})
    # Synaptic's reset to zero also drops the input of the next step.
    zeroes = m.reset_mechanism == "zero" and len(decays) == 1
    if m.reset_mechanism == "none":
        raise Unsupported("reset_mechanism='none'")
    reset = "zero" if zeroes else "subtract"
    require(m, reset_mechanism=reset, reset_delay=True, inhibition=False, state_quant=False)
    if (m.graded_spikes_factor != 1).any():
        raise Unsupported("a graded_spikes_factor other than 1")
    if m.threshold.numel() != 1 or m.threshold <= 0:
        raise Unsupported("its threshold is not one positive number")
    threshold = m.threshold.item()
    form, width, peak = _snntorch_surrogate(m.spike_grad)
    keys: Keys = {
        "model": "nir",
        "reset": "value" if zeroes else "delayed",
        "threshold": threshold,
        "surrogate": form,
        "surrogate_width": width / threshold,
        "surrogate_scale": peak * threshold,
    }
    stored: dict[str, tuple[str, Change]] = {}
    sharing = set()
    for role, attribute in decays.items():
        kept = getattr(m, attribute)
        low, high = ((1 - end.clamp(0, 1)).item() for end in (kept.max(), kept.min()))
        keys[role] = low
        if kept.requires_grad:
            keys["learn_decays"] = True
        if kept.requires_grad or low != high:
            stored[role] = (attribute, "complement")
            sharing.add(_sharing(kept, x, b.shapes[x.layer]))
            if kept.numel() > 1:  # Any range gives each channel a value of its own.
                keys[role] = [low, high] if low != high else [0, 1]
    if m.threshold.requires_grad:
        keys["learn_threshold"], stored["threshold"] = True, ("threshold", "none")
        sharing.add("layer")
    if "neuron" in sharing:
        if len(sharing) > 1:
            raise Unsupported("it has a decay for each neuron, but shares another or its threshold")
        keys["per_neuron"] = True
    fired = _fire(b, x, m, keys)
    for role, (attribute, change) in stored.items():
        b.bind(fired, m, change, **{role: attribute})
    return fired
