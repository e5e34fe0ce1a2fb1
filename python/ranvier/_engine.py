"""What Network and ranvier.torch share: a native network on one device, and how to make one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._config import Config, ConfigLike, as_config
from ._errors import InputError, position
from ._model import Model

LEARNED, FIXED, STATISTIC = range(3)

Source: TypeAlias = ConfigLike | Model
Precision: TypeAlias = Literal["auto", "fp32", "mixed"]


class ParameterInfo(NamedTuple):
    name: str
    shape: list[int]
    kind: int
    lowest: float
    highest: float


class Design:
    """A network, and the settings of its config that matter in a loop of one's own."""

    dt_unknown = False  # Whether it is a graph that cannot bin events without a dt_ms.
    memory: object = None  # What a model knows besides its config, such as what it was trained on.

    def __init__(
        self, source: Source, seed: int | None, precision: Precision | None, total_passes: int
    ) -> None:
        self.initial: dict[str, NDArray[np.float32]] = {}
        self.classes: list[str] = []
        if isinstance(source, Model):
            self.config = Config.from_yaml(source._core.to_yaml())
            self.initial = dict(source.parameters)
            self.classes = source.classes
            self.dt_unknown = source._core.dt_unknown
            self.memory = source._core.memory
        else:
            self.config = as_config(source)
        self.seed = self.config._core.seed if seed is None else seed
        self.precision = (
            self.config._core.precision
            if precision is None
            else position("precision", precision, get_args(Precision))
        )
        self.total_passes = total_passes
        if not (0 <= self.seed < 2**64 and 0 <= total_passes < 2**63):
            raise InputError(
                f"seed is {self.seed} and total_passes is {total_passes}; give 0 or more."
            )
        self.steps = self.config.steps
        layers = self.config.layers
        self._layers = {"": layers[-1]} | {layer.name: layer for layer in layers}

    def output_shape(self, steps: int, batch: int, hidden: str = "") -> tuple[int, ...]:
        if (layer := self._layers.get(hidden.removesuffix("/voltage"))) is None:
            raise InputError(f'the network has no hidden output "{hidden}".')
        return ((steps + layer.time_factor - 1) // layer.time_factor, batch, *layer.shape)

    def rate(self, given: float | None) -> float:
        if given is not None:
            return given
        return self.config._core.initial_rate or _core.DEFAULT_INITIAL_RATE

    def model(self, network: _core.Network) -> Model:
        core = network.model(self.config._core)
        core.classes = self.classes
        core.dt_unknown = self.dt_unknown
        if self.memory is not None:
            core.memory = self.memory
        return Model._of(core)


class Engine:
    """A native network, which one thread at a time gets from on()."""

    def __init__(self, design: Design, device: str, steady: bool = False) -> None:
        settings, spec = design.config._core, design.config._spec
        self.device = _core.Device(device)
        self._network = _core.Network(
            spec.steady() if steady else spec,
            self.device,
            settings,
            design.seed,
            design.precision,
            design.total_passes,
            steady,
        )
        self.parameters = [ParameterInfo(*fields) for fields in self._network.parameter_info()]
        self._lock = threading.RLock()
        self.owner: object = None  # Whose forward pass the network could go back through.
        self._network.copy_parameters_from(design.initial)

    @contextmanager
    def on(self, stream: int | None = None) -> Iterator[_core.Network]:
        """Orders the work within after the CUDA stream's so far, and before its later work."""
        with self._lock:
            if stream is not None:
                self.device.wait_for(stream)
            try:
                yield self._network
            finally:
                if stream is not None:
                    self.device.hand_to(stream)
