"""Starts the programs that the package holds."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import _core


def _become(name: str) -> NoReturn:
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(Path(_core.__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def data() -> NoReturn:
    _become("snn-data")


def model() -> NoReturn:
    _become("snn-model")


def sim() -> NoReturn:
    _become("snn-sim")


def train() -> NoReturn:
    _become("snn-train")
