"""The native trainer, which is that of snn-train."""

import threading
import warnings
from collections.abc import Callable
from typing import NamedTuple

from . import _core
from ._config import Config, ConfigLike, StrPath, as_config
from ._data import Dataset
from ._errors import InputError
from ._model import Model
from ._start import start_trainer, starting_model


class Epoch(NamedTuple):
    """The result of an epoch. Losses are for each sample; what a split lacks is None."""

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


class Trainer:
    """Trains as the config says, with the data on the device and no Python in the loop.

    Args:
        config: A Config, a dict or a YAML file.
        data: By default, the config's own.
        device: "auto", "cpu", "cuda" or "cuda:N".
        start_from: A model to train further, as with snn-train --start-from.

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
    ) -> None:
        self.config = (
            as_config(config) if start_from is None else Config(config, start_from=start_from)
        )
        for warning in self.config._review():
            warnings.warn(warning, stacklevel=2)
        self._device = _core.Device(str(device))
        source = None if start_from is None else starting_model(self.config, start_from)
        self._loads_data = data is None
        if data is None:
            data = Dataset(self.config, start_from=source)
        elif not isinstance(data, Dataset):
            raise TypeError(
                "data must be a Dataset; make one with Dataset(config, train, test=...)"
            )
        elif data._spec.shape != self.config._spec.shape:
            raise InputError(
                f"the data was made for an input of shape {data._spec.shape}, and this network's "
                f"is {self.config._spec.shape}."
            )
        self._core = _core.Trainer(self.config._core, data._core, self._device)
        self._layout = _layout(data)
        self._lock = threading.RLock()
        self.start_report = start_trainer(self._core, self.config, data, source, start_from)

    @property
    def device(self) -> str:
        """Such as "cuda:0 (NVIDIA H100 80GB HBM3)"."""
        return self._device.name

    def run_epoch(self, on_progress: Callable[[int, int], object] | None = None) -> Epoch:
        """Trains for one epoch, then scores the validation and test samples.

        on_progress(done, total) is called now and then, with counts of samples. After Ctrl-C or an
        exception from it the epoch is not counted, though its updates so far have been made.
        """
        with self._lock:
            epoch = Epoch(*self._core.run_epoch(on_progress or (lambda done, total: None)))
            for warning in self._core.warnings:
                warnings.warn(warning, stacklevel=2)
            return epoch

    def fit(
        self,
        on_epoch: Callable[[Epoch], object] | None = None,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> list[Epoch]:
        """Runs epochs until they are done, patience runs out, or on_epoch returns False."""
        with self._lock:
            while self._core.epochs_done < self.config.epochs and not self._core.out_of_patience:
                epoch = self.run_epoch(on_progress)
                verdict = on_epoch(epoch) if on_epoch else None
                if verdict is not None and not verdict:
                    break
            return self.history

    @property
    def history(self) -> list[Epoch]:
        """Every epoch so far."""
        with self._lock:
            return [Epoch(*fields) for fields in self._core.history()]

    @property
    def best_epoch(self) -> int:
        """From 1, by validation data or else by training loss; never by the test set."""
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
        with self._lock:
            if self._loads_data:  # Files may have been added, and each must stay in its split.
                data = Dataset(self.config, model=Model(path))
                if _layout(data) != self._layout:
                    del self._core  # The device may not have room for both.
                    self._core = _core.Trainer(self.config._core, data._core, self._device)
                    self._layout = _layout(data)
            self._core.restore(path)
