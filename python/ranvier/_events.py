"""From structured arrays of events, such as Tonic's, to the library's records."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

# The layout of snn::Event.
EVENT = np.dtype(
    {"names": ["t", "x", "y", "p"], "formats": ["i8", "u2", "u2", "u2"], "itemsize": 16}
)


def _column(events: NDArray[Any], field: str, name: str) -> NDArray[Any]:
    values: NDArray[Any] = events[field]
    if values.dtype.kind not in "biuf" or values.ndim != 1:
        raise InputError(f"{name}: the field {field} is not one number for each event.")
    if values.dtype.kind == "f":
        if field == "t" and 0 < values.max() < 100 and (values % 1).any():
            raise InputError(f"{name}: t ends at {values.max():g}; give times in microseconds.")
        values = np.floor(values)
    if field == "p":
        values = np.where(values == -1, 0, values)
    lowest, highest = (-(2**60), 2**60) if field == "t" else (0, 65535)
    if not lowest <= values.min().item() <= values.max().item() <= highest:
        raise InputError(
            f"{name}: {field} runs from {values.min()} to {values.max()}; "
            f"give {lowest} to {highest}."
        )
    return values


def as_records(events: object, name: str) -> NDArray[np.uint8]:
    """The bytes of an array with fields t (in microseconds) and x, and perhaps y and p."""
    fields = (events.dtype.names or ()) if isinstance(events, np.ndarray) else ()
    if not isinstance(events, np.ndarray) or not {"t", "x"} <= set(fields):
        found = f"fields {', '.join(fields)}" if fields else f"a plain {type(events).__name__}"
        raise InputError(
            f"{name}: expected an array of events with fields t, x, y and p, but found {found}.\n"
            "  Ranvier bins events itself, so leave out transforms such as ToFrame."
        )
    unknown = [field for field in fields if field not in set("txyp")]
    if unknown and not set("txyp") <= set(fields):
        raise InputError(
            f"{name}: the events have the unknown field {unknown[0]}.\n"
            "  Name the row y and the polarity p, or choose fields, as in events[['t', 'x']]."
        )
    records = np.zeros(events.size, EVENT)
    for field in "txyp":
        if field in fields and events.size > 0:
            records[field] = _column(events.reshape(-1), field, name)
    return records.view(np.uint8)
