"""Reads a config of recurrent se_adlif layers, for the JAX peer to be built from."""

from dataclasses import dataclass
from typing import Any

from deep_workload import config_of, require_choices

_LAYER_CHOICES = {
    "type": ["recurrent", "dropout", "dense"],
    "norm": ["none"],
    "each_step": [True],
    "weight_norm": [False],
    "synaptic_delay": [],
    "delay": [],
    "from": [],
}


@dataclass(frozen=True)
class RecurrentLayer:
    name: str
    size: int
    dropout: float


@dataclass(frozen=True)
class SequenceWorkload:
    inputs: int
    steps: int
    batch: int
    density: float | None  # None for numbers.
    layers: tuple[RecurrentLayer, ...]
    outputs: int
    readout_steps: float  # Its time constant.
    each_step: bool  # Otherwise the logits are the sum of each step's softmax.
    parameters: int


def read_sequence_workload(plan: dict[str, Any]) -> SequenceWorkload:
    config = config_of(plan)
    loss = config["training"]["loss"]
    choices = {"type": ["cross_entropy"], "over_time": ["each_step", "softmax_sum"]}
    require_choices("the loss", loss, choices)
    require_choices("the optimizer", config["training"]["optimizer"], {"type": ["adam"]})

    *hidden, readout = config["layers"]
    layers: list[RecurrentLayer] = []
    for entry, summary in zip(hidden, plan["layers"], strict=False):
        require_choices(f"layer {summary['name']}", entry, _LAYER_CHOICES | {"neuron": []})
        if entry["type"] == "recurrent":
            layers.append(RecurrentLayer(summary["name"], entry["size"], 0))
        elif entry["type"] == "dropout" and layers:
            layers[-1] = RecurrentLayer(layers[-1].name, layers[-1].size, entry["probability"])
        else:
            raise ValueError(f"layer {summary['name']}: the peer's hidden layers are recurrent")
    require_choices("the last layer", readout, _LAYER_CHOICES | {"type": ["dense"]})
    require_choices(
        "the last layer", readout.get("neuron", config["neuron"]), {"model": ["readout"]}
    )

    channels, height, width = plan["input"]
    numbers = config["input"].get("kind", "events") != "events"
    return SequenceWorkload(
        inputs=channels * height * width,
        steps=plan["steps"],
        batch=plan["batch"],
        density=None if numbers else config["data"]["generate"]["density"],
        layers=tuple(layers),
        outputs=readout["size"],
        readout_steps=readout["neuron"]["tau_voltage_ms"] / config["input"]["dt_ms"],
        each_step=loss["over_time"] == "each_step",
        parameters=plan["parameters"],
    )
