"""Configs, and the networks that they describe."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._errors import InputError

StrPath: TypeAlias = str | os.PathLike[str]


class Layer(NamedTuple):
    """A layer of a network."""

    name: str
    type: str
    neuron: str
    """The model's name; empty if the layer has no neurons."""
    shape: tuple[int, ...]
    """Of its output: (channels, height, width), or (features,)."""
    parameters: int
    time_factor: int
    """Steps of the input for each of its own."""


def short_shape(shape: tuple[int, int, int]) -> tuple[int, ...]:
    return shape[:1] if shape[1:] == (1, 1) else shape


def layers_of(spec: _core.Spec) -> tuple[Layer, ...]:
    return tuple(
        Layer(name, kind, neuron, short_shape(shape), parameters, factor)
        for name, kind, neuron, shape, parameters, factor in spec.layers()
    )


class Described:
    """What a config and a model both say about their network."""

    _spec: _core.Spec

    @property
    def input_shape(self) -> tuple[int, ...]:
        """(channels, height, width), or (features,)."""
        return short_shape(self._spec.shape)

    @property
    def steps(self) -> int:
        """The length of a sample."""
        return self._spec.steps

    @property
    def dt_ms(self) -> float:
        """The length of a step."""
        return self._spec.dt_ms

    @property
    def layers(self) -> tuple[Layer, ...]:
        """In order; the last gives the output."""
        return layers_of(self._spec)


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


class Config(Described):
    """A network, its data and its training.

    Args:
        source: A YAML file in Ranvier's dialect or SLAYER's, a dict with the same keys, or a Config.
        overrides: Values by key path, such as {"training.epochs": 3, "layers.0.size": 64}.
        data: Replaces the data folder.
    """

    def __init__(
        self,
        source: "ConfigLike",
        overrides: Mapping[str, Any] | None = None,
        *,
        data: StrPath | None = None,
    ) -> None:
        changes = (_assignments(overrides), data or "")
        if isinstance(source, str | os.PathLike):
            self._hold(_core.load_config(source, *changes))
        elif isinstance(source, Config):
            self._hold(_core.from_yaml(source.to_yaml(), *changes))
        elif isinstance(source, Mapping):
            self._hold(_core.from_yaml(_as_yaml(source, indent=1), *changes))
        else:
            raise TypeError(f"expected a Config, a dict or a path, not {type(source).__name__}")

    @classmethod
    def from_yaml(cls, text: str) -> "Config":
        """Reads a config's text. Its relative paths start at the working directory."""
        config = cls.__new__(cls)
        config._hold(_core.from_yaml(text, [], ""))
        return config

    def _hold(self, core: _core.Config) -> None:
        self._core = core
        self._spec = core.spec

    def to_yaml(self) -> str:
        """The config in Ranvier's dialect, with defaults written out."""
        return self._core.to_yaml()

    @property
    def epochs(self) -> int:
        """training.epochs."""
        return self._core.epochs

    @property
    def batch(self) -> int:
        """training.batch."""
        return self._core.batch

    def __reduce__(self) -> tuple[Callable[[str], "Config"], tuple[str]]:
        return Config.from_yaml, (self.to_yaml(),)

    def __repr__(self) -> str:
        return f"<ranvier.Config: {self.input_shape} to {[layer.name for layer in self.layers]}>"


ConfigLike: TypeAlias = Config | Mapping[str, Any] | StrPath


def as_config(source: ConfigLike) -> Config:
    return source if isinstance(source, Config) else Config(source)
