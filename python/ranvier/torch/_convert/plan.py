"""From the nodes of a trace to layers, and to what PyTorch still does before and after them."""

import inspect
import math
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, fx, nn

from .builder import Builder, Misshapen, Shape, Unsupported, Value
from .handlers import HANDLERS
from .trace import Trace, current_of, has_hooks, is_leaf, kind_of, replaced_methods

_REORDERING = ("repeat", "permute", "transpose")
_PREPARING = (*_REORDERING, "unsqueeze", "contiguous", "float")
_NO_LAYER = "Ranvier has nothing like it"


class Method(NamedTuple):
    """A call of a tensor's method, by which a model puts time first."""

    name: str
    args: tuple[Any, ...]


class Output(NamedTuple):
    """One of the tensors that the original returns."""

    hidden: str  # Empty for the last layer's output.
    sample: Shape
    over_time: str


class Plan:
    """Goes on after each problem, so that `problems` has them all."""

    def __init__(self, model: nn.Module, shape: torch.Size, by_step: bool) -> None:
        self._model = model
        self._trace = Trace(model, shape)
        self.failed = bool(self._trace.failure)
        self.problems: dict[str, list[str]] = {}  # Where each was found.
        self.before: list[Method] = []
        self.outputs: list[Output] = []
        self.container: type | None = None  # Of the outputs, unless the model returns a tensor.
        self._doubtful: set[fx.Node] = set()

        nodes = [node for node in self._trace.graph.nodes if "example" in node.meta]
        first = 0 if by_step else self._find_preparation(nodes)
        shape, lead = tuple(nodes[first].meta["example"].shape), 1 if by_step else 2
        self.sample: Shape = shape[lead:]
        steps, batch = None if by_step else shape[0], math.prod(shape[lead - 1 : lead])
        self.builder = Builder(steps, batch, self.sample, model.training)
        if not self.sample:
            axes = "[batch, ...]" if by_step else "[time, batch, ...]"
            self._note("the example", f"its shape is {list(shape)}; give {axes}")
            self.failed = True
            return
        self._values = {nodes[first]: Value("input", shape)}
        for node in nodes[first + 1 :]:
            self._visit(node)
        if self.failed:
            self._note_the_rest()

    def _note(self, place: str, problem: str) -> None:
        if place not in (places := self.problems.setdefault(problem, [])):
            places.append(place)

    def _note_the_rest(self) -> None:
        trace = self._trace
        self._note(self._place(trace.path), f"it cannot be traced on the example: {trace.failure}")
        within: tuple[str, ...] = ()  # A leaf's own modules do not count.
        for path, module in self._model.named_modules():
            if not path.startswith(within) and is_leaf(module):
                within += (f"{path}." if path else "",)
                if kind_of(module) not in HANDLERS:
                    self._note(self._place(path), _NO_LAYER)

    def _place(self, path: str) -> str:
        return f"{path or 'the model'} ({type(self._model.get_submodule(path)).__name__})"

    def _find_preparation(self, nodes: list[fx.Node]) -> int:
        """The position of the node whose result is the network's input."""
        last = 0
        for i, node in enumerate(nodes[1:], start=1):
            follows = node.all_input_nodes == [nodes[i - 1]] and len(nodes[i - 1].users) == 1
            if not follows or node.kwargs or node.target not in _PREPARING:
                break
            last = i if node.target in _REORDERING else last
        self.before = [Method(node.target, node.args[1:]) for node in nodes[1 : last + 1]]
        return last

    def _read(self, node: fx.Node) -> Value:
        value = self._values[node]
        return replace(value, alone=value.alone and len(node.users) == 1)

    def _visit(self, node: fx.Node) -> None:
        b, example = self.builder, node.meta["example"]
        b.path, b.shape = node.meta["path"], tuple(getattr(example, "shape", ()))
        place = self._place(b.path)
        name = node.target if isinstance(node.target, str) else node.target.__name__
        if node.op in ("call_function", "call_method"):
            place = f"{name}() in {place}"
        if self._doubtful.intersection(node.all_input_nodes):
            self._doubtful.add(node)
        try:
            self._values[node] = self._convert(node, name)
            return
        except Unsupported as problem:
            if not (isinstance(problem, Misshapen) and node in self._doubtful):
                self._note(place, str(problem))
        self._doubtful.add(node)
        unknown = f"?{len(b.shapes)}"
        size = max(math.prod(b.shape) // (b.batch * (b.steps or 1)), 1)
        b.samples[unknown] = b.shapes[unknown] = (size, 1, 1)
        self._values[node] = Value(unknown, b.shape or (1,))

    def _convert(self, node: fx.Node, name: str) -> Any:
        args, keys = fx.node.map_arg((node.args, node.kwargs), self._read)
        if node.meta["stale"]:
            raise Unsupported("it reads a view of a tensor that += or *= has changed; use + or *")
        if node.op == "output":
            return self._find_outputs(args[0])
        if node.op == "get_attr":
            raise Unsupported(f"it computes with the tensor {name.rpartition('.')[2]} by itself")
        if node.target is current_of:
            if node.users:
                raise Unsupported("its synaptic current is used, which Ranvier does not give")
            return None
        if node.op == "call_module":
            return self._convert_module(self._model.get_submodule(self.builder.path), args, keys)
        if name not in HANDLERS or not isinstance(node.meta["example"], Tensor):
            raise Unsupported(_NO_LAYER)
        try:
            inspect.signature(HANDLERS[name]).bind(self.builder, *args, **keys)
        except TypeError as error:
            raise Unsupported(f"its arguments are not supported: {error}") from None
        return HANDLERS[name](self.builder, *args, **keys)

    def _convert_module(self, module: nn.Module, args: Any, keys: Any) -> Value:
        b = self.builder
        if has_hooks(module):
            raise Unsupported("it has hooks, as from a monitor or from pruning; remove them")
        if kind_of(module) not in HANDLERS:
            raise Unsupported(_NO_LAYER)
        if replaced := replaced_methods(module):
            raise Unsupported(f"its {', '.join(replaced)} has been replaced")
        if len(args) != 1 or keys:
            raise Unsupported("it is given its state; let it keep that, as with init_hidden=True")
        result = HANDLERS[kind_of(module)](b, args[0], module)
        b.names[b.path] = result.layer
        if left := [name for name, p in module.named_parameters() if id(p) not in b.bound]:
            raise Unsupported(f"Ranvier cannot learn its {', '.join(left)}")
        return result

    def _find_outputs(self, result: Any) -> None:
        b = self.builder
        if isinstance(result, list | tuple):
            self.container = list if isinstance(result, list) else tuple
        for x in result if self.container else [result]:
            if not isinstance(x, Value) or x.inverted or x.layer == "input":
                raise Unsupported("it must return the outputs of layers, alone or in a tuple")
            lead = (b.batch,) if x.over_time or b.steps is None else (b.steps, b.batch)
            if x.shape[: len(lead)] != lead:
                raise Misshapen(f"its output {list(x.shape)} does not start with {list(lead)}")
            last = x.layer == next(reversed(b.shapes))
            hidden = f"{x.layer}/voltage" if x.voltage else "" if last else x.layer
            self.outputs.append(Output(hidden, x.shape[len(lead) :], x.over_time))
