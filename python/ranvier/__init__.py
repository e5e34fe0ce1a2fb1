"""Trains and simulates spiking neural networks.

    import ranvier as snn

    trainer = snn.Trainer(snn.CONFIGS / "demo.yaml")
    trainer.fit(on_epoch=print)

`ranvier.torch` has the same networks as PyTorch modules.
"""

from pathlib import Path

from . import _core
from ._config import Config, Layer
from ._data import Dataset, Sample, read_events
from ._errors import DeviceError, Error, InputError
from ._model import Model, Playback, Window
from ._network import Network, Optimizer
from ._simulator import Simulator, State, predicted_classes
from ._trainer import Epoch, Trainer

__all__ = [
    "CONFIGS",
    "Config",
    "Dataset",
    "DeviceError",
    "Epoch",
    "Error",
    "InputError",
    "Layer",
    "Model",
    "Network",
    "Optimizer",
    "Playback",
    "Sample",
    "Simulator",
    "State",
    "Trainer",
    "Window",
    "describe_installation",
    "predicted_classes",
    "read_events",
]

__version__: str = _core.version()

CONFIGS: Path = Path(_core.__file__).parent / "share" / "ranvier" / "configs"
"""The folder of the configs that come with Ranvier."""


def describe_installation() -> str:
    """The build, the driver, the GPUs, and the back end that the device "auto" chooses."""
    return _core.describe_installation()
