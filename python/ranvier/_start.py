"""Starting a trainer from a model."""

import os
import warnings

from . import _core
from ._config import Config, StrPath
from ._data import Dataset
from ._model import Model


def start_trainer(
    trainer: _core.Trainer, config: Config, data: Dataset, source: Model | StrPath | None
) -> str:
    """Returns the library's report. It is a warning too, unless the model was taken as it is."""
    if source is None:
        return ""
    _core.require_preprocessing(data._spec, config._spec)
    notes: list[str] = []
    if isinstance(source, Model):
        report = trainer.start_from(source._core, "the model")
    else:
        model, notes = _core.import_for(source, config._spec)
        report = trainer.start_from(model, os.fspath(source))
    for note in notes + ([report] if "\n" in report else []):
        warnings.warn(note, stacklevel=3)
    return report
