#!/usr/bin/env python3
"""Prints the host and device memory of a long run, ten times along the way."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import launch


def host_mib(pid: int) -> float:
    resident = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(resident[1]) / 1024 if resident else float("nan")


def device_mib() -> str:
    """Of the whole GPU, since a container hides which process has what."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return " ".join(subprocess.check_output(query, text=True).split())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=100)
    launch.add_options(parser)
    options = parser.parse_args()
    gap = max(options.epochs // 10, 1)
    epoch = 0
    with tempfile.TemporaryDirectory() as out:
        # It is still training when it is measured for the last time.
        line = [*launch.command(options, Path(out)), "--epochs", str(2 * options.epochs)]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as run:
            for text in run.stdout or []:
                epoch = json.loads(text)["epoch"]
                if epoch == 1 or epoch % gap == 0:
                    gpu = "" if options.device == "cpu" else f", GPU {device_mib()} MiB"
                    print(f"epoch {epoch:5}: host {host_mib(run.pid):.1f} MiB{gpu}", flush=True)
                if epoch == options.epochs:
                    break
            run.kill()
    return 0 if epoch == options.epochs else 1


if __name__ == "__main__":
    sys.exit(main())
