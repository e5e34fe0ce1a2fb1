"""The native trainer, which is that of snn-train."""

import contextlib
import os
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import _core
from ._config import Config, ConfigLike, StrPath, as_config
from ._data import Dataset
from ._errors import InputError
from ._model import Model


class Epoch(NamedTuple):
    """The result of an epoch. Losses are means per sample, and a missing score is None."""

    epoch: int
    train_loss: float | None
    train_accuracy: float | None
    validation_loss: float | None
    validation_accuracy: float | None
    test_loss: float | None
    test_accuracy: float | None
    learning_rate: float
    seconds: float
    firing_rates: dict[str, float]
    gradient_norms: dict[str, float]

    def __str__(self) -> str:
        scores = zip(self._fields[1:7], self[1:7], strict=True)
        parts = [f"{name} {value:.4g}" for name, value in scores if value is not None]
        return f"epoch {self.epoch}: {', '.join(parts)} ({self.seconds:.2f} s)"


def _layout(data: Dataset) -> object:
    """Equal for data sets that have the same classes, and the same samples in each split."""
    return data.classes, data._core.by_position, [data._core.segments(i) for i in range(3)]


def _starting_model(config: Config, source: Model | StrPath | None) -> Model | None:
    """The config supplies what a file does not say, such as the length of a step."""
    if source is None or isinstance(source, Model):
        return source
    model, notes = _core.import_for(source, config._spec)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return Model._of(model)


def _check_data(data: object, config: Config) -> None:
    if not isinstance(data, Dataset):
        raise TypeError("data must be a Dataset; make one with Dataset(config, train, test=...)")
    if data._spec.shape != config._spec.shape:
        raise InputError(
            f"the data was made for an input of shape {data._spec.shape}, and this network's "
            f"is {config._spec.shape}."
        )


def _ignore_progress(done: int, total: int) -> None:
    pass


_ARGUMENTS = {
    "--out": "out",
    "--resume": "resume=True",
    "--overwrite": "overwrite=True",
    "--start-from": "start_from",
}


