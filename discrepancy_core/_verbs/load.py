"""Opening a saved model."""

import os
from pathlib import Path

from .._backend.checks import checked
from .._data.files import read_file
from .._pieces.learner import Learner
from .._pieces.protocols import Critic, Generator
from .._training.fitted import Fit, restored_fit
from .._training.learned_model import LearnedModel, Origin
from .._training.networks_model import NetworksModel
from .registry import learner_from


@checked
def load(
    path: str | os.PathLike[str],
    *,
    generator: Generator | None = None,
    critic: Critic | None = None,
    learner: Learner | None = None,
) -> Fit:
    """Read a model that `Fit.save` wrote. No code in the file is run, because it holds none.

    A learner's model is rebuilt by the installed plugin that the file names.

    Args:
        path: The file, from this release or any earlier one.
        generator: A template for a generator of your own: the same module, built with any key.
        critic: The same for a critic of your own.
        learner: The `Learner` that fitted the model, if no plugin offers it.

    Returns:
        The model, with its history and metadata.

    Raises:
        FileNotFoundError: There is no such file.
        ValueError: The file is damaged or too new, or a template or a plugin is missing.
    """
    arrays, header = read_file(Path(path), "model")
    try:
        if "learner" in header:
            if learner is None:
                learner = learner_from(Origin(**header["learner"]))
            model = LearnedModel.restore(arrays, header, learner)
        else:
            model = NetworksModel.restore(arrays, header, generator, critic)
        return restored_fit(model, arrays, header)
    except (KeyError, TypeError, FloatingPointError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Use another copy.") from error
