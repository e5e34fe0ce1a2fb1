#!/usr/bin/env python3
"""Kills runs at random moments, or fills their disk, and compares each resumed run with a whole one."""

import argparse
import collections
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import launch
import numpy as np


def contents(folder: Path) -> dict[str, object]:
    """Every stored bit of a run, but for its seconds and the name of its folder."""
    found: dict[str, object] = {}
    for name in ("last.h5", "best.h5"):
        with h5py.File(folder / name) as file:
            paths: list[str] = []
            file.visit(paths.append)
            for path in paths:
                if not isinstance(file[path], h5py.Dataset) or path == "config":
                    continue
                values = file[path][()]
                if path == "history/values":
                    values = np.delete(values, list(file["history/columns"]).index(b"seconds"), 1)
                found[f"{name}/{path}"] = values.tobytes()
    rows = [line.split(",") for line in (folder / "metrics.csv").read_text().splitlines()]
    seconds = rows[0].index("seconds")
    found["metrics.csv"] = [row[:seconds] + row[seconds + 1 :] for row in rows]
    found["config.yaml"] = (folder / "config.yaml").read_text()
    found["report.html"] = (folder / "report.html").exists()
    return found


def state_of(folder: Path) -> str:
    if not (folder / "last.h5").exists():
        return "before the first checkpoint"
    with h5py.File(folder / "last.h5") as file:
        return "within an epoch" if "partial" in file else "at the end of an epoch"


def start(options: argparse.Namespace, out: Path, *flags: str) -> "subprocess.Popen[bytes]":
    line = [*launch.command(options, out), "--save-every", "0", *flags]
    return subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def kill(options: argparse.Namespace, out: Path, after_s: float) -> bool:
    """Returns whether the run was still going."""
    run = start(options, out)
    while not out.exists() and run.poll() is None:  # Until then there is nothing to resume.
        time.sleep(0.001)
    time.sleep(after_s)
    run.kill()
    return run.wait() < 0


def fill_disk(options: argparse.Namespace, out: Path, after_s: float) -> bool:
    """Returns whether the run failed of it."""
    run = start(options, out)
    time.sleep(after_s)
    with tempfile.TemporaryFile(dir=options.small_disk, buffering=0) as filler:
        while run.poll() is None:
            try:
                filler.write(bytes(4096))
            except OSError:
                time.sleep(0.001)
    return run.returncode == 1 and out.exists()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--small-disk",
        type=Path,
        help="in place of killing, fill this file system of at most 64 MiB, such as a tmpfs",
    )
    launch.add_options(parser)
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).total > 64 << 20:
        parser.error(f"{options.small_disk} is larger than 64 MiB")

    with tempfile.TemporaryDirectory() as whole:
        began = time.monotonic()
        subprocess.run(launch.command(options, Path(whole)), stdout=subprocess.DEVNULL, check=True)
        seconds = time.monotonic() - began
        expected = contents(Path(whole))

    dice = random.Random(options.seed)
    fault = fill_disk if options.small_disk else kill
    states: collections.Counter[str] = collections.Counter()
    failures = 0
    while states.total() < options.trials:
        with tempfile.TemporaryDirectory(dir=options.small_disk) as scratch:
            out = Path(scratch) / "run"
            if not fault(options, out, dice.uniform(0, seconds)):
                continue
            states[state_of(out)] += 1
            resumed = start(options, out, "--resume").wait() == 0
            failures += not (resumed and contents(out) == expected)
    print(f"{options.trials - failures} of {options.trials} resumed runs equal the whole one.")
    for state, count in states.most_common():
        print(f"{count:5} resumed {state}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
