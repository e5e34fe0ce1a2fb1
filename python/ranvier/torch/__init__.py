"""Ranvier's networks and neurons as PyTorch modules, and a converter for other libraries' models.

Tensors pass by DLPack, on the current CUDA stream. Nothing here links to PyTorch.
"""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("ranvier.torch needs PyTorch: pip install torch") from error

from ._convert import Converted, convert
from ._network import Network
from ._neurons import Neurons
from ._results import State

__all__ = ["Converted", "Network", "Neurons", "State", "convert"]
