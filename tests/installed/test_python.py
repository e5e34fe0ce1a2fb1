"""The package without PyTorch."""

import ast
import copy
import faulthandler
import html
import inspect
import json
import os
import pickle
import re
import signal as signals
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import ranvier as snn


def test_the_trainer_is_that_of_the_command(config, device, tmp_path, run):
    (tmp_path / "c.yaml").write_text(json.dumps(config))
    command = ["snn-train", "c.yaml", "--out", "run", "--json", "--device", device]
    lines = [json.loads(line) for line in run(*command, cwd=tmp_path).splitlines()]
    trainer = snn.Trainer(config, device=device)
    assert [e.train_loss for e in trainer.fit()] == [line["train_loss"] for line in lines]
    stored = snn.Model(tmp_path / "run/last.h5").parameters
    for name, array in trainer.model().parameters.items():
        np.testing.assert_array_equal(array, stored[name])


def test_a_run_stops_on_request_and_resumes(config, tmp_path):
    whole = snn.Trainer(config).fit()
    first = snn.Trainer(config)
    assert len(first.fit(on_epoch=lambda epoch: False)) == 1
    first.save(tmp_path / "é run.h5")
    second = snn.Trainer(config)
    second.restore(tmp_path / "é run.h5")
    assert second.fit()[-1].train_loss == whole[-1].train_loss


@pytest.fixture
def ctrl_c():
    """A background job starts with SIGINT ignored. Work that is not ended would fill the memory."""
    before = signals.signal(signals.SIGINT, signals.default_int_handler)
    faulthandler.dump_traceback_later(30, exit=True, file=sys.__stderr__)
    yield threading.Timer(0.2, os.kill, (os.getpid(), signals.SIGINT))
    faulthandler.cancel_dump_traceback_later()
    signals.signal(signals.SIGINT, before)


@pytest.mark.parametrize("stage", ["loading", "training"])
def test_another_thread_runs_meanwhile_and_ctrl_c_ends_it(ctrl_c, stage):
    # Either would take many minutes. The signal comes from a thread that needs the GIL.
    if stage == "loading":
        changes = {"data.generate.train_samples": 250_000, "input.steps": 3000}
        large = snn.Config(
            snn.CONFIGS / "demo.yaml", changes | {"data.generate.type": "moving_digits"}
        )
        work = lambda: snn.Dataset(large)
    else:
        large = snn.Config(snn.CONFIGS / "demo.yaml", {"layers.0.size": 16384, "training.batch": 1})
        trainer = snn.Trainer(large, device="cpu")
        work = trainer.run_epoch
    ctrl_c.start()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert stage == "loading" or trainer.history == []


def test_errors_are_exceptions_with_the_librarys_words(config, tmp_path):
    with pytest.raises(snn.InputError, match='Did you mean "threshold"'):
        snn.Config(config, {"neuron.treshold": 1})
    with pytest.raises(ValueError, match="absent.h5"):
        snn.Model(tmp_path / "absent.h5")
    with pytest.raises(snn.DeviceError, match="choose the device cpu"):
        snn.Trainer(config, device="cuda:99")
    with pytest.raises(snn.InputError, match=r"give \[time, batch, 2, 6, 7\]"):
        snn.Network(config).forward(np.zeros((24, 1, 6, 7, 2)))
    with pytest.raises(snn.InputError, match="must be of float32"):
        snn.Network(config).forward(np.zeros((3, 1, 84)), out=np.zeros((3, 1, 4)))
    with pytest.raises(snn.InputError, match="byte order"):
        snn.Network(config).forward(np.zeros((3, 1, 84)), out=np.zeros((3, 1, 4), ">f4"))


