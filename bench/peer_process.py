"""Keeps each peer in a process of its own, so that even a crash or a hang costs only one result.

Compiling takes far longer than timing. The peers therefore compile side by side, and are then
timed one at a time, while the others sleep.
"""

import importlib
import multiprocessing
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from deep_workload import DeepWorkload
from measurement import Measurement
from sequence_workload import SequenceWorkload
from workload import Workload


@dataclass(frozen=True)
class Peer:
    workload: Workload | DeepWorkload | SequenceWorkload | str
    form: str
    module: str = "peer"  # It has prepare() and measure().


def measure_peers(
    peers: list[Peer], device: str, jobs: int, timeout_s: float
) -> Iterator[tuple[Peer, Measurement | str]]:
    """Gives each peer with its measurement, or with why it failed.

    At most `jobs` run at once. Each has `timeout_s` to compile, and as long again to be timed.
    """
    for first in range(0, len(peers), jobs):
        processes = [_PeerProcess(peer, device) for peer in peers[first : first + jobs]]
        try:
            deadline = time.monotonic() + timeout_s
            failures = [process.answer(deadline, "compiling") for process in processes]
            for process, failure in zip(processes, failures, strict=True):
                yield process.peer, failure or process.measure(timeout_s)
        finally:
            for process in processes:
                process.close()


class _PeerProcess:
    def __init__(self, peer: Peer, device: str) -> None:
        self.peer = peer
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, peer, device))
        self._process.start()
        theirs.close()

    def answer(self, deadline: float, activity: str) -> Any:
        """The process's next message. A string is a failure, which also ends the process."""
        try:
            ready = self._connection.poll(max(0.0, deadline - time.monotonic()))
            message = self._connection.recv() if ready else f"timed out while {activity}"
        except EOFError:
            message = f"crashed while {activity}"
        if isinstance(message, str):
            self.close()
        return message

    def measure(self, timeout_s: float) -> Any:
        try:
            self._connection.send(None)
            return self.answer(time.monotonic() + timeout_s, "being timed")
        except BrokenPipeError:
            return "crashed before it was timed"
        finally:
            self.close()

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(connection: Connection, which: Peer, device: str) -> None:
    try:
        peer = importlib.import_module(which.module)
        trainer = peer.prepare(which.workload, which.form, device)
        connection.send(None)
        connection.recv()
        connection.send(peer.measure(trainer, device))
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the other peers still count.
        traceback.print_exc()
        connection.send(f"{type(error).__name__}: {error}")
