"""Python answers, warns and refuses as snn-sim does."""

import json
import os
import threading

import h5py
import numpy as np
import pytest

import ranvier as snn

ECHO = {
    "input": {"shape": 3, "steps": 50},
    "neuron": {"model": "if", "threshold": 0.9},
    "layers": [{"type": "dense", "name": "out", "size": 3}],
}


def echo(config=ECHO):
    """Each output fires in the steps in which its input has an event."""
    model = snn.Network(config, device="cpu").model()
    model.parameters["out/weight"] = np.eye(3)
    return model


def events(t, x):
    records = np.zeros(len(t), [("t", "i8"), ("x", "i8")])
    records["t"], records["x"] = t, x
    return records


def players(model):
    return (
        snn.Simulator(model, device="cpu").predict,
        snn.Simulator(model, device="cpu").advance,
        snn.Network(model, device="cpu").forward,
        lambda inputs: snn.Dataset(ECHO, [(item, i) for i, item in enumerate(inputs * 2)]),
    )


def test_a_tie_of_all_outputs_is_no_prediction():
    inputs = [events([], []), events([0, 0, 0], [0, 1, 2]), events([0, 0], [1, 2])]
    with pytest.warns(UserWarning) as seen:
        assert snn.Simulator(echo(), batch=2).predict(inputs).tolist() == [-1, -1, 1]
    assert "input 0 and 1 more: no prediction" in str(seen[-1].message)
    assert snn.predicted_classes([[0, 0], [3, 3], [1, 2], [-1, -2]]).tolist() == [-1, -1, 1, 0]


@pytest.mark.parametrize(
    ("times", "message"),
    [(5_000_000 + 1000 * np.arange(50), "no events reach"), (np.arange(50), "time_unit")],
)
def test_a_recording_that_would_be_lost_is_refused(times, message):
    for play in players(echo()):
        with pytest.raises(snn.InputError, match=message):
            play([events(times, 1)])
    with pytest.raises(snn.InputError, match=message):
        echo().playback(events(times, 1))


def test_lost_events_are_told():
    for play in players(echo()):
        with pytest.warns(UserWarning, match="outside"):
            play([events([0, 1000, 2000], [1, 1, 7])])
    for play in players(echo()):
        with pytest.warns(UserWarning, match="after the"):
            play([events([0, 90_000], 1)])


@pytest.mark.filterwarnings("error")
def test_the_packets_of_a_stream_are_not_judged_as_recordings():
    simulator = snn.Simulator(echo(), chunk=1)
    for step in range(3):
        simulator.advance(events(1000 * step + 20 * np.arange(50), 2))
    assert simulator.counts.tolist() == [[0, 0, 3]]


def test_a_model_without_a_length_plays_to_the_end(tmp_path):
    echo().export(tmp_path / "m.nir")
    with h5py.File(tmp_path / "m.nir", "r+") as file:
        names = []
        file.visit(names.append)
        for name in [name for name in names if "ranvier" in name][::-1]:
            del file[name]
    model = snn.Model(tmp_path / "m.nir", dt_ms=1)
    long = events([0, 2_000_000, 2_001_000], [0, 2, 2])
    assert snn.Simulator(model, batch=4).predict([long, events([0], 1)]).tolist() == [2, 1]
    assert '"steps":2002' in model.playback(long).html
    for play in (snn.Simulator(model).advance, snn.Network(model).forward):
        with pytest.raises(snn.InputError, match="names no sample length"):
            play(long)
    assert snn.Simulator(echo()).predict(long, whole=True).tolist() == [2]


@pytest.mark.parametrize("steps", [2_000_000_000, 10**10])
def test_absurd_lengths_are_refused(steps):
    with pytest.raises(snn.InputError, match="100,000,000"):
        snn.Simulator(echo(), chunk=steps)
    with pytest.raises(snn.InputError, match="100,000,000"):
        snn.Simulator(echo()).predict(events([0], 0), steps=steps)


def test_evaluate_scores_samples():
    model = echo()
    shown = [(events([0, 1000], 0), 0), (events([0], 1), 2), (events([], []), 1)]
    with pytest.warns(UserWarning) as seen:
        summary = model.evaluate([snn.Sample(x, model, y) for x, y in shown], update_pj=0)
    assert "no prediction" in str(seen[-1].message)
    assert (summary["labelled"], summary["correct"], summary["unanswered"]) == (3, 1, 1)
    assert summary["confusion"] == [[1, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert 1e12 * summary["energy"]["joules_per_sample"] == pytest.approx(3 * 23.6 + 1.7)


@pytest.mark.filterwarnings("ignore")
def test_evaluate_finds_a_checkpoints_data_as_snn_sim_does(config, run, tmp_path):
    trainer = snn.Trainer(config, device="cpu")
    trainer.run_epoch()
    trainer.save(tmp_path / "m.h5")
    lines = run("snn-sim", tmp_path / "m.h5", "test", "--json", "--device=cpu").splitlines()
    summary = snn.Model(tmp_path / "m.h5").evaluate("test", device="cpu")
    assert summary["samples"] == 3
    assert summary == json.loads(lines[-1])


def test_stream_answers_each_window_of_a_recording_or_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "camera")
    text = "t_us,x\n0,0\n9000,0\n24000,2\n"
    threading.Thread(target=(tmp_path / "camera").write_text, args=[text], daemon=True).start()
    for source in (events([0, 9000, 24000], [0, 0, 2]), tmp_path / "camera"):
        windows = []
        echo().stream(source, windows.append, window_ms=10)
        assert [(w.stop_ms, w.prediction, w.counts) for w in windows] == [
            (10, 0, [2, 0, 0]),
            (20, -1, [0, 0, 0]),
            (25, 2, [0, 0, 1]),
        ]
    with pytest.raises(ZeroDivisionError):
        echo().stream(events([0], 0), lambda window: 1 / window.number)
