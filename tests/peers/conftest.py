"""Ranvier's side of the tests against other tools. Run them with scripts/test-peers."""

import importlib.util
import json
import os
import subprocess
import sys
import types
from pathlib import Path

import h5py
import numpy as np
import pytest

if importlib.util.find_spec("torchvision") is None:
    # SpikingJelly's models import it only to download trained weights.
    sys.modules["torchvision.models.utils"] = types.SimpleNamespace(load_state_dict_from_url=None)

PROGRAMS = Path(__file__).resolve().parents[2] / os.environ.get("SNN_BUILD_DIR", "build") / "bin"


class Ranvier:
    """The programs, run in one folder on generated events: an array of [steps, C, H, W]."""

    def __init__(self, folder):
        self.folder = folder
        self.events = np.random.default_rng(1).random((60, 2, 6, 8)) < 0.15

    def run(self, program, *arguments, status=0):
        command = [PROGRAMS / program, *map(str, arguments), "--device", "cpu"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stderr

    def train(self, neuron, layers, dt_ms=1):
        """Trains for an epoch on generated data, and returns the checkpoint."""
        steps, *shape = self.events.shape
        config = {
            "input": {"shape": shape, "steps": steps, "dt_ms": dt_ms},
            "neuron": neuron,
            "layers": layers,
            "data": {"generate": {"type": "random", "train_samples": 16, "density": 0.15}},
            "training": {
                "epochs": 1,
                "batch": 4,
                "initial_rate": 0.2,
                "loss": {"type": "spike_rate", "true_rate": 0.3, "false_rate": 0.2},
            },
        }
        config["data"]["generate"]["test_samples"] = 4
        (self.folder / "config.yaml").write_text(json.dumps(config))
        self.run("snn-train", "config.yaml", "--out", "run")
        return self.folder / "run/best.h5"

    def export(self, model, name, *flags):
        self.run("snn-model", "export", model, name, *flags)
        return self.folder / name

    def play(self, model, *flags, dt_ms=1):
        """What the last layer with neurons sends for the events, as [steps, neurons]."""
        rows = [
            f"{round(1000 * dt_ms * t)},{x},{y},{c}\n" for t, c, y, x in np.argwhere(self.events)
        ]
        (self.folder / "events.csv").write_text("t,x,y,p\n" + "".join(rows))
        return self.record(model, "events.csv", "--steps", len(self.events), *flags)

    def play_frames(self, model, frames, *flags):
        """The same for numbers, as [steps, C, H, W]."""
        np.save(self.folder / "frames.npy", frames.astype(np.float32))
        return self.record(model, "frames.npy", "--frames", *flags)

    def record(self, model, *arguments):
        self.run("snn-sim", model, *arguments, "--record", "played.h5")
        with h5py.File(self.folder / "played.h5") as recording:
            last = recording["layer_names"].asstr()[-1]
            sent = recording[f"inputs/0/{last}/spikes"][:]
        return sent.reshape(len(sent), -1)


@pytest.fixture
def ranvier(tmp_path):
    return Ranvier(tmp_path)


@pytest.fixture(scope="session")
def assert_same_spikes():
    def check(ours, theirs):
        # Silence, or firing at every step, would agree whatever the weights are.
        assert 20 <= np.count_nonzero(ours) <= 0.6 * ours.size
        np.testing.assert_array_equal(theirs, ours)

    return check
