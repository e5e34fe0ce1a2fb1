#!/usr/bin/env python3
"""Times a training step of Ranvier and of its fastest peer, on the same workloads.

The peer needs the packages of bench/requirements.txt. Ratios are the peer's figure over ours.
The exit status is 1 if any measurement failed; the others are still printed.
"""

import argparse
import contextlib
import dataclasses
import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import ours
import yaml
from deep_workload import NEURON_MODELS, read_deep_workload
from peer_process import Peer, measure_peers
from report import Row, print_json, print_table
from sequence_workload import read_sequence_workload
from workload import read_workload

_ROOT = Path(__file__).resolve().parent.parent
_CONFIGS = {path.stem: path for path in sorted((_ROOT / "configs" / "bench").glob("*.yaml"))}
_CPU_WORKLOADS = ["mlp-8", "mlp-8-loihi", "cnn-12", "vgg-64", "sew-128"]
_CPU_DEEP_BATCH = 4
_FORMS = ["spikingjelly", "compiled", "eager"]


@dataclasses.dataclass(frozen=True)
class _Job:
    row: Row
    command: list[str]  # Of snn-train.
    peers: list[Peer]


def main() -> int:
    options = _parse_arguments()
    # Left to itself, PyTorch would take a thread for each physical core, and Ranvier more.
    os.environ.setdefault("OMP_NUM_THREADS", str(len(os.sched_getaffinity(0))))

    rows = [Row(name) for name in options.workloads]
    jobs: list[_Job] = []
    for row in rows:
        with _recording_failure(row, "config"):
            jobs.append(_read_job(row, options))

    # All of ours come first: even an idle peer process holds GPU memory.
    if options.only != "peer":
        for job in jobs:
            row = job.row
            with _recording_failure(row, "ours"):
                row.ours = ours.measure(job.command, options.device)
                print(f"{row.workload}: ours: {row.ours.step_ms:.3f} ms", file=sys.stderr)
                row.ours.require_activity()
    if options.only != "ours":
        _measure_peers(jobs, options)

    (print_json if options.json else print_table)(rows)
    return 1 if any(row.errors for row in rows) else 0


def _read_job(row: Row, options: argparse.Namespace) -> _Job:
    config = _CONFIGS.get(row.workload, Path(row.workload))
    model = yaml.safe_load(config.read_text()).get("neuron", {}).get("model")
    deep = model in NEURON_MODELS
    batch = options.batch or (_CPU_DEEP_BATCH if deep and options.device == "cpu" else None)
    command = [options.snn_train, str(config)]
    if batch:
        command += ["--set", f"training.batch={batch}"]
    if deep:
        network = read_deep_workload(ours.plan(command))
        return _Job(row, command, [Peer(network, form) for form in options.peers])
    if model == "se_adlif":
        sequences = read_sequence_workload(ours.plan(command))
        return _Job(row, command, [Peer(sequences, "jax", "jax_peer")])

    workload = read_workload(config, options.data)
    workload = dataclasses.replace(workload, batch=batch or workload.batch)
    if workload.folder is not None:
        command += ["--data", str(workload.folder)]
    peers = [Peer(workload, "spikingjelly")]
    if all(layer.type in ("dense", "recurrent") for layer in workload.layers):
        peers.append(Peer(workload, "jax", "jax_lif_peer"))
    return _Job(row, command, peers)


def _measure_peers(jobs: list[_Job], options: argparse.Namespace) -> None:
    peers = list(dict.fromkeys(peer for job in jobs for peer in job.peers))  # Twins share one.
    for peer, result in measure_peers(peers, options.device, options.jobs, options.timeout):
        for row in (job.row for job in jobs if peer in job.peers):
            with _recording_failure(row, peer.form):
                if isinstance(result, str):
                    raise ChildProcessError(result)
                row.peers[peer.form] = result
                memory = f", {result.peak_bytes >> 20} MiB" if result.peak_bytes else ""
                line = f"{row.workload}: {peer.form}: {result.step_ms:.3f} ms{memory}"
                print(line, file=sys.stderr)
                result.require_activity()


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help=f"a config's path, or any of {', '.join(_CONFIGS)} "
        f"(default: all of those; on the CPU {', '.join(_CPU_WORKLOADS)})",
    )
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="the folder that holds nmnist-small/ and gesture-clips/ (default: as in the configs)",
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="default: cuda")
    parser.add_argument(
        "--snn-train",
        default=shutil.which("snn-train") or str(_ROOT / "build" / "bin" / "snn-train"),
        metavar="PATH",
        help="default: the one on the PATH, else the one in build/bin/",
    )
    parser.add_argument("--only", choices=["ours", "peer"], help="measure one side")
    parser.add_argument(
        "--batch",
        type=int,
        metavar="N",
        help=f"default: the config's, but {_CPU_DEEP_BATCH} for a deep network on the CPU",
    )
    parser.add_argument(
        "--peers",
        type=lambda text: text.split(","),
        metavar="FORM,...",
        help=f"the peers of a deep network, from {', '.join(_FORMS)} "
        "(default: the first two; on the CPU all)",
    )
    parser.add_argument(
        "--jobs",
        type=int,
        default=len(os.sched_getaffinity(0)),
        metavar="N",
        help="peers that compile side by side (default: one for each core)",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=900,
        metavar="SECONDS",
        help="for a peer to compile, and again for it to be timed (default: 900)",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON line for each workload")
    options = parser.parse_intermixed_args()

    if unknown := [w for w in options.workloads if w not in _CONFIGS and not Path(w).is_file()]:
        parser.error(f"no workload {', '.join(unknown)}; choose from {', '.join(_CONFIGS)}")
    options.peers = options.peers or (_FORMS if options.device == "cpu" else _FORMS[:2])
    if unknown := [form for form in options.peers if form not in _FORMS]:
        parser.error(f"no peer {', '.join(unknown)}; choose from {', '.join(_FORMS)}")
    if (
        options.jobs < 1
        or options.timeout <= 0
        or (options.batch is not None and options.batch < 1)
    ):
        parser.error("--batch, --jobs and --timeout must be above 0")
    if shutil.which(options.snn_train) is None:
        parser.error(f"no program {options.snn_train}; build it, or name it with --snn-train")
    if options.only != "ours" and not any(map(importlib.util.find_spec, ["spikingjelly", "jax"])):
        parser.error("no peer is installed; run: pip install -r bench/requirements.txt")
    if not options.workloads:
        options.workloads = _CPU_WORKLOADS if options.device == "cpu" else list(_CONFIGS)
    return options


@contextlib.contextmanager
def _recording_failure(row: Row, stage: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the other rows still count.
        row.errors.append(f"{stage}: {type(error).__name__}: {error}")
        print(f"{row.workload}: {row.errors[-1]}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
