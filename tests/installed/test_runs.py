"""Trainer(out=...), against the results folder of snn-train."""

import csv
import json
import signal
from pathlib import Path

import numpy as np
import pytest

import ranvier as snn


@pytest.fixture(autouse=True)
def folder(config, tmp_path, monkeypatch):
    """The working directory, with c.yaml. An epoch has several steps, and a validation split."""
    config["data"]["generate"]["train_samples"] = 24
    config["data"]["validation_fraction"] = 0.25
    config["training"] |= {"epochs": 4, "batch": 2}
    (tmp_path / "c.yaml").write_text(json.dumps(config))
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def untimed_metrics(folder):
    rows = csv.DictReader(Path(folder, "metrics.csv").read_text().splitlines())
    return [row | {"seconds": ""} for row in rows]


def assert_same_run(first, second):
    assert contents(first).keys() == contents(second).keys()
    assert contents(first)["config.yaml"] == contents(second)["config.yaml"]
    assert untimed_metrics(first) == untimed_metrics(second)
    for name in ("last.h5", "best.h5"):
        np.testing.assert_equal(
            dict(snn.Model(Path(first, name)).parameters),
            dict(snn.Model(Path(second, name)).parameters),
        )


def test_the_folder_is_that_of_the_command(device, run):
    run("snn-train", "c.yaml", "--out", "command", "--device", device)
    trainer = snn.Trainer("c.yaml", device=device, out="python")
    trainer.run_epoch()
    assert len(untimed_metrics("python")) == 1
    trainer.fit()
    assert_same_run("command", "python")
    with pytest.raises(snn.InputError, match="is finished"):
        trainer.run_epoch()

    run("snn-train", "c.yaml", "--out=a", "--start-from=python/best.h5", "--device", device)
    snn.Trainer("c.yaml", device=device, out="b", start_from="command/best.h5").fit()
    assert_same_run("a", "b")


def test_each_resumes_the_others_run(device, run):
    command = ["snn-train", "c.yaml", "--device", device]
    run(*command, "--out", "whole")
    snn.Trainer("c.yaml", device=device, out="cut").fit(on_epoch=lambda epoch: False)
    run(*command, "--out", "cut", "--resume", "--epochs", 2)
    trainer = snn.Trainer("c.yaml", device=device, out="cut", resume=True)
    assert len(trainer.history) == 2
    trainer.fit()
    assert_same_run("whole", "cut")

    before = contents("cut")
    assert len(snn.Trainer("c.yaml", device=device, out="cut", resume=True).fit()) == 4
    assert contents("cut") == before


def test_ctrl_c_saves_within_the_epoch(run):
    run("snn-train", "c.yaml", "--out", "whole")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        trainer = snn.Trainer("c.yaml", out="cut")
        with pytest.raises(KeyboardInterrupt):
            trainer.fit(on_progress=lambda done, total: signal.raise_signal(signal.SIGINT))
    finally:
        signal.signal(signal.SIGINT, before)
    assert trainer.history == []
    assert "last.h5" in contents("cut")
    run("snn-train", "c.yaml", "--out", "cut", "--resume")
    assert_same_run("whole", "cut")


def test_nothing_is_replaced_unasked():
    with pytest.raises(snn.InputError, match="nothing to resume"):
        snn.Trainer("c.yaml", out="run", resume=True)
    idle = snn.Trainer("c.yaml", out="run")
    snn.Trainer("c.yaml", out="run").fit()
    before = contents("run")
    with pytest.raises(snn.InputError, match="changed by another run"):
        idle.fit()
    with pytest.raises(snn.InputError, match="with resume=True, .* with overwrite=True"):
        snn.Trainer("c.yaml", out="run")
    with pytest.raises(snn.InputError, match="exclude each other"):
        snn.Trainer("c.yaml", out="run", resume=True, overwrite=True)
    with pytest.raises(snn.InputError, match="need a results folder"):
        snn.Trainer("c.yaml", resume=True)
    other = snn.Config("c.yaml", {"training.seed": 5, "training.epochs": 1})
    with pytest.raises(snn.InputError, match="training.seed: 5"):
        snn.Trainer(other, out="run", resume=True)
    replacement = snn.Trainer(other, out="run", overwrite=True)
    assert contents("run") == before
    replacement.fit()
    assert len(untimed_metrics("run")) == 1

    Path("run/metrics.csv").write_text("mine")
    with pytest.raises(snn.InputError, match="metrics.csv: exists"):
        snn.Trainer(other, out="run", overwrite=True)


def test_a_run_on_data_from_memory_resumes_and_keeps_its_data(config):
    data = snn.Dataset(config)
    frames = [sample.frames() for sample in data.test]
    del config["data"]
    snn.Trainer(config, data, out="whole").fit()
    snn.Trainer(config, data, out="cut").run_epoch()
    Path("cut/report.html").write_text("mine")
    with pytest.warns(UserWarning, match="report.html was not written"):
        snn.Trainer(config, data, out="cut", resume=True).fit()
    assert_same_run("whole", "cut")
    assert contents("cut")["report.html"] == b"mine"
    np.testing.assert_equal([sample.frames() for sample in data.test], frames)


def test_a_run_on_data_from_memory_never_goes_on_with_the_configs(config):
    del config["data"]["validation_fraction"]
    loaded = snn.Dataset(config)
    own = snn.Dataset(config, train=loaded.train, test=loaded.test)
    snn.Trainer(snn.Config(config, {"training.epochs": 1}), own, out="run").fit()
    with pytest.raises(snn.InputError, match="data from memory"):
        snn.Trainer(config, out="run", resume=True)
    with pytest.raises(snn.InputError):
        snn.Model("run/best.h5").evaluate("test")
    trainer = snn.Trainer(config, own, out="run", resume=True)
    trainer.fit()
    assert len(trainer.history) == 4
