"""Trained networks: their files, their evaluation, and their playback."""

import html
import json
import operator
import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._config import Described, StrPath
from ._data import Events, Sample, core_sample, core_samples, is_one_sample
from ._errors import InputError, position
from ._sources import items_of


class Playback:
    """A self-contained page that plays a sample through a network. A notebook shows it inline."""

    def __init__(self, page: str) -> None:
        self.html = page

    def save(self, path: StrPath) -> None:
        """Writes the page to a file. It replaces only an earlier such page."""
        _core.save_playback(path, self.html)

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles, keys and scripts apart from the notebook's.
        return (
            '<div><iframe title="Playback" sandbox="allow-scripts" '
            'style="width:100%;height:760px;border:0" '
            f'srcdoc="{html.escape(self.html)}"></iframe></div>'
        )


class Window(NamedTuple):
    """The answer for one window of a stream. The prediction is -1 where all outputs tie."""

    input: str
    number: int
    start_ms: float
    stop_ms: float
    prediction: int
    counts: list[float]
    values: list[float]
    played_events: int
    late_events: int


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


def _three_axes(shape: int | Sequence[int]) -> list[int]:
    sizes = [int(size) for size in np.ravel(shape)]
    if len(sizes) not in (1, 3) or min(sizes) < 1:
        raise InputError(f"input_shape is {shape}; give a size, or (channels, height, width).")
    return [*sizes, 1, 1][:3]


def as_steps(steps: int | None, whole: bool = False) -> int | None:
    """The library has the limit, but takes only 32 bits."""
    if whole and steps is not None:
        raise InputError("give steps or whole, and not both.")
    if steps is not None and abs(operator.index(steps)) >= 2**31:
        raise InputError(f"cannot play {steps:,} steps; the limit is {_core.MAX_PLAYED_STEPS:,}.")
    return steps


def for_scoring(events: object, index: int, model: _core.Model, spec: _core.Spec) -> _core.Sample:
    if isinstance(events, Sample):
        events._check_for(model)
    return core_sample(events, spec, f"input {index}")


def _warn(note: str) -> None:
    """The library's other notes only tell of its progress."""
    if note.startswith("Warning: "):
        warnings.warn(note.removeprefix("Warning: "), stacklevel=3)


