"""Times Ranvier's training step."""

import json
import subprocess
from typing import Any

from measurement import Measurement


def plan(command: list[str]) -> Any:
    """The network that a command of snn-train would train, with its blocks expanded."""
    return _run([*command, "--dry-run", "--device", "cpu"])


def measure(command: list[str], device: str) -> Measurement:
    result = _run([*command, "--benchmark", "--device", device])
    return Measurement(
        result["step_ms"], result["peak_bytes"], result["firing_rates"], result["device"]
    )


def _run(command: list[str]) -> Any:
    run = subprocess.run([*command, "--json"], capture_output=True, text=True, check=False)
    if run.returncode != 0:
        raise RuntimeError(f"exit status {run.returncode}: {run.stderr.strip()}")
    return json.loads(run.stdout)
