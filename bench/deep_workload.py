"""Reads a config of a deep network, as snn-train expands it, for the peer to be built from."""

from dataclasses import dataclass
from typing import Any

import yaml
from workload import Pair

NEURON_MODELS = ("sj_lif", "sj_if", "plif")

_TYPES_WITH_NEURONS = {"conv", "dense", "neurons", "attention"}
_OTHER_TYPES = {
    "max_pool",
    "avg_pool",
    "global_pool",
    "average",
    "flatten",
    "dropout",
    "sum",
    "sew",
}
# Any other key could change the work of a step in a way that the peer would not follow.
_LAYER_KEYS = {
    *("type", "name", "from", "size", "channels", "kernel", "stride", "padding", "groups"),
    *("weight_scale", "bias", "norm", "norm_scale", "neuron", "probability", "each_step"),
    *("function", "heads", "scale"),
}
_LAYER_CHOICES = {"dilation": [[1, 1]], "weight_norm": [False], "norm": ["batch", "tdbn"]}
_NEURON_CHOICES = {"model": NEURON_MODELS, "surrogate": ["arctan", "sigmoid"], "v_reset": [0]}
_LOSS_CHOICES = {"type": ["cross_entropy", "tet", "spike_rate"], "over_time": ["mean"]}
_OPTIMIZER_CHOICES = {"type": ["adam", "adamw", "sgd"], "clip_norm": [0], "amsgrad": [False]}
_USUAL_ALPHAS = {"arctan": 2.0, "sigmoid": 4.0}


@dataclass(frozen=True)
class Neuron:
    model: str
    tau: float
    decay_input: bool
    threshold: float
    soft_reset: bool
    detach_reset: bool
    surrogate: str
    alpha: float


@dataclass(frozen=True)
class DeepLayer:
    name: str
    type: str
    sources: tuple[int, ...]  # 0 is the network's input, and i + 1 is layer i.
    shape: tuple[int, ...]  # Of the output.
    kernel: Pair
    stride: Pair
    padding: Pair
    groups: int
    bias: bool
    norm_scale: float | None  # Where the batch norm's scale starts; None without a norm.
    neuron: Neuron | None
    probability: float
    each_step: bool
    function: str
    heads: int
    scale: float


@dataclass(frozen=True)
class Objective:
    """The loss and the optimizer, as far as they change the work of a step."""

    loss: str
    label_smoothing: float
    optimizer: str
    learning_rate: float
    momentum: float
    weight_decay: float


@dataclass(frozen=True)
class DeepWorkload:
    shape: tuple[int, int, int]  # Channels, height, width.
    steps: int
    batch: int
    density: float
    layers: tuple[DeepLayer, ...]
    parameters: int
    objective: Objective


def config_of(plan: dict[str, Any]) -> Any:
    """`plan` is what snn-train --dry-run --json prints. Its data must be random."""
    config = yaml.safe_load(plan["config"])
    if config.get("data", {}).get("generate", {}).get("type") != "random":
        raise ValueError("the peer needs generated data: data: {generate: {type: random}}")
    return config


def read_deep_workload(plan: dict[str, Any]) -> DeepWorkload:
    config = config_of(plan)
    training = config["training"]
    loss, optimizer = training["loss"], training["optimizer"]
    require_choices("the loss", loss, _LOSS_CHOICES)
    require_choices("the optimizer", optimizer, _OPTIMIZER_CHOICES)

    positions = {"input": 0}
    layers: list[DeepLayer] = []
    for entry, summary in zip(config["layers"], plan["layers"], strict=True):
        sources = tuple(positions[name] for name in entry.get("from", [])) or (len(layers),)
        layers.append(_read_layer(entry, summary, sources, config["neuron"]))
        positions[summary["name"]] = len(layers)

    channels, height, width = plan["input"]
    return DeepWorkload(
        shape=(channels, height, width),
        steps=plan["steps"],
        batch=plan["batch"],
        density=config["data"]["generate"]["density"],
        layers=tuple(layers),
        parameters=plan["parameters"],
        objective=Objective(
            loss=loss["type"],
            label_smoothing=loss.get("label_smoothing", 0.0),
            optimizer=optimizer["type"],
            learning_rate=optimizer["learning_rate"],
            momentum=optimizer.get("momentum", 0.0),
            weight_decay=optimizer["weight_decay"],
        ),
    )


def require_choices(what: str, entry: dict[str, Any], choices: dict[str, Any]) -> None:
    for key, allowed in choices.items():
        if key in entry and entry[key] not in allowed:
            raise ValueError(f"{what}: the peer does not support {key}: {entry[key]}")


def _read_layer(
    entry: dict[str, Any],
    summary: dict[str, Any],
    sources: tuple[int, ...],
    usual_neuron: dict[str, Any],
) -> DeepLayer:
    what = f"layer {summary['name']}"
    require_choices(what, entry, {"type": _TYPES_WITH_NEURONS | _OTHER_TYPES} | _LAYER_CHOICES)
    if unknown := entry.keys() - _LAYER_KEYS - _LAYER_CHOICES.keys():
        raise ValueError(f"{what}: the peer does not support {sorted(unknown)}")

    keys = entry.get("neuron", usual_neuron)
    fires = entry["type"] in _TYPES_WITH_NEURONS and keys["model"] != "none"
    neuron = _read_neuron(what, keys) if fires else None
    norm_scale = entry.get("norm_scale", 1.0) if "norm" in entry else None
    if norm_scale is not None and neuron and entry["norm"] == "tdbn":
        norm_scale *= neuron.threshold

    def pair(key: str, default: Pair) -> Pair:
        height, width = entry.get(key, default)
        return (height, width)

    kernel = pair("kernel", (1, 1))
    return DeepLayer(
        name=summary["name"],
        type=entry["type"],
        sources=sources,
        shape=tuple(summary["shape"]),
        kernel=kernel,
        stride=pair("stride", (1, 1) if entry["type"] == "conv" else kernel),
        padding=pair("padding", (0, 0)),
        groups=entry.get("groups", 1),
        bias="bias" in entry,
        norm_scale=norm_scale,
        neuron=neuron,
        probability=entry.get("probability", 0.0),
        each_step=entry.get("each_step", False),
        function=entry.get("function", "add"),
        heads=entry.get("heads", 1),
        scale=entry.get("scale", 1.0),
    )


def _read_neuron(what: str, keys: dict[str, Any]) -> Neuron:
    require_choices(what, keys, _NEURON_CHOICES)
    return Neuron(
        model=keys["model"],
        tau=float(keys.get("tau", 1)),
        decay_input=keys.get("decay_input", False),
        threshold=float(keys["threshold"]),
        soft_reset=keys["reset"] == "soft",
        detach_reset=keys["detach_reset"],
        surrogate=keys["surrogate"],
        alpha=float(keys["surrogate_alpha"]) or _USUAL_ALPHAS[keys["surrogate"]],
    )
