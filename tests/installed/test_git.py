"""Ranvier as pip installs it from a git URL, which has only what is committed."""

import os
import sys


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
