"""Samples and data sets."""

import importlib
import operator
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._config import Config, ConfigLike, Described, StrPath, as_config
from ._errors import InputError
from ._events import EVENT, as_records
from ._sources import as_name, classes_of, groups_of, items_of

if TYPE_CHECKING:
    from ._model import Model


def read_events(path: StrPath) -> NDArray[Any]:
    """The events of a file in any format, with fields t (in microseconds), x, y and p."""
    return np.frombuffer(_core.read_events(path), EVENT)


class Sample:
    """One recording, image, array or signal, preprocessed and addressed to the input of a network.

    Args:
        events: An event file, or a structured array with fields t (in microseconds), x, y and p.
            With input.kind, an image, an array or a signal: a file, a tensor, or what NumPy can
            convert.
        config: A Config, a dict, a YAML file or a Model.
        label: The class, from 0.
    """

    def __init__(
        self, events: "Events", config: ConfigLike | Described, label: int | None = None
    ) -> None:
        self._spec = (config if isinstance(config, Described) else as_config(config))._spec
        self._core = core_sample(events, self._spec)
        self._classes: Sequence[str] = ()  # Those of the data set that it came from.
        self._held_out = False
        if label is not None:
            if not 0 <= operator.index(label) < 2**31:
                raise InputError(f"the label is {label}; give a class's number from 0.")
            self._core = _core.Sample(self._core)
            self._core.label = int(label)

    @classmethod
    def _of(
        cls, core: _core.Sample, spec: _core.Spec, classes: Sequence[str], held_out: bool
    ) -> "Sample":
        sample = cls.__new__(cls)
        sample._held_out = held_out
        sample._core, sample._spec, sample._classes = core, spec, classes
        return sample

    @property
    def name(self) -> str:
        """The file that it came from, or its place in a data set."""
        return self._core.name

    @property
    def label(self) -> int | None:
        """The number of its class, counted from 0."""
        return self._core.label if self._core.label >= 0 else None

    @property
    def values(self) -> NDArray[np.float32]:
        """Its regression target as a flat array, which is empty if it has none."""
        return np.array(self._core.values, np.float32)

    @property
    def step_labels(self) -> NDArray[np.int32]:
        """The class of each step, or -1 for no label. It is empty without labels at each step."""
        return np.array(self._core.step_labels, np.int32)

    def _check_for(self, model: _core.Model) -> None:
        """Raises if comparing its label with the model's prediction would give a wrong score."""
        remedy = "Load the data for the model, with Dataset(config, model=model)."
        if self._held_out and self._core.trained_by(model):
            raise InputError(
                f"{self.name}: is held out, but the model was trained on it.\n  {remedy}"
            )
        label, ours, theirs = self._core.label, self._classes, model.classes
        if 0 <= label < len(ours) and theirs and theirs[label : label + 1] != [ours[label]]:
            raise InputError(
                f'{self.name}: its class "{ours[label]}" has the label {label}, but the model\'s '
                f"classes are {theirs}.\n  {remedy}"
            )

    def frames(self) -> NDArray[np.float32]:
        """The network's input: [time, channels, height, width], or [time, features]."""
        return _core.bin(self._spec, [self._core])[:, 0]

    def __repr__(self) -> str:
        numbers = self._core.numbers
        content = f"{numbers} numbers" if numbers else f"{len(self._core)} events"
        return f"<ranvier.Sample {self.name!r}: {content}, label {self.label}>"


Events: TypeAlias = Sample | StrPath | NDArray[Any]


def _as_numbers(given: Any, name: str) -> NDArray[Any]:
    """An array of a type that the library reads, from a tensor, a Pillow image or an array."""
    if hasattr(given, "getexif"):  # Turned upright, as its file would be.
        given = importlib.import_module("PIL.ImageOps").exif_transpose(given)
    if hasattr(given, "getbands") and given.mode not in ("1", "L", "RGB"):
        if given.mode.startswith(("I", "F")):
            raise InputError(
                f"{name}: the image has more than 8 bits; give it as floats from 0 to 1."
            )
        colours = np.asarray(given.convert("RGBA"))
        return np.rint(colours[..., :3] * (colours[..., 3:] / 255)).astype(np.uint8)  # type: ignore[no-any-return]
    if hasattr(given, "detach"):
        given = given.detach().cpu()
        given = given.float() if given.is_floating_point() else given
    array = np.asarray(given)
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"{name}: expected an array of plain numbers, as input.kind says, but its type is "
            f"{array.dtype}.\n  For events, remove input.kind; input.frames counts them in frames."
        )
    if array.dtype == np.bool_:  # Pillow's true is 255.
        return np.where(array, np.float32(1), np.float32(0))
    plain = array.dtype in (np.uint8, np.int16, np.float32) and array.flags.aligned
    return array if plain else array.astype(np.float64)


