"""Tells whether parameters have changed, without reading them.

PyTorch's count of versions misses `.data`, NumPy, DLPack and fused optimizers. Its copy-on-write
storage misses none of them, because any request for a writable address ends that state. A storage
that shares its memory with no other then keeps its address, and nothing is copied.

That holds on the CPU alone. On a GPU, the kernels for lists of tensors write through addresses that
they asked for as constant, and a CUDA graph through those that it got long ago.
"""

import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_C: Any = torch._C
_marks: "weakref.WeakKeyDictionary[torch.UntypedStorage, object]" = weakref.WeakKeyDictionary()


def _users(value: Tensor) -> int:
    return int(_C._storage_Use_Count(value.untyped_storage()._cdata))


_ALONE = _users(torch.empty(1, device="cpu"))


def _mark_of(value: Tensor) -> tuple[Any, ...] | None:
    """It is the same for as long as the value is, and None if that is not known."""
    mark = _marks.get(value.untyped_storage()) if _C._is_cow_tensor(value) else None
    return None if mark is None else (mark, value.storage_offset(), value.stride())


class Stamp:
    """Of some values as they are now."""

    def __init__(self, values: Sequence[Tensor]) -> None:
        self._marks = [_mark_of(value) for value in values]

    @classmethod
    def take(cls, values: Sequence[Tensor]) -> "Stamp | None":
        """None if a value may be written unseen, as through a NumPy array that is a view of it."""
        if any(not value.is_cpu or _users(value) > _ALONE for value in values):
            return None
        for value in values:
            if _mark_of(value) is not None:
                continue
            try:
                torch._lazy_clone(value.detach())
            except RuntimeError:  # The memory is not PyTorch's own, or other processes share it.
                return None
            _marks[value.untyped_storage()] = object()
        return cls(values)

    def fits(self, values: Sequence[Tensor]) -> bool:
        return all(mark == _mark_of(value) for mark, value in zip(self._marks, values, strict=True))
