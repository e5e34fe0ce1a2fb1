"""Ranvier's networks and neurons as PyTorch modules.

Tensors pass by DLPack, on the current CUDA stream. Nothing here links to PyTorch.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("ranvier.torch needs PyTorch: pip install torch") from error
from torch import Tensor, nn
from torch.utils.dlpack import to_dlpack

from . import _core
from ._config import Config
from ._engine import LEARNED, STATISTIC, Design, Engine, Precision, Source
from ._errors import DeviceError, InputError
from ._model import Model
from ._network import PLAY_TO_THE_END, holds_events
from ._recordings import Recordings

__all__ = ["Network", "Neurons"]

_UNBOUNDED = 1e30
_PASSES_REMEMBERED = 64
_ANY_LENGTH = 100_000  # Where a layer of neurons alone would cut off its kernels.


def _lend(tensor: Tensor) -> Any:
    return to_dlpack(tensor.detach())


@contextlib.contextmanager
def _using(engine: Engine, device: torch.device) -> Iterator[_core.Network]:
    if device.type == "cpu":
        with engine.on() as network:
            yield network
    else:
        # Ranvier makes its GPU the thread's current one, which PyTorch's guard undoes.
        with (
            torch.cuda.device(device.index),
            engine.on(torch.cuda.current_stream(device.index).cuda_stream) as network,
        ):
            yield network


class _Call:
    """One call of a module. The network holds one pass, so an earlier one is played again."""

    def __init__(
        self, module: "_Module", design: Design, inputs: Any, device: torch.device
    ) -> None:
        self.module, self.design, self.device = module, design, device
        self.samples = None if isinstance(inputs, Tensor) else inputs
        self.training, self.spikes = module.training, module.spikes
        self.number = module._passes  # Dropout and synaptic delays depend on it.
        self.input_gradient = False

    def play(self, network: _core.Network, x: Any, values: Sequence[Tensor], mode: bool) -> None:
        for info, value in zip(self.module._info, values, strict=True):
            network.set_parameter(info.name, _lend(value))
        network.passes = self.number
        if self.samples is not None:
            network.forward_samples(self.samples, mode, False)
        else:
            network.forward(_lend(x), mode, self.spikes, self.input_gradient)


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, x: Any, *values: Tensor) -> Tensor:
        engine = call.module._engine(call.design, call.device)
        with _using(engine, call.device) as network:
            engine.owner = None
            call.play(network, x, values, call.training)
            output = torch.empty(network.output_shape(), dtype=torch.float32, device=call.device)
            network.output(_lend(output))
            if call.training:
                engine.owner = ctx.ticket = object()
                call.module._keep_statistics(network)
        ctx.call = call
        ctx.save_for_backward(x, *values)
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        call: _Call = ctx.call
        x, *values = ctx.saved_tensors
        engine = call.module._engine(call.design, call.device, steady=not call.training)
        gradients: list[Tensor | None] = [None] * (2 + len(values))
        with _using(engine, call.device) as network:
            held, engine.owner = call.training and engine.owner is ctx.ticket, None
            if not held:
                call.play(network, x, values, True)
            network.backward(_lend(d_output))
            if call.input_gradient:
                gradients[1] = d_x = torch.empty(x.shape, dtype=torch.float32, device=call.device)
                network.input_gradient(_lend(d_x))
            for i, info in enumerate(call.module._info, start=2):
                if ctx.needs_input_grad[i] and info.kind == LEARNED:
                    gradients[i] = d = torch.empty(
                        info.shape, dtype=torch.float32, device=call.device
                    )
                    network.gradient(info.name, _lend(d))
        return tuple(gradients)


class _Module(nn.Module):
    """PyTorch owns the parameters, and each pass copies them to a native network."""

    _recordings = Recordings(None)

    def __init__(self, design: Design, spikes: bool | None) -> None:
        super().__init__()
        self.spikes = spikes
        self._design = design
        self._engines: dict[tuple[Any, ...], Engine] = {}
        self._passes = 0
        self._trained_on: torch.device | None = None
        first = Engine(design, "cpu")
        design.initial = {}
        self._info = first.parameters
        with first.on() as network:
            arrays = network.parameters()
        for info in self._info:
            holder, role = self._place(info.name)
            value = torch.tensor(arrays[info.name])
            if info.kind == LEARNED:
                holder.register_parameter(role, nn.Parameter(value))
            else:
                holder.register_buffer(role, value)

    def _place(self, name: str) -> tuple[nn.Module, str]:
        """The module and the attribute that hold a parameter."""
        return self, name.partition("/")[2]

    def _values(self) -> list[Tensor]:
        return [getattr(*self._place(info.name)) for info in self._info]

    def _engine(self, design: Design, device: torch.device, steady: bool = False) -> Engine:
        key = (design, device, steady)
        if key not in self._engines:
            if device.type not in ("cpu", "cuda"):
                raise DeviceError(f"Ranvier runs on cpu and cuda, and not on {device}.")
            name = "cpu" if device.type == "cpu" else str(device)
            with contextlib.nullcontext() if name == "cpu" else torch.cuda.device(device):
                self._engines[key] = Engine(design, name, steady)
        return self._engines[key]

    def _prepare(self, design: Design, inputs: Any) -> tuple[_Call, Any, list[Tensor]]:
        values = self._values()
        if isinstance(inputs, Tensor):
            device, x = inputs.device, inputs
        elif holds_events(inputs):
            device, x = values[0].device if values else torch.device("cpu"), None
            _core.require_dt(design.dt_unknown)
            inputs = self._recordings.samples(inputs, design.config._spec, PLAY_TO_THE_END)
        else:
            raise TypeError(
                f"expected a tensor or a list of recordings, not {type(inputs).__name__}"
            )
        for info, value in zip(self._info, values, strict=True):
            if value.device != device:
                raise InputError(
                    f"the input is on {device} and {info.name} on {value.device}.\n"
                    "  Move the module or the input with .to()."
                )
            # What a native optimizer does after each update.
            if info.kind == LEARNED and min(-info.lowest, info.highest) < _UNBOUNDED:
                value.data.clamp_(info.lowest, info.highest)
        return _Call(self, design, inputs, device), x, values

    def _run(self, design: Design, inputs: Any) -> Tensor:
        call, x, values = self._prepare(design, inputs)
        if self.training:
            call.number = self._count_pass()
        call.input_gradient = x is not None and x.requires_grad and torch.is_grad_enabled()
        # A pass updates the statistics, and autograd must keep them as they were.
        given = [
            value.clone() if info.kind == STATISTIC else value
            for info, value in zip(self._info, values, strict=True)
        ]
        output: Tensor = _Pass.apply(call, x, *given)
        if self.training:
            self._trained_on = call.device
        return output

    def _count_pass(self) -> int:
        return 0

    def _keep_statistics(self, network: _core.Network) -> None:
        for info in self._info:
            if info.kind == STATISTIC:
                _read_into(getattr(*self._place(info.name)), network, info.name)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_engines": {}, "_trained_on": None}


def _read_into(value: Tensor, network: _core.Network, name: str) -> None:
    if value.dtype != torch.float32:
        raise InputError(f"{name} is {value.dtype}; keep Ranvier's modules in float32.")
    network.parameter(name, _lend(value))


def _seed(seed: int | None) -> int:
    return int(torch.randint(2**62, (), device="cpu").item()) if seed is None else seed


class _Layer(nn.Module):
    """Holds the parameters of one layer of a Network."""

    def forward(self) -> None:
        return None


class Network(_Module):
    """A whole spiking network. Every call starts from rest.

    It takes [time, batch, channels, height, width] or [time, batch, features], of any length, type
    and strides, or a list of recordings. It returns float32, time first. A parameter such as
    dense1/weight is `layers.dense1.weight`.

    Args:
        source: A Config, a dict or a YAML file; or a Model, whose parameters it starts with.
        spikes: Whether every number of the input that is not 0 is a spike; those are faster. By
            default the module looks, which makes the host wait, until it has once met other numbers.
        seed: Of the initial parameters and of dropout; by default drawn from PyTorch's generator.
        precision: "auto", "fp32" or "mixed"; by default the config's.
        total_passes: The training passes of the whole run, over which synaptic delays narrow.
    """

    def __init__(
        self,
        source: Source,
        *,
        spikes: bool | None = None,
        seed: int | None = None,
        precision: Precision | None = None,
        total_passes: int = 0,
    ) -> None:
        super().__init__(Design(source, _seed(seed), precision, total_passes), spikes)
        self._recordings = Recordings(source)
        drops = any(layer.type == "dropout" for layer in self.config.layers)
        self._passes_differ = drops or total_passes > 0 or self.config._core.augments
        self._recent: dict[int, int] = {}

    def _count_pass(self) -> int:
        """Checkpointing repeats a pass from the same state of PyTorch's generator."""
        number = self._passes
        if self._passes_differ:
            number = self._recent.setdefault(_seed(None), number)
            if len(self._recent) > _PASSES_REMEMBERED:
                del self._recent[next(iter(self._recent))]
        self._passes = max(self._passes, number + 1)
        return number

    def get_extra_state(self) -> Tensor:
        """The passes in training so far, for the state_dict."""
        return torch.tensor(self._passes)

    def set_extra_state(self, state: Tensor) -> None:
        """For load_state_dict()."""
        self._passes, self._recent = int(state), {}

    def _values(self) -> list[Tensor]:
        # Hooks, such as those of torch.nn.utils.prune, make a layer's weights when it is called.
        for layer in self.layers.children() if self._info else ():
            if layer._forward_pre_hooks:
                layer()
        return super()._values()

    def _place(self, name: str) -> tuple[nn.Module, str]:
        layer, _, role = name.partition("/")
        if "layers" not in self._modules:
            self.layers = nn.Module()
        # add_module() would refuse a layer that is named like a method, such as "train".
        holders: Any = self.layers._modules
        if layer not in holders:
            holders[layer] = _Layer()
        return holders[layer], role

    @property
    def config(self) -> Config:
        """The network's description."""
        return self._design.config

    def forward(self, inputs: Any) -> Tensor:
        """Plays a signal or a list of recordings, and returns the last layer's output."""
        return self._run(self._design, inputs)

    def calibrate(self, inputs: Any, rate: float | None = None) -> None:
        """Scales each layer's weights until it fires at about this rate on a batch.

        Newly drawn weights often leave a network silent. The rate is in spikes for each neuron and
        step: by default the config's initial_rate, or else 0.02. Layers with a weight_scale stay.
        Call it before wrapping the module in DistributedDataParallel.
        """
        call, x, values = self._prepare(self._design, inputs)
        engine = self._engine(self._design, call.device)
        with _using(engine, call.device) as network:
            engine.owner = None
            call.play(network, x, values, False)
            network.calibrate(self._design.rate(rate))
            for info, value in zip(self._info, values, strict=True):
                _read_into(value, network, info.name)

    def firing_rates(self) -> dict[str, float]:
        """Spikes for each neuron and step in the last call in training, by layer."""
        if self._trained_on is None:
            raise InputError("there has been no forward pass in training yet.")
        with _using(self._engine(self._design, self._trained_on), self._trained_on) as network:
            return network.firing_rates()

    def model(self) -> Model:
        """A copy of the network as it is now, to save, export or simulate."""
        with Engine(self._design, "cpu").on() as network:
            for info, value in zip(self._info, self._values(), strict=True):
                if info.kind == LEARNED:
                    value = value.detach().clamp(info.lowest, info.highest)
                network.set_parameter(info.name, _lend(value.cpu()))
            return self._design.model(network)

    def extra_repr(self) -> str:
        return "\n".join(
            f"{layer.name}: {layer.type} {layer.neuron} -> {list(layer.shape)}"
            for layer in self.config.layers
        )


