"""Tonic's arrays and data sets, as they are."""

import numpy as np
import pytest
import tonic

import ranvier as snn

NMNIST = {
    "input": {"shape": [2, 34, 34], "steps": 300},
    "layers": [{"type": "dense", "size": 10}],
    "training": {"epochs": 1},
}


class LocalNmnist(tonic.datasets.NMNIST):
    """Takes a few files for the whole data set, and so downloads nothing."""

    def _check_exists(self):
        return True


@pytest.fixture
def nmnist(reference_data, tmp_path):
    """SLAYER's files are in N-MNIST's own format."""
    lines = (reference_data / "nmnist-small/train1K.txt").read_text().splitlines()
    for number, label in (line.split() for line in lines[1:21]):
        path = tmp_path / f"LocalNmnist/Train/{label}/{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(reference_data / f"nmnist-small/{number}.bs2")
    return LocalNmnist(str(tmp_path))


def events_of(dtype, **fields):
    events = np.zeros(len(fields["t"]), dtype)
    for name, values in fields.items():
        events[name] = values
    return events


def test_a_data_set_gives_the_samples_of_its_files(nmnist):
    config = snn.Config(NMNIST)
    data = snn.Dataset(config, nmnist)
    assert data.classes == nmnist.classes
    assert [sample.label for sample in data.train] == nmnist.targets
    for index in (0, 7, 19):
        frames = data.train[index].frames()
        np.testing.assert_array_equal(frames, snn.Sample(nmnist.data[index], config).frames())
        events, _ = nmnist[index]
        early = events[events["t"] < 300_000]
        expected = np.zeros_like(frames)
        expected[early["t"] // 1000, early["p"], early["y"], early["x"]] = 1
        np.testing.assert_array_equal(frames, expected)


def test_it_trains_holds_out_and_predicts(nmnist):
    config = snn.Config(NMNIST, {"data.validation_fraction": 0.25})
    data = snn.Dataset(config, nmnist, test=nmnist)
    assert [len(data.train), len(data.validation), len(data.test)] == [15, 5, 20]
    trainer = snn.Trainer(config, data, device="cpu")
    (epoch,) = trainer.fit()
    seen = snn.Simulator(trainer.model(), batch=8).predict(nmnist)
    assert np.mean(seen == nmnist.targets) == epoch.test_accuracy


def test_frames_are_refused_with_the_cure(nmnist):
    nmnist.transform = tonic.transforms.ToFrame(nmnist.sensor_size, n_time_bins=3)
    with pytest.raises(snn.InputError, match=r"(?s)train\[0\].*ToFrame"):
        snn.Dataset(NMNIST, nmnist)


def test_the_types_of_other_data_sets():
    camera = snn.Config(NMNIST, {"input": {"shape": [2, 3, 4], "steps": 3, "flip_x": True}})
    events = events_of(tonic.io.events_struct, t=[2500, 10], x=[3, 0], y=[1, 2], p=[True, False])
    assert np.argwhere(snn.Sample(events, camera).frames()).tolist() == [[0, 0, 2, 3], [2, 1, 1, 0]]
    cochlea = snn.Config(NMNIST, {"input": {"shape": 700, "steps": 3}})
    events = events_of(tonic.datasets.SHD.dtype, t=[1000], x=[699], p=[1])
    assert np.argwhere(snn.Sample(events, cochlea).frames()).tolist() == [[1, 699]]
    named = snn.Dataset(cochlea, [(events, "yak"), (events, "ant")], test=[(events[:0], "yak")])
    assert named.classes == ["ant", "yak"]
    assert [sample.label for sample in [*named.train, *named.test]] == [1, 0, 1]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"t": [0.001, 0.25], "x": [1, 2]}, "give times in microseconds"),
        ({"t": [0, 1], "x": [-1, 2]}, "x runs from -1"),
        ({"t": [0, np.nan], "x": [1, 2]}, "t runs from nan"),
    ],
)
def test_events_that_cannot_be_right(fields, complaint):
    with pytest.raises(snn.InputError, match=complaint):
        snn.Sample(events_of([("t", float), ("x", int)], **fields), snn.Config(NMNIST))
