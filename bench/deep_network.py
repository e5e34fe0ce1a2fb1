"""A deep workload's network in PyTorch.

Activations are contiguous [steps * batch, height, width, channels] throughout. Convolutions see a
channels-last view of them, and a 1x1 convolution is a matrix product over their rows.
"""

import math
from collections.abc import Callable

import torch
from deep_workload import DeepLayer, DeepWorkload, Neuron
from torch import Tensor, nn
from torch.nn import functional

MakeNeurons = Callable[[Neuron], nn.Module]

# The root mean square of the currents of a layer without a norm at the start, in thresholds.
_INITIAL_CURRENT = 1.2


class DeepNetwork(nn.Module):
    def __init__(self, workload: DeepWorkload, make_neurons: MakeNeurons) -> None:
        super().__init__()
        shapes = [workload.shape, *(layer.shape for layer in workload.layers)]
        self.stages = nn.ModuleList(
            _Stage(layer, shapes[layer.sources[0]], workload.steps, make_neurons)
            for layer in workload.layers
        )
        self.last_readers = {
            source: index for index, layer in enumerate(workload.layers) for source in layer.sources
        }
        if (own := sum(p.numel() for p in self.parameters())) != workload.parameters:
            raise ValueError(f"the peer has {own} parameters, and Ranvier {workload.parameters}")

    def forward(
        self, x: Tensor, run: "Callable[[_Stage, list[Tensor]], Tensor] | None" = None
    ) -> Tensor:
        """`run` replaces the call of each stage. No value is kept beyond its last reader."""
        values = {0: x}
        for index, stage in enumerate(self.stages):
            inputs = [values[source] for source in stage.layer.sources]
            values = {key: x for key, x in values.items() if self.last_readers[key] > index}
            values[index + 1] = stage(inputs) if run is None else run(stage, inputs)
        return values[len(self.stages)]

    def calibrate(self, x: Tensor) -> None:
        """Scales the weights of each layer without a norm, so that its neurons fire on x."""

        def run(stage: _Stage, inputs: list[Tensor]) -> Tensor:
            neuron = stage.layer.neuron
            if neuron and stage.synapses is not None and stage.norm is None:
                with torch.no_grad():
                    size = stage.currents(inputs).float().square().mean().sqrt()
                    stage.synapses.weight.mul_(_INITIAL_CURRENT * neuron.threshold / size)
            return stage(inputs).detach()

        self(x, run)

    def firing_rates(self, x: Tensor) -> dict[str, float]:
        # With gradients switched off, SpikingJelly would compile a second set of kernels.
        rates = {}

        def run(stage: _Stage, inputs: list[Tensor]) -> Tensor:
            output = stage(inputs).detach()
            if stage.layer.neuron:
                rates[stage.layer.name] = output.mean(dtype=torch.float32).item()
            return output

        self(x, run)
        return rates


class _Stage(nn.Module):
    """One layer of the config: what makes its currents, its norm and its neurons."""

    def __init__(
        self, layer: DeepLayer, input_shape: tuple[int, ...], steps: int, make_neurons: MakeNeurons
    ) -> None:
        super().__init__()
        self.layer = layer
        self.steps = steps
        self.synapses = _synapses(layer, input_shape)
        self.norm = None
        if layer.norm_scale is not None:
            on_images = isinstance(self.synapses, nn.Conv2d)
            self.norm = (nn.BatchNorm2d if on_images else nn.BatchNorm1d)(layer.shape[0])
            nn.init.constant_(self.norm.weight, layer.norm_scale)
        self.neurons = make_neurons(layer.neuron) if layer.neuron else None

    def forward(self, inputs: list[Tensor]) -> Tensor:
        x = self.currents(inputs)
        if self.neurons is None:
            return x
        return self.neurons(x.unflatten(0, (self.steps, -1))).flatten(0, 1)

    def currents(self, inputs: list[Tensor]) -> Tensor:
        layer, x = self.layer, inputs[0]
        if isinstance(self.synapses, nn.Conv2d):
            images = self.synapses(x.permute(0, 3, 1, 2))
            return (images if self.norm is None else self.norm(images)).permute(0, 2, 3, 1)
        if layer.type not in ("conv", "dense", "neurons"):
            return _without_weights(layer, inputs, self.steps)
        rows = x.flatten(1) if layer.type == "dense" else x.flatten(0, 2)
        if self.synapses is not None:
            rows = self.synapses(rows)
        if self.norm is not None:
            rows = self.norm(rows)
        channels, height, width = layer.shape
        return rows.view(-1, height, width, channels)


def _synapses(layer: DeepLayer, input_shape: tuple[int, ...]) -> nn.Module | None:
    inputs, outputs = input_shape[0], layer.shape[0]
    if layer.type == "dense":
        return nn.Linear(math.prod(input_shape), outputs, layer.bias)
    if layer.type != "conv":
        return None
    if (layer.kernel, layer.stride, layer.padding, layer.groups) == ((1, 1), (1, 1), (0, 0), 1):
        return nn.Linear(inputs, outputs, layer.bias)
    window = (layer.kernel, layer.stride, layer.padding)
    return nn.Conv2d(inputs, outputs, *window, groups=layer.groups, bias=layer.bias)


def _without_weights(layer: DeepLayer, inputs: list[Tensor], steps: int) -> Tensor:
    x = inputs[0]
    if layer.type in ("max_pool", "avg_pool"):
        pool = functional.max_pool2d if layer.type == "max_pool" else functional.avg_pool2d
        images = pool(x.permute(0, 3, 1, 2), layer.kernel, layer.stride, layer.padding)
        return images.permute(0, 2, 3, 1)
    if layer.type == "global_pool":
        return x.mean((1, 2), keepdim=True)
    if layer.type == "average":
        return x.reshape(x.shape[0], 1, 1, layer.shape[0], -1).mean(-1)
    if layer.type == "flatten":
        return x.reshape(x.shape[0], 1, 1, -1)
    if layer.type == "attention":
        return _attention(x, layer.heads, layer.scale)
    if layer.type == "dropout" and layer.each_step:
        return functional.dropout(x, layer.probability)
    if layer.type == "dropout":
        x = x.unflatten(0, (steps, -1))
        return (x * functional.dropout(torch.ones_like(x[0]), layer.probability)).flatten(0, 1)
    if layer.function != "add":
        return (x if layer.function == "and" else 1 - x) * inputs[1]
    for other in inputs[1:]:
        x = x + other
    return x


def _attention(qkv: Tensor, heads: int, scale: float) -> Tensor:
    images, height, width, _ = qkv.shape
    # Each is [images, heads, tokens, channels of a head].
    q, k, v = qkv.reshape(images, height * width, 3, heads, -1).permute(2, 0, 3, 1, 4)
    attended = (q @ k.mT) @ v * scale
    return attended.transpose(1, 2).reshape(images, height, width, -1)
