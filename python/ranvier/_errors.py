"""What Ranvier raises. A message says where, what was found and what to do."""

from collections.abc import Sequence


class Error(Exception):
    """The base of Ranvier's errors."""

    __module__ = "ranvier"


class InputError(Error, ValueError):
    """A file, config or argument is at fault."""

    __module__ = "ranvier"


class DeviceError(Error, RuntimeError):
    """A device is missing, out of memory or has failed."""

    __module__ = "ranvier"


def position(what: str, word: str, words: Sequence[str]) -> int:
    """Of a word among its choices, which are in the order of the library's enumeration."""
    if word not in words:
        raise InputError(f"{what} is {word!r}; give one of {', '.join(words)}.")
    return words.index(word)
