#!/usr/bin/env python3
"""Times Ranvier from Python on a GPU.

First an eager PyTorch loop through ranvier.torch beside SpikingJelly's eager Triton loop, then
epochs of ranvier.Trainer beside those of snn-train. It needs the package, and bench/requirements.txt.
"""

import argparse
import functools
import itertools
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import peer
import torch
from measurement import Measurement, median_step_ms
from peer_data import Batch, make_batch
from workload import Workload, read_workload

import ranvier as snn
import ranvier.torch

_BATCHES = 40
_WARM_UP_STEPS = 300
_EPOCHS = 12
_ROUNDS = 3


def eager_loop(config: snn.Config, workload: Workload, spikes: bool | None) -> Measurement:
    """On the peer's own tensors, which are fp16 with channels last."""
    batches = [make_batch(workload, i, "cuda", torch.float16) for i in range(_BATCHES)]
    network = ranvier.torch.Network(config, spikes=spikes, seed=0).cuda()
    network.calibrate(batches[0].spikes.permute(0, 1, 4, 2, 3))
    optimizer = torch.optim.Adam(network.parameters(), lr=0.003, fused=True)

    def step(batch: Batch) -> None:
        output = network(batch.spikes.permute(0, 1, 4, 2, 3))
        loss = torch.nn.functional.mse_loss(output.sum(0), batch.wanted_counts, reduction="sum")
        (loss / (2 * len(output))).backward()
        optimizer.step()
        optimizer.zero_grad()

    steps = itertools.cycle([functools.partial(step, batch) for batch in batches])
    for warm_up in itertools.islice(steps, _WARM_UP_STEPS):
        warm_up()
    step_ms = median_step_ms(steps, torch.cuda.synchronize)
    return Measurement(step_ms, None, network.firing_rates(), torch.cuda.get_device_name())


def compare_loops(name: str, config: snn.Config, workload: Workload) -> None:
    theirs = peer.measure_eager(workload)
    theirs.require_activity()
    print(f"{name}: SpikingJelly, eager: {theirs.step_ms:.3f} ms on {theirs.device}")
    for spikes in (None, True, False):
        ours = eager_loop(config, workload, spikes)
        ours.require_activity()
        ratio = theirs.step_ms / ours.step_ms
        print(f"{name}: ranvier.torch, spikes={spikes}: {ours.step_ms:.3f} ms, {ratio:.2f} times")


def compare_trainers(name: str, config: snn.Config) -> None:
    """The first epoch, which records the step, is left out."""
    command: list[float] = []
    python: list[float] = []
    for _ in range(_ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "c.yaml").write_text(config.to_yaml())
            arguments = ["snn-train", "c.yaml", "--json", "--device", "cuda"]
            run = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=True)
        command += [json.loads(line)["seconds"] for line in run.stdout.splitlines()[1:]]
        trainer = snn.Trainer(config, device="cuda")
        trainer.run_epoch()
        for _ in range(_EPOCHS - 1):
            start = time.perf_counter()
            trainer.run_epoch()
            python.append(time.perf_counter() - start)
    a, b = 1000 * statistics.median(command), 1000 * statistics.median(python)
    print(f"{name}: an epoch of snn-train: {a:.2f} ms; of Trainer: {b:.2f} ms, {b / a - 1:+.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", default=["cnn-12", "mlp-8"])
    parser.add_argument("--data", type=Path, metavar="DIR", help="it holds nmnist-small/")
    options = parser.parse_args()
    for name in options.workloads:
        path = snn.CONFIGS / "bench" / f"{name}.yaml"
        workload = read_workload(path, options.data)
        config = snn.Config(path, {"training.epochs": _EPOCHS}, data=workload.folder)
        compare_loops(name, config, workload)
        compare_trainers(name, config)


if __name__ == "__main__":
    main()
