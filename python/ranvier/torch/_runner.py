"""The native networks behind a module. PyTorch owns the parameters, and these hold copies."""

import itertools
import weakref
import zlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._engine import STATISTIC, Design, ParameterInfo
from .._errors import InputError
from ._engine import TorchEngine, is_capturing

_PASSES_REMEMBERED = 64
_serials = itertools.count()

RUNNERS: "weakref.WeakValueDictionary[str, Runner]" = weakref.WeakValueDictionary()
"""By Runner.key, for compiled graphs, which cannot hold objects."""


class Runner:
    """Makes a module's engines as they are needed, and counts its passes in training."""

    def __init__(self, design: Design, info: list[ParameterInfo]) -> None:
        self.design, self.info = design, info
        self.statistics = [i for i, own in enumerate(info) if own.kind == STATISTIC]
        self.resized: Callable[[int], Design] | None = None  # Makes a design for any input size.
        self.passes_differ = False
        self.passes = 0
        self._numbers: dict[int, int] = {}
        self._designs: dict[int, Design] = {}
        self._start()

    def _start(self) -> None:
        self._engines: dict[tuple[Any, ...], TorchEngine] = {}
        self.captured: list[TorchEngine] = []
        self.trained: TorchEngine | None = None
        # torch.compile keeps its graphs on disk, where a key must stand for the same shapes.
        self.key = f"{zlib.crc32(self.design.config.to_yaml().encode())}-{next(_serials)}"
        RUNNERS[self.key] = self

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_engines": {}, "captured": [], "trained": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._start()

    def design_for(self, x: Tensor | None) -> Design:
        if self.resized is None or x is None:
            return self.design
        size = int(x.shape[2])
        if size not in self._designs:
            self._designs[size] = self.resized(size)
        return self._designs[size]

    def engine(self, design: Design, device: torch.device, steady: bool = False) -> TorchEngine:
        """A captured engine serves captures alone, since other calls might move its memory."""
        key = (design, device, steady)
        engine = self._engines.get(key)
        if not is_capturing(device):
            if engine is None or engine.captured:
                engine = self._engines[key] = TorchEngine(design, device, steady)
        elif engine is None:
            raise InputError(
                "a CUDA graph is being captured, and the module has not run yet.\n"
                "  Run the same passes twice before the capture."
            )
        elif not engine.captured:
            engine.captured = True
            self.captured.append(engine)
        return engine

    def expect_changes(self) -> None:
        """After a backward pass, an update is likely."""
        for engine in self._engines.values():
            engine.recent = False

    def draw(self) -> Tensor | None:
        """Checkpointing repeats a pass from the same state of PyTorch's generator."""
        return torch.randint(2**62, (), device="cpu") if self.passes_differ else None

    def count_pass(self, drawn: Tensor | None) -> int:
        """The number of a pass in training, on which dropout and synaptic delays depend."""
        number = self.passes
        if drawn is not None:
            number = self._numbers.setdefault(int(drawn), number)
            if len(self._numbers) > _PASSES_REMEMBERED:
                del self._numbers[next(iter(self._numbers))]
        self.passes = max(self.passes, number + 1)
        return number

    def set_passes(self, count: int) -> None:
        self.passes, self._numbers = count, {}
