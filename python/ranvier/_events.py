"""From structured arrays of events, such as Tonic's, to the library's records."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import InputError

# The layout of snn::Event.
EVENT = np.dtype(
    {"names": ["t", "x", "y", "p"], "formats": ["i8", "u2", "u2", "u2"], "itemsize": 16}
)


def _as_npy(events: NDArray[Any], fields: tuple[str, ...]) -> NDArray[np.uint8]:
    """Python objects cannot be saved, so such a field is left empty, which is not a number."""
    types = [
        (field, "V1" if events.dtype[field].hasobject else events.dtype[field]) for field in fields
    ]
    packed = np.zeros(events.size, types)
    for field in fields:
        if not events.dtype[field].hasobject:
            packed[field] = events.reshape(-1)[field]
    file = io.BytesIO()
    np.save(file, packed)
    return np.frombuffer(file.getbuffer(), np.uint8)


def as_records(events: object, name: str) -> NDArray[np.uint8]:
    """The bytes of a structured array's events, read as its .npy file is, in microseconds."""
    fields = (events.dtype.names or ()) if isinstance(events, np.ndarray) else ()
    if not isinstance(events, np.ndarray) or not fields:
        raise InputError(
            f"{name}: expected an array of events with fields t, x, y and p, "
            f"but found a plain {type(events).__name__}.\n"
            "  Ranvier bins events itself, so leave out transforms such as ToFrame; or set "
            "input.kind to arrays or images."
        )
    if "t" in fields and events.dtype["t"].kind == "f" and events.size > 0:
        times = events["t"]
        if 0 < times.max() < 100 and (times % 1).any():
            raise InputError(f"{name}: t ends at {times.max():g}; give times in microseconds.")
    return np.frombuffer(_core.decode_events(_as_npy(events, fields), name), np.uint8)
