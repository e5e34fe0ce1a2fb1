"""Playing generated sounds and series from Python, as files and as arrays."""

import wave

import numpy as np
import pytest

import ranvier as snn


def untrained(input_keys, loss):
    """Its weights are the seed's, and its readout makes any difference in the input show."""
    layers = [{"type": "dense", "size": 2, "neuron": {"model": "readout"}}]
    config = {"input": input_keys, "layers": layers, "training": {"loss": loss}}
    return snn.Network(config, device="cpu").model()


def test_an_array_of_samples_is_played_as_its_file_is(tmp_path):
    keys = {"kind": "sound", "shape": 8, "dt_ms": 10, "steps": 20, "sample_rate_hz": 8000}
    model = untrained(keys | {"mean": -8, "deviation": 3}, {"type": "cross_entropy"})
    samples = np.random.default_rng(0).integers(-9000, 9000, 1000).astype(np.int16)
    with wave.open(str(tmp_path / "noise.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(samples)
    assert model.sample_rate_hz == 8000
    simulator = snn.Simulator(model, device="cpu", batch=4)
    counts = []
    for given in (tmp_path / "noise.wav", samples, samples / 32768):
        assert len(simulator.predict([samples[:300], given])) == 2
        counts.append(simulator.counts[0].tolist())
    assert counts[0] == counts[1] == counts[2] != [0, 0]
    with pytest.warns(UserWarning, match="more steps than the 20 played"):
        simulator.predict(np.tile(samples, 3))
    with pytest.raises(snn.InputError, match="one answer for a whole sample"):
        simulator.predict_steps(samples)


def test_the_windows_of_a_series_are_in_its_own_time(tmp_path):
    keys = {"kind": "series", "shape": 1, "steps": 10, "mean": 0, "deviation": 1}
    model = untrained(keys | {"sample_rate_hz": 50}, {"type": "cross_entropy"})
    path = tmp_path / "walk.csv"
    path.write_text("time_s,x\n" + "".join(f"{row / 50},{row % 3}\n" for row in range(100)))
    windows = []
    model.stream(path, windows.append, device="cpu", window_ms=1000)
    assert [(window.start_ms, window.stop_ms) for window in windows] == [(0, 1000), (1000, 2000)]


def test_each_step_has_an_answer():
    series = np.random.default_rng(1).normal(size=(30, 2)).astype(np.float32)
    keys = {"kind": "series", "shape": 2, "steps": 30, "mean": 0, "deviation": 1}
    classifier = untrained(keys, {"type": "cross_entropy", "over_time": "each_step"})
    output = snn.Simulator(classifier, device="cpu", frames=True).advance(series[:, None])[:, 0]
    classes = snn.Simulator(classifier, device="cpu").predict_steps(series)
    assert classes.tolist() == output.argmax(1).tolist()

    forecast = {"horizon": 2, "mean": [5, 6], "deviation": 3}
    forecaster = untrained(keys | {"signal": {"forecast": forecast}}, {"type": "mse"})
    values = snn.Simulator(forecaster, device="cpu").predict_steps(series)
    assert values == pytest.approx(3 * output + [5, 6], abs=1e-5)
