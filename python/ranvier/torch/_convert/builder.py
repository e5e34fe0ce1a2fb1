"""Collects the layers of a config, and where their parameters are in the original."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from torch import Tensor, nn

Shape: TypeAlias = tuple[int, ...]
Keys: TypeAlias = dict[str, Any]
Change: TypeAlias = Literal["none", "flip", "complement"]

NO_NEURONS: Keys = {"model": "none"}


class Unsupported(Exception):
    """Says what a node has that cannot be converted."""


class Misshapen(Unsupported):
    """The same for what may only follow from an earlier problem."""


@dataclass(frozen=True)
class Value:
    """A tensor of the original: a layer's output, with its elements in the same order."""

    layer: str
    shape: Shape
    alone: bool = True  # Whether nothing else reads that layer.
    inverted: bool = False  # Whether it is 1 minus that output.
    over_time: str = ""  # "mean" or "sum" if it is that of the steps.
    voltage: bool = False  # Whether it is the layer's voltage instead.


class Binding(NamedTuple):
    """A parameter of the converted network, and the tensor of the original that it stands for."""

    name: str
    path: str
    attribute: str
    change: Change

    def apply(self, value: Tensor) -> Tensor:
        """In either direction, since each change undoes itself."""
        if self.change == "flip":
            return value.flip(0)
        return 1 - value if self.change == "complement" else value


def as_image(sample: Shape) -> Shape:
    """Channels, height and width."""
    if len(sample) > 3:
        return (math.prod(sample), 1, 1)
    return (*sample[:1], *[1] * (3 - len(sample)), *sample[1:])


class Builder:
    """What the handlers work with. `path` and `shape` describe the node that is being converted."""

    def __init__(self, steps: int | None, batch: int, sample: Shape, training: bool) -> None:
        self.steps, self.batch = steps, batch  # No steps: the original takes one at a time.
        self.training = training
        self.layers: dict[str, Keys] = {}
        self.samples = {"input": sample}  # One step of each layer, as the original shapes it.
        self.shapes = {"input": as_image(sample)}  # The same as Ranvier does.
        self.bindings: list[Binding] = []
        self.bound: set[int] = set()  # The ids of their tensors.
        self.names: dict[str, str] = {}  # The layer that each module has gone into.
        self.path = ""
        self.shape: Shape = ()

    def rows(self, x: Value) -> int:
        return self.batch * (1 if x.over_time else self.steps or 1)

    def sample(self, x: Value, axes: int) -> Shape:
        """The last axes of a tensor, which must be all of one step of one sample."""
        if math.prod(x.shape[:-axes]) != self.rows(x):
            first = f"{self.steps} steps of {self.batch}" if self.steps else self.batch
            raise Misshapen(
                f"it works on the last {axes} axes of {list(x.shape)}, and the others are not "
                f"just the example's {first} samples"
            )
        return x.shape[-axes:]

    def is_frozen(self, module: nn.Module) -> bool:
        """Whether the user keeps it in evaluation while the model trains."""
        return self.training and not module.training

    def same(self, x: Value) -> Value:
        """The result of a node that leaves the elements in their order."""
        return replace(x, shape=self.shape)

    def shaped(self, x: Value, sample: Shape) -> Value:
        image = as_image(sample)
        if self.shapes[x.layer] == image:
            return x
        return replace(self.add([x], {"type": "reshape", "shape": image}, sample), shape=x.shape)

    def add(
        self, sources: Sequence[Value], keys: Keys, sample: Shape = (), image: Shape = ()
    ) -> Value:
        """Appends a layer, by default shaped as its first source. `image` overrides as_image()."""
        for source in sources:
            _require_plain(source)
        name = re.sub(r"[^A-Za-z0-9_]", "_", self.path)
        if not name[:1].isalpha() or keys["type"] in ("reshape", "sum", "sew", "concat"):
            name = f"{name}_{keys['type']}" if name[:1].isalpha() else f"{keys['type']}{name}"
        while name in self.shapes:
            name += "_"
        read = [source.layer for source in sources]
        follows = read == [next(reversed(self.shapes))]
        self.layers[name] = {"name": name, **keys} | ({} if follows else {"from": read})
        self.samples[name] = sample or self.samples[read[0]]
        self.shapes[name] = image or (as_image(sample) if sample else self.shapes[read[0]])
        return Value(name, self.shape)

    def extend(self, x: Value, keys: Keys) -> Value:
        """Gives a norm or neurons to the layer that makes x if it can take them, or to a new one."""
        _require_plain(x)
        layer = self.layers.get(x.layer, {})
        fits = x.alone and layer.get("neuron") is NO_NEURONS
        if "norm" in keys:
            fits = fits and "norm" not in layer and layer["type"] not in ("attention", "unpool")
        if not fits:
            return self.add([x], {"type": "neurons", "neuron": NO_NEURONS} | keys)
        layer.update(keys)
        return Value(x.layer, self.shape)

    def bind(self, x: Value, module: nn.Module, change: Change = "none", **roles: str) -> Value:
        """Pairs parameters of x's layer with a module's attributes, unless those are None."""
        for role, attribute in roles.items():
            if (tensor := getattr(module, attribute)) is None:
                continue
            if id(tensor) in self.bound:
                raise Unsupported(f"its {attribute} is used more than once")
            self.bound.add(id(tensor))
            self.bindings.append(Binding(f"{x.layer}/{role}", self.path, attribute, change))
        return x


def _require_plain(x: Value) -> None:
    if x.inverted:
        raise Unsupported("it reads 1 - x, which is supported only as a factor")
    if x.over_time:
        raise Unsupported(f"it reads a {x.over_time} over time, which only the model may return")
    if x.voltage:
        raise Unsupported("it reads a voltage, which only the model may return")


def require(module: nn.Module, **wanted: Any) -> None:
    """Names every attribute that has another value."""
    wrong = [
        f"{key}={getattr(module, key)!r} (only {value!r} is supported)"
        for key, value in wanted.items()
        if getattr(module, key, value) != value
    ]
    if wrong:
        raise Unsupported(", ".join(wrong))
