"""snn-train's report.html, against metrics.csv, best.h5 and snn-sim."""

import collections
import csv
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import h5py
import pytest

PROGRAMS = Path(__file__).resolve().parents[2] / os.environ.get("SNN_BUILD_DIR", "build") / "bin"
CONFIG = """
input: {shape: [2, 4, 5], steps: 30}
neuron: {model: lif}
layers:
  - {type: dense, name: hidden, size: 12}
  - {type: dense, name: output, size: 3}
data:
  generate: {type: random, train_samples: 24, test_samples: 21, density: 0.1}
training:
  epochs: 6
  batch: 4
  loss: {type: num_spikes, true_count: 10, false_count: 2}
  optimizer: {learning_rate: 0.01}
"""
TRAIN = ["tiny.yaml", "--device", "cpu", "--out", "run"]
CARDS = {
    "loss": "{}_loss",
    "accuracy": "{}_accuracy",
    "firing-rates": "firing_rate/{}",
    "gradient-norms": "gradient_norm/{}",
    "learning-rate": "learning_rate",
}


@pytest.fixture
def train(run, tmp_path):
    """train(*flags) trains the tiny network into run/, and returns the process."""
    (tmp_path / "tiny.yaml").write_text(CONFIG)
    return lambda *flags: run("snn-train", *TRAIN, *flags, cwd=tmp_path)


@pytest.fixture
def report(open_page, tmp_path):
    return lambda **size: open_page(tmp_path / "run/report.html", **size)


def metrics(folder):
    with open(folder / "run/metrics.csv", newline="") as file:
        return list(csv.DictReader(file))


def shown_values(page):
    """What the legends say, exactly and as text, by the column of metrics.csv."""
    values = {}
    for card, column in CARDS.items():
        for entry in page.locator(f"#{card} .legend li").all():
            output = entry.locator("output")
            name = column.format(entry.locator("span").inner_text())
            values[name] = (output.get_attribute("title"), output.inner_text())
    return values


def assert_shows(page, row):
    shown = shown_values(page)
    assert set(shown) == {name for name, cell in row.items() if cell} - {"epoch", "seconds"}
    for name, (exact, text) in shown.items():
        assert float(exact) == float(row[name]), name
        factor = 100 if text.endswith("%") else 1
        assert float(text.rstrip("%")) == pytest.approx(factor * float(exact), rel=1e-3), name


def matrix(page):
    found = {}
    for title in page.locator("#confusion .cell title").all_text_contents():
        label, prediction, count = re.fullmatch(
            r"(.*) (?:taken for (.*)|unanswered): (\d+) of \d+", title
        ).groups("None")
        found[label, prediction] = int(count)
    return found


def test_figures_equal_metrics(train, report, tmp_path):
    done = train("--set", "data.validation_fraction=0.25")
    rows = metrics(tmp_path)
    best = int(re.search(r"Best epoch (\d+)", done.stderr)[1])
    page = report()
    assert f"{best} of 6" in page.inner_text("#tiles")
    assert_shows(page, rows[best - 1])
    for row in rows:
        page.fill("#epoch", row["epoch"])
        assert_shows(page, row)
        flow = [
            float(o.get_attribute("title")) for o in page.locator("#gradient-flow output").all()
        ]
        assert flow == [float(row[f"gradient_norm/{name}"]) for name in ("hidden", "output")]

    box = page.locator("#loss .plot").bounding_box()
    page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 20)
    assert_shows(page, rows[2])
    page.click("#to-best")
    assert_shows(page, rows[best - 1])


def test_a_curve_has_the_shape_of_its_values(train, report, tmp_path):
    train()
    losses = [float(row["train_loss"]) for row in metrics(tmp_path)]
    path = report().locator("#loss .curve").first.get_attribute("d")
    heights = [-float(y) for y in re.findall(r"[ML][\d.]+ ([\d.]+)", path)]

    def relative(values):
        return [(value - min(values)) / (max(values) - min(values)) for value in values]

    assert relative(heights) == pytest.approx(relative(losses), abs=0.01)


def test_the_matrix_is_that_of_the_best_checkpoint(train, run, report, tmp_path):
    train("--set", "data.validation_fraction=0.25")
    inputs = [f"test:{i}" for i in range(21)]
    played = run("snn-sim", "run/best.h5", *inputs, "--json", "--device", "cpu", cwd=tmp_path)
    answers = [line for line in map(json.loads, played.stdout.splitlines()) if "label" in line]
    page = report()
    assert matrix(page) == collections.Counter(
        (str(answer["label"]), str(answer["prediction"])) for answer in answers
    )
    accuracy = float(shown_values(page)["test_accuracy"][0])
    assert f"the 21 test samples: {round(21 * accuracy)} right" in page.inner_text("#confusion")


def test_a_silent_network_has_answered_nothing(train, report):
    train("--set", "layers.1.weight_scale=1e-6", "--set", "training.optimizer.learning_rate=1e-12")
    page = report()
    assert set(matrix(page)) == {(label, "None") for label in "012"}
    assert "0 right (0%); 21 unanswered" in re.sub(r"0\.0+%", "0%", page.inner_text("#confusion"))


