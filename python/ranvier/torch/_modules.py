"""The modules: a whole network, and a layer of neurons alone."""

import enum
import functools
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .. import _core
from .._config import Config
from .._engine import LEARNED, Design, Engine, Precision, Source
from .._errors import InputError
from .._model import Model
from .._network import PLAY_TO_THE_END, hidden_names, holds_events, warn_of_one_step
from .._recordings import Recordings
from ._call import Call, Pass
from ._compiled import run_compiled
from ._neurobench import refuse_neurobench
from ._runner import Runner, Stamp, lend, read_into

_ANY_LENGTH = 100_000  # Where a layer of neurons alone would cut off its kernels.


class State(NamedTuple):
    """Where a call of a module ended. Gradients flow through it to that call.

    Attributes:
        rows: One for each sample. They may be copied and reordered. Their numbers are private.
        words: How many numbers of a row the next call reads.
    """

    rows: Tensor
    words: int

    def detach(self) -> "State":
        """The same state without a gradient, for truncated backpropagation."""
        return State(self.rows.detach(), self.words)

    def reset(self, ended: Tensor) -> "State":
        """The same state, but at rest in the samples for which `ended` is True."""
        return State(self.rows.masked_fill(ended[:, None], 0), self.words)


class Stateless(enum.Enum):
    """The default of a call that takes no state and returns none. None stands for rest."""

    CALL = enum.auto()


class Results(NamedTuple):
    output: Any
    state: State | None
    hidden: Any

    def given(self) -> Any:
        """What a module returns: the output alone, or with the others that were asked for."""
        asked = tuple(result for result in self if result is not None)
        return asked if len(asked) > 1 else self.output


class _Module(nn.Module):
    _recordings = Recordings(None)

    def __init__(self, design: Design, spikes: bool | None, cache_parameters: bool) -> None:
        super().__init__()
        self.spikes, self.cache_parameters = spikes, cache_parameters
        first = Engine(design, "cpu")
        design.initial = {}
        self._runner = Runner(design, first.parameters)
        with first.on() as network:
            arrays = network.parameters()
        for info in first.parameters:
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
        return [getattr(*self._place(info.name)) for info in self._runner.info]

    def _call_for(self, inputs: Any, values: list[Tensor]) -> tuple[Call, Tensor | None]:
        runner, samples = self._runner, None
        if isinstance(inputs, Tensor):
            device, x = inputs.device, inputs
        elif holds_events(inputs):
            device, x = values[0].device if values else torch.device("cpu"), None
            _core.require_dt(runner.design.dt_unknown)
            samples = self._recordings.samples(inputs, runner.design.config._spec, PLAY_TO_THE_END)
        else:
            raise TypeError(
                f"expected a tensor or a list of recordings, not {type(inputs).__name__}"
            )
        design = runner.design_for(x)
        call = Call(runner, design, device, self.training, self.spikes, samples=samples)
        call.number = runner.passes
        return call, x

    def _run(self, inputs: Any, state: State | Stateless | None, hidden: list[str]) -> Results:
        """The hidden outputs come as a list."""
        if not torch.compiler.is_compiling():
            return self._run_eagerly(inputs, state, hidden)
        if isinstance(inputs, Tensor) and isinstance(state, Stateless):
            values = self._values()
            sent = run_compiled(self._runner, inputs, values, hidden, self.training, self.spikes)
            return Results(sent[0], None, sent[1:])
        results: Results = torch.compiler.disable(self._run_eagerly)(inputs, state, hidden)
        return results

    def _run_eagerly(
        self, inputs: Any, state: State | Stateless | None, hidden: list[str]
    ) -> Results:
        runner, values = self._runner, self._values()
        call, x = self._call_for(inputs, values)
        call.hidden, call.carries = hidden, not isinstance(state, Stateless)
        rows = None
        if isinstance(state, State):
            rows, call.state_words = state
        elif call.carries and state is not None:
            raise TypeError(f"the state must be a State or None, not {type(state).__name__}")
        if x is not None and not call.carries:
            warn_of_one_step(x.shape, call.design, "output, state = module(x, state)")
        if self.training:
            call.number = runner.count_pass(runner.draw())
        call.input_gradient = x is not None and x.requires_grad and torch.is_grad_enabled()
        if self.cache_parameters or (call.carries and torch.is_grad_enabled()):
            call.stamp, call.cached = Stamp(values), self.cache_parameters

        statistics, given = [values[i] for i in runner.statistics], list(values)
        if statistics and torch.is_grad_enabled():
            # A pass updates the statistics, and autograd must keep them as they were.
            copies = torch.cat(statistics).split([len(value) for value in statistics])
            for i, copy in zip(runner.statistics, copies, strict=True):
                given[i] = copy
        output, *others = Pass.apply(call, statistics, x, rows, *given)
        end = State(others.pop(), call.state_words) if call.carries else None
        return Results(output, end, others)

    def children(self) -> Iterator[nn.Module]:
        refuse_neurobench(sys._getframe(1), isinstance(self, Network))
        return iter(super().children())

    def named_children(self) -> Iterator[tuple[str, nn.Module]]:
        refuse_neurobench(sys._getframe(1), isinstance(self, Network))
        return iter(super().named_children())


def _seed(seed: int | None) -> int:
    return int(torch.randint(2**62, (), device="cpu").item()) if seed is None else seed


