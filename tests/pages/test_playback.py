"""The page of snn-sim --html, against what snn-sim --record and --json say."""

import csv
import json
import re

import h5py
import numpy as np
import pytest
from playwright.sync_api import expect

CLASSES = ["<!--<script>", "</script><script>alert(1)</script>", "<img src=x onerror=alert(2)>&lt"]


def write_events(path, seed, count=1500, ms=60, size=12):
    """Generated events. Returns them as rows of time in microseconds, x, y and polarity."""
    random = np.random.default_rng(seed)
    columns = [np.sort(random.integers(0, 1000 * ms, count))]
    columns += [random.integers(0, limit, count) for limit in (size, size, 2)]
    events = np.stack(columns, axis=1)
    np.savetxt(path, events, "%d", ",", header="t_us,x,y,p", comments="")
    return events


def train(run, folder, network, data="list.csv", loss="num_spikes"):
    """Leaves last.h5, and the inputs 0.csv, 1.csv and 2.csv, which list.csv gives CLASSES."""
    for label in range(3):
        write_events(folder / f"{label}.csv", label)
    rows = "".join(f"{label}.csv,{name}\n" for label, name in enumerate(CLASSES))
    (folder / "list.csv").write_text("file,label\n" + rows)
    (folder / "net.yaml").write_text(f"""input: {{shape: [2, 12, 12], steps: 60}}
{network}
data: {{train: {data}}}
training: {{epochs: 1, batch: 3, loss: {{type: {loss}}}}}
""")
    run("snn-train", "net.yaml", "--device=cpu", "--out=.", cwd=folder)


def simulate(run, folder, *arguments, model="last.h5"):
    """Leaves out.html and out.h5, and returns the results."""
    outputs = ["--html=out.html", "--record=out.h5", "--json", "--device=cpu"]
    done = run("snn-sim", model, *arguments, *outputs, cwd=folder)
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture
def show(open_page):
    def open_playback(folder, **size):
        page = open_page(folder / "out.html", **size)
        page.wait_for_selector("body[data-ready]")
        return page

    return open_playback


