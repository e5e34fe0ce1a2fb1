"""What the peers in JAX share: a step that is compiled as a whole, and its timing."""

import abc
import itertools
import os
from typing import Any

# Other peers share the GPU, and JAX would take most of its memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
from measurement import Measurement, median_step_ms

_BATCHES = 4


class JaxTrainer(abc.ABC):
    def __init__(self) -> None:
        self._keys = (jax.random.key(seed) for seed in itertools.count())
        self._batches = itertools.cycle([self._batch() for _ in range(_BATCHES)])

    def _start(self, parameters: Any, optimizer: Any) -> None:
        self._parameters, self._optimizer = parameters, optimizer
        self._moments = optimizer.init(parameters)
        self._update = jax.jit(self._updated, donate_argnums=(0, 1))
        self.step()

    def step(self) -> None:
        self._parameters, self._moments = self._update(
            self._parameters, self._moments, next(self._batches)
        )

    def synchronize(self) -> None:
        jax.block_until_ready(self._parameters)

    @abc.abstractmethod
    def firing_rates(self) -> dict[str, float]: ...

    @abc.abstractmethod
    def _batch(self) -> Any: ...

    @abc.abstractmethod
    def _updated(self, parameters: Any, moments: Any, batch: Any) -> Any:
        """The parameters and the moments after a step."""


def measure(trainer: JaxTrainer, _device: str) -> Measurement:
    """Needs the device for itself."""
    step_ms = median_step_ms(itertools.repeat(trainer.step), trainer.synchronize)
    device = jax.devices()[0]
    peak_bytes = (device.memory_stats() or {}).get("peak_bytes_in_use")
    return Measurement(step_ms, peak_bytes, trainer.firing_rates(), device.device_kind)
