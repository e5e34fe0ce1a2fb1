"""The options that say how snn-train is started, for the scripts that watch it run."""

import argparse
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--snn-train", default=str(ROOT / "build/bin/snn-train"))
    parser.add_argument("--config", default=str(ROOT / "bench/endurance.yaml"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("more", nargs="*", help="after --, further flags for snn-train")


def command(options: argparse.Namespace, out: Path) -> list[str]:
    flags = ["--device", options.device, "--out", str(out), "--json", *options.more]
    return [options.snn_train, options.config, *flags]
