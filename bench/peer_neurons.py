"""The peers' neurons. Each module takes contiguous currents of [time, ...] and starts from rest."""

import math
from typing import Any

import torch
from deep_workload import Neuron
from torch import Tensor, nn


class JellyNeurons(nn.Module):
    """SpikingJelly's, as one fused kernel on a GPU."""

    def __init__(self, spec: Neuron, device: str) -> None:
        super().__init__()
        self.node = _make_node(spec, device)

    def forward(self, currents: Tensor) -> Tensor:
        spikes = self.node(currents)
        self.node.reset()
        return spikes


def _make_node(spec: Neuron, device: str) -> Any:
    # Not before peer.py has replaced Triton's timer, which SpikingJelly binds on import.
    from spikingjelly.activation_based import neuron, surrogate

    form = surrogate.ATan if spec.surrogate == "arctan" else surrogate.Sigmoid
    keys = {
        "v_threshold": spec.threshold,
        "v_reset": None if spec.soft_reset else 0.0,
        "surrogate_function": form(spec.alpha),
        "detach_reset": spec.detach_reset,
        "step_mode": "m",
    }
    if spec.model == "sj_if":
        node = neuron.IFNode(**keys)
    else:
        leaky = neuron.ParametricLIFNode if spec.model == "plif" else neuron.LIFNode
        node = leaky(spec.tau, spec.decay_input, **keys)
    if device == "cuda":
        # Unless it is told of fp16, SpikingJelly silently takes its unfused path.
        node._neuron_precision = (torch.float16, "fp16", "fp16")
    return node


class PlainNeurons(nn.Module):
    """A loop over time in plain PyTorch, which torch.compile fuses with its neighbours."""

    def __init__(self, spec: Neuron) -> None:
        super().__init__()
        self.spec = spec
        learns = spec.model == "plif"
        self.logit = nn.Parameter(torch.tensor(-math.log(spec.tau - 1))) if learns else None

    def forward(self, currents: Tensor) -> Tensor:
        spec = self.spec
        decay = 1 / spec.tau if self.logit is None else self.logit.sigmoid()
        voltage: Any = 0.0
        sent = []
        for current in currents.unbind():
            if spec.model == "sj_if":
                voltage = voltage + current
            elif spec.decay_input and spec.model == "sj_lif" and spec.tau == 2:
                voltage = (voltage + current) * decay  # The usual case, in fewer operations.
            elif spec.decay_input:
                voltage = voltage + (current - voltage) * decay
            else:
                voltage = voltage * (1 - decay) + current
            spikes = _Step.apply(voltage - spec.threshold, spec.surrogate == "arctan", spec.alpha)
            sent.append(spikes)
            reset = spikes.detach() if spec.detach_reset else spikes
            voltage = voltage - reset * spec.threshold if spec.soft_reset else voltage * (1 - reset)
        return torch.stack(sent)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, margin: Tensor, arctan: bool, alpha: float) -> Tensor:
        ctx.save_for_backward(margin)
        ctx.arctan, ctx.alpha = arctan, alpha
        return (margin >= 0).to(margin.dtype)

    @staticmethod
    def backward(ctx: Any, d_spikes: Tensor) -> tuple[Tensor, None, None]:
        (margin,) = ctx.saved_tensors
        if ctx.arctan:
            spread = 2 / ctx.alpha + (math.pi * math.sqrt(ctx.alpha / 2) * margin) ** 2
            return d_spikes / spread, None, None
        smooth = (ctx.alpha * margin).sigmoid()
        return d_spikes * ctx.alpha * smooth * (1 - smooth), None, None
