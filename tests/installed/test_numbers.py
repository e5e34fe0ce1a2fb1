"""Images, frames and arrays, against Pillow, PyTorch, Tonic and NumPy. All data is generated."""

import json
import os
import pickle
import tarfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
import tonic
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

import ranvier as snn


def config_for(shape: Any, data: Any = None, outputs: int = 3, **keys: Any) -> snn.Config:
    return snn.Config(
        {
            "input": {"shape": shape, "steps": 4, **keys},
            "neuron": {"model": "lif", "tau_voltage_ms": 2},
            "layers": [
                {"type": "dense", "size": 16},
                {"type": "dense", "size": outputs, "neuron": {"model": "readout"}},
            ],
            "data": data or {},
            "training": {
                "epochs": 5,
                "initial_rate": 0.2,
                "loss": {"type": "cross_entropy"},
                "optimizer": {"learning_rate": 0.01},
            },
        }
    )


def levels(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def as_read(image: Any, height: int, width: int, **keys: Any) -> Any:
    """The levels that a network of this size gets, as Pillow arranges them."""
    frames = snn.Sample(image, config_for([3, height, width], kind="images", **keys)).frames()
    return np.rint(255 * frames[0]).transpose(1, 2, 0)


def test_an_image_is_standardized_and_held_in_any_form(tmp_path: Path) -> None:
    pixels = levels(6, 5, 3)
    mean, deviation = np.float32([[0.5, 0.4, 0.3], [0.2, 0.25, 0.3]])
    config = config_for([3, 6, 5], kind="images", mean=mean.tolist(), deviation=deviation.tolist())
    tensor = torch.from_numpy(pixels).permute(2, 0, 1) / 255
    expected = (tensor.numpy() - mean[:, None, None]) / deviation[:, None, None]
    Image.fromarray(pixels).save(tmp_path / "a.png")
    for image in (pixels, tensor, Image.fromarray(pixels), tmp_path / "a.png"):
        sample = pickle.loads(pickle.dumps(snn.Sample(image, config)))
        assert_array_equal(sample.frames(), np.stack(4 * [expected]))
    palette = Image.fromarray(pixels).quantize(8)
    assert_array_equal(as_read(palette, 6, 5), palette.convert("RGB"))
    grey = snn.Sample(pixels, config_for([1, 6, 5], kind="images")).frames()
    assert_allclose(255 * grey[0, 0], Image.fromarray(pixels).convert("L"), atol=1.001)
    with pytest.raises(snn.InputError, match=r"input\.mean"):
        snn.Sample(expected, config)


@pytest.mark.parametrize("size", [(8, 8), (50, 31)])
def test_resizing_is_pillows(size: tuple[int, int]) -> None:
    image = Image.fromarray(levels(20, 33, 3))
    bilinear = Image.Resampling.BILINEAR
    assert_allclose(as_read(image, *size), ImageOps.fit(image, size[::-1], bilinear), atol=1)
    assert_allclose(
        as_read(image, *size, fit="stretch"), image.resize(size[::-1], bilinear), atol=1
    )


def test_jpeg_is_upright_in_any_colour_space_and_whole(tmp_path: Path) -> None:
    image = Image.fromarray(levels(3, 4, 3)).resize((24, 16), Image.Resampling.BICUBIC)
    path = tmp_path / "a.jpg"
    for orientation, mode in enumerate(3 * ["RGB", "L", "CMYK"]):
        exif = Image.Exif()
        exif[0x0112] = orientation
        exif.endian = "<>"[orientation % 2]
        image.convert(mode).save(path, exif=exif, progressive=orientation > 4)
        expected = np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
        assert_allclose(as_read(path, *expected.shape[:2]), expected, atol=2)
    image.save(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(snn.InputError, match=r"a\.jpg: this JPEG image is damaged"):
        as_read(path, 16, 24)


def python2_pickle(pixels: Any, labels: list[int]) -> bytes:
    """As cPickle wrote CIFAR's: strings are bytes, and the memo counts from 1."""
    return b"".join(
        [
            b"\x80\x02}q\x01(U\x04dataq\x02cnumpy.core.multiarray\n_reconstruct\nq\x03",
            b"cnumpy\nndarray\nq\x04K\x00\x85U\x01b\x87Rq\x05(K\x01",
            b"K%cM\x00\x0c\x86cnumpy\ndtype\nq\x06U\x02u1K\x00K\x01\x87Rq\x07" % len(labels),
            b"(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89T",
            pixels.size.to_bytes(4, "little") + pixels.tobytes(),
            b"tbU\x06labelsq\x08]q\x09(" + b"".join(b"K%c" % x for x in labels) + b"eu.",
        ]
    )


@pytest.mark.parametrize("edition", ["10-batches-py", "10-batches-bin", "100-python", "100-binary"])
def test_cifar_opens_as_distributed(edition: str, tmp_path: Path) -> None:
    folder = tmp_path / "root" / f"cifar-{edition}"
    folder.mkdir(parents=True)
    ten, binary = edition.startswith("10-"), "bin" in edition
    files = [*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"] if ten else ["train", "test"]
    pixels, labels, names = levels(len(files), 2, 3072), [2, 0], ["truck", "cat", "deer"]
    for name, rows in zip(files, pixels, strict=True):
        if binary:
            heads = np.uint8([[label] if ten else [19, label] for label in labels])
            (folder / f"{name}.bin").write_bytes(np.hstack([heads, rows]).tobytes())
        else:
            hundred = {"coarse_labels": [1, 1], "fine_labels": labels, "data": rows.copy("F")}
            content = python2_pickle(rows, labels) if ten else pickle.dumps(hundred, 4)
            (folder / name).write_bytes(content)
    if binary:
        meta = "batches.meta.txt" if ten else "fine_label_names.txt"
        (folder / meta).write_text("\n".join(names) + "\n\n")
    else:
        content = pickle.dumps({"label_names" if ten else "fine_label_names": names}, 2)
        (folder / ("batches.meta" if ten else "meta")).write_bytes(content)
    with tarfile.open(folder.parent / "cifar.tar.gz", "w:gz") as archive:
        archive.add(folder, folder.name)
    for path in (folder, folder.parent, folder.parent / "cifar.tar.gz"):
        source = {"path": str(path), "images": {"encoding": "direct"}, "cache": False}
        data = snn.Dataset(config_for([3, 32, 32], source))
        assert (data.classes, len(data.test)) == (names, 2)
        samples = [*data.train, *data.test]
        assert [sample.label for sample in samples] == labels * len(files)
        read = np.rint([255 * sample.frames()[0] for sample in samples])
        assert_array_equal(read, pixels.reshape(-1, 3, 32, 32))


def test_a_pickle_runs_nothing(tmp_path: Path) -> None:
    class Call:
        def __reduce__(self) -> Any:
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "test_batch").write_bytes(pickle.dumps({"data": Call(), "labels": [0]}, 2))
    with pytest.raises(snn.InputError, match="test_batch"):
        snn.Dataset(config_for([3, 32, 32], {"path": str(tmp_path / "test_batch")}, kind="images"))
    assert not (tmp_path / "made").exists()


def recording(count: int = 1003) -> Any:
    random = np.random.default_rng(1)
    events = np.zeros(count, [(field, int) for field in "xytp"])
    for field, end in zip("xytp", (16, 12, 2_000_000, 2), strict=True):
        events[field] = random.integers(0, end, count)
    events["t"] = np.sort(events["t"]) + 700
    return events


@pytest.mark.parametrize("rule", ["by_count", "by_time"])
def test_frames_count_a_whole_recording(rule: str, tmp_path: Path) -> None:
    events = recording()
    keys = {"n_event_bins" if rule == "by_count" else "n_time_bins": 4}
    expected = tonic.transforms.ToFrame((16, 12, 2), **keys)(events).astype(np.float32)
    rest = events[int(expected.sum()) :]  # Tonic drops these; SpikingJelly's last frame has them.
    assert 0 < len(rest) < 4
    np.add.at(expected[-1], (rest["p"], rest["y"], rest["x"]), 1)
    assert_array_equal(snn.Sample(events, config_for([2, 12, 16], frames=rule)).frames(), expected)

    np.save(tmp_path / "a.npy", events)
    source = {"train": [{"input": str(tmp_path / "a.npy"), "label": 0}]}
    small = config_for([2, 5, 6], source, frames=rule, resize_from=[12, 16])
    resized = torch.nn.functional.interpolate(
        torch.from_numpy(expected), (5, 6), mode="bilinear", antialias=True
    )
    for _ in ("read", "cached"):
        assert_allclose(snn.Dataset(small).train[0].frames(), resized, atol=1e-5)


def test_a_dark_image_stays_dark_and_a_turned_one_is_upright(tmp_path: Path) -> None:
    dark = levels(5, 6, 3) % 2
    assert_array_equal(as_read(dark, 5, 6), dark)
    assert_array_equal(as_read(Image.fromarray(dark), 5, 6), dark)
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(levels(6, 5, 3)).save(tmp_path / "turned.jpg", exif=turned)
    expected = as_read(tmp_path / "turned.jpg", 5, 6)
    assert_allclose(as_read(Image.open(tmp_path / "turned.jpg"), 5, 6), expected, atol=2)


def test_data_of_other_preprocessing_is_refused() -> None:
    data = {"generate": {"type": "random", "train_samples": 6, "test_samples": 0}}
    by_time = snn.Dataset(config_for([2, 4, 4], data, frames="by_time"))
    with pytest.raises(snn.InputError, match=r"other preprocessing.*frames"):
        snn.Trainer(config_for([2, 4, 4], data, frames="by_count"), by_time)


def test_the_order_of_axes_is_found_or_asked_for() -> None:
    frames = tonic.transforms.ToFrame((16, 12, 2), n_time_bins=3)(recording())
    expected = np.concatenate([frames, np.zeros_like(frames[:1])])
    config = config_for([2, 12, 16], kind="arrays")
    for order in ((0, 1, 2, 3), (0, 2, 3, 1), (1, 2, 3, 0)):
        assert_array_equal(snn.Sample(frames.transpose(order), config).frames(), expected)
    assert_array_equal(snn.Sample(frames[..., ::-1], config).frames(), expected[..., ::-1])
    assert_array_equal(snn.Sample(frames[0], config).frames(), 4 * [frames[0]])
    assert not snn.Sample(frames[:1], config).frames()[1:].any()
    with pytest.raises(snn.InputError, match="cthw or tchw"):
        snn.Sample(frames[:2], config)
    with pytest.raises(snn.InputError, match=r"input\.axes"):
        snn.Sample(frames.swapaxes(2, 3), config)
    told = config_for([2, 12, 16], kind="arrays", axes="tcwh")
    assert_array_equal(snn.Sample(frames.swapaxes(2, 3), told).frames(), expected)
    with pytest.raises(snn.InputError, match="step 1 has the value nan"):
        snn.Sample(np.float32([[1, 2, 3], [4, np.nan, 6]]), config_for(3, kind="arrays"))


def test_arrays_come_one_to_a_file_or_many_in_one(tmp_path: Path) -> None:
    x, y = np.random.default_rng(2).normal(size=(6, 4, 5)), np.arange(6) % 3
    np.save(tmp_path / "x_all.npy", np.asfortranarray(x.swapaxes(0, 1)))
    np.save(tmp_path / "y_all.npy", y)
    np.savez_compressed(
        tmp_path / "a.npz", x_train=x[:4], y_train=y[:4], x_test=x[4:], y_test=y[4:]
    )
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"train/data": x[:4], "train/labels": y[:4]})
        file.update({"test/data": x[4:].astype(">f4"), "test/labels": y[4:]})
    for i, sample in enumerate(x):
        np.savez(tmp_path / f"{i}.npz", frames=sample, other=y)
    (tmp_path / "list.csv").write_text("".join(f"{i}.npz,{y[i]}\n" for i in range(6)))
    for name, axes, tests in (
        ("x_all.npy", "tnc", 0),
        ("a.npz", "", 2),
        ("a.h5", "", 2),
        ("list.csv", "", 0),
    ):
        keys = {"axes": axes} if axes else {}
        data = snn.Dataset(config_for(5, {"path": str(tmp_path / name)}, kind="arrays", **keys))
        samples = [*data.train, *data.test]
        assert ([sample.label for sample in samples], len(data.test)) == (list(y), tests)
        assert_array_equal([sample.frames() for sample in samples], np.float32(x))
    with pytest.raises(snn.InputError, match="same content"):
        snn.Dataset(config_for(5, kind="arrays"), zip(x, y, strict=True), test=[(x[3], 0)])


def test_a_model_of_images_plays_scores_and_exports_them(tmp_path: Path, run: Any) -> None:
    colours = ["blue", "green", "red"]
    for i in range(36):
        pixels = levels(10 + i, 12, 3, seed=i) // 2
        pixels[..., 2 - i % 3] += 120
        path = tmp_path / "pictures" / ("train" if i < 30 else "test") / colours[i % 3] / f"{i}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    source = {"path": str(tmp_path / "pictures"), "images": {"encoding": "direct"}}
    config = config_for([3, 6, 6], source, mean=0.4, deviation=0.25)
    snn.Trainer(config, out=tmp_path / "run").fit()
    model = snn.Model(tmp_path / "run/last.h5")
    assert model.evaluate("test")["accuracy"] == 1
    assert model.evaluate(tmp_path / "pictures/train")["trained_on"] == 30
    assert list(snn.Simulator(model).predict(pixels)) == [2]
    exported = run("snn-model", "export", tmp_path / "run/last.h5", tmp_path / "a.nir", "--json")
    assert json.loads(exported)["agreement"] == 1
    for file in ("run/last.h5", "a.nir"):
        assert json.loads(run("snn-sim", tmp_path / file, path, "--json"))["class"] == "red"
