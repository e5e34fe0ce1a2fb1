"""What the modules share: their parameters, and the ways of calling them."""

import sys
from typing import Any

import torch
from torch import Tensor, nn

from .. import _core
from .._engine import LEARNED, Design, Engine
from .._network import PLAY_TO_THE_END, holds_events, warn_of_one_step
from .._recordings import Recordings
from ._call import Call, Pass
from ._compiled import run_compiled
from ._neurobench import refuse_neurobench
from ._results import Results, State, Stateless
from ._runner import Runner


class Module(nn.Module):
    """PyTorch owns the parameters, and a Runner has the native networks."""

    _recordings = Recordings(None)
    _has_synapses = False

    def __init__(self, design: Design, spikes: bool | None) -> None:
        super().__init__()
        self.spikes = spikes
        first = Engine(design, "cpu")
        design.initial = {}
        self._runner = Runner(design, first.parameters)
        with first.on() as network:
            arrays = network.parameters()
        for info in first.parameters:
            holder, role = self._place(info.name)
            value = torch.tensor(arrays[info.name])
            if info.kind == LEARNED:
                holder.register_parameter(role, nn.Parameter(value))
            else:
                holder.register_buffer(role, value)

    def _place(self, name: str) -> tuple[nn.Module, str]:
        """The module and the attribute that hold a parameter."""
        return self, name.partition("/")[2]

    def _values(self) -> list[Tensor]:
        return [getattr(*self._place(info.name)) for info in self._runner.info]

    def _call_for(self, inputs: Any, values: list[Tensor]) -> tuple[Call, Tensor | None]:
        runner, samples = self._runner, None
        if isinstance(inputs, Tensor):
            device, x = inputs.device, inputs
        elif holds_events(inputs):
            device, x = values[0].device if values else torch.device("cpu"), None
            _core.require_dt(runner.design.dt_unknown)
            samples = self._recordings.samples(inputs, runner.design.config._spec, PLAY_TO_THE_END)
        else:
            raise TypeError(
                f"expected a tensor or a list of recordings, not {type(inputs).__name__}"
            )
        design = runner.design_for(x)
        call = Call(runner, design, device, self.training, self.spikes, samples=samples)
        call.number = runner.passes
        return call, x

    def _run(self, inputs: Any, state: State | Stateless | None, hidden: list[str]) -> Results:
        """The hidden outputs come as a list."""
        if not torch.compiler.is_compiling():
            return self._run_eagerly(inputs, state, hidden)
        if isinstance(inputs, Tensor) and isinstance(state, Stateless):
            values = self._values()
            sent = run_compiled(self._runner, inputs, values, hidden, self.training, self.spikes)
            return Results(sent[0], None, sent[1:])
        results: Results = torch.compiler.disable(self._run_eagerly)(inputs, state, hidden)
        return results

    def _run_eagerly(
        self, inputs: Any, state: State | Stateless | None, hidden: list[str]
    ) -> Results:
        runner, values = self._runner, self._values()
        call, x = self._call_for(inputs, values)
        call.hidden, call.carries = hidden, not isinstance(state, Stateless)
        rows = None
        if isinstance(state, State):
            rows, call.state_words = state
        elif call.carries and state is not None:
            raise TypeError(f"the state must be a State or None, not {type(state).__name__}")
        if x is not None and not call.carries:
            warn_of_one_step(x.shape, call.design, "output, state = module(x, state)")
        if self.training:
            call.number = runner.count_pass(runner.draw())
        call.input_gradient = x is not None and x.requires_grad and torch.is_grad_enabled()

        statistics, given = [values[i] for i in runner.statistics], list(values)
        if statistics and torch.is_grad_enabled():
            # A pass updates the statistics, and autograd must keep them as they were.
            copies = torch.cat(statistics).split([len(value) for value in statistics])
            for i, copy in zip(runner.statistics, copies, strict=True):
                given[i] = copy
        output, *others = Pass.apply(call, statistics, x, rows, *given)
        end = State(others.pop(), call.state_words) if call.carries else None
        return Results(output, end, others)

    def children(self) -> Any:
        refuse_neurobench(sys._getframe(1), self._has_synapses)
        return super().children()

    def named_children(self) -> Any:
        refuse_neurobench(sys._getframe(1), self._has_synapses)
        return super().named_children()


def seed_or_drawn(seed: int | None) -> int:
    return int(torch.randint(2**62, (), device="cpu").item()) if seed is None else seed
