"""Tests of Ranvier as users install it. Run them with scripts/test-installed."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ranvier as snn

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and "Back end: cuda" not in snn.describe_installation():
        assert not os.environ.get("SNN_REQUIRE_GPU"), snn.describe_installation()
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def reference_data():
    folder = Path(os.environ.get("SNN_TEST_DATA", ROOT.parent / "shared/data")).resolve()
    if not (folder / "nmnist-small").is_dir():
        assert "SNN_REQUIRE_DATA" not in os.environ, f"{folder} is absent"
        pytest.skip(f"{folder} is absent; set SNN_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def run():
    """Runs a program, which must succeed, and returns its output."""

    def call(*command, **options):
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, check=False, **options
        )
        assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
        return done.stdout

    return call


@pytest.fixture
def config():
    """A small network in full precision, with generated data."""
    return {
        "input": {"shape": [2, 6, 7], "steps": 24},
        "neuron": {"model": "lif", "learn_decays": True},
        "layers": [
            {"type": "conv", "channels": 3, "kernel": 3, "weight_scale": 3},
            {"type": "dense", "size": 33, "weight_scale": 3, "delay": True},
            {"type": "dense", "size": 4, "weight_scale": 3, "bias": 0.2},
        ],
        "data": {
            "generate": {"type": "random", "train_samples": 6, "test_samples": 3, "density": 0.2}
        },
        "training": {
            "epochs": 2,
            "batch": 6,
            "precision": "fp32",
            "loss": {"type": "spike_rate", "true_rate": 0.4, "false_rate": 0.1},
        },
    }


@pytest.fixture
def signal():
    return np.random.default_rng(0).random((24, 5, 2, 6, 7)) < 0.2


@pytest.fixture(scope="session")
def prefix(tmp_path_factory, run):
    """The build, installed in one folder and then moved to another."""
    folder = tmp_path_factory.mktemp("installed")
    build = ROOT / os.environ.get("SNN_BUILD_DIR", "build")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")
