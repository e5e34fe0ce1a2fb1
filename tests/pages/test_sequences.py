"""The pages of generated sounds and series, against what snn-sim --json says."""

import json
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

LAYERS = """neuron: {model: lif}
layers: [{type: dense, size: 12}, {type: dense, size: 2, neuron: {model: readout}}]
"""


def train_and_play(run, folder, settings, loss, played):
    (folder / "net.yaml").write_text(
        f"{settings}\n{LAYERS}training: {{epochs: 2, batch: 4, loss: {loss}}}\n"
    )
    run("snn-train", "net.yaml", "--device=cpu", "--out=run", cwd=folder)
    flags = ["--html=out.html", "--json", "--device=cpu"]
    return json.loads(run("snn-sim", "run/last.h5", played, *flags, cwd=folder).stdout)


@pytest.fixture
def show(open_page, tmp_path):
    def open_playback(**size):
        page = open_page(tmp_path / "out.html", **size)
        page.wait_for_selector("body[data-ready]")
        return page

    return open_playback


def write_series(folder):
    steps = np.arange(400)
    rows = [f"{10 + np.sin(t / 6):.4f},{np.cos(t / 9):.4f}" for t in steps]
    labels = np.where(np.sin(steps / 6) > 0, "up", "down")
    lines = "".join(f"{row},{label}\n" for row, label in zip(rows, labels, strict=True))
    (folder / "all.csv").write_text("speed,tilt,label\n" + lines)
    (folder / "part.csv").write_text("speed,tilt,label\n" + "".join(lines.splitlines(True)[:50]))


def test_a_sound_has_its_signal_its_features_its_spikes_and_the_answer(run, show, tmp_path):
    for i in range(8):
        path = tmp_path / f"tones/{('low', 'high')[i % 2]}/{i}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        times = np.arange(1600 + 80 * i) / 8000
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes((16384 * np.sin(times * (2500 + 9000 * (i % 2)))).astype("<i2"))
    settings = "input: {kind: sound, shape: 16, dt_ms: 10, steps: 50, coding: delta}\n"
    loss = "{type: cross_entropy, over_time: softmax_sum}"
    answer = train_and_play(
        run, tmp_path, settings + "data: {path: tones}", loss, "tones/low/0.wav"
    )
    page = show(width=420, height=800)
    expect(page.locator("#input h2")).to_have_text(["Signal", "Features", "Input"])
    expect(page.locator("#signal .note")).to_have_text("1 channel · 8000 Hz")
    expect(page.locator("#facts")).to_contain_text("20 steps of 10 ms")
    expect(page.locator("#answer")).to_have_text(answer["class"])
    shown = [float(text) for text in page.locator(".bar .score").all_inner_texts()]
    assert shown == pytest.approx(answer["confidences"], abs=1e-3)
    assert page.evaluate("document.documentElement.scrollWidth") <= 420


def test_the_class_of_each_step_stands_against_its_label(run, show, open_page, tmp_path):
    write_series(tmp_path)
    settings = "input: {kind: series, shape: 2, steps: 50}\ndata: {path: all.csv, slice: true}"
    loss = "{type: cross_entropy, over_time: each_step}"
    answer = train_and_play(run, tmp_path, settings, loss, "part.csv")
    predictions, labels = answer["step_predictions"], answer["step_labels"]
    right = 100 * np.mean(np.equal(predictions, labels))
    page = show()
    expect(page.locator("#timeline .note")).to_have_text(f"{right:.1f}% of 50 steps right")
    names = ["down", "up"]
    for step in (10, 30):
        page.locator("#scrubber").fill(str(step))
        expect(page.locator("#label")).to_have_text(f"label: {names[labels[step]]}")
        own = predictions[step]
        expect(page.locator("#answer")).to_have_text("–" if own is None else names[own])
    report = open_page(tmp_path / "run/report.html")
    expect(report.locator("#confusion .note")).to_contain_text("of 400 steps right")


def test_a_forecast_stands_against_the_truth_in_its_own_units(run, show, tmp_path):
    write_series(tmp_path)
    signal = "{columns: [speed, tilt], forecast: {horizon: 3}}"
    settings = f"input: {{kind: series, shape: 2, steps: 50, signal: {signal}}}\n"
    settings += "data: {path: all.csv, slice: true}"
    answer = train_and_play(run, tmp_path, settings, "{type: mse}", "part.csv")
    values, targets = np.array(answer["step_values"]), np.array(answer["step_targets"], float)
    assert targets[:47, 0] == pytest.approx(10 + np.sin(np.arange(3, 50) / 6), abs=1e-3)
    error = np.sqrt(np.nanmean((values - targets) ** 2))
    page = show()
    note = f"3 steps ahead · RMS error {error:.3g} over 47 steps"
    expect(page.locator("#timeline .note")).to_have_text(note)
    expect(page.locator(".bar .name")).to_have_text(["speed", "tilt"])
    shown = [float(t.replace("−", "-")) for t in page.locator(".bar .score").all_inner_texts()]
    assert shown == pytest.approx(values[-1], rel=1e-3)
