"""Traces a model with torch.fx. Each node knows its shape, so the model may branch on shapes."""

import copy
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx, nn

_PACKAGES = {
    "torch.nn.modules.": "nn",
    "spikingjelly.activation_based.layer": "layer",
    "spikingjelly.activation_based.neuron": "neuron",
    "snntorch._neurons.": "snntorch",
}
_CONTAINERS = ("nn.Sequential", "nn.ModuleList", "nn.ModuleDict", "layer.SeqToANNContainer")
_ATTENTION = "layer.SpikingSelfAttention"


def kind_of(module: nn.Module) -> str:
    """Its class as users write it, such as "nn.Linear". A subclass may do anything else."""
    own = type(module)
    package = next((v for k, v in _PACKAGES.items() if own.__module__.startswith(k)), None)
    return f"{package or own.__module__}.{own.__name__}"


def takes_all_steps(module: nn.Module) -> bool:
    """Whether it is in SpikingJelly's multi-step mode, or has no other."""
    always = any(own.__name__ == "MultiStepModule" for own in type(module).__mro__)
    return always or getattr(module, "step_mode", "s") == "m"


def has_hooks(module: nn.Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks or module._backward_hooks)


def replaced_methods(module: nn.Module) -> list[str]:
    """Those that the module has in place of its class's."""
    return [name for name in vars(module) if callable(getattr(type(module), name, None))]


def is_leaf(module: nn.Module) -> bool:
    """Whether it is one of the libraries' layers, and not a model that is made of those."""
    kind = kind_of(module)
    if kind in _CONTAINERS or (kind == _ATTENTION and not has_hooks(module)):
        return False
    origins = [own.__module__ for own in type(module).__mro__ if issubclass(own, nn.Module)]
    return origins[0].startswith("torch.") or any(
        origin.startswith(("snntorch", "spikingjelly")) and ".model." not in origin
        for origin in origins
    )


# These stand in the graph for what happens within a leaf, and only give its shape.


def attend(qkv: Tensor, heads: int, scale: float) -> Tensor:
    return qkv.chunk(3, 2)[0]


def voltage_of(spikes: Tensor) -> Tensor:
    return spikes


def current_of(spikes: Tensor) -> Tensor:
    return spikes


class _Shaped(fx.Proxy):
    node: fx.Node

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "dtype", "device", "size", "dim", "numel"):
            return getattr(self.node.meta["example"], name)
        return super().__getattr__(name)

    def __len__(self) -> int:
        return len(self.node.meta["example"])

    def _overwrite(self, result: fx.Proxy) -> Any:
        """Every name of the tensor sees a change in place. Its views cannot, so they are marked."""
        memory = _memory_of(self.node)
        for node in self.node.graph.nodes:
            if _memory_of(node) is memory:
                node.meta["overwritten"] = True
        self.node = result.node
        return self

    def __iadd__(self, other: Any) -> Any:
        return self._overwrite(self + other)

    def __imul__(self, other: Any) -> Any:
        return self._overwrite(self * other)


def _memory_of(node: fx.Node) -> Any:
    example = node.meta.get("example")
    base = getattr(example, "_base", None)
    return example if base is None else base


def _without_data(value: Any) -> Any:
    return torch.empty(value.shape, device="meta") if isinstance(value, Tensor) else value


def _evaluate_leaf(module: nn.Module, args: Any, kwargs: Any) -> Any:
    """Runs a copy without data, so that the module stays as it is. Neurons keep their shape."""
    stateful = hasattr(module, "_memories") or kind_of(module).startswith("snntorch.")
    if stateful or module._modules:
        return _without_data(args[0])
    shadow = copy.copy(module)
    vars(shadow).update({k: _without_data(v) for k, v in vars(module).items()}, training=False)
    for store in ("_parameters", "_buffers"):
        vars(shadow)[store] = {k: _without_data(v) for k, v in getattr(module, store).items()}
    return shadow.forward(*args, **kwargs)


class Trace(fx.Tracer):
    """The graph of a model, as far as it could be traced.

    The meta of a node has "example", a tensor without data, and "path", that of its module.
    "stale" says whether it reads a view of a tensor that has since been changed in place.
    """

    def __init__(self, model: nn.Module, shape: torch.Size) -> None:
        super().__init__()
        self._shape = shape
        self.path = ""
        self.failure = ""  # Why the graph ends early, within the module at `path`.
        try:
            self.trace(nn.Sequential(OrderedDict(model=model)))
        except Exception as error:  # noqa: BLE001 - a model's code may raise anything.
            self.failure = f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".")

    def proxy(self, node: fx.Node) -> fx.Proxy:
        return _Shaped(node, self)

    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return is_leaf(m)

    def call_module(self, m: Any, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        outer, self.path = self.path, self.path_of_module(m).partition(".")[2]
        kind = kind_of(m)
        if kind == _ATTENTION and not is_leaf(m):
            qkv = m.qkv_lif(m.qkv_conv_bn(*args, **kwargs))
            attended = self._stand_in(attend, qkv, m.num_heads, m.scale)
            result = m.proj_lif(m.proj_conv_bn(m.attn_lif(attended)))
        else:
            result = super().call_module(m, forward, args, kwargs)
        if kind in ("snntorch.Leaky", "snntorch.Synaptic") and (m.output or not m.init_hidden):
            states = [voltage_of] if kind == "snntorch.Leaky" else [current_of, voltage_of]
            result = (result, *[self._stand_in(state, result) for state in states])
        self.path = outer
        return result

    def _stand_in(self, function: Callable[..., Tensor], *args: Any) -> fx.Proxy:
        return self.create_proxy("call_function", function, args, {})

    def create_node(self, *arguments: Any, **keys: Any) -> fx.Node:
        node = super().create_node(*arguments, **keys)
        node.meta["path"] = self.path
        node.meta["stale"] = any("overwritten" in own.meta for own in node.all_input_nodes)
        node.meta["example"] = self._evaluate(node)
        return node

    def _evaluate(self, node: fx.Node) -> Any:
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), lambda own: own.meta["example"])
        if node.op == "placeholder":
            return torch.empty(self._shape, device="meta")
        if node.op == "get_attr":
            path, _, name = node.target.rpartition(".")
            owner = self.root.get_submodule(path)
            return _without_data({**vars(owner), **owner._buffers, **owner._parameters}[name])
        if node.op == "call_module":
            return _evaluate_leaf(self.root.get_submodule(node.target), args, kwargs)
        if node.op == "call_method":
            return getattr(args[0], node.target)(*args[1:], **kwargs)
        return node.target(*args, **kwargs) if node.op == "call_function" else None
