"""What the data sets of Tonic and PyTorch say about their items."""

from collections.abc import Iterator
from typing import Any


def items_of(source: Any) -> Iterator[Any]:
    """Not every data set that has a length ends its iteration there."""
    if hasattr(source, "__getitem__") and hasattr(source, "__len__"):
        yield from (source[i] for i in range(len(source)))
    else:
        yield from source


def as_name(name: object) -> str:
    """Tonic gives some names as bytes."""
    return name.decode(errors="replace") if isinstance(name, bytes) else str(name)


def classes_of(source: Any) -> list[str]:
    """Names by label. A subset or a cache keeps the whole data set in `dataset`."""
    while not hasattr(source, "classes") and hasattr(source, "dataset"):
        source = source.dataset
    classes = getattr(source, "classes", None)
    return [] if classes is None else [as_name(name) for name in classes]


def groups_of(source: Any) -> list[str] | None:
    """For each item, the person that Tonic names, or else the recording that it is a slice of."""
    for attribute in ("users", "speaker"):
        if (people := getattr(source, attribute, None)) is not None:
            return [as_name(person) for person in people]
    if not hasattr(source, "dataset"):
        return None
    inner = groups_of(source.dataset)
    if hasattr(source, "slice_dataset_map"):
        return [inner[i] if inner else f"recording {i}" for i, _ in source.slice_dataset_map]
    if inner and hasattr(source, "indices"):
        return [inner[i] for i in source.indices]
    return inner if inner and len(inner) == len(source) else None
