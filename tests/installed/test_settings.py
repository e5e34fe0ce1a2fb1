"""Settings, warnings and fine-tuning are those of the library, in Python too."""

import pickle

import numpy as np
import pytest

import ranvier as snn

SMALL = {
    "input": {"shape": 8, "steps": 20},
    "neuron": {"model": "lif"},
    "layers": [{"type": "dense", "size": 10}, {"type": "dense", "size": 2}],
    "training": {"epochs": 1, "initial_rate": 0.1, "loss": {"true_count": 5, "false_count": 1}},
}


def dataset(config, names=("a", "b")):
    pairs = []
    for i in range(8):
        events = np.zeros(40, dtype=[("t", "i8"), ("x", "i4"), ("p", "i4")])
        events["t"] = np.arange(40) * 500
        events["x"] = np.random.default_rng(i).integers(0, 8, 40)
        pairs.append((events, names[i % 2]))
    return snn.Dataset(config, pairs, classes=names)


def test_a_keyword_without_effect_is_refused():
    network = snn.Network(SMALL, device="cpu")
    with pytest.raises(snn.InputError, match="momentum is for sgd"):
        snn.Optimizer(network, momentum=0.9)
    snn.Optimizer(network, type="sgd", momentum=0.9)


def test_unknown_keys_of_slayer_are_listed_once(recwarn):
    slayer = {"simulation": {"Ts": 1, "tSample": 20}, "layer": [{"dim": 8}, {"dim": 2}], "gpu": 0}
    config = snn.Config(slayer)
    snn.Trainer(config, dataset(config), device="cpu")
    assert sum("gpu" in str(warning.message) for warning in recwarn) == 1


@pytest.mark.parametrize("from_file", [False, True])
def test_start_from_keeps_preprocessing_and_class_names(tmp_path, from_file):
    flipped = snn.Config(SMALL, {"input.flip_x": True})
    source = model = snn.Trainer(flipped, dataset(flipped), device="cpu").model()
    if from_file:
        model.save(source := tmp_path / "model.h5")
    with pytest.raises(snn.InputError, match="flip_x"):
        snn.Trainer(SMALL, dataset(SMALL), device="cpu", start_from=source)
    unflipped = snn.Config(SMALL, {"input.flip_x": False}, start_from=source)
    assert "flip_x" not in snn.Config(unflipped, start_from=source).to_yaml()

    config = snn.Config({"input": SMALL["input"]}, start_from=source)
    assert "flip_x: true" in pickle.loads(pickle.dumps(config)).to_yaml()
    with pytest.warns(UserWarning, match="matched by class name"):
        tuned = snn.Trainer(config, dataset(config, ("b", "a")), device="cpu", start_from=source)
    weights = model.parameters["dense2/weight"]
    np.testing.assert_array_equal(tuned.model().parameters["dense2/weight"], weights[::-1])


def test_a_mostly_dead_layer_is_named():
    model = snn.Trainer(SMALL, dataset(SMALL), device="cpu").model()
    model.parameters["dense1/weight"][:] = -1
    model.parameters["dense1/weight"][0] = 0.3
    model.parameters["dense2/weight"][:] = 0.5
    trainer = snn.Trainer(SMALL, dataset(SMALL), device="cpu", start_from=model)
    with pytest.warns(UserWarning, match="9 of its 10 neurons never fire"):
        trainer.fit()


def test_a_mistake_in_a_dict_names_its_key_and_no_line(config):
    config["layers"][1]["sise"] = 3
    with pytest.raises(snn.InputError, match=r"^config: layers\[1\].*sise"):
        snn.Config(config)
    with pytest.raises(snn.InputError, match=r"^config:1:\d+: .*shap"):
        snn.Config.from_yaml("input: {shap: 3}")