def test_histograms_hold_the_quantized_weights(train, report, tmp_path):
    train("--set", "neuron={model: loihi}")
    with h5py.File(tmp_path / "run/best.h5") as best:
        weights = (2 * (best["parameters/hidden/weight"][:] / 2).round()).clip(-256, 254)
    bins = report().locator("#weights figure").first.locator(".bin title").all_text_contents()
    total = 0
    for text in bins:
        low, high, count = map(float, re.fullmatch(r"(\S+) to (\S+): (\d+)", text).groups())
        assert count == ((weights > low) & (weights < high)).sum()
        total += count
    assert total == 40 * 12


def test_names_stay_text(train, report, tmp_path):
    names = ["</script>", "<img src=x onerror=alert(1)>", "<!--<script>"]
    for number, name in enumerate(names):
        (tmp_path / f"{number}.csv").write_text(f"t,x,y,p\n1000,{number},1,1\n")
    (tmp_path / "list.csv").write_text(
        "file,label\n" + "".join(f"{number}.csv,{name}\n" for number, name in enumerate(names))
    )
    train("--set", "data={path: ., train: list.csv}")
    page = report()
    assert {label for label, _ in matrix(page)} == set(names)
    assert "</script>" in page.locator("#confusion svg text").all_text_contents()
    assert page.locator("img").count() == 0
    assert "the 3 training samples" in page.inner_text("#confusion")


def test_without_a_test_split_it_takes_the_validation_samples(train, report):
    train("--set", "data.generate.test_samples=0", "--set", "data.validation_fraction=0.25")
    assert "validation samples:" in report().inner_text("#confusion")


def test_without_labels_there_is_no_accuracy(train, report, tmp_path):
    (tmp_path / "in.csv").write_text("t,x,y,p\n1000,1,1,1\n")
    (tmp_path / "out.csv").write_text("t,x,y,p\n5000,0,0,1\n")
    data = "data={path: ., train: [{input: in.csv, target: out.csv}]}"
    train("--set", data, "--set", "training.loss={type: spike_time}", "--epochs", 1)
    page = report()
    assert page.locator("#confusion").is_hidden()
    assert page.locator("#accuracy").count() == 0
    assert_shows(page, metrics(tmp_path)[0])


def test_many_classes_and_epochs_stay_light(train, report, tmp_path):
    samples = "data.generate={type: random, train_samples: 4, test_samples: 8}"
    train(
        "--set", "layers.1.size=300", "--set", samples, "--set", "input.steps=12", "--epochs", 3000
    )
    page = report(width=390)
    page.fill("#epoch", "2999")
    assert_shows(page, metrics(tmp_path)[2998])
    assert sum(matrix(page).values()) == 8
    assert page.locator("#loss .curve").first.get_attribute("d").count("L") < 1000
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_values_that_are_not_finite_leave_gaps(train, report, tmp_path):
    train()
    with h5py.File(tmp_path / "run/last.h5", "r+") as last:
        column = list(last["history/columns"].asstr()).index("test_loss")
        last["history/values"][1:3, column] = [float("nan"), float("inf")]
    train("--resume", "--epochs", 7)
    page = report()
    page.fill("#epoch", "2")
    assert shown_values(page)["test_loss"] == ("", "–")
    assert page.locator("#loss .curve").nth(1).get_attribute("d").count("M") == 2


def test_an_interrupted_run_has_one_and_resuming_extends_it(train, report, tmp_path):
    command = [PROGRAMS / "snn-train", *TRAIN, "--epochs", "1000000", "--json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 1
    done = len(metrics(tmp_path))
    assert f"stopped after {done:,} of 1,000,000 epochs" in report().inner_text("#tiles")

    train("--resume", "--epochs", done + 2)
    assert report().get_attribute("#epoch", "max") == str(done + 2)
    written = (tmp_path / "run/report.html").read_bytes()
    (tmp_path / "run/report.html").unlink()
    assert "Nothing to resume" in train("--resume", "--epochs", done + 2).stderr
    assert (tmp_path / "run/report.html").read_bytes() == written


def test_another_file_of_its_name_is_kept_with_a_warning(train, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/report.html").write_text("<p>My own notes.</p>")
    assert "Warning: report.html was not written" in train().stderr
    assert (tmp_path / "run/report.html").read_text() == "<p>My own notes.</p>"


def test_it_shows_the_settings_and_the_dead_neurons(train, report, tmp_path):
    train("--set", "layers.1.weight_scale=1e-6", "--set", "training.optimizer.learning_rate=1e-12")
    page = report()
    settings = page.text_content("#settings pre")
    assert settings + "out: .\n" == (tmp_path / "run/config.yaml").read_text()
    assert "24 training samples" in page.inner_text("#dead-neurons")
    hidden, output = (
        row.split() for row in page.locator("#dead-neurons tbody tr").all_inner_texts()
    )
    assert hidden[:2] == ["hidden", "12"] and int(hidden[2]) < 12
    assert output == ["output", "3", "3", "100%"]
