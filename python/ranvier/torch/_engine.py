"""A native network on a device of PyTorch's, and the tensors that are lent to it."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from .. import _core
from .._engine import Design, Engine, ParameterInfo
from .._errors import DeviceError, InputError
from ._stamps import Stamp


def lend(tensor: Tensor) -> Any:
    return to_dlpack(tensor.detach())


def lend_all(infos: Iterable[ParameterInfo], values: Iterable[Tensor]) -> dict[str, Any]:
    return {info.name: lend(value) for info, value in zip(infos, values, strict=True)}


def read_into(
    values: Sequence[Tensor], network: _core.Network, infos: Sequence[ParameterInfo]
) -> None:
    for info, value in zip(infos, values, strict=True):
        if value.dtype != torch.float32:
            raise InputError(f"{info.name} is {value.dtype}; keep Ranvier's modules in float32.")
    if values:
        network.copy_parameters_to(lend_all(infos, values))


def _guard(device: torch.device) -> Any:
    """Ranvier makes its GPU the thread's current one, which PyTorch's guard undoes."""
    return contextlib.nullcontext() if device.type == "cpu" else torch.cuda.device(device.index)


def is_capturing(device: torch.device) -> bool:
    with _guard(device):
        return device.type == "cuda" and bool(torch.cuda.is_current_stream_capturing())


class TorchEngine(Engine):
    """An Engine on a device of PyTorch's."""

    stamp: Stamp | None = None  # Of the parameters that it holds.
    recent = False  # Whether it has been called since the last backward pass.
    captured = False  # Whether a CUDA graph has the addresses of its memory.

    def __init__(self, design: Design, device: torch.device, steady: bool) -> None:
        if device.type not in ("cpu", "cuda"):
            raise DeviceError(f"Ranvier runs on cpu and cuda, and not on {device}.")
        self._place = device
        with _guard(device):
            super().__init__(design, "cpu" if device.type == "cpu" else str(device), steady)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[_core.Network]:
        """PyTorch's work so far comes first. After any more of it, call follow_pytorch()."""
        with _guard(self._place), self.on(self._stream()) as network:
            yield network

    def follow_pytorch(self) -> None:
        """Makes Ranvier's stream wait for what PyTorch has enqueued since in_use() began."""
        if (stream := self._stream()) is not None:
            self.device.wait_for(stream)

    def _stream(self) -> int | None:
        if self._place.type != "cuda":
            return None
        return int(torch.cuda.current_stream(self._place.index).cuda_stream)
