#!/usr/bin/env python3
"""Models training on 8 and 64 GPUs from step times on one. See docs/performance.md."""

import argparse
import json
import subprocess
from pathlib import Path

import launch

_DATA = {"mlp-128": "nmnist-small", "cnn-12": "nmnist-small", "gesture-4": "gesture-clips"}
_WORKLOADS = ["mlp-128", "cnn-12", "gesture-4", "rnn-128", "wide-16"]
# Assumed, by number of GPUs: seconds of latency, and bytes a second on each GPU's link.
_NETWORK = {8: (20e-6, 350e9), 64: (60e-6, 40e9)}


def sum_ms(gpus: int, gradient_bytes: int) -> float:
    """In a ring, each GPU sends 2 (N - 1) / N of the gradient."""
    latency, bandwidth = _NETWORK[gpus]
    return 1000 * (latency + 2 * (gpus - 1) / gpus * gradient_bytes / bandwidth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--snn-train", default=str(launch.ROOT / "build/bin/snn-train"))
    options = parser.parse_args()
    print("| Workload | Step, ms | Gradient, MB | 8 GPUs | 64 GPUs |\n|---|--:|--:|--:|--:|")
    for name in _WORKLOADS:
        line = [options.snn_train, str(launch.ROOT / f"configs/bench/{name}.yaml"), "--json"]
        if name in _DATA:
            line += ["--data", str(options.data / _DATA[name])]
        size = 4 * json.loads(subprocess.check_output([*line, "--dry-run"]))["parameters"]
        step = json.loads(subprocess.check_output([*line, "--benchmark"]))["step_ms"]
        gains = [f"{gpus * step / (step + sum_ms(gpus, size)):.1f}×" for gpus in _NETWORK]
        print(f"| `{name}` | {step:.3g} | {size / 1e6:.3g} | {' | '.join(gains)} |")


if __name__ == "__main__":
    main()
