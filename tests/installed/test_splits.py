"""Held-out samples and classes, for data from memory."""

import random

import numpy as np
import pytest
import tonic
import torch

import ranvier as snn

EVENT = [("t", int), ("x", int)]


def recording(seed, ms=10):
    events = np.zeros(4 * ms, EVENT)
    events["t"] = np.arange(4 * ms) * 250
    events["x"] = np.random.default_rng(seed).integers(0, 8, 4 * ms)
    return events


def config_with(**data):
    return snn.Config(
        {
            "input": {"shape": 8, "steps": 10},
            "neuron": {"model": "lif"},
            "layers": [{"type": "dense", "size": 2}],
            "data": data,
            "training": {"epochs": 1},
        }
    )


def pairs(count, ms=10):
    return [(recording(i, ms), i % 2) for i in range(count)]


def names(split):
    return {sample.name for sample in split}


def test_slices_stay_together_in_any_order():
    slices = list(snn.Dataset(config_with(slice=True), pairs(10, 30)).train)
    assert len(slices) == 30
    random.Random(0).shuffle(slices)
    data = snn.Dataset(config_with(test_fraction=0.2), slices)
    assert len(data.test) == 6
    assert not names(data.train) & names(data.test)


def test_groups_are_held_out_whole():
    groups = [f"person {i % 5}" for i in range(20)]
    data = snn.Dataset(config_with(test_fraction=0.2), pairs(20), groups=groups)
    assert len(data.test) == 4
    assert len({groups[int(sample.name[6:-1])] for sample in data.test}) == 1


def test_tonics_people_and_slices_are_groups():
    class People(list):
        users = tuple(i // 4 for i in range(20))

    subset = torch.utils.data.Subset(People(pairs(20)), range(19, 3, -1))
    data = snn.Dataset(config_with(test_fraction=0.25), subset)
    assert len({int(sample.name[6:-1]) // 4 for sample in data.test}) == 1

    sliced = tonic.SlicedDataset(pairs(5, 30), tonic.slicers.SliceByEventCount(40))
    config = snn.Config(config_with(test_fraction=0.2), {"input.start": "first_event"})
    test = snn.Dataset(config, sliced).test
    assert len(test) == 3
    assert len({int(sample.name[6:-1]) // 3 for sample in test}) == 1


def test_a_recording_in_two_splits_is_refused():
    with pytest.raises(snn.InputError, match="same content"):
        snn.Dataset(config_with(), pairs(4), test=pairs(1))


def test_a_model_is_not_scored_on_what_it_has_learned(tmp_path):
    config = config_with(test_fraction=0.25)
    before = snn.Dataset(config, pairs(12))
    trainer = snn.Trainer(config, before)
    trainer.fit()
    trainer.model().save(tmp_path / "model.h5")
    model = snn.Model(tmp_path / "model.h5")

    grown = snn.Dataset(config, pairs(40), model=model)
    assert len(grown.test) == 10
    assert not names(grown.test) & names(before.train)

    other = snn.Dataset(config_with(), pairs(16)[12:], test=pairs(12))
    with pytest.raises(snn.InputError, match="trained on it"):
        snn.Simulator(model).predict(other.test)
    with pytest.raises(snn.InputError, match="trained on 9 of the 12"):
        snn.Trainer(config_with(), other, start_from=model)


def test_classes_are_matched_by_name():
    config = config_with()
    data = snn.Dataset(config, [(recording(0), 1046), (recording(1), 130)])
    assert data.classes == ["130", "1046"]
    model = snn.Trainer(config, data).model()
    assert snn.Dataset(config, [(recording(2), 1046)], model=model).train[0].label == 1
    with pytest.raises(snn.InputError, match="model=model"):
        snn.Simulator(model).predict(snn.Dataset(config, [(recording(2), 1046)]).train)
    with pytest.raises(snn.InputError, match="nothing to tell apart"):
        snn.Trainer(config, snn.Dataset(config, [(recording(2), 1), (recording(3), 1)]))