class _Layer(nn.Module):
    """Holds the parameters of one layer of a Network."""

    def forward(self) -> None:
        return None


class Network(_Module):
    """A whole spiking network. A call starts from rest, unless it is given a state.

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
        cache_parameters: Whether to copy the parameters in only after a backward pass, or a change
            that PyTorch counts. It counts none that goes through `.data` or NumPy.
    """

    def __init__(
        self,
        source: Source,
        *,
        spikes: bool | None = None,
        seed: int | None = None,
        precision: Precision | None = None,
        total_passes: int = 0,
        cache_parameters: bool = False,
    ) -> None:
        super().__init__(
            Design(source, _seed(seed), precision, total_passes), spikes, cache_parameters
        )
        self._recordings = Recordings(source)
        drops = any(layer.type == "dropout" for layer in self.config.layers)
        self._runner.passes_differ = drops or total_passes > 0 or self.config._core.augments

    def get_extra_state(self) -> Tensor:
        """The passes in training so far, for the state_dict."""
        return torch.tensor(self._runner.passes)

    def set_extra_state(self, state: Tensor) -> None:
        """For load_state_dict()."""
        self._runner.set_passes(int(state))

    def _values(self) -> list[Tensor]:
        # Hooks, such as those of torch.nn.utils.prune, make a layer's weights when it is called.
        for layer in self.layers.children() if self._runner.info else ():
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
        return self._runner.design.config

    def forward(
        self,
        inputs: Any,
        state: State | Stateless | None = Stateless.CALL,
        *,
        hidden: Sequence[str] | None = None,
    ) -> Any:
        """Plays a signal or a list of recordings, and returns the last layer's output.

        With `state` or `hidden` it returns a tuple: the output, any state, and any hidden outputs.

        Args:
            state: Where to start: the State of an earlier call, or None for rest.
            hidden: Further outputs, which come in a dict: "LAYER" for what a layer sends, and
                "LAYER/voltage" for its neurons' voltages before their reset.
        """
        names = hidden_names(hidden or ())
        output, end, sent = self._run(inputs, state, names)
        named = None if hidden is None else dict(zip(names, sent, strict=True))
        return Results(output, end, named).given()

    def calibrate(self, inputs: Any, rate: float | None = None) -> None:
        """Scales each layer's weights until it fires at about this rate on a batch.

        Newly drawn weights often leave a network silent. The rate is in spikes for each neuron and
        step: by default the config's initial_rate, or else 0.02. Layers with a weight_scale stay.
        Call it before wrapping the module in DistributedDataParallel.
        """
        values = self._values()
        call, x = self._call_for(inputs, values)
        engine = self._runner.engine(call.design, call.device)
        with engine.in_use() as network:
            engine.owner = None
            call.load(engine, network, values)
            call.play(network, x, None, False)
            network.calibrate(call.design.rate(rate))
            for info, value in zip(self._runner.info, values, strict=True):
                read_into(value, network, info.name)

    def firing_rates(self) -> dict[str, float]:
        """Spikes for each neuron and step in the last call in training, by layer."""
        if self._runner.trained is None:
            raise InputError("there has been no forward pass in training yet.")
        with self._runner.trained.in_use() as network:
            return network.firing_rates()

    def model(self) -> Model:
        """A copy of the network as it is now, to save, export or simulate."""
        design = self._runner.design
        with Engine(design, "cpu").on() as network:
            for info, value in zip(self._runner.info, self._values(), strict=True):
                if info.kind == LEARNED:
                    value = value.detach().clamp(info.lowest, info.highest)
                network.set_parameter(info.name, lend(value.cpu()))
            return design.model(network)

    def extra_repr(self) -> str:
        return "\n".join(
            f"{layer.name}: {layer.type} {layer.neuron} -> {list(layer.shape)}"
            for layer in self.config.layers
        )


def _neurons_design(
    neuron: dict[str, Any], dt_ms: float, seed: int, shape: int | Sequence[int]
) -> Design:
    config = {
        "input": {"shape": shape, "steps": _ANY_LENGTH, "dt_ms": dt_ms},
        "neuron": neuron,
        "layers": [{"type": "neurons"}],
    }
    return Design(config, seed, "fp32", 0)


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
        self._neuron = {"model": model, **keys}
        seed = 0 if shape is None else _seed(None)
        design_for = functools.partial(_neurons_design, self._neuron, dt_ms, seed)
        super().__init__(design_for(2 if shape is None else shape), False, False)
        if shape is None:
            self._runner.resized = design_for
            if any(info.shape != [1] for info in self._runner.info):
                raise InputError("values that differ between channels or neurons need a shape.")

    def forward(
        self,
        currents: Tensor,
        state: State | Stateless | None = Stateless.CALL,
        *,
        voltage: bool = False,
    ) -> Any:
        """Returns what the neurons send, in float32; then any state, and then any voltages.

        Args:
            state: As for a Network.
            voltage: Whether to return the voltages before their reset too.
        """
        if currents.ndim < 3:
            raise InputError(
                f"the input has shape {list(currents.shape)}; give [time, batch, ...]."
            )
        x = currents if self._runner.resized is None else currents.flatten(2)
        sent, end, hidden = self._run(x, state, ["neurons1/voltage"] if voltage else [])
        voltages = hidden[0].reshape(currents.shape) if voltage else None
        return Results(sent.reshape(currents.shape), end, voltages).given()

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in self._neuron.items())
