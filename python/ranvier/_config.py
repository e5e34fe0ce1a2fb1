"""Configs, and the networks that they describe."""

import json
import os
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._errors import InputError

if TYPE_CHECKING:
    from ._model import Model

StrPath: TypeAlias = str | os.PathLike[str]


class Layer(NamedTuple):
    """A layer of a network."""

    name: str
    type: str
    neuron: str
    """The name of its neuron model. It is empty if the layer has no neurons."""
    shape: tuple[int, ...]
    """The shape of its output: (channels, height, width), or (features,)."""
    parameters: int
    time_factor: int
    """How many steps of the input make one step of this layer."""


def short_shape(shape: tuple[int, int, int]) -> tuple[int, ...]:
    return shape[:1] if shape[1:] == (1, 1) else shape


class Described:
    """What a config and a model both say about their network."""

    _spec: _core.Spec

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of the input: (channels, height, width), or (features,)."""
        return short_shape(self._spec.shape)

    @property
    def steps(self) -> int:
        """The number of steps in a sample."""
        return self._spec.steps

    @property
    def dt_ms(self) -> float:
        """The length of a step, in milliseconds."""
        return self._spec.dt_ms

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The layers in order. The last one gives the output."""
        return tuple(
            Layer(name, kind, neuron, short_shape(shape), parameters, factor)
            for name, kind, neuron, shape, parameters, factor in self._spec.layers()
        )


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise InputError(f"a config cannot hold {value!r}; give numbers, strings, lists and dicts.")


def _as_yaml(value: object, indent: int | None = None) -> str:
    return json.dumps(value, default=_plain, ensure_ascii=False, indent=indent)


def _assignments(overrides: Mapping[str, Any] | None) -> list[str]:
    return [f"{key}={_as_yaml(value)}" for key, value in (overrides or {}).items()]


class _Origin(NamedTuple):
    """What a config was read from. Defaults depend on other keys, so overrides start from here."""

    text: bytes
    path: Path | None = None
    assignments: tuple[str, ...] = ()
    data: str = ""
    start_from: "Model | Path | None" = None
    generated: bool = False  # The user never saw the text, so its lines mean nothing to them.

    def is_current(self) -> bool:
        return self.path is None or (self.path.is_file() and self.path.read_bytes() == self.text)

    def read(self) -> _core.Config:
        try:
            if (start := self.start_from) is not None:
                text = "" if self.path else self.text.decode()
                model, file = (None, start) if isinstance(start, Path) else (start._core, Path())
                return _core.config_for(
                    self.path or "", text, self.assignments, self.data, model, file
                )
            if self.path is not None:
                return _core.load_config(self.path, self.assignments, self.data)
            return _core.from_yaml(self.text.decode(), self.assignments, self.data)
        except InputError as error:
            message = str(error).replace("--set ", "")
            if self.generated:
                message = re.sub(r"^config(:\d+)+:", "config:", message)
            raise InputError(message) from None


def _origin_of(source: "ConfigLike") -> _Origin:
    if isinstance(source, Config):
        if source._origin.is_current():
            return source._origin
        return _Origin(source.to_yaml().encode(), generated=True)
    if isinstance(source, str | os.PathLike):
        path = Path(source).absolute()
        readable = path.is_file() and os.access(path, os.R_OK)
        return _Origin(path.read_bytes() if readable else b"", path)
    if isinstance(source, Mapping):
        return _Origin(_as_yaml(source, indent=1).encode(), generated=True)
    raise TypeError(f"expected a Config, a dict or a path, not {type(source).__name__}")


class Config(Described):
    """A network, its data and its training.

    Args:
        source: A YAML file in Ranvier's dialect or SLAYER's, a dict with the same keys, or a Config.
        overrides: Values by key path, such as {"training.epochs": 3, "layers.0.size": 64}. For a
            Config, use the keys of the file or dict that it was made from.
        data: Replaces the data folder.
        start_from: A model to train further. It gives the preprocessing keys that the source does
            not set, and the layers if the source has none.
    """

    def __init__(
        self,
        source: "ConfigLike",
        overrides: Mapping[str, Any] | None = None,
        *,
        data: StrPath | None = None,
        start_from: "Model | StrPath | None" = None,
    ) -> None:
        origin = _origin_of(source)
        origin = origin._replace(
            assignments=(*origin.assignments, *_assignments(overrides)),
            data=os.path.abspath(data) if data else origin.data,
        )
        if isinstance(start_from, str | os.PathLike):
            origin = origin._replace(start_from=Path(start_from).absolute())
        elif start_from is not None:
            origin = origin._replace(start_from=start_from)
        self._hold(origin, origin.read())
        if not isinstance(source, Config):
            self._warn()

    @classmethod
    def from_yaml(cls, text: str) -> "Config":
        """Reads a config's text. Its relative paths start at the working directory."""
        config, origin = cls.__new__(cls), _Origin(text.encode())
        config._hold(origin, origin.read())
        config._warn()
        return config

    def _hold(self, origin: _Origin, core: _core.Config) -> None:
        self._origin, self._core, self._spec = origin, core, core.spec

    def _warn(self) -> None:
        for warning in _core.config_warnings(self._core):
            warnings.warn(warning, stacklevel=3)

    def _review(self) -> list[str]:
        """What snn-train says before it trains, but for the warnings that were already given."""
        given = _core.config_warnings(self._core)
        return [warning for warning in _core.review_config(self._core) if warning not in given]

    def to_yaml(self) -> str:
        """The config in Ranvier's dialect, with defaults written out."""
        return self._core.to_yaml()

    @property
    def epochs(self) -> int:
        """The number of epochs to train, which is `training.epochs`."""
        return self._core.epochs

    @property
    def batch(self) -> int:
        """The number of samples in an update, which is `training.batch`."""
        return self._core.batch

    def __getstate__(self) -> tuple[_Origin, str]:
        return self._origin, self.to_yaml()

    def __setstate__(self, state: tuple[_Origin, str]) -> None:
        self._hold(state[0], _core.from_yaml(state[1], [], ""))

    def __repr__(self) -> str:
        return f"<ranvier.Config: {self.input_shape} to {[layer.name for layer in self.layers]}>"


ConfigLike: TypeAlias = Config | Mapping[str, Any] | StrPath


def as_config(source: ConfigLike) -> Config:
    return source if isinstance(source, Config) else Config(source)
