"""Trained networks: their files, and the page that plays one back."""

import html
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._config import Described, StrPath
from ._data import Events, core_sample, core_samples
from ._errors import InputError, position


class Playback:
    """A self-contained page that plays a sample through a network. A notebook shows it inline."""

    def __init__(self, page: str) -> None:
        self.html = page

    def save(self, path: StrPath) -> None:
        """Writes the page to a file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles, keys and scripts apart from the notebook's.
        return (
            '<div><iframe title="Playback" sandbox="allow-scripts" '
            'style="width:100%;height:760px;border:0" '
            f'srcdoc="{html.escape(self.html)}"></iframe></div>'
        )


class _Parameters(Mapping[str, NDArray[np.float32]]):
    def __init__(self, views: dict[str, NDArray[np.float32]]) -> None:
        self._views = views

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self._views[name]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        if np.shape(values) != self[name].shape:
            raise InputError(f"{name} has shape {self[name].shape}, not {np.shape(values)}.")
        self[name][...] = values

    def __iter__(self) -> Iterator[str]:
        return iter(self._views)

    def __len__(self) -> int:
        return len(self._views)

    def __repr__(self) -> str:
        return repr(self._views)


class Model(Described):
    """Everything needed to play a network back.

    Args:
        path: A checkpoint, a .net file or a NIR graph.
        dt_ms: The length of a step, which a NIR graph does not give.
        integrator: How a NIR time constant becomes a decay; by default "euler".
        reset: What a spike does to a NIR neuron's voltage; by default "value".
        aligned: Whether to take the latencies out of a .net file of Lava's.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        dt_ms: float | None = None,
        integrator: Literal["euler", "exponential"] | None = None,
        reset: Literal["value", "subtract", "snntorch"] | None = None,
        aligned: bool = False,
    ) -> None:
        def chosen(what: str, word: str | None, *words: str) -> int | None:
            return None if word is None else position(what, word, words)

        self._core, notes = _core.import_model(
            path,
            dt_ms,
            chosen("integrator", integrator, "euler", "exponential"),
            chosen("reset", reset, "value", "subtract", "snntorch"),
            aligned,
        )
        self._spec = self._core.spec
        for note in notes:
            warnings.warn(note, stacklevel=2)

    @classmethod
    def _of(cls, core: _core.Model) -> "Model":
        model = cls.__new__(cls)
        model._core, model._spec = core, core.spec
        return model

    @property
    def parameters(self) -> _Parameters:
        """Arrays by name, such as "dense1/weight". Writing or assigning one changes the model."""
        return _Parameters(self._core.parameters())

    @property
    def classes(self) -> list[str]:
        """Names by label; may be empty."""
        return self._core.classes

    @classes.setter
    def classes(self, names: list[str]) -> None:
        self._core.classes = list(names)

    def save(self, path: StrPath) -> None:
        """Writes a checkpoint, which the commands read too."""
        self._core.save(path)

    def export(
        self,
        path: StrPath,
        target: Literal["slayer", "lava-dl", "netx", "nir"] | None = None,
        *,
        inputs: Iterable[Events] = (),
        device: str = "auto",
    ) -> float:
        """Writes a .net file or a NIR graph, reads it back, and plays inputs through both.

        The inputs are generated unless given. Returns the share of the spikes that agree. If an
        integer model's differ at all, it raises and writes nothing.
        """
        word = target or ("nir" if Path(path).suffix == ".nir" else "lava-dl")
        agreement, notes = self._core.export(
            path,
            position("target", word, ("slayer", "lava-dl", "netx", "nir")),
            _core.Device(str(device)),
            core_samples(inputs, self._spec),
        )
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return agreement

    def playback(self, events: Events, steps: int | None = None, device: str = "auto") -> Playback:
        """Plays one recording, by default for the length of a sample."""
        sample = core_sample(events, self._spec)
        return Playback(self._core.playback(sample, _core.Device(str(device)), steps or 0))

    def __getstate__(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "model.h5"))
            return Path(folder, "model.h5").read_bytes()

    def __setstate__(self, checkpoint: bytes) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model.h5").write_bytes(checkpoint)
            self.__dict__ = Model(Path(folder, "model.h5")).__dict__

    def __repr__(self) -> str:
        return f"<ranvier.Model: {self.input_shape} to {[layer.name for layer in self.layers]}>"


def as_model(source: Model | StrPath) -> Model:
    return source if isinstance(source, Model) else Model(source)
