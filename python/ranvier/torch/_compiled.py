"""A call as two of PyTorch's operators, which torch.compile keeps whole within its graph."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._engine import LEARNED
from ._call import Call
from ._runner import RUNNERS, Runner

# The mode "reduce-overhead" must leave these out of its CUDA graphs, which it would share between
# calls. The versions of PyTorch that lack the tag capture no graph with a tensor on the host.
_TAGS = [tag for name, tag in torch.Tag.__members__.items() if name == "cudagraph_unsafe"]
_CALL = "str key, str hidden, bool training, bool? spikes, bool input_gradient"
_SETTINGS = 5
torch.library.define(
    "ranvier::forward",
    f"({_CALL}, Tensor x, Tensor[] values, Tensor? drawn) -> Tensor[]",
    tags=_TAGS,
)
torch.library.define(
    "ranvier::backward",
    f"({_CALL}, Tensor x, Tensor[] values, Tensor ticket, Tensor[] d_results) -> Tensor[]",
    tags=_TAGS,
)


def _call_of(settings: Sequence[Any], x: Tensor) -> Call:
    key, hidden, training, spikes, input_gradient = settings
    runner = RUNNERS[key]
    names = hidden.split(",") if hidden else []
    return Call(runner, runner.design_for(x), x.device, training, spikes, input_gradient, names)


def _new_statistics(call: Call, values: Sequence[Tensor]) -> list[Tensor]:
    return [torch.empty_like(values[i]) for i in call.runner.statistics if call.training]


def _forward(*arguments: Any) -> list[Tensor]:
    """Returns the outputs, any new statistics, and what the backward pass must know of the call."""
    *settings, x, values, drawn = arguments
    call = _call_of(settings, x)
    call.number = call.runner.count_pass(drawn) if call.training else call.runner.passes
    statistics = _new_statistics(call, values)
    results = call.forward(x, None, values, statistics)
    return [*results, *statistics, torch.tensor([call.number, call.ticket], device="cpu")]


def _forward_shapes(*arguments: Any) -> list[Tensor]:
    *settings, x, values, _ = arguments
    call = _call_of(settings, x)
    shapes = [call.design.output_shape(x.shape[0], x.shape[1], name) for name in ("", *call.hidden)]
    results = [x.new_empty(shape, dtype=torch.float32) for shape in shapes]
    ticket = x.new_empty(2, dtype=torch.int64, device="cpu")
    return [*results, *_new_statistics(call, values), ticket]


def _backward(*arguments: Any) -> list[Tensor]:
    """Returns any gradient of the input, and those of the learned parameters."""
    *settings, x, values, ticket, d_results = arguments
    call = _call_of(settings, x)
    call.number, call.ticket = ticket.tolist()
    gradients = call.backward(x, None, values, d_results, [True] * len(values))
    return [gradient for gradient in gradients if gradient is not None]


def _backward_shapes(*arguments: Any) -> list[Tensor]:
    *settings, x, _, _, _ = arguments
    call = _call_of(settings, x)
    shapes = [x.shape] if call.input_gradient else []
    shapes += [info.shape for info in call.runner.info if info.kind == LEARNED]
    return [x.new_empty(shape, dtype=torch.float32) for shape in shapes]


def _keep(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    *ctx.settings, x, values, _ = inputs
    ctx.save_for_backward(output[-1], x, *values)


def _differentiate(ctx: Any, d_outputs: Sequence[Tensor]) -> tuple[Any, ...]:
    ticket, x, *values = ctx.saved_tensors
    call = _call_of(ctx.settings, x)
    d_results = list(d_outputs[: 1 + len(call.hidden)])
    found = iter(torch.ops.ranvier.backward(*ctx.settings, x, values, ticket, d_results))
    d_x = next(found) if call.input_gradient else None
    d_values = [next(found) if info.kind == LEARNED else None for info in call.runner.info]
    return *[None] * _SETTINGS, d_x, d_values, None


torch.library.impl("ranvier::forward", "default", _forward)
torch.library.impl("ranvier::backward", "default", _backward)
torch.library.register_fake("ranvier::forward", _forward_shapes)
torch.library.register_fake("ranvier::backward", _backward_shapes)
torch.library.register_autograd("ranvier::forward", _differentiate, setup_context=_keep)


def run_compiled(
    runner: Runner,
    x: Tensor,
    values: list[Tensor],
    hidden: Sequence[str],
    training: bool,
    spikes: bool | None,
) -> list[Tensor]:
    """What torch.compile traces. Returns the output and the hidden ones."""
    given = [value.clone() if i in runner.statistics else value for i, value in enumerate(values)]
    input_gradient = x.requires_grad and torch.is_grad_enabled()
    drawn = runner.draw() if training else None
    results: list[Tensor] = torch.ops.ranvier.forward(
        runner.key, ",".join(hidden), training, spikes, input_gradient, x, given, drawn
    )
    for i, statistic in zip(runner.statistics, results[1 + len(hidden) : -1], strict=False):
        values[i].copy_(statistic.detach())
    return results[: 1 + len(hidden)]
