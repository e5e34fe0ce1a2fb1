"""What one trainer achieved on one workload, and how a peer is timed."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Step = Callable[[], None]

_WARM_UP_STEPS = 4
_TIMED_RUNS = 7
_RUN_SECONDS = 0.04
_LOWEST_RATE = 0.002


@dataclass(frozen=True)
class Measurement:
    step_ms: float
    peak_bytes: int | None  # PyTorch does not count its memory on the CPU.
    firing_rates: dict[str, float]  # Spikes for each neuron and step, by layer.
    device: str

    def require_activity(self) -> None:
        """The time of a network that has stopped learning would not be a fair one."""
        for layer, rate in self.firing_rates.items():
            if rate < _LOWEST_RATE:
                raise RuntimeError(f"{layer} fires at {rate:.2%}, under {_LOWEST_RATE:.1%}")


def median_step_ms(steps: Iterator[Step], synchronize: Callable[[], None]) -> float:
    def seconds_per_step(count: int) -> float:
        synchronize()
        start = time.perf_counter()
        for step in itertools.islice(steps, count):
            step()
        synchronize()
        return (time.perf_counter() - start) / count

    seconds_per_step(_WARM_UP_STEPS)  # A graph's first replay also uploads it.
    count = max(1, round(_RUN_SECONDS / seconds_per_step(1)))
    return 1000 * statistics.median(seconds_per_step(count) for _ in range(_TIMED_RUNS))
