"""Converts a model of SpikingJelly's or snnTorch's into a Network."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..._config import Config
from ..._engine import Precision
from ..._errors import InputError
from ..._network import hidden_names
from .._network import Network
from .._results import Results, State, Stateless
from .builder import as_image
from .plan import Plan
from .trace import takes_all_steps

_USUAL_STEPS = 25


def _fits(ours: Tensor, theirs: Tensor) -> bool:
    """Ranvier has the values of single neurons in a row, whatever the layer's shape."""
    shape = ours.squeeze().shape
    return shape in (theirs.squeeze().shape, (theirs.numel(),))


class Converted(Network):
    """The Network that convert() makes. It returns what the original does, for all steps at once.

    Attributes:
        names: The layer that each of the original's modules has gone into, by the module's path.
    """

    def __init__(self, config: Config, plan: Plan, axes: int, **options: Any) -> None:
        super().__init__(config, **options)
        self.names = plan.builder.names
        self._bindings, self._samples = plan.builder.bindings, plan.builder.samples
        self._axes, self._before, self._sample = axes, plan.before, plan.sample
        self._outputs, self._container = plan.outputs, plan.container
        # What the original lacks, such as a norm's scale, must not learn: it could not go back.
        bound = {binding.name for binding in self._bindings}
        for info in self._runner.info:
            holder, role = self._place(info.name)
            if info.name not in bound and isinstance(value := getattr(holder, role), nn.Parameter):
                delattr(holder, role)
                holder.register_buffer(role, value.detach())

    def _time_first(self, inputs: Any) -> Any:
        if not isinstance(inputs, Tensor):
            return inputs
        x = inputs
        for name, args in self._before if inputs.ndim == self._axes else ():
            x = getattr(x, name)(*args)
        if inputs.ndim != self._axes or x.shape[2:] != self._sample:
            wanted = ", ".join(["time", "batch", *map(str, self._sample)])
            advice = "one like the example of convert()" if self._before else f"[{wanted}]"
            raise InputError(f"the input has shape {list(inputs.shape)}; give {advice}.")
        return x.flatten(2) if x.ndim > 5 else x

    def forward(
        self,
        inputs: Any,
        state: State | Stateless | None = Stateless.CALL,
        *,
        hidden: Sequence[str] | None = None,
    ) -> Any:
        """Works as Network.forward(), with the original's shapes, and its tuple if it has one."""
        asked = hidden_names(hidden or ())
        names = list(asked)
        for own in self._outputs:
            if own.hidden and own.hidden not in names:
                names.append(own.hidden)
        last, end, others = self._run(self._time_first(inputs), state, names)
        sent = dict(zip(["", *names], [last, *others], strict=True))
        outputs = []
        for name, sample, over_time in self._outputs:
            y = sent[name].reshape(*last.shape[:2], *sample)
            outputs.append(getattr(y, over_time)(0) if over_time else y)
        named = {
            name: sent[name].reshape(*last.shape[:2], *self._samples[name.partition("/")[0]])
            for name in asked
        }
        output = self._container(outputs) if self._container else outputs[0]
        return Results(output, end, None if hidden is None else named).given()

    def calibrate(self, inputs: Any, rate: float | None = None) -> None:
        """Scales each layer's weights until it fires, as Network.calibrate() does."""
        super().calibrate(self._time_first(inputs), rate)

    def _pairs(self, original: nn.Module) -> list[tuple[Tensor, Tensor]]:
        """Our tensor and the original's, for each binding."""
        self._values()  # Lets any hooks make the weights.
        modules = dict(original.named_modules(remove_duplicate=False))
        pairs, missing = [], []
        for name, path, attribute, _ in self._bindings:
            ours, theirs = getattr(*self._place(name)), getattr(modules.get(path), attribute, None)
            if not isinstance(theirs, Tensor) or not _fits(ours, theirs):
                missing.append(f"{path}.{attribute}".lstrip("."))
            pairs.append((ours, theirs))
        if missing:
            raise InputError(
                f"the model lacks these tensors, or has them in other shapes: {', '.join(missing)}."
                "\n  Give the model that was converted, or one of the same architecture."
            )
        return pairs

    @torch.no_grad()
    def _read(self, original: nn.Module) -> None:
        for binding, (ours, theirs) in zip(self._bindings, self._pairs(original), strict=True):
            ours.copy_(binding.apply(theirs).reshape(ours.shape))
            if binding.change == "complement":  # snnTorch clamps its decays at each step.
                ours.clamp_(0, 1)
            ours.requires_grad_(theirs.requires_grad)

    @torch.no_grad()
    def write_back(self, original: nn.Module) -> None:
        """Copies the parameters and the running statistics into the model that was converted.

        Another model of the same architecture serves too. If one does not fit, none is written.
        """
        for binding, (ours, theirs) in zip(self._bindings, self._pairs(original), strict=True):
            theirs.copy_(binding.apply(ours).reshape(theirs.shape))


def _refusal(module: nn.Module, problems: Mapping[str, list[str]]) -> InputError:
    lines = [f"this {type(module).__name__} cannot be converted:"]
    lines += [f"  - {', '.join(places)}: {problem}." for problem, places in problems.items()]
    lines.append("  Replace these, or convert the parts of the model that lie between them.")
    return InputError("\n".join(lines))


def convert(
    module: nn.Module,
    example_input: Tensor,
    *,
    input: Mapping[str, Any] | None = None,
    spikes: bool | None = None,
    seed: int | None = None,
    precision: Precision | None = None,
) -> Converted:
    """A Network with a model's layers and a copy of its weights, on its device and in its mode.

    A model that takes one step at a time, as snnTorch's do, becomes one that takes
    [time, batch, ...]. The model itself is not changed. If it cannot be converted, one InputError
    names every reason. The other arguments are those of a Network.

    Args:
        module: A model of SpikingJelly's, or a Sequential of snnTorch's with init_hidden=True.
        example_input: What the model takes, or all steps of that. Only its shape matters.
        input: Keys for the config's `input`, such as {"steps": 50, "dt_ms": 2}. They say how
            recordings become an input, here and in a saved model.
    """
    if not isinstance(module, nn.Module) or not isinstance(example_input, Tensor):
        raise TypeError("convert() takes a torch.nn.Module and a tensor")
    shape = example_input.shape
    if 0 in shape or len(shape) < 2:
        raise InputError(f"the example has shape {list(shape)}; give a batch that the model takes.")
    by_step = not any(map(takes_all_steps, module.modules()))
    plan = Plan(module, shape, by_step)
    steps, axes = plan.builder.steps or _USUAL_STEPS, len(shape) + by_step
    if plan.problems and by_step and len(shape) > 2:
        other = Plan(module, shape[1:], by_step)
        if (other.failed, len(other.problems)) < (plan.failed, len(plan.problems)):
            plan, steps, axes = other, shape[0], len(shape)
    if plan.problems:
        raise _refusal(module, plan.problems)
    if "shape" in (input or {}):
        raise InputError("the input's shape is that of the example; remove it from `input`.")
    length = {} if "duration_ms" in (input or {}) else {"steps": steps}
    config = Config(
        {
            "input": {"shape": as_image(plan.sample), **length, **(input or {})},
            "layers": list(plan.builder.layers.values()),
        }
    )
    options = {"spikes": spikes, "seed": seed, "precision": precision}
    network = Converted(config, plan, axes, **options)
    network._read(module)
    network.to(next(module.parameters(), example_input).device).train(module.training)
    return network
