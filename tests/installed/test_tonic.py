"""Tonic's arrays and data sets, as they are."""

import h5py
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
    known, unseen = ([nmnist[i] for i in part] for part in (range(0, 20, 2), range(1, 20, 2)))
    data = snn.Dataset(config, known, test=unseen)
    assert [len(data.train), len(data.validation), len(data.test)] == [7, 3, 10]
    trainer = snn.Trainer(config, data, device="cpu")
    (epoch,) = trainer.fit()
    seen = snn.Simulator(trainer.model(), batch=8).predict(unseen)
    assert np.mean(seen == nmnist.targets[1::2]) == epoch.test_accuracy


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
        ({"t": [0, 1], "x": [-1, 2]}, "x in column 2 is -1"),
        ({"t": [0, np.nan], "x": [1, 2]}, "the time in column 1 is not a number"),
    ],
)
def test_events_that_cannot_be_right(fields, complaint):
    with pytest.raises(snn.InputError, match=complaint):
        snn.Sample(events_of([("t", float), ("x", int)], **fields), snn.Config(NMNIST))


def test_shd(tmp_path):
    """A generated file of SHD's layout."""

    class LocalShd(tonic.datasets.SHD):
        def _check_exists(self):
            return True

    (tmp_path / "LocalShd").mkdir()
    with h5py.File(tmp_path / "LocalShd/shd_train.h5", "w") as file:
        file["spikes/times"], file["spikes/units"] = [[0.0015], [0.0025]], [[5], [699]]
        file["labels"], file["extra/speaker"], file["extra/keys"] = [1, 0], [0, 0], [b"one", b"two"]
    data = snn.Dataset(NMNIST | {"input": {"shape": 700, "steps": 3}}, LocalShd(str(tmp_path)))
    assert data.classes == ["one", "two"] and [sample.label for sample in data.train] == [1, 0]
    assert np.argwhere(data.train[1].frames()).tolist() == [[2, 699]]


def sweep(step_us=1000, start_us=0):
    return events_of(
        tonic.io.events_struct, t=start_us + np.arange(200) * step_us, x=np.arange(200) % 34
    )


def test_events_in_memory_get_the_checks_of_files():
    with pytest.raises(snn.InputError, match=r"(?s)no events reach.*train\[0\].*input.start"):
        snn.Dataset(NMNIST, [(sweep(start_us=5_000_000), 0)])
    with pytest.raises(snn.InputError, match="time_unit"):
        snn.Dataset(NMNIST, [(sweep(step_us=1), 0)])
    events = sweep()
    events["y"][:40] = 34
    with pytest.warns(UserWarning, match=r"40 of 200 input events \(20%\) lie outside"):
        snn.Dataset(NMNIST, [(events, 0)])
    with pytest.raises(snn.InputError, match='(?s)"line" are not t, x, y and p.*kind: series'):
        snn.Sample(events_of([("t", int), ("x", int), ("line", int)], t=[0]), NMNIST)


def test_arrays_are_read_as_their_files_are():
    plain = sweep()
    plain["p"] = np.arange(200) % 2
    expected = snn.Sample(plain, NMNIST).frames()
    for polarity in [(("p", "on"), "?"), ("polarity", "u1"), ("p", "u4")]:
        events = np.zeros(
            200, [("timestamp", "u8"), ("x", "u2"), ("y", "u2"), polarity, ("o", "O")]
        )
        events["timestamp"], events["x"] = plain["t"], plain["x"]
        events[events.dtype.names[3]] = (
            plain["p"] if polarity[1] == "?" else 2 * plain["p"].astype(int) - 1
        )
        assert np.array_equal(snn.Sample(events, NMNIST).frames(), expected)
    rounded = events_of([("t", "f4"), ("x", int)], t=1.7e15 + np.arange(9))
    with pytest.raises(snn.InputError, match="float32"):
        snn.Sample(rounded, NMNIST)


def test_a_name_keeps_its_label(tmp_path):
    events = sweep()
    pets = snn.Dataset(NMNIST, [(events, "dog"), (events, "cat")], test=[(events[1:], "ant")])
    assert pets.classes == ["cat", "dog", "ant"]
    again = snn.Dataset(NMNIST, list(pets.train), test=[(events[1:], "dog")])
    assert again.classes == pets.classes and again.test[0].label == 1
    mixed = [(events, 0), (events, "eel")]
    with pytest.raises(snn.InputError, match="classes="):
        snn.Dataset(NMNIST, mixed)
    others = snn.Dataset(NMNIST, mixed, classes=["dog", "eel"])
    assert [sample.label for sample in others.train] == [0, 1]
    snn.Trainer(NMNIST, pets).save(tmp_path / "pets.h5")
    with pytest.raises(snn.InputError, match="trained on other classes"):
        snn.Trainer(NMNIST, others).restore(tmp_path / "pets.h5")


def test_a_network_takes_pairs_and_whole_splits():
    pairs = [(sweep(), 0), (sweep(500), 1)]
    network = snn.Network(NMNIST, device="cpu")
    network.calibrate(pairs)
    output = network.forward(pairs)
    assert output.any()
    np.testing.assert_array_equal(network.forward(snn.Dataset(NMNIST, pairs).train), output)
