"""Each example must learn its task. Chance is 0.1."""

import os
import sys

import pytest

import ranvier as snn


def accuracy(output):
    return float(output.split("test accuracy")[1])


@pytest.fixture
def programs(root):
    return root / os.environ.get("SNN_BUILD_DIR", "build") / "bin"


@pytest.mark.parametrize("name", ["custom_loss", "custom_neuron"])
def test_cpp(name, programs, device, run):
    assert accuracy(run(programs / name, device)) > 0.6


def test_streaming(programs, device, run, tmp_path):
    trainer = snn.Trainer(snn.Config(snn.CONFIGS / "demo.yaml", {"training.epochs": 4}))
    trainer.fit()
    trainer.save(tmp_path / "demo.h5")
    assert accuracy(run(programs / "streaming", tmp_path / "demo.h5", device)) > 0.6


def test_hybrid(root, device, run):
    assert accuracy(run(sys.executable, root / "examples/hybrid.py", "--device", device)) > 0.6


def test_slayers_tutorial(root, reference_data, device, run, tmp_path):
    command = [root / "examples/slayer_nmnist.py", reference_data / "nmnist-small", "--epochs", 3]
    assert accuracy(run(sys.executable, *command, "--device", device, cwd=tmp_path)) > 0.6
    assert snn.Model(tmp_path / "nmnist.h5").layers[0].shape == (512,)