def core_sample(events: object, spec: _core.Spec, name: str = "events") -> _core.Sample:
    if isinstance(events, Sample):
        if events._spec.shape != spec.shape:
            raise InputError(
                f"{events.name}: the sample was made for an input of shape {events._spec.shape}, "
                f"and this network's is {spec.shape}."
            )
        return events._core
    if isinstance(events, str | os.PathLike):
        return _core.load_sample(events, spec)
    if spec.takes_arrays:
        return _core.sample_from_array(_as_numbers(events, name), spec, name)
    return _core.make_sample(as_records(events, name), spec, name)


def is_events(value: object) -> bool:
    """Whether it is one recording, and not several or a dense signal."""
    structured = isinstance(value, np.ndarray) and value.dtype.names is not None
    return structured or isinstance(value, Sample | str | os.PathLike)


def is_one_sample(value: object, spec: _core.Spec) -> bool:
    """For a network that takes arrays, an array is one sample, and a batch is a list of them."""
    is_array = any(hasattr(value, name) for name in ("__array__", "getbands"))
    return is_events(value) or (spec.takes_arrays and is_array)


def without_target(item: object) -> object:
    return item[0] if isinstance(item, tuple) and len(item) == 2 else item


def core_samples(inputs: Events | Iterable[Any], spec: _core.Spec) -> list[_core.Sample]:
    several = (
        inputs if isinstance(inputs, Iterable) and not is_one_sample(inputs, spec) else [inputs]
    )
    return [core_sample(without_target(item), spec, f"input {i}") for i, item in enumerate(several)]


def _label_steps(sample: _core.Sample, labels: NDArray[Any]) -> None:
    """From numbers or names, where -1 and "" stand for no label."""
    found, indexes = np.unique(
        labels.astype(int) if labels.dtype == bool else labels, return_inverse=True
    )
    names = [as_name(label) for label in found.tolist()]
    known = np.array([name not in ("", "-1") for name in names])
    ranks = np.where(known, np.cumsum(known) - 1, -1)
    sample.label_steps(np.array(names)[known].tolist(), ranks[indexes].tolist())


class _Split(Sequence[Sample]):
    def __init__(self, data: _core.Dataset, split: int, spec: _core.Spec) -> None:
        self._data, self._split, self._spec = data, split, spec
        self._classes = data.classes

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)

    def __len__(self) -> int:
        return self._data.size(self._split)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[i] for i in chosen]
        return Sample._of(
            self._data.get(self._split, chosen), self._spec, self._classes, self._split > 0
        )


