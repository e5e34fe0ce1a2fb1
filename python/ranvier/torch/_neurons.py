"""A layer of neurons alone as a module."""

import functools
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .._engine import Design
from .._errors import InputError
from ._module import Module, seed_or_drawn
from ._results import Results, State, Stateless

_ANY_LENGTH = 100_000  # Where a layer of neurons alone would cut off its kernels.


def _neurons_design(
    neuron: dict[str, Any], dt_ms: float, seed: int, shape: int | Sequence[int]
) -> Design:
    config = {
        "input": {"shape": shape, "steps": _ANY_LENGTH, "dt_ms": dt_ms},
        "neuron": neuron,
        "layers": [{"type": "neurons"}],
    }
    return Design(config, seed, "fp32", 0)


class Neurons(Module):
    """A layer of neurons alone: from currents [time, batch, ...] to spikes of the same shape.

    Args:
        model: A neuron model, such as "lif", "cuba", "srm" or "loihi".
        shape: (features,) or (channels, height, width). Needed only if values differ between
            channels or neurons.
        dt_ms: The length of a step.
        **keys: The model's keys, as in a config, such as threshold=0.5 or learn_decays=True.
    """

    def __init__(
        self,
        model: str = "lif",
        shape: int | Sequence[int] | None = None,
        *,
        dt_ms: float = 1.0,
        **keys: Any,
    ) -> None:
        self._neuron = {"model": model, **keys}
        seed = 0 if shape is None else seed_or_drawn(None)
        design_for = functools.partial(_neurons_design, self._neuron, dt_ms, seed)
        super().__init__(design_for(2 if shape is None else shape), False)
        if shape is None:
            self._runner.resized = design_for
            if any(info.shape != [1] for info in self._runner.info):
                raise InputError("values that differ between channels or neurons need a shape.")

    def forward(
        self,
        currents: Tensor,
        state: State | Stateless | None = Stateless.CALL,
        *,
        voltage: bool = False,
    ) -> Any:
        """Returns what the neurons send, in float32; then any state, and then any voltages.

        Args:
            state: Where to start: the State of an earlier call, or None for rest.
            voltage: Whether to return the voltages before their reset too.
        """
        if currents.ndim < 3:
            raise InputError(
                f"the input has shape {list(currents.shape)}; give [time, batch, ...]."
            )
        x = currents if self._runner.resized is None else currents.flatten(2)
        sent, end, hidden = self._run(x, state, ["neurons1/voltage"] if voltage else [])
        voltages = hidden[0].reshape(currents.shape) if voltage else None
        return Results(sent.reshape(currents.shape), end, voltages).given()

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in self._neuron.items())