@pytest.fixture(scope="module")
def cnn(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cnn")
    layers = "[{type: conv, channels: 4, kernel: 3, name: maps}, {type: dense, size: 3, name: out}]"
    train(run, folder, f"neuron: {{model: lif}}\nlayers: {layers}")
    return folder, simulate(run, folder, "train:0", "train:1")


def recorded(folder, layer, kind, index=0):
    """As [steps, neurons]."""
    with h5py.File(folder / "out.h5") as recording:
        array = recording[f"inputs/{index}/{layer}/{kind}"][:]
    return array.reshape(len(array), -1)


def scrub(page, step):
    page.locator("#scrubber").fill(str(step))
    expect(page.locator("#time")).to_contain_text(re.compile(rf"^{step} /"))


def choose(page, layer, neuron):
    page.select_option("#neuron-layer", layer)
    page.fill("#neuron-index", str(neuron))
    page.press("#neuron-index", "Enter")


def scores(page):
    return [
        float(text.replace("−", "-").replace("–", "nan"))
        for text in page.locator(".score").all_inner_texts()
    ]


def check_trace(page, voltages, spikes, marks=False):
    """The chosen neuron is that of the recording, as nearly as the page says. Returns how nearly."""
    with page.expect_download() as download:
        page.click("#neuron-save")
    with open(download.value.path()) as file:
        rows = list(csv.DictReader(file))
    note = page.inner_text("#neuron-note")
    error = 0 if "are exact" in note else float(re.search(r"within (\S+)\.( |$)", note)[1])
    fired = spikes != 0
    assert [row["spike"] == "1" for row in rows] == list(fired)
    shown = np.array([float(row["voltage"] or "nan") for row in rows])
    expected = np.where(fired & marks, np.nan, voltages)
    np.testing.assert_allclose(shown, expected, rtol=1e-12, atol=error)
    return error


def check_layer(page, folder, layer, fires=True, marks=False):
    """Checks its busiest neuron and its last. Returns the larger error."""
    voltages = recorded(folder, layer, "voltages")
    spikes = recorded(folder, layer, "spikes") * fires
    assert np.any(spikes if fires else voltages), f"{layer} does nothing, and so tests nothing"
    errors = []
    for neuron in (np.count_nonzero(spikes, axis=0).argmax(), voltages.shape[1] - 1):
        choose(page, layer, neuron)
        errors.append(check_trace(page, voltages[:, neuron], spikes[:, neuron], marks))
    return max(errors)


def test_scrubbing_gives_the_scores_so_far(cnn, show):
    folder, results = cnn
    page = show(folder)
    counts = recorded(folder, "out", "spikes").cumsum(axis=0)
    assert counts[-1].sum() > counts[25].sum()
    for step in (25, 0, 59):
        scrub(page, step)
        assert scores(page) == list(counts[step])
    assert scores(page) == results[0]["counts"]
    assert page.inner_text("#answer") == CLASSES[results[0]["prediction"]]


def test_the_video_shows_the_events_of_its_step(cnn, run, show, tmp_path):
    (tmp_path / "two.csv").write_text("t_us,x,y,p\n5000,9,2,1\n40000,1,7,0\n")
    simulate(run, tmp_path, "two.csv", model=cnn[0] / "last.h5")
    page = show(tmp_path)

    def colour(step, x, y):
        scrub(page, step)
        return page.locator("#input .maps canvas").evaluate(
            """(c, [x, y]) => [...c.getContext("2d").getImageData(
                 (x + 0.5) / 12 * c.width, (y + 0.5) / 12 * c.height, 1, 1).data]""",
            [x, y],
        )

    dark = colour(4, 9, 2)
    red, _, blue, _ = colour(5, 9, 2)
    assert red > 150 > blue
    assert colour(5, 2, 9) == colour(5, 1, 7) == colour(40, 9, 2) == dark
    red, _, blue, _ = colour(40, 1, 7)
    assert blue > 150 > red


def test_play_pause_and_keys(cnn, show):
    page = show(cnn[0])
    scrubber = page.locator("#scrubber")
    scrub(page, 3)
    page.click("#play")
    expect(scrubber).not_to_have_value("3")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_attribute("aria-label", "Play")
    for key, step in [("End", 59), ("ArrowLeft", 58), ("Home", 0), ("Shift+ArrowRight", 3)]:
        page.keyboard.press(key)
        expect(scrubber).to_have_value(str(step))
    speed = float(page.input_value("#speed"))
    page.keyboard.press("]")
    assert float(page.input_value("#speed")) > speed
    page.keyboard.press("+")
    expect(page.locator("#zoom-out")).to_be_enabled()
    page.keyboard.press("t")
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    expect(scrubber).to_have_value("3")


def test_a_click_shows_the_neuron_under_it(cnn, show):
    folder, _ = cnn
    page = show(folder)
    raster = page.locator("[data-track=out] .raster canvas")
    raster.click(position={"x": 50, "y": 0.45 * raster.bounding_box()["height"]})
    voltages = recorded(folder, "out", "voltages")[:, 1]
    assert check_trace(page, voltages, recorded(folder, "out", "spikes")[:, 1]) < 0.001
    scrub(page, 30)
    reading = page.inner_text("#neuron-now").split()[0].replace("−", "-")
    assert float(reading) == pytest.approx(voltages[30], rel=1e-3, abs=1e-3)

    # Two by two maps of 10 by 10 lie around the centre.
    page.click("[data-track=maps] .enlarge")
    maps = page.locator("[data-track=maps] .maps canvas")
    box = maps.bounding_box()
    cell = box["height"] / 20
    maps.click(position={"x": box["width"] / 2 + 3.5 * cell, "y": 7.5 * cell})
    expect(page.locator("#neuron-facts")).to_contain_text("channel 1, row 7, column 3")
    check_trace(page, *(recorded(folder, "maps", kind)[:, 173] for kind in ("voltages", "spikes")))


def test_each_input_can_be_chosen(cnn, show):
    folder, results = cnn
    page = show(folder)
    choose(page, "maps", 55)
    page.select_option("#runs", "train:1")
    page.wait_for_selector("body[data-ready='1']")
    scrub(page, 59)
    assert scores(page) == results[1]["counts"]
    assert page.inner_text("#label") == f"label: {CLASSES[1]}"
    check_trace(
        page, *(recorded(folder, "maps", kind, 1)[:, 55] for kind in ("voltages", "spikes"))
    )


def test_names_stay_text(cnn, run, show, tmp_path):
    name = "<b>\udcff'\".csv"
    write_events(tmp_path / name, 0)
    (tmp_path / "<i>&lt;.h5").symlink_to(cnn[0] / "last.h5")
    simulate(run, tmp_path, name, model="<i>&lt;.h5")
    page = show(tmp_path)
    assert page.locator(".bar .name").all_text_contents() == CLASSES
    assert page.inner_text("#run-name") == "<b>\ufffd'\".csv"
    assert page.title() == page.inner_text("h1") == "<i>&lt;.h5"
    assert page.locator("script").count() == 2
    assert page.locator("img, b, i").count() == 0


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (1920, 1080)])
def test_it_fits_the_screen(cnn, show, width, height):
    page = show(cnn[0], width=width, height=height)
    assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [
        width,
        height,
    ]


