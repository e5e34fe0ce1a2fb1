"""What a call of a module returns, and the state that the next call takes from it."""

import enum
from typing import Any, NamedTuple

from torch import Tensor


class State(NamedTuple):
    """Where a call of a module ended. Gradients flow through it to that call.

    Attributes:
        rows: A row for each sample. You may copy and reorder them. Their numbers are private.
        words: How many numbers of a row the next call reads.
    """

    rows: Tensor
    words: int

    def detach(self) -> "State":
        """The same state without a gradient, for truncated backpropagation."""
        return State(self.rows.detach(), self.words)

    def reset(self, ended: Tensor) -> "State":
        """The same state, but at rest in the samples for which `ended` is True."""
        return State(self.rows.masked_fill(ended[:, None], 0), self.words)


class Stateless(enum.Enum):
    """The default of a call that takes no state and returns none. None stands for rest."""

    CALL = enum.auto()


class Results(NamedTuple):
    output: Any
    state: State | None
    hidden: Any

    def given(self) -> Any:
        """What a module returns: the output alone, or with the others that were asked for."""
        asked = tuple(result for result in self if result is not None)
        return asked if len(asked) > 1 else self.output
