"""A workload's network in SpikingJelly.

Activations are contiguous [time, batch, height, width, channels] throughout. The neurons take any
contiguous tensor and convolutions see a channels-last view of it, so no layer changes the layout.
"""

import math

import torch
from deep_workload import Neuron
from peer_neurons import JellyNeurons
from torch.nn import functional
from workload import Layer, Pair

# The root mean square of a layer's input currents at the start, in thresholds. A few percent of
# the neurons then fire in a step.
_INITIAL_CURRENT = 0.5
# The LIF variant with the least arithmetic.
_NEURON = Neuron(
    model="sj_lif",
    tau=2.0,
    decay_input=False,
    threshold=1.0,
    soft_reset=True,
    detach_reset=True,
    surrogate="arctan",
    alpha=2.0,
)


class Network:
    def __init__(self, layers: tuple[Layer, ...], example: torch.Tensor) -> None:
        """Draws the weights, and scales them so that every layer fires on the example input."""
        self.stages: list[_Stage] = []
        spikes = example
        for layer in layers:
            self.stages.append(_Stage(layer, spikes))
            spikes = self.stages[-1](spikes).detach()
        weights = (weight for stage in self.stages for weight in (stage.weight, stage.feedback))
        self.weights = [weight for weight in weights if weight is not None]

    def __call__(self, spikes: torch.Tensor) -> torch.Tensor:
        for stage in self.stages:
            spikes = stage(spikes)
        return spikes

    def firing_rates(self, spikes: torch.Tensor) -> dict[str, float]:
        # With gradients switched off, SpikingJelly would compile a second set of kernels.
        rates = {}
        for stage in self.stages:
            spikes = stage(spikes).detach()
            rates[stage.layer.name] = spikes.mean(dtype=torch.float32).item()
        return rates


class _Stage:
    """A layer's synapses and the neurons after them."""

    def __init__(self, layer: Layer, example: torch.Tensor) -> None:
        self.layer = layer
        self.weight: torch.Tensor | None = None
        self.feedback: torch.Tensor | None = None
        self.neurons = JellyNeurons(_NEURON, example.device.type)
        if layer.type == "pool":
            return  # As in Ranvier, one spike in the window reaches the threshold.
        if layer.type == "recurrent":
            feedback = torch.randn(layer.outputs, layer.outputs, device=example.device)
            self.feedback = feedback.mul_(_INITIAL_CURRENT / layer.outputs**0.5).requires_grad_()
        if layer.type != "conv":
            weight = torch.randn(layer.outputs, example[0, 0].numel(), device=example.device)
        else:
            shape = (layer.outputs, *layer.kernel, example.shape[-1])
            weight = torch.randn(shape, device=example.device).permute(0, 3, 1, 2)
        self.weight = weight
        currents = self._currents(example)
        norm = torch.linalg.vector_norm(currents, dtype=torch.float32)
        weight.mul_(_INITIAL_CURRENT * math.sqrt(currents.numel()) / norm).requires_grad_()

    def __call__(self, spikes: torch.Tensor) -> torch.Tensor:
        currents = self._currents(spikes)
        if self.feedback is None:
            return self.neurons(currents)
        return self._recur(currents, self.feedback.to(currents.dtype))

    def _recur(self, currents: torch.Tensor, feedback: torch.Tensor) -> torch.Tensor:
        """A step at a time. The fused kernel takes each as a sequence of one."""
        node = self.neurons.node
        sent = [torch.zeros_like(currents[0])]
        for current in currents.unbind():
            total = torch.addmm(current, sent[-1], feedback)
            sent.append(node(total[None]).squeeze(0))
        node.reset()
        return torch.stack(sent[1:])

    def _currents(self, spikes: torch.Tensor) -> torch.Tensor:
        layer = self.layer
        if layer.type == "pool" and spikes.is_cuda:
            return _window_sums(spikes, layer.kernel)  # Outside autocast, which sums into fp32.
        with torch.autocast("cuda", torch.float16, enabled=spikes.is_cuda, cache_enabled=False):
            if layer.type in ("dense", "recurrent"):
                return functional.linear(spikes.flatten(2), self.weight)
            images = spikes.flatten(0, 1).permute(0, 3, 1, 2)
            if layer.type == "conv":
                images = functional.conv2d(images, self.weight, None, layer.stride, layer.padding)
            else:
                images = functional.avg_pool2d(
                    images, layer.kernel, ceil_mode=True, divisor_override=1
                )
        return images.permute(0, 2, 3, 1).unflatten(0, spikes.shape[:2])


def _window_sums(spikes: torch.Tensor, kernel: Pair) -> torch.Tensor:
    """Pooling that keeps partial windows. It beats avg_pool2d on a GPU, and loses on the CPU."""
    rows, columns = kernel
    missing_rows, missing_columns = -spikes.shape[2] % rows, -spikes.shape[3] % columns
    if missing_rows or missing_columns:
        spikes = functional.pad(spikes, (0, 0, 0, missing_columns, 0, missing_rows))
    return spikes.unflatten(3, (-1, columns)).unflatten(2, (-1, rows)).sum((3, 5))