def test_graded_spikes_decimation_and_a_regression(run, show, tmp_path):
    network = """layers:
  - {type: dense, size: 20, name: graded, neuron: {model: cuba, graded_spike: true}}
  - {type: dense, size: 8, name: delta, neuron: {model: sigma_delta}}
  - {type: decimate, factor: 4}
  - {type: dense, size: 3, name: out, neuron: {model: readout}}"""
    train(run, tmp_path, network, "[{input: 0.csv, values: [0.5, -1, 2]}]", "mse, start_ms: 20")
    (result,) = simulate(run, tmp_path, "0.csv", "--steps=58")
    page = show(tmp_path)
    assert check_layer(page, tmp_path, "graded") == 0
    check_layer(page, tmp_path, "delta")
    check_layer(page, tmp_path, "out", fires=False)
    scrub(page, 10)
    assert np.isnan(scores(page)).all()
    scrub(page, 57)
    assert scores(page) == pytest.approx(result["values"], rel=1e-3)
    expect(page.locator("#answer")).to_be_hidden()


@pytest.mark.parametrize(
    ("model", "loss", "score"),
    [
        ("readout", "cross_entropy, over_time: maximum", lambda x: x.max(axis=0)),
        ("lif", "first_spike", lambda x: np.where(x.any(axis=0), x.argmax(axis=0), np.nan)),
    ],
)
def test_other_decodings(run, show, tmp_path, model, loss, score):
    layer = f"{{type: dense, size: 3, name: out, neuron: {{model: {model}}}}}"
    train(run, tmp_path, f"layers: [{layer}]", loss=loss)
    (result,) = simulate(run, tmp_path, "0.csv")
    page = show(tmp_path)
    output = recorded(tmp_path, "out", "spikes")
    for step in (8, 58):
        scrub(page, step)
        np.testing.assert_allclose(scores(page), score(output[: step + 1]), rtol=1e-3)
    assert page.inner_text("#answer") == CLASSES[result["prediction"]]


@pytest.mark.parametrize(
    "neuron",
    ["if", "adaptive_lif", "alif", "rf", "adrf_iz", "nir, input_factor: [0.5, 2], reset: snntorch"],
)
def test_other_neurons_around_a_cycle(run, show, tmp_path, neuron):
    network = f"""neuron: {{model: {neuron}}}
layers:
  - {{type: dense, size: 12, name: first, bias: 0.1}}
  - {{type: feedback, name: before, from: second, shape: 12}}
  - {{type: sum, from: [first, before]}}
  - {{type: dense, size: 12, name: second}}
  - {{type: dense, size: 3, name: out}}"""
    train(run, tmp_path, network)
    simulate(run, tmp_path, "0.csv", "--gif=out.gif")
    page = show(tmp_path)
    check_layer(page, tmp_path, "first")
    check_layer(page, tmp_path, "second")


def test_frames(cnn, run, show, tmp_path):
    np.save(tmp_path / "in.npy", np.random.default_rng(0).random((30, 2, 12, 12), np.float32))
    (result,) = simulate(run, tmp_path, "in.npy", "--frames", "--whole", model=cnn[0] / "last.h5")
    page = show(tmp_path)
    expect(page.locator("#input .note")).to_have_text("2×12×12 · frames")
    check_layer(page, tmp_path, "maps")
    scrub(page, 29)
    assert scores(page) == result["counts"]


