"""Playing a model forward in time."""

import itertools
import math
import threading
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._config import StrPath
from ._data import Events, core_samples, is_one_sample, without_target
from ._errors import InputError
from ._model import Model, as_steps, for_scoring
from ._recordings import Recordings
from ._sources import items_of


def predicted_classes(scores: ArrayLike) -> NDArray[np.int64]:
    """The first of the largest scores along the last axis, or -1 where all of them tie.

    Unlike argmax, it does not credit a silent network with class 0.
    """
    array = np.asarray(scores, np.float64)
    if array.ndim == 0 or array.shape[-1] == 0:
        raise InputError(f"the scores have shape {list(array.shape)}; give [..., classes].")
    rows = np.ascontiguousarray(array.reshape(-1, array.shape[-1]))
    return np.array(_core.predicted_classes(rows), np.int64).reshape(array.shape[:-1])


class State:
    """All that a Simulator carries from call to call. It never changes, and cannot be pickled."""

    def __init__(self, core: _core.State, samples: int) -> None:
        self._core, self._samples = core, samples

    def __deepcopy__(self, memo: object) -> "State":
        return self


class Simulator:
    """Plays a model at full precision, carrying its state from call to call.

    How time is cut into calls does not change the result. A signal has the shape
    [time, batch, channels, height, width] or [time, batch, features].

    Args:
        model: A Model or its file. Later changes to it have no effect here.
        device: "auto", "cpu", "cuda" or "cuda:N".
        batch: The most samples played side by side.
        chunk: The most steps in one call; by default the length of a sample.
        record: The names of the layers whose spikes and voltages can be read.
        frames: Whether it plays signals, which reach the first layer as they are, and not samples.
    """

    def __init__(
        self,
        model: Model | StrPath,
        *,
        device: str = "auto",
        batch: int = 1,
        chunk: int | None = None,
        record: Iterable[str] = (),
        frames: bool = False,
    ) -> None:
        model = model if isinstance(model, Model) else Model(model)
        layers = [record] if isinstance(record, str) else list(record)
        self._core = _core.Simulator(
            model._core, _core.Device(str(device)), batch, as_steps(chunk) or 0, layers, frames
        )
        self._spec, self._input_shape = model._spec, model.input_shape
        self._batch, self._chunk, self._frames = batch, chunk or model.steps, frames
        self._model, self._recordings = model._core, Recordings(model)
        self._has_own_chunk = bool(chunk)
        self._at_rest = True
        self._has_warned = False
        self._samples = batch
        self._lock = threading.RLock()

    def reset(self) -> None:
        """Puts every neuron at rest, and time and counts at zero."""
        with self._lock:
            self._core.reset()
            self._at_rest = True

    def restart_counts(self) -> None:
        """Puts the counts and the predictions at zero. Neurons and time go on."""
        with self._lock:
            self._core.restart_counts()

    @property
    def state(self) -> State:
        """A copy of all that is carried from call to call. Assign one to go on from it."""
        with self._lock:
            return State(self._core.state(), self._samples)

    @state.setter
    def state(self, state: State) -> None:
        with self._lock:
            self._core.set_state(state._core)
            self._samples = state._samples
            self._at_rest = False

    def advance(
        self, inputs: Events | Iterable[Events] | ArrayLike, steps: int | None = None
    ) -> NDArray[np.float32]:
        """Plays the next steps, and returns the output.

        The inputs are one recording or a batch of them, whose times count from the last reset(),
        and `steps` is by default the chunk. With frames=True they are a signal, which is played whole.
        A call from rest with neither `steps` nor a chunk plays one sample, and refuses a recording
        whose events all miss it.
        """
        given: Any = inputs
        with self._lock:
            if self._frames:
                if steps is not None:
                    raise InputError("a signal is played whole; slice it in place of giving steps.")
                frames = self._by_sample(np.asarray(given, np.float32))
                self._core.advance_frames(frames)
                self._samples = len(frames)
            else:
                samples = self._checked(given, as_steps(steps))
                self._core.advance(samples, self._chunk if steps is None else steps)
                self._at_rest = False
                self._samples = len(samples) or self._batch
            return self._signal(self._core.output)

    def _checked(self, inputs: Any, steps: int | None) -> list[_core.Sample]:
        """Events outside the steps of a call are not lost, unless the call is a whole sample."""
        if self._at_rest and steps is None and not self._has_own_chunk:
            return self._recordings.samples(inputs, self._spec, "Give steps, or call predict().")
        samples = core_samples(inputs, self._spec)
        if not self._has_warned:
            review = _core.PlaybackReview(self._model)
            for sample in samples:
                review.add_opened(sample, self._spec)
            for note in review.warnings():
                self._has_warned = True
                warnings.warn(note, stacklevel=3)
        return samples

    def _by_sample(self, signal: NDArray[np.float32]) -> NDArray[np.float32]:
        size = math.prod(self._input_shape)
        if signal.shape[2:] not in (self._input_shape, (size,), self._spec.shape):
            wanted = ", ".join(map(str, self._input_shape))
            raise InputError(
                f"the input has shape {list(signal.shape)}; give [time, batch, {wanted}]."
            )
        return np.ascontiguousarray(signal.reshape(*signal.shape[:2], size).swapaxes(0, 1))

    def _signal(self, read: Callable[[int], NDArray[np.float32]]) -> NDArray[np.float32]:
        with self._lock:
            signal = np.stack([read(i) for i in range(self._samples)], axis=1)
        return signal[..., 0, 0] if signal.shape[3:] == (1, 1) else signal

    def _each(self, read: Callable[[int], Any]) -> NDArray[Any]:
        with self._lock:
            return np.array([read(i) for i in range(self._samples)])

    @property
    def counts(self) -> NDArray[np.float64]:
        """Each output's spikes, or its sum over time, since reset(), as [batch, outputs]."""
        return self._each(self._core.counts)

    @property
    def values(self) -> NDArray[np.float64]:
        """The answer of a regression model, as [batch, outputs]."""
        return self._each(self._core.values)

    @property
    def predictions(self) -> NDArray[np.int64]:
        """Each sample's class, by the rule of the model's loss. It is -1 if all outputs tie."""
        return self._each(self._core.prediction)

    def spikes(self, layer: str) -> NDArray[np.float32]:
        """What a recorded layer sent in the last advance()."""
        return self._signal(lambda i: self._core.spikes(layer, i))

    def voltages(self, layer: str) -> NDArray[np.float32]:
        """The voltages of a recorded layer in the last advance()."""
        return self._signal(lambda i: self._core.voltages(layer, i))

    def predict(
        self, inputs: Events | Iterable[Any], *, steps: int | None = None, whole: bool = False
    ) -> NDArray[np.int64]:
        """The classes of any number of recordings or (events, target) pairs, each from rest.

        A class is -1 where all outputs tie. The refusals and the warnings are those of snn-sim.

        Args:
            steps: The number of steps to play. The default is the model's sample length, or the
                whole recording if the model has none. A sound or a series may end sooner.
            whole: Whether to play each recording to its end, one at a time.
        """
        steps = as_steps(steps, whole)
        if self._frames:
            raise InputError("predict() takes events; for frames, advance() and read predictions.")
        items = items_of([inputs] if is_one_sample(inputs, self._spec) else inputs)
        samples = (
            for_scoring(without_target(item), i, self._model, self._spec)
            for i, item in enumerate(items)
        )
        singly = whole or (steps is None and _core.is_open_ended(self._model))
        singly = singly or _core.takes_sequences(self._spec)
        review = _core.PlaybackReview(self._model)
        classes: list[int] = []
        with self._lock:
            while batch := list(itertools.islice(samples, 1 if singly else self._batch)):
                self._at_rest = False
                classes += _core.predict(
                    self._core, self._model, batch, self._batch, self._chunk, steps, whole, review
                )
                self._samples = len(batch)
        for note in review.warnings():
            warnings.warn(note, stacklevel=2)
        return np.array(classes, np.int64)

    def predict_steps(
        self, recording: Events, *, steps: int | None = None, whole: bool = False
    ) -> NDArray[Any]:
        """The answer at each step of one recording, from rest. `steps` and `whole` are predict()'s.

        A model with a label for each step gives [time] classes, with -1 where all outputs tie. A
        regression on a sound or a series gives [time, outputs], and a forecast is in the units of
        its series.
        """
        steps = as_steps(steps, whole)
        if self._frames:
            raise InputError("predict_steps() takes a recording; for frames, call advance().")
        sample = for_scoring(recording, 0, self._model, self._spec)
        review = _core.PlaybackReview(self._model)
        with self._lock:
            self._at_rest, self._samples = False, 1
            classes, values = _core.predict_steps(
                self._core, self._model, sample, self._chunk, steps, whole, review
            )
            outputs = len(self._core.counts(0))
        if not classes and not values:
            raise InputError("this model has one answer for a whole sample; call predict().")
        for note in review.warnings():
            warnings.warn(note, stacklevel=2)
        if classes:
            return np.array(classes, np.int64)
        return np.array(values, np.float32).reshape(-1, outputs)
