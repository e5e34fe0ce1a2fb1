"""Model's arguments for import and export, and which files it replaces."""

import pickle

import pytest

import ranvier as snn

CONFIG = {
    "input": {"shape": 8, "steps": 30},
    "neuron": {"model": "lif"},
    "layers": [{"type": "dense", "size": 4, "weight_scale": 5}],
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def model_of(**keys):
    return snn.Network(CONFIG | keys, device="cpu").model()


def test_the_default_target_is_the_commands(tmp_path):
    loihi = {"neuron": {"model": "loihi"}, "layers": [{"type": "dense", "size": 4}]}
    model_of(**loihi).export(tmp_path / "plain.net", device="cpu")
    model_of(**loihi, target="netx").export(tmp_path / "named.net", device="cpu")
    assert snn.Model(tmp_path / "plain.net").layers[-1].neuron == "loihi"
    assert snn.Model(tmp_path / "named.net").layers[-1].neuron == "cuba"


def test_an_export_takes_the_commands_options(tmp_path):
    assert model_of().export(tmp_path / "m.net", quantize=True, device="cpu") == 1
    model = model_of(neuron={"model": "lif", "reset": "subtract"})
    with pytest.raises(snn.InputError, match="subtraction"):
        model.export(tmp_path / "m.nir", device="cpu")
    keys = {"reset": "subtract", "integrator": "exponential", "write_dt": 1e-4}
    assert model.export(tmp_path / "m.nir", device="cpu", **keys) == 1
    assert snn.Model(tmp_path / "m.nir", input_shape=(2, 2, 2)).input_shape == (2, 2, 2)
    with pytest.raises(snn.InputError, match="give one of s, ms, step"):
        snn.Model(tmp_path / "m.nir", nir_unit="us")


def test_an_argument_that_changes_nothing_is_refused(tmp_path):
    model_of().save(tmp_path / "m.h5")
    with pytest.raises(snn.InputError, match="names its own step"):
        snn.Model(tmp_path / "m.h5", dt_ms=5)


def test_a_file_of_another_kind_is_kept(tmp_path):
    model, path = model_of(), tmp_path / "mine.nir"
    path.write_text("mine")
    page = snn.Playback("<html></html>")
    for write in (model.save, page.save, lambda to: model.export(to, device="cpu")):
        with pytest.raises(snn.InputError):
            write(path)
    assert path.read_text() == "mine"
    model.export(path, device="cpu", overwrite=True)
    model.export(path, device="cpu")
    model.save(path, overwrite=True)
    assert pickle.loads(pickle.dumps(snn.Model(path))).layers == model.layers


def test_c_source_is_written_to_a_folder(tmp_path):
    for _ in range(2):  # An earlier export may be replaced.
        assert model_of().export(tmp_path / "net", "c", device="cpu") >= 0.99
    assert "#define SNN_OUTPUTS 4" in (tmp_path / "net/model.h").read_text()