@pytest.mark.parametrize("neuron", ["loihi", "srm"])
def test_a_large_network_keeps_every_voltage(run, show, tmp_path, neuron):
    """Its 7 million voltages fit, exactly or rounded to 100ths of the threshold, which is 10."""
    network = f"""neuron: {{model: {neuron}}}
layers:
  - {{type: conv, channels: 16, kernel: 3, padding: 2, dilation: 2, name: first,
     delay: {{initial_ms: 2}}}}
  - {{type: dropout, probability: 0.1}}
  - {{type: conv, channels: 64, kernel: [3, 2], stride: [2, 1], groups: 2, name: second}}
  - {{type: pool, kernel: 2, name: pool}}
  - {{type: dense, size: 3}}"""
    train(run, tmp_path, network)
    write_events(tmp_path / "long.csv", 3, count=25_000, ms=1000)
    simulate(run, tmp_path, "long.csv", "--whole", "--layer=first", "--layer=second")
    assert (tmp_path / "out.html").stat().st_size <= 9_500_000
    page = show(tmp_path)
    assert "only" not in page.inner_text("#layers")
    for layer in ("first", "second"):
        error = check_layer(page, tmp_path, layer, marks=neuron == "loihi")
        # The page rounds the error that it states up, by at most a tenth.
        assert error == 0 if neuron == "loihi" else 0 < error <= 1.1 * 10 / 200


def test_a_page_says_what_it_lacks(run, show, tmp_path):
    layers = "[{type: dense, size: 4000, name: wide}, {type: dense, size: 3}]"
    train(run, tmp_path, f"neuron: {{model: rf}}\nlayers: {layers}")
    write_events(tmp_path / "long.csv", 3, count=100_000, ms=4000)
    simulate(run, tmp_path, "long.csv", "--whole", "--layer=wide", "--trace=wide:7")
    assert (tmp_path / "out.html").stat().st_size < 10_000_000
    page = show(tmp_path)
    voltages, spikes = (recorded(tmp_path, "wide", kind) for kind in ("voltages", "spikes"))
    assert check_trace(page, voltages[:, 7], spikes[:, 7]) == 0
    expect(page.locator("[data-track=wide] .note")).to_contain_text(
        re.compile(r"voltages of \S+ only")
    )
    quietest = np.count_nonzero(spikes, axis=0).argmin()
    choose(page, "wide", quietest)
    expect(page.locator("#neuron-note")).to_contain_text(f"--trace wide:{quietest}")
    expect(page.locator("#neuron-save")).to_be_disabled()
    busiest = np.count_nonzero(spikes, axis=0).argmax()
    choose(page, "wide", busiest)
    assert 0 < check_trace(page, voltages[:, busiest], spikes[:, busiest]) < 0.01


def test_a_gesture_keeps_every_voltage_exactly(run, reference, show, tmp_path):
    model = reference("slayer/trained/gesture_loihi.net")
    layers = ["conv4", "pool5", "dense7", "dense8"]
    flags = [f"--layer={layer}" for layer in layers]
    (result,) = simulate(run, tmp_path, reference("gesture-clips/3.bs2"), *flags, model=model)
    assert (tmp_path / "out.html").stat().st_size <= 8_500_000
    page = show(tmp_path)
    assert "only" not in page.inner_text("#layers")
    scrub(page, 1449)
    assert scores(page) == result["counts"]
    for layer in layers:
        assert check_layer(page, tmp_path, layer, marks=True) == 0


def test_an_image_is_shown_in_its_colours_before_standardizing(run, open_page, tmp_path):
    (tmp_path / "net.yaml").write_text(
        "input: {shape: [3, 4, 4], steps: 3, kind: images, mean: 0.9, deviation: 0.1}\n"
        "layers: [{type: dense, size: 2}]\n"
        "data: {generate: {type: random, train_samples: 4, test_samples: 0}}\n"
    )
    header = b"{'descr': '|u1', 'fortran_order': False, 'shape': (4, 4, 3)}\n"
    image = b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + bytes([200, 100, 30] * 16)
    (tmp_path / "image.npy").write_bytes(image)
    run("snn-train", "net.yaml", "--epochs", 1, "--out", "run", cwd=tmp_path)
    run("snn-sim", "run/last.h5", "image.npy", "--html", "page.html", cwd=tmp_path)
    open_page(tmp_path / "page.html").wait_for_function(
        """() => {
          const canvas = document.querySelector('[data-track="input"] .maps canvas');
          if (!canvas) return false;
          const { data } = canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1);
          return [200, 100, 30].every((level, i) => Math.abs(data[i] - level) <= 1);
        }"""
    )
