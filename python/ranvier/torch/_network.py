"""A whole network as a module."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .._config import Config
from .._engine import LEARNED, Design, Engine, Precision, Source
from .._errors import InputError
from .._model import Model
from .._network import hidden_names
from .._recordings import Recordings
from ._engine import lend_all, read_into
from ._layer import Layer, Norm
from ._module import Module, seed_or_drawn
from ._results import Results, State, Stateless


class Network(Module):
    """A whole spiking network. A call starts from rest, unless it is given a state.

    It takes [time, batch, channels, height, width] or [time, batch, features], of any length, type
    and strides, or a list of recordings. It returns float32, time first. A parameter such as
    dense1/weight is `layers.dense1.weight`.

    Args:
        source: A Config, a dict or a YAML file; or a Model, whose parameters it starts with.
        spikes: Whether every number of the input that is not 0 is a spike, which is faster. By
            default the module checks each input until one is not binary, and so synchronizes the
            GPU.
        seed: The seed of initial parameters and dropout; by default from PyTorch's generator.
        precision: "auto", "fp32" or "mixed"; by default the config's.
        total_passes: The training passes of the whole run, over which synaptic delays narrow.
    """

    _has_synapses = True

    def __init__(
        self,
        source: Source,
        *,
        spikes: bool | None = None,
        seed: int | None = None,
        precision: Precision | None = None,
        total_passes: int = 0,
    ) -> None:
        super().__init__(Design(source, seed_or_drawn(seed), precision, total_passes), spikes)
        self._recordings = Recordings(source)
        drops = any(layer.type == "dropout" for layer in self.config.layers)
        self._runner.passes_differ = drops or total_passes > 0 or self.config._core.augments
        self._normed: list[str] = []  # The layers that have running statistics.
        for i in self._runner.statistics:
            name = self._runner.info[i].name
            layer: Any
            layer, role = self._place(name)
            if role == "running_variance":
                layer.norm = Norm(layer)
            if (own := name.partition("/")[0]) not in self._normed:
                self._normed.append(own)

    def get_extra_state(self) -> Tensor:
        """The passes in training so far, for the state_dict."""
        return torch.tensor(self._runner.passes)

    def set_extra_state(self, state: Tensor) -> None:
        """Restores the count of passes, for load_state_dict()."""
        self._runner.set_passes(int(state))

    def _values(self) -> list[Tensor]:
        # Hooks, such as those of torch.nn.utils.prune, make a layer's weights when it is called.
        for layer in self.layers.children() if self._runner.info else ():
            if layer._forward_pre_hooks:
                layer()
        return super()._values()

    def _run(self, inputs: Any, state: State | Stateless | None, hidden: list[str]) -> Results:
        layers: Any = self.layers._modules if self._normed else {}
        due = [c for name in self._normed for c in layers[name].follow(name, self.training)]
        results = super()._run(inputs, state, hidden)
        for correction in due:
            correction.apply()
        return results

    def _place(self, name: str) -> tuple[nn.Module, str]:
        layer, _, role = name.partition("/")
        if "layers" not in self._modules:
            self.layers = nn.Module()
        # add_module() would refuse a layer that is named like a method, such as "train".
        holders: Any = self.layers._modules
        if layer not in holders:
            holders[layer] = Layer()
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
            read_into(values, network, self._runner.info)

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
            infos = self._runner.info
            values = [
                value.detach().clamp(info.lowest, info.highest) if info.kind == LEARNED else value
                for info, value in zip(infos, self._values(), strict=True)
            ]
            network.copy_parameters_from(lend_all(infos, [value.cpu() for value in values]))
            return design.model(network)

    def extra_repr(self) -> str:
        return "\n".join(
            f"{layer.name}: {layer.type} {layer.neuron} -> {list(layer.shape)}"
            for layer in self.config.layers
        )