class Dataset:
    """Samples for training, validation and test, held in memory.

    Without `train`, it reads or generates the config's data. Otherwise each split is a Tonic data
    set, or anything else that gives Samples or (events, target) pairs. With `input.kind`, the pairs
    may hold images or arrays, as those of torchvision and of Tonic's ToFrame do. A target is a
    class's number or name, or floats for regression. The config's `validation_fraction` and
    `test_fraction` fill the splits that are not given.

    The target of a sound or a series may also be an array with a class for each step, or a row of
    floats for each. It is left out for a forecast, or if a file has a column of labels.

    Args:
        classes: The names by label. By default they are those of `train`, and other names follow
            in sorted order.
        groups: A name for each item of `train`, such as its person. The fractions hold each group
            out whole. By default these are the people or recordings that Tonic names.
        model: The model that is to be scored on the data, or resumed. Classes are matched with its
            outputs by name, and each recording that it has seen stays in its split.
        start_from: A model that is to learn a new task. Each recording that it has seen stays in
            its split, but the classes are those of the data.
    """

    def __init__(
        self,
        config: ConfigLike,
        train: Iterable[Any] | None = None,
        *,
        validation: Iterable[Any] | None = None,
        test: Iterable[Any] | None = None,
        classes: Iterable[str] | None = None,
        groups: Iterable[object] | None = None,
        model: "Model | None" = None,
        start_from: "Model | None" = None,
    ) -> None:
        config = as_config(config)
        self._config, self._spec = config, config._spec
        if model is not None and start_from is not None:
            raise InputError("model and start_from are both given; keep one.")
        earlier = model or start_from
        if earlier is not None and not isinstance(getattr(earlier, "_core", None), _core.Model):
            raise TypeError("give a Model, such as Model(path)")
        loading = (earlier._core if earlier else None, model is None)
        if train is None:
            if any(given is not None for given in (validation, test, classes, groups)):
                raise InputError(
                    "validation, test, classes or groups are given, but no training samples."
                )
            self._core = _core.load_dataset(config._core, *loading)
        else:
            given = _core.Dataset()
            given.classes = classes_of(train) if classes is None else list(map(as_name, classes))
            people = groups_of(train) if groups is None else list(map(as_name, groups))
            names = [
                self._add(given, split, source, people if split == 0 else None, classes is None)
                for split, source in enumerate((train, validation, test))
            ]
            self._core = _core.make_dataset(given, names, config._core, *loading)
        for note in self._core.warnings:
            warnings.warn(note, stacklevel=2)

    def _add(
        self,
        given: _core.Dataset,
        split: int,
        source: Any,
        groups: list[str] | None,
        own_names: bool,
    ) -> list[str]:
        """Returns the class of each item. With `own_names`, a source may name its own labels."""
        title = ("train", "validation", "test")[split]
        classes = (classes_of(source) if own_names else None) or given.classes
        names: list[str] = []
        for index, item in enumerate(() if source is None else items_of(source)):
            sample, name = self._read_item(item, f"{title}[{index}]")
            known = (
                item._classes
                if own_names and isinstance(item, Sample) and item._classes
                else classes
            )
            if known is not classes and not classes:
                given.classes = classes = list(known)
            if not name and 0 <= sample.label < len(known):
                name = known[sample.label]
            if groups is not None and index < len(groups):
                sample.group = groups[index]
            given.add(split, sample)
            names.append(name)
        if groups is not None and len(groups) != len(names):
            raise InputError(f"there are {len(groups)} groups for {len(names)} training samples.")
        return names

    def _read_item(self, item: Any, place: str) -> tuple[_core.Sample, str]:
        """Also returns the name of its class, if that is how the target gives it."""
        if isinstance(item, Sample):
            return _core.Sample(core_sample(item, self._spec)), ""
        sequences = self._spec.takes_sequences
        # A signal is standardized and coded only after it has been split and cut.
        spec = _core.unstandardized(self._spec) if sequences else self._spec
        if sequences and not isinstance(item, tuple | list):
            return core_sample(item, spec, place), ""
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise InputError(f"{place}: expected (events, target), not {type(item).__name__}.")
        events, target = item
        sample = core_sample(events, spec, place)
        sample = _core.Sample(sample) if isinstance(events, Sample) else sample
        if isinstance(target, str | bytes):
            sample.label = -1
            return sample, as_name(target)
        value = np.asarray(target)
        if value.dtype.kind in "biu" and value.size == 1 and 0 <= value.item() < 2**31:
            sample.label = int(value.item())
        elif sequences and value.dtype.kind in "biuUSO" and value.ndim == 1 and value.size > 1:
            _label_steps(sample, value)
        elif value.dtype.kind == "f" and np.isfinite(value).all():
            sample.values = value.reshape(-1).tolist()
        else:
            raise InputError(
                f"{place}: the target is {target!r}; give a class's number from 0, its name, or "
                "finite floats."
            )
        return sample, ""

    @property
    def train(self) -> Sequence[Sample]:
        """The training samples."""
        return _Split(self._core, 0, self._spec)

    @property
    def validation(self) -> Sequence[Sample]:
        """The validation samples."""
        return _Split(self._core, 1, self._spec)

    @property
    def test(self) -> Sequence[Sample]:
        """The test samples."""
        return _Split(self._core, 2, self._spec)

    @property
    def classes(self) -> list[str]:
        """The name of each class, in the order of the labels. It may be empty."""
        return self._core.classes

    @property
    def config(self) -> Config:
        """The config, with the standardization and the rate that were fitted to sounds or series.

        A Trainer takes these by itself. For a loop of your own, make the network from this config.
        """
        if not self._spec.takes_sequences:
            return self._config
        return Config.from_yaml(self._core.fitted(self._config._core).to_yaml())

    def __getstate__(self) -> tuple[Any, ...]:
        return (
            self._config,
            self.classes,
            self._core.by_position,
            self._core.from_config,
            [self.train, self.validation, self.test],
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._core = _core.Dataset()
        self._config, self._core.classes, self._core.by_position, self._core.from_config, splits = (
            state
        )
        self._spec = self._config._spec
        for split, samples in enumerate(splits):
            for sample in samples:
                self._core.add(split, sample._core)

    def __repr__(self) -> str:
        sizes = f"{len(self.train)} train, {len(self.validation)} validation, {len(self.test)} test"
        return f"<ranvier.Dataset: {sizes}>"
