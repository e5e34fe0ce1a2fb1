"""Starting a trainer from a model."""

import os
import warnings

from . import _core
from ._config import Config, StrPath
from ._data import Dataset
from ._model import Model


def starting_model(config: Config, source: Model | StrPath) -> Model:
    """The config supplies what a file does not say, such as the length of a step."""
    if isinstance(source, Model):
        return source
    model, notes = _core.import_for(source, config._spec)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return Model._of(model)


def start_trainer(
    trainer: _core.Trainer, config: Config, data: Dataset, model: Model | None, given: object
) -> str:
    """Returns the library's report. It is a warning too, unless the model was taken as it is."""
    if model is None:
        return ""
    _core.require_preprocessing(data._spec, config._spec)
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else "the model"
    report = trainer.start_from(model._core, name)
    if "\n" in report:
        warnings.warn(report, stacklevel=3)
    return report