class Trainer:
    """Trains as the config says, with the data on the device and no Python in the loop.

    Args:
        config: A Config, a dict or a YAML file.
        data: By default, the config's own.
        device: "auto", "cpu", "cuda" or "cuda:N".
        start_from: A model to train further, as with snn-train --start-from.
        out: A folder for the results that snn-train writes: last.h5, best.h5, metrics.csv,
            config.yaml and report.html. Without it, no file is written.
        resume: Continue the run in `out`, which must exist. If it holds no run, training starts.
        overwrite: Replace the run in `out`, once the first epoch has succeeded.
        save_every: Seconds between checkpoints within an epoch.

    Attributes:
        start_report: What was taken from start_from, and what was not.
    """

    def __init__(
        self,
        config: ConfigLike,
        data: Dataset | None = None,
        *,
        device: str = "auto",
        start_from: Model | StrPath | None = None,
        out: StrPath | None = None,
        resume: bool = False,
        overwrite: bool = False,
        save_every: float = 60.0,
    ) -> None:
        if out is not None and not os.fspath(out):
            raise InputError("out is empty; give a path.")
        if not save_every >= 0:
            raise InputError(f"save_every is {save_every}; give seconds, 0 or more.")
        self.config = (
            as_config(config) if start_from is None else Config(config, start_from=start_from)
        )
        for warning in self.config._review():
            warnings.warn(warning, stacklevel=2)
        self._device = _core.Device(str(device))
        self._out = "" if out is None else os.path.abspath(out)
        self._loads_data = data is None
        self._lock = threading.RLock()
        # Warnings wait here, so that no Python code runs, and raises, while the run is saved.
        self._warnings: list[str] = []
        source = _starting_model(self.config, start_from)
        with self._calling():
            self._core = self._open(
                out=self._out,
                resume=bool(resume),
                overwrite=bool(overwrite),
                save_every_s=save_every,
                start_model=source._core if source else None,
                start_name=start_from if isinstance(start_from, str | os.PathLike) else "",
            )
            if data is None and self._core.resumed:
                data = Dataset(self.config, model=Model(os.path.join(self._out, "last.h5")))
            elif data is None:
                data = Dataset(self.config, start_from=source)
            _check_data(data, self.config)
            self._core.start(data._core)
        self._layout = _layout(data)
        self.start_report = self._core.start_report
        if "\n" in self.start_report:  # A model that was taken as it is gets one line.
            warnings.warn(self.start_report, stacklevel=2)

    def _open(self, **options: Any) -> _core.Run:
        return _core.Run(self.config._core, self._device, self._warnings.append, **options)

    def _warn(self, stacklevel: int) -> None:
        while self._warnings:
            warnings.warn(self._warnings.pop(0), stacklevel=stacklevel)

    @contextlib.contextmanager
    def _calling(self) -> Iterator[None]:
        """Issues the library's warnings, and names arguments where its errors name flags."""
        with self._lock:
            try:
                yield
            except InputError as error:
                flags = rf"(?<!\S)({'|'.join(_ARGUMENTS)})\b"
                error.args = (re.sub(flags, lambda flag: _ARGUMENTS[flag[0]], str(error)),)
                raise
            finally:
                self._warn(stacklevel=5)

    @property
    def device(self) -> str:
        """The device in use, such as "cuda:0 (NVIDIA H100 80GB HBM3)"."""
        return self._device.name

    def run_epoch(self, on_progress: Callable[[int, int], object] | None = None) -> Epoch:
        """Trains for one epoch, then scores the validation and test samples.

        on_progress(done, total) is called now and then, with counts of samples. After Ctrl-C or an
        exception from it the epoch is not counted, though its updates so far have been made. With
        `out`, this is fit() for one epoch, and cannot go beyond the end of the run.
        """
        with self._calling():
            if not self._out:
                epoch = Epoch(*self._core.run_epoch(on_progress or _ignore_progress))
                self._warnings += self._core.warnings
                return epoch
            if self._core.finished:
                raise InputError(
                    f"the run in {self._out} is finished\n  To train further, raise "
                    "training.epochs or training.patience, and give resume=True."
                )
            return self.fit(lambda epoch: False, on_progress)[-1]

    def fit(
        self,
        on_epoch: Callable[[Epoch], object] | None = None,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> list[Epoch]:
        """Runs epochs until they are done, patience runs out, or on_epoch returns False.

        After Ctrl-C or an exception from a callback, the run is saved if it has an `out`, and the
        next fit() goes on from the next step.
        """

        def go_on(fields: tuple[Any, ...]) -> bool:
            self._warn(stacklevel=4)
            verdict = on_epoch(Epoch(*fields)) if on_epoch else None
            return verdict is None or bool(verdict)

        with self._calling():
            self._core.fit(on_progress or _ignore_progress, go_on)
            return self.history

    @property
    def history(self) -> list[Epoch]:
        """The results of every epoch so far."""
        with self._lock:
            return [Epoch(*fields) for fields in self._core.history()]

    @property
    def best_epoch(self) -> int:
        """The best epoch, from 1. Validation data decides, or else the training loss."""
        with self._lock:
            return self._core.best_epoch

    def model(self) -> Model:
        """A copy of the network as it is now."""
        with self._lock:
            return Model._of(self._core.model())

    def save(self, path: StrPath) -> None:
        """Writes a checkpoint with the optimizer's state and the history."""
        with self._lock:
            self._core.save(path)

    def restore(self, path: StrPath) -> None:
        """Continues from a checkpoint of the same network, optimizer and classes."""
        if self._out:
            raise InputError("a trainer with `out` continues only its own run; give resume=True.")
        with self._lock:
            if self._loads_data:  # Files may have been added, and each must stay in its split.
                data = Dataset(self.config, model=Model(path))
                if _layout(data) != self._layout:
                    # The old trainer is freed before start(), as the device may not hold both.
                    self._core = self._open()
                    self._core.start(data._core)
                    self._layout = _layout(data)
            self._core.restore(path)
