"""Ranvier as pip installs it from a git URL, which has only what is committed."""

import json
import os
import sys

import pytest

import ranvier as snn


def test_pip_finds_the_package_at_a_git_url(root, run):
    resolve = [sys.executable, "-m", "pip", "install", "--no-deps", "--ignore-installed", "--quiet"]
    report = json.loads(run(*resolve, "--dry-run", "--report", "-", f"git+{root.as_uri()}"))
    (found,) = report["install"]
    assert found["download_info"]["vcs_info"]["vcs"] == "git"
    assert (found["metadata"]["name"], found["metadata"]["version"]) == ("ranvier", snn.__version__)


@pytest.mark.skipif(
    "SNN_SLOW_TESTS" not in os.environ, reason="it compiles Ranvier again; set SNN_SLOW_TESTS"
)
def test_pip_installs_from_a_git_url(root, run, tmp_path):
    target = tmp_path / "installed"
    # Without optimization, which would take several times as long.
    quick = ["build-type=None", "define.SNN_CUDA=OFF", "define.SNN_MPI=OFF", "define.SNN_NATIVE=ON"]
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", target]
    run(*install, *(f"-Ccmake.{setting}" for setting in quick), f"git+{root.as_uri()}")

    here = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}}
    configs = run(sys.executable, "-c", "import ranvier; print(ranvier.CONFIGS)", **here).strip()
    assert configs.startswith(str(target))
    small = ["--epochs", 1, "--set", "data.generate={train_samples: 16, test_samples: 8}"]
    run(target / "bin/snn-train", f"{configs}/demo.yaml", *small, **here)
    score = "import ranvier; print(ranvier.Model('runs/demo/best.h5').evaluate('test')['samples'])"
    assert run(sys.executable, "-c", score, **here).strip() == "8"