def test_a_loop_of_ones_own_ends_where_the_trainer_does(config, device):
    config["training"] |= {"shuffle": False, "optimizer": {"type": "sgd", "learning_rate": 1e-3}}
    trainer = snn.Trainer(config, device=device)
    network = snn.Network(trainer.model(), device=device, precision="fp32")
    optimizer = snn.Optimizer(network, type="sgd", learning_rate=1e-3)
    samples = list(snn.Dataset(config).train)
    wanted = 0.1 + 0.3 * np.eye(4)[[sample.label for sample in samples]]
    for _ in trainer.fit():
        spikes = network.forward(samples)
        network.backward(np.broadcast_to(2 * (spikes.mean(0) - wanted) / 24, spikes.shape))
        optimizer.step()
    for name, array in trainer.model().parameters.items():
        np.testing.assert_allclose(network.parameters()[name], array, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8", ">f4"])
def test_arrays_of_any_type_and_strides(device, dtype):
    wire = {
        "input": {"shape": [2, 3, 4], "steps": 1},
        "layers": [{"type": "dropout", "probability": 0}],
    }
    network = snn.Network(wire, device=device)
    numbers = np.random.default_rng(0).integers(-9, 9, (4, 10, 3, 2, 5)) * 0.75
    numbers[0, 0] = 3e-6  # Under float16's smallest normal number.
    source = (abs(numbers) if dtype == "u1" else numbers).astype(dtype)
    x = source.transpose(1, 4, 3, 2, 0)[::-2]
    out = np.zeros(x.shape[::-1], np.float32).T
    assert network.forward(x, out=out) is out
    np.testing.assert_array_equal(out, x.astype(np.float32))


def test_a_simulator_plays_in_pieces_and_goes_back(config, signal, device):
    network = snn.Network(config, device=device)
    whole = network.forward(signal, training=False)
    simulator = snn.Simulator(
        network.model(), device=device, batch=5, frames=True, record=["conv1"]
    )
    first = simulator.advance(signal[:10])
    state = simulator.state
    simulator.reset()
    simulator.advance(np.ones_like(signal[:, :1]))
    simulator.state = copy.deepcopy(state)
    np.testing.assert_array_equal(simulator.counts, first.sum(0))
    np.testing.assert_array_equal(np.concatenate([first, simulator.advance(signal[10:])]), whole)
    np.testing.assert_array_equal(simulator.counts, whole.sum(0))
    assert whole.any()
    np.testing.assert_array_equal(simulator.spikes("conv1"), simulator.voltages("conv1") > 1)


def test_a_models_arrays_are_views_and_are_saved(config, tmp_path):
    data = snn.Dataset(config)
    model = snn.Network(config).model()
    untouched = copy.copy(model)
    model.parameters["dense3/weight"] *= 0
    assert untouched.parameters["dense3/weight"].any()
    model.parameters["dense3/weight"][1:3] = [[0.001], [5]]
    model.classes = list("abcd")
    model.save(tmp_path / "m.h5")
    again = snn.Model(tmp_path / "m.h5")
    assert again.classes == list("abcd")
    assert snn.Simulator(again, batch=2).predict(data.test).tolist() == [2, 2, 2]


def test_an_export_is_checked(config, tmp_path):
    config["neuron"] = {"model": "loihi"}
    config["layers"] = [{"type": "dense", "size": 9}]
    assert snn.Trainer(config).model().export(tmp_path / "m.net", "slayer") == 1
    assert snn.Model(tmp_path / "m.net", dt_ms=1).layers[-1].shape == (9,)
    config["neuron"] = {"model": "srm"}
    with pytest.raises(snn.InputError, match="srm"):
        snn.Network(config).model().export(tmp_path / "m.nir")
    assert not (tmp_path / "m.nir").exists()


def test_a_notebook_gets_the_whole_page_in_a_frame(config):
    playback = snn.Network(config).model().playback(snn.Dataset(config).test[0])
    (framed,) = re.findall('<iframe [^>]*srcdoc="([^"<>]*)"', playback._repr_html_())
    assert html.unescape(framed) == playback.html
    assert "<canvas" in playback.html or "canvas" in framed


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def test_configs_and_data_can_be_pickled(config):
    original = snn.Config(config)
    assert pickled(original).to_yaml() == original.to_yaml()
    data = snn.Dataset(config)
    np.testing.assert_array_equal(pickled(data.train)[-1].frames(), data.train[-1].frames())
    runs = [snn.Trainer(config, given).run_epoch() for given in (data, pickled(data))]
    assert runs[0][:7] == runs[1][:7]


def test_a_pickled_sample_keeps_its_target_spikes(reference_data):
    config = snn.Config(snn.CONFIGS / "oxford_srm.yaml", data=reference_data / "oxford")
    data = snn.Dataset(config)
    runs = [snn.Trainer(config, given).run_epoch() for given in (data, pickled(data))]
    assert runs[0].train_loss == runs[1].train_loss > 0


@pytest.mark.parametrize("change", [{"input.dt_ms": 5}, {"neuron.model": "srm"}])
def test_overrides_on_a_config_mean_what_they_do_on_its_source(change, tmp_path):
    source = {
        "input": {"shape": 3, "duration_ms": 100},
        "neuron": {"model": "lif"},
        "layers": [{"type": "dense", "size": 2}],
    }
    path, first = tmp_path / "c.yaml", {"training.batch": 3}
    path.write_text(json.dumps(source))
    for given in (source, path):
        base = snn.Config(given, first)
        assert (
            snn.Config(pickled(base), change).to_yaml()
            == snn.Config(given, first | change).to_yaml()
        )
    path.unlink()
    assert snn.Config(base, {"training.epochs": 2}).batch == 3


def test_it_neither_imports_nor_links_pytorch(run):
    code = "import ranvier, sys; print('torch' in sys.modules, 'libtorch' in open('/proc/self/maps').read())"
    assert run(sys.executable, "-c", code).split() == ["False", "False"]


def test_all_that_is_public_is_typed_and_documented(root):
    package = Path(snn.__file__).parent
    assert (package / "py.typed").exists()
    stub = ast.parse((package / "_core.pyi").read_text())
    for node in stub.body:
        if isinstance(node, ast.ClassDef):
            declared = {
                getattr(m, "name", None) or m.target.id
                for m in node.body
                if not isinstance(m, ast.Expr)
            }
            bound = set(vars(getattr(snn._core, node.name)))
            assert {n for n in declared if n[0] != "_"} == {n for n in bound if n[0] != "_"}
    reference = (root / "docs/python.md").read_text()
    for name in snn.__all__:
        assert name in reference
        for member, value in inspect.getmembers(getattr(snn, name)):
            own = inspect.isfunction(value) or isinstance(value, property)
            if own and member[0] != "_" and name != "CONFIGS":
                assert value.__doc__ and member in reference, f"{name}.{member}"
