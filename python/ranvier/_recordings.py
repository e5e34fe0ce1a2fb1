"""The checks on recordings that are played for the length of one sample."""

import warnings
from collections.abc import Iterable
from typing import Any

from . import _core
from ._data import Sample, core_samples, is_one_sample, without_target
from ._errors import InputError
from ._model import Model


class Recordings:
    """Turns the recordings of a pass into samples, and tells what the pass would lose of them."""

    def __init__(self, source: object) -> None:
        self._open_ended = isinstance(source, Model) and _core.is_open_ended(source._core)
        self._has_warned = False

    def samples(self, inputs: Any, spec: _core.Spec, advice: str) -> list[_core.Sample]:
        """`advice` says how to play a recording to its end, if the model names no length."""
        items = (
            list(inputs)
            if isinstance(inputs, Iterable) and not is_one_sample(inputs, spec)
            else [inputs]
        )
        samples = core_samples(items, spec)
        for sample in samples if self._open_ended else ():
            if (steps := _core.length_of(sample, spec)) > spec.steps:
                raise InputError(
                    f"{sample.name}: lasts {steps} steps, and the model's file names no sample "
                    f"length.\n  {advice}"
                )
        notes = _core.review_samples(samples, spec)
        # A data set has given the warnings about its Samples, and a loop would repeat the others.
        if notes and not self._has_warned:
            self._has_warned = not all(isinstance(without_target(x), Sample) for x in items)
            for note in notes if self._has_warned else ():
                warnings.warn(note, stacklevel=3)
        return samples