class Model(Described):
    """A trained network, with its class names and the way in which it reads its input.

    Args:
        path: A checkpoint, a .net file or a NIR graph.
        dt_ms: The length of the data's steps, which a NIR graph does not give.
        input_shape: How events are laid out for the first layer: a size, or channels, height and
            width.
        nir_unit: The unit of a NIR graph's times; by default "s".
        nir_dt: The graph's own time in one step, if that is not dt_ms; 0.0001 if snnTorch wrote it.
        integrator: How a NIR time constant becomes a decay; by default "euler".
        reset: What a spike does to a NIR neuron's voltage; by default "delayed" if snnTorch wrote
            the graph, and otherwise "value".
        aligned: Whether to take the latencies out of a .net file of Lava's.
        bins: Whether an input counts the events of a step ("sum"), or is 0 or 1 ("or").
    """

    _file: StrPath = ""  # A checkpoint names the data that the model was trained on.

    def __init__(
        self,
        path: StrPath,
        *,
        dt_ms: float | None = None,
        input_shape: int | Sequence[int] | None = None,
        nir_unit: Literal["s", "ms", "step"] | None = None,
        nir_dt: float | None = None,
        integrator: Literal["euler", "exponential"] | None = None,
        reset: Literal["value", "subtract", "snntorch", "delayed"] | None = None,
        aligned: bool = False,
        bins: Literal["or", "sum"] | None = None,
    ) -> None:
        shape = None if input_shape is None else _three_axes(input_shape)
        sums = None if bins is None else position("bins", bins, ("or", "sum")) == 1
        self._core, notes = _core.import_model(
            path, dt_ms, shape, nir_unit, nir_dt, integrator, reset, aligned, sums
        )
        self._spec, self._file = self._core.spec, Path(path).absolute()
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
        """The name of each class, in the order of the labels. It may be empty."""
        return self._core.classes

    @classes.setter
    def classes(self, names: list[str]) -> None:
        self._core.classes = list(names)

    @property
    def sample_rate_hz(self) -> float | None:
        """The rate that an array of a sound or a series must have, if the model knows one."""
        return _core.sample_rate_hz(self._spec) or None

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Writes a checkpoint, which the commands read too.

        An existing file that is not a checkpoint is replaced only with `overwrite`.
        """
        self._core.save(path, overwrite)

    def export(
        self,
        path: StrPath,
        target: Literal["slayer", "lava-dl", "netx", "nir", "c", "xylo", "speck"] | None = None,
        *,
        inputs: Iterable[Events] = (),
        device: str = "auto",
        integrator: Literal["euler", "exponential"] | None = None,
        reset: Literal["value", "subtract"] | None = None,
        write_dt: float | None = None,
        quantize: bool = False,
        inexact: bool = False,
        overwrite: bool = False,
    ) -> float:
        """Writes a .net file, a NIR graph or C source, and plays inputs through it and the model.

        Returns the share of the spikes that agree, or NaN if there is no compiler for C source. If
        any spike of an integer model differs, it raises an error and writes nothing.

        Args:
            path: The file to write, or the folder for the target "c".
            target: The tool or device that is to read it; by default as for `snn-model export`.
            inputs: The recordings to play; by default generated ones.
            device: "auto", "cpu", "cuda" or "cuda:N".
            integrator: How the reader of a NIR graph steps; by default "euler".
            reset: "subtract" leaves such a reset to a NIR graph's metadata.
            write_dt: The step of a NIR graph's reader in seconds, which is 0.0001 in snnTorch; by
                default the model's.
            quantize: Whether to convert floating-point neurons to Loihi's integers, or Speck's.
            inexact: Whether to keep a NIR graph of an integer model whose spikes differ.
            overwrite: Whether to replace a file that is not an earlier export in this format.
        """
        agreement, notes = self._core.export(
            path,
            target,
            integrator,
            reset,
            write_dt,
            quantize,
            inexact,
            overwrite,
            _core.Device(str(device)),
            core_samples(inputs, self._spec),
        )
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return agreement

    def _inputs(
        self, inputs: Any, steps: int | None, whole: bool, data: StrPath
    ) -> tuple[list[str] | list[_core.Sample], _core.InputOptions]:
        options = _core.InputOptions()
        options.steps, options.whole = as_steps(steps, whole), whole
        options.model_file, options.data, options.note = self._file, data, _warn
        items = [inputs] if is_one_sample(inputs, self._spec) else list(items_of(inputs))
        if all(isinstance(item, str | os.PathLike) for item in items):
            return [os.fspath(item) for item in items], options
        return [for_scoring(x, i, self._core, self._spec) for i, x in enumerate(items)], options

    def evaluate(
        self,
        inputs: Events | Iterable[Events],
        *,
        device: str = "auto",
        steps: int | None = None,
        whole: bool = False,
        data: StrPath = "",
        synapse_pj: float = _core.LOIHI_PJ[0],
        update_pj: float = _core.LOIHI_PJ[1],
        spike_pj: float = _core.LOIHI_PJ[2],
    ) -> dict[str, Any]:
        """Scores, activity, NeuroBench's metrics and energy: the summary of `snn-sim --json`.

        Args:
            inputs: Samples or recordings, or the names that snn-sim takes: files, labelled sets,
                and splits of a checkpoint's own data, such as "test".
            device: "auto", "cpu", "cuda" or "cuda:N".
            steps: The number of steps to play; by default the model's sample length.
            whole: Whether to play each input to its end.
            data: Where the model's own data is now, if it has moved.
            synapse_pj: The energy of a synaptic operation. The three defaults are Loihi's.
            update_pj: The energy of a neuron's step.
            spike_pj: The energy of sending a spike.
        """
        played = self._inputs(inputs, steps, whole, data)
        costs = [synapse_pj, update_pj, spike_pj]
        return dict(
            json.loads(_core.evaluate(self._core, *played, _core.Device(str(device)), costs))
        )

    def stream(
        self,
        inputs: Events | Iterable[Events],
        on_window: Callable[[Window], object],
        *,
        device: str = "auto",
        window_ms: float | None = None,
        steps: int | None = None,
        format: str = "",
        realtime: bool = False,
    ) -> None:
        """Plays each input to its end without a reset, and answers each window, as snn-sim does.

        Args:
            inputs: As for evaluate(); also a named pipe, or "-" for standard input.
            on_window: Is called with each Window. An exception from it ends the playback.
            device: "auto", "cpu", "cuda" or "cuda:N".
            window_ms: A whole number of steps; by default the model's sample length.
            steps: Ends each input after this many steps.
            format: The format of a pipe whose content has no header, such as "bs2", or "s16" for
                bare audio samples.
            realtime: Whether to hold each answer back until its window's time has passed.
        """
        _core.stream(
            self._core,
            *self._inputs(inputs, steps, steps is None, ""),
            _core.Device(str(device)),
            window_ms,
            format,
            realtime,
            lambda *fields: on_window(Window(*fields)),
        )

    def playback(self, events: Events, steps: int | None = None, device: str = "auto") -> Playback:
        """Plays one recording, by default for the length of a sample."""
        sample = core_sample(events, self._spec)
        return Playback(self._core.playback(sample, _core.Device(str(device)), steps or 0))

    def __getstate__(self) -> bytes | tuple[bytes]:
        """A checkpoint; in a tuple if the step is unknown, which a checkpoint cannot say."""
        core = self._core.copy()
        core.dt_unknown = False
        with tempfile.TemporaryDirectory() as folder:
            core.save(Path(folder, "model.h5"), False)
            checkpoint = Path(folder, "model.h5").read_bytes()
        return (checkpoint,) if self._core.dt_unknown else checkpoint

    def __setstate__(self, state: bytes | tuple[bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model.h5").write_bytes(state if isinstance(state, bytes) else state[0])
            self.__dict__ = Model(Path(folder, "model.h5")).__dict__
        self._file = ""
        self._core.dt_unknown = isinstance(state, tuple)

    def __repr__(self) -> str:
        return f"<ranvier.Model: {self.input_shape} to {[layer.name for layer in self.layers]}>"