class Neurons(_Module):
    """A layer of neurons alone: from currents [time, batch, ...] to spikes of the same shape.

    Args:
        model: A neuron model, such as "lif", "cuba", "srm" or "loihi".
        shape: (features,) or (channels, height, width). Needed only if values differ between
            channels or neurons.
        dt_ms: The length of a step.
        keys: The model's, as in a config: threshold=0.5, learn_decays=True ...
    """

    def __init__(
        self,
        model: str = "lif",
        shape: int | Sequence[int] | None = None,
        *,
        dt_ms: float = 1.0,
        **keys: Any,
    ) -> None:
        self._neuron, self._dt_ms, self._shape = {"model": model, **keys}, dt_ms, shape
        self._designs: dict[int, Design] = {}
        super().__init__(self._design_for(2 if shape is None else shape), spikes=False)
        if shape is None and any(info.shape != [1] for info in self._info):
            raise InputError("values that differ between channels or neurons need a shape.")

    def _design_for(self, shape: int | Sequence[int]) -> Design:
        config = {
            "input": {"shape": shape, "steps": _ANY_LENGTH, "dt_ms": self._dt_ms},
            "neuron": self._neuron,
            "layers": [{"type": "neurons"}],
        }
        return Design(config, 0 if self._shape is None else _seed(None), "fp32", 0)

    def forward(self, currents: Tensor) -> Tensor:
        """Starts from rest, and returns what the neurons send, in float32."""
        if currents.ndim < 3:
            raise InputError(
                f"the input has shape {list(currents.shape)}; give [time, batch, ...]."
            )
        if self._shape is not None:
            return self._run(self._design, currents).reshape(currents.shape)
        size = math.prod(currents.shape[2:])
        if size not in self._designs:
            self._designs[size] = self._design_for(size)
        return self._run(self._designs[size], currents.flatten(2)).reshape(currents.shape)

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in self._neuron.items())
