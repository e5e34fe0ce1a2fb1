"""One call of a module, forward and backward."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._engine import LEARNED, Design
from .._errors import InputError
from ._engine import TorchEngine, lend, lend_all, read_into
from ._runner import Runner
from ._stamps import Stamp

_UNBOUNDED = 1e30
_tickets = itertools.count()


@dataclass
class Call:
    """An engine holds one pass, so an earlier call is played again for its backward pass.

    A state is one tensor: the native state, and then zeros whose gradient is the native one.
    """

    runner: Runner
    design: Design
    device: torch.device
    training: bool
    spikes: bool | None
    input_gradient: bool = False
    hidden: Sequence[str] = ()
    carries: bool = False
    samples: list[_core.Sample] | None = None
    number: int = 0  # See Runner.count_pass.
    ticket: int = field(default_factory=lambda: next(_tickets))
    stamp: Stamp | None = None  # Of the parameters in its forward pass.
    state_words: int = 0

    def _empty(self, engine: TorchEngine, shapes: Sequence[Sequence[int]]) -> list[Tensor]:
        """In its deterministic mode, PyTorch fills them with NaN on its own stream."""
        results = [torch.empty(shape, dtype=torch.float32, device=self.device) for shape in shapes]
        engine.follow_pytorch()
        return results

    def load(self, engine: TorchEngine, network: _core.Network, values: Sequence[Tensor]) -> None:
        """Copies the parameters in, because the kernels need them in another order.

        They cannot be views of the engine's memory. A dense layer on an image has an order that
        no strides describe, and PyTorch's pruning and LBFGS need contiguous tensors.
        """
        engine.stamp = None
        for info, value in zip(self.runner.info, values, strict=True):
            if value.device != self.device:
                raise InputError(
                    f"the input is on {self.device} and {info.name} on {value.device}.\n"
                    "  Move the module or the input with .to()."
                )
            # What a native optimizer does after each update.
            if info.kind == LEARNED and min(-info.lowest, info.highest) < _UNBOUNDED:
                value.data.clamp_(info.lowest, info.highest)
        engine.follow_pytorch()
        network.copy_parameters_from(lend_all(self.runner.info, values))

    def _load_if_changed(
        self, engine: TorchEngine, network: _core.Network, values: Sequence[Tensor]
    ) -> None:
        """A stamp takes time, so a loop with one call for each update takes none."""
        if engine.stamp is None or not engine.stamp.fits(values):
            self.load(engine, network, values)
            if engine.recent or self.carries:
                engine.stamp = Stamp.take(values)
        engine.recent, self.stamp = True, engine.stamp

    def play(self, network: _core.Network, x: Any, state: Any, training: bool) -> None:
        network.passes = self.number
        start = None if state is None else lend(state[:, : self.state_words])
        options = _core.ForwardOptions(
            training, self.spikes, self.input_gradient, self.hidden, self.carries
        )
        if self.samples is not None:
            network.forward_samples(self.samples, options, start)
        else:
            network.forward(lend(x), options, start)

    def forward(
        self, x: Any, state: Any, values: Sequence[Tensor], statistics: Sequence[Tensor]
    ) -> list[Tensor]:
        """Returns the output, the hidden ones and any state. Training writes to `statistics`."""
        runner = self.runner
        engine = runner.engine(self.design, self.device)
        with engine.in_use() as network:
            engine.owner = None
            self._load_if_changed(engine, network, values)
            self.play(network, x, state, self.training)
            shapes = [network.output_shape(), *map(network.hidden_shape, self.hidden)]
            results = self._empty(engine, shapes)
            network.output(lend(results[0]))
            for name, result in zip(self.hidden, results[1:], strict=True):
                network.hidden(name, lend(result))
            if self.carries:
                results.append(self._read_state(engine, network))
            if self.training:
                engine.owner, runner.trained = self.ticket, engine
                read_into(statistics, network, [runner.info[i] for i in runner.statistics])
        return results

    def _read_state(self, engine: TorchEngine, network: _core.Network) -> Tensor:
        batch, self.state_words = network.state_shape()
        size = self.state_words + network.state_gradient_shape()[1]
        state = torch.zeros(batch, size, dtype=torch.float32, device=self.device)
        engine.follow_pytorch()
        network.state(lend(state[:, : self.state_words]))
        return state

    def backward(
        self,
        x: Any,
        state: Any,
        values: Sequence[Tensor],
        d_results: Sequence[Tensor],
        wanted: Sequence[bool],
    ) -> list[Tensor | None]:
        """The gradients of the input, of the state, and of each value that is `wanted`."""
        runner = self.runner
        runner.expect_changes()
        engine = runner.engine(self.design, self.device, steady=not self.training)
        gradients: list[Tensor | None] = [None] * (2 + len(values))
        with engine.in_use() as network:
            held, engine.owner = engine.owner == self.ticket, None
            if not held:
                loaded = self.stamp is not None and self.stamp is engine.stamp
                if runner.statistics or not loaded:
                    self.load(engine, network, values)
                self.play(network, x, state, True)
            d_hidden = {name: lend(d) for name, d in zip(self.hidden, d_results[1:], strict=False)}
            d_state = lend(d_results[-1][:, self.state_words :]) if self.carries else None
            network.backward(lend(d_results[0]), d_hidden, d_state)
            if self.input_gradient:
                gradients[0] = d_x = self._empty(engine, [x.shape])[0]
                network.input_gradient(lend(d_x))
            if state is not None and state.requires_grad:
                gradients[1] = d = torch.zeros_like(state)
                engine.follow_pytorch()
                network.state_gradient(lend(d[:, self.state_words :]))
            learned = {
                i: info for i, info in enumerate(runner.info) if wanted[i] and info.kind == LEARNED
            }
            found = self._empty(engine, [info.shape for info in learned.values()])
            if learned:
                network.copy_gradients_to(lend_all(learned.values(), found))
            for i, d in zip(learned, found, strict=True):
                gradients[2 + i] = d
        return gradients


class Pass(torch.autograd.Function):
    """A Call for autograd."""

    @staticmethod
    def forward(
        ctx: Any, call: Call, statistics: Sequence[Tensor], x: Any, state: Any, *values: Tensor
    ) -> tuple[Tensor, ...]:
        results = call.forward(x, state, values, statistics)
        ctx.call = call
        ctx.save_for_backward(x, state, *values)
        return tuple(results)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *d_results: Tensor) -> tuple[Tensor | None, ...]:
        x, state, *values = ctx.saved_tensors
        gradients = ctx.call.backward(x, state, values, d_results, ctx.needs_input_grad[4:])
        return None, None, *gradients
