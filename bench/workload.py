"""Reads a config of configs/bench/ into the description from which the peer is built."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

Pair = tuple[int, int]  # Height, width.

# Any other key could change the work of a step in a way that the peer would not follow.
_LAYER_KEYS = {
    "dense": {"type", "name", "neuron", "size", "weight_scale"},
    "recurrent": {"type", "name", "neuron", "size", "weight_scale", "recurrent_weight_scale"},
    "conv": {"type", "name", "neuron", "channels", "kernel", "stride", "padding", "weight_scale"},
    "pool": {"type", "name", "neuron", "kernel", "weight"},
}


@dataclass(frozen=True)
class Layer:
    name: str
    type: str
    outputs: int  # Neurons of a flat layer or channels of a convolution; 0 for pooling.
    kernel: Pair
    stride: Pair
    padding: Pair


@dataclass(frozen=True)
class Recording:
    path: Path
    label: int


@dataclass(frozen=True)
class Workload:
    """Leaves out the neuron model, since the peer has its own: twin configs compare equal."""

    shape: tuple[int, int, int]  # Channels, height, width.
    steps: int
    dt_ms: float
    batch: int
    layers: tuple[Layer, ...]
    true_count: float
    false_count: float
    folder: Path | None  # Holds the recordings; None if the input is random.
    recordings: tuple[Recording, ...]
    density: float  # Of random input.


def read_workload(config_path: Path, data_root: Path | None) -> Workload:
    """With a data_root, the config's data folder is looked up there by its name."""
    config = yaml.safe_load(config_path.read_text())
    shape = _read_shape(config["input"]["shape"])
    data, training = config["data"], config["training"]

    folder = None
    if "generate" not in data:
        folder = (config_path.parent / data["path"]).resolve()
        if data_root is not None:
            folder = data_root / Path(data["path"]).name
        if not folder.is_dir():
            raise ValueError(f"there is no folder {folder}; give its parent with --data")
    elif data["generate"].get("type") != "random":
        raise ValueError("of generated data, the peer supports only type random")

    return Workload(
        shape=shape,
        steps=config["input"]["steps"],
        dt_ms=config["input"].get("dt_ms", 1),
        batch=training["batch"],
        layers=tuple(
            _read_layer(entry, position, one_row=shape[1] == 1)
            for position, entry in enumerate(config["layers"], start=1)
        ),
        true_count=training["loss"]["true_count"],
        false_count=training["loss"]["false_count"],
        folder=folder,
        recordings=_read_recordings(data["train"], folder) if folder else (),
        density=0.0 if folder else data["generate"]["density"],
    )


def _read_shape(shape: int | list[int]) -> tuple[int, int, int]:
    if isinstance(shape, int):
        return (shape, 1, 1)
    return (shape[0], shape[1] if len(shape) == 3 else 1, shape[-1])


def _read_layer(entry: dict[str, Any], position: int, one_row: bool) -> Layer:
    kind = entry["type"]
    if kind not in _LAYER_KEYS:
        raise ValueError(f"layer {position}: the peer has no {kind} layer")
    if unknown := entry.keys() - _LAYER_KEYS[kind]:
        raise ValueError(f"layer {position}: the peer does not support {sorted(unknown)}")

    def pair(key: str, default: int) -> Pair:
        value = entry.get(key, default)
        if isinstance(value, list):
            return (value[0], value[1])
        return (default if one_row else value, value)

    return Layer(
        name=entry.get("name", f"{kind}{position}"),
        type=kind,
        outputs=entry.get("size", entry.get("channels", 0)),
        kernel=pair("kernel", 1),
        stride=pair("kernel" if kind == "pool" else "stride", 1),
        padding=pair("padding", 0),
    )


def _read_recordings(split: str | list[dict[str, Any]], folder: Path) -> tuple[Recording, ...]:
    if isinstance(split, list):
        return tuple(Recording(folder / entry["input"], entry["label"]) for entry in split)
    lines = (line.partition("#")[0].split() for line in (folder / split).read_text().splitlines())
    return tuple(
        Recording(folder / f"{name}.bs2", int(label)) for name, label in filter(None, lines)
    )
