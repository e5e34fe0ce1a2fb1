"""Series from memory and from files, against NumPy. All data is generated."""

import pickle
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ranvier as snn

SERIES = (50 + np.random.default_rng(0).normal(size=(6, 20, 3)) * [1, 5, 9]).astype(np.float32)
LABELS = (SERIES[..., 0] > 50).astype(int)


def config_for(data: Any = None, **keys: Any) -> snn.Config:
    return snn.Config(
        {
            "input": {"kind": "series", "shape": 3, "steps": 20, **keys},
            "neuron": {"model": "lif"},
            "layers": [
                {"type": "dense", "size": 8},
                {"type": "dense", "size": 2, "neuron": {"model": "readout"}},
            ],
            "data": data or {},
            "training": {"epochs": 1, "loss": {"type": "cross_entropy", "over_time": "each_step"}},
        }
    )


@pytest.mark.parametrize("source", ["memory", "a.npz", "a.h5"])
def test_the_training_split_gives_the_standardization(source: str, tmp_path: Path) -> None:
    arrays = {
        "x_train": SERIES[:4],
        "y_train": LABELS[:4],
        "x_test": SERIES[4:],
        "y_test": LABELS[4:],
    }
    np.savez(tmp_path / "a.npz", **arrays)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(arrays)
    if source == "memory":
        pairs = list(zip(SERIES, LABELS, strict=True))
        data = snn.Dataset(config_for(), pairs[:4], test=pairs[4:])
    else:
        data = snn.Dataset(config_for({"path": tmp_path / source}))
    data = pickle.loads(pickle.dumps(data))
    expected = (SERIES[5] - SERIES[:4].mean((0, 1))) / SERIES[:4].std((0, 1))
    assert_allclose(data.test[1].frames(), expected, atol=1e-4)
    assert_array_equal(data.test[1].step_labels, LABELS[5])

    trainer = snn.Trainer(config_for(), data, device="cpu")
    trainer.fit()
    for described in (trainer.model(), data.config):
        assert_array_equal(snn.Sample(SERIES[5], described).frames(), data.test[1].frames())


def test_samples_of_another_standardization_are_refused() -> None:
    config, pairs = config_for(), list(zip(SERIES, LABELS, strict=True))
    model = snn.Trainer(config, snn.Dataset(config, pairs[:3]), device="cpu").model()
    with pytest.raises(snn.InputError, match="is not standardized"):
        snn.Sample(SERIES[0], config).frames()
    other = snn.Dataset(config, pairs[3:])
    with pytest.raises(snn.InputError, match="another mean and deviation"):
        model.evaluate(other.train, device="cpu")
    with pytest.raises(snn.InputError, match="another standardization"):
        snn.Trainer(config, other, start_from=model, device="cpu")
    snn.Trainer(config, snn.Dataset(config, pairs[3:], start_from=model), start_from=model)


def test_windows_are_coded_from_rest_whether_or_not_the_input_is_fitted() -> None:
    items = [(SERIES.reshape(-1, 3), LABELS.reshape(-1))]
    first = snn.Dataset(config_for({"slice": True}, shape=6, coding="delta"), items)
    again = snn.Dataset(first.config, items)
    assert len(first.train) == 6
    for one, other in zip(first.train, again.train, strict=True):
        assert_array_equal(one.frames(), other.frames())


def test_a_forecast_needs_no_target() -> None:
    forecast = {"horizon": 2, "columns": [3, 1], "mean": 0, "deviation": 1}
    config = snn.Config(
        config_for(signal={"forecast": forecast}), {"training.loss": {"type": "mse"}}
    )
    data = snn.Dataset(config, SERIES)
    assert_array_equal(data.train[0].values.reshape(-1, 2), SERIES[0][2:, [2, 0]])
    assert snn.Trainer(config, data, device="cpu").fit()[0].train_loss


def write_hours(path: Path, headings: str, offset: float = 0) -> Path:
    rows = SERIES.reshape(-1, 3) + offset
    table = np.column_stack([3600 * np.arange(len(rows)), rows, LABELS.reshape(-1)])
    np.savetxt(path, table, "%.10g", ",", header=f"time_s,{headings},label", comments="")
    return path


@pytest.mark.parametrize("task", ["steps", "forecast"])
def test_a_short_config_goes_on_with_the_models_task(task: str, tmp_path: Path) -> None:
    short = {
        "input": {"shape": 3, "steps": 20},
        "data": {"path": write_hours(tmp_path / "b.csv", "a,b,c", 7), "slice": True},
        "training": {"epochs": 1},
    }
    config = config_for({"path": write_hours(tmp_path / "a.csv", "a,b,c"), "slice": True})
    if task == "forecast":
        forecast = {"horizon": 4, "columns": ["c", "a"]}
        config = snn.Config(config, {"input.signal.forecast": forecast, "training.loss": {}})
    data = snn.Dataset(config)
    model = snn.Trainer(config, data, device="cpu").model()
    further = snn.Trainer(short, start_from=model, device="cpu")
    assert further.fit()[0].train_loss
    before = data.config.to_yaml()
    after = snn.Dataset(further.config, start_from=model).config.to_yaml()
    assert after.split("\nneuron:")[0] == before.split("\nneuron:")[0]
    assert f"sample_rate_hz: {1 / 3600}" in after
    assert ("type: mse" if task == "forecast" else "over_time: each_step") in after


@pytest.mark.parametrize(("headings", "offset"), [("A,B,C", 0), ("x,y,z", 7)])
def test_only_other_columns_are_standardized_anew(
    headings: str, offset: float, tmp_path: Path
) -> None:
    old = {"path": write_hours(tmp_path / "a.csv", "a,b,c"), "slice": True}
    new = {"path": write_hours(tmp_path / "b.csv", headings, 7), "slice": True}
    model = snn.Trainer(config_for(old), device="cpu").model()
    config = config_for(new, signal={"columns": headings.split(",")})
    further = snn.Trainer(config, start_from=model, device="cpu").model()
    expected = (SERIES[0] - SERIES.mean((0, 1)) - offset) / SERIES.std((0, 1))
    assert_allclose(snn.Sample(SERIES[0], further).frames(), expected, atol=1e-4)


def test_a_forecast_cannot_be_decimated(tmp_path: Path) -> None:
    np.savetxt(tmp_path / "a.csv", SERIES.reshape(-1, 3), delimiter=",")
    config = {
        "input": {"kind": "series", "shape": 3, "steps": 20, "signal": {"forecast": {}}},
        "neuron": {"model": "readout"},
        "layers": [{"type": "decimate", "factor": 4}, {"type": "dense", "size": 3}],
        "data": {"path": tmp_path, "slice": True},
        "training": {"loss": {"type": "mse"}},
    }
    with pytest.raises(snn.InputError, match="Remove the decimate layer"):
        snn.Trainer(config, device="cpu").run_epoch()
